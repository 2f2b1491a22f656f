"""A method and the baselines, fitted on some rows of a table."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from gabp.core.arrays import Floats, Indices
from gabp.learning.data.features import (
    Dataset,
    classes_of,
    joined,
    label_matches,
    lay_out,
    learn_table_inputs,
    one_hot,
)
from gabp.learning.data.outliers import Outliers, find_outliers
from gabp.learning.data.partition import Partition, Rows
from gabp.learning.data.region import learn_region
from gabp.learning.evaluation import calibration
from gabp.learning.evaluation.baselines import Predictor, baselines
from gabp.learning.evaluation.report import Baseline
from gabp.learning.evaluation.results import Scored
from gabp.learning.imputation import with_imputed_categories
from gabp.learning.methods import input_selection, network
from gabp.learning.methods.auto import method as ensemble_method
from gabp.learning.methods.auto.finishing import multiplied, total_factors
from gabp.learning.methods.trained import HeldOut, Trained
from gabp.learning.progress.stages import Stage
from gabp.messages.message import Message
from gabp.model.model import Model
from gabp.model.networks.ensemble import blend
from gabp.model.uncertainty.intervals import Intervals
from gabp.spec.job import MIN_TRAINING_ROWS, JobSpec
from gabp.spec.methods import EnsembleMethod

SWITCHED_OFF = Message("No intervals: the job switched them off.")
TOO_FEW_FOR_INTERVALS = Message(
    "No intervals: they need at least {limit} training rows that can be held out.",
    limit=calibration.FEWEST_ROWS,
)


@dataclass(frozen=True)
class Fitted:
    """A model, what its method did to make it, and the baselines that learnt from the same rows."""

    spec: JobSpec
    model: Model
    trained: Trained
    baselines: dict[Baseline, Predictor]
    outliers: Outliers | None  # among those rows, which were not learnt from; None if none was sought

    def data(self, rows: Rows) -> Dataset:
        """Return the rows as this model reads them."""
        return lay_out(rows, self.spec, self.model.inputs, self.model.classes)

    def score(self, partition: Partition, rows: Indices, labels: tuple[str, ...]) -> Scored:
        """Predict these rows with the model and each baseline. `labels` are all the job's classes, if any."""
        model = self.model
        taken = partition.take(rows)
        data = self.data(taken)
        predicted = {"predicted": model.outputs(data.features)}
        for name, predictor in self.baselines.items():
            predicted[name] = model.floored(predictor(data.features))
        if not labels:
            bounds = model.bounds(predicted["predicted"], data.features) if model.intervals else None
            return Scored(rows, data.targets, predicted, bounds)
        # A label that training never saw has probability 0.
        to_labels = label_matches(model.classes, labels)
        actual = one_hot(taken.table.column(self.spec.target[0]), labels)
        return Scored(rows, actual, {name: values @ to_labels for name, values in predicted.items()})

    def with_intervals(self, intervals: Intervals | None) -> "Fitted":
        """Return the fit with these intervals, or with the reason why it has none."""
        note = None if intervals else TOO_FEW_FOR_INTERVALS
        model = self.model.model_copy(update={"intervals": intervals, "interval_note": note})
        return replace(self, model=model)

    def calibrated(self) -> "Fitted":
        """Return the fit with intervals from the errors of the method's own inner folds."""
        folds = self.trained.held_out
        if not folds:
            return self.with_intervals(None)
        predicted = np.concatenate([blend(fold.members, fold.data.features) for fold in folds])
        data = joined([fold.data for fold in folds])
        fitted = self.with_intervals(
            calibration.calibrate(self.model, data, self.model.floored(predicted), self.spec.interval_level)
        )
        return fitted._widened_to_hold(data)

    def _widened_to_hold(self, learnt: Dataset) -> "Fitted":
        """Widen the intervals if they do not even hold their level of rows that the model has learnt from.

        Where there is little noise, one training can end with several times the error of another. The folds'
        errors then say too little about this one.
        """
        model = self.model
        if not model.intervals:
            return self
        predicted = model.outputs(learnt.features)
        bounds = model.bounds(predicted, learnt.features)
        factors = calibration.needed_widening(
            learnt.targets, predicted, bounds, learnt.groups, self.spec.interval_level
        )
        return self.with_intervals(model.intervals.scaled(np.maximum(factors, 1)))


def floor_of(targets: Floats) -> Floats | None:
    """Return each target's least prediction, which is 0 if it was never negative; None if none has one."""
    never_negative = targets.min(axis=0) >= 0
    return np.where(never_negative, 0.0, -np.inf) if never_negative.any() else None


def _run_method(data: Dataset, spec: JobSpec, stage: Stage, calibrates: bool) -> Trained:
    if isinstance(spec.settings, EnsembleMethod):
        return ensemble_method.learn(data, spec.settings, stage, robust=spec.outliers != "keep")
    trained = network.learn(data, spec.settings, stage, calibrates)
    return trained if data.classifies else _with_true_total(trained, data)


def _with_true_total(trained: Trained, data: Dataset) -> Trained:
    """Take back what the floor at 0 adds to a network's total, as it does for rain. `auto` mends its own.

    A network that least squares has fitted adds up by itself, so one that never goes below 0 is left alone.
    """
    is_floored = (blend(trained.members, data.features) < 0).any(axis=0)
    factors = np.where(is_floored, total_factors(trained.members, data), 1)
    if (factors == 1).all():
        return trained
    return replace(trained, members=[multiplied(member, factors) for member in trained.members])


def _with_single_measurements(trained: Trained, measurements: Dataset) -> Trained:
    """Put the repeats in place of their held-out means, since an interval is for one measurement."""
    held_out = []
    for fold in trained.held_out:
        in_fold = np.isin(np.asarray(measurements.groups), np.asarray(fold.data.groups))
        held_out.append(HeldOut(fold.members, measurements.take(in_fold)))
    return replace(trained, held_out=held_out)


def _selection_stages(stage: Stage) -> tuple[Stage, Stage]:
    """Return the stage that selects the inputs, and the method's, whose random numbers stay as they were."""
    share = input_selection.PROGRESS_SHARE
    selecting = stage.divide({input_selection.STAGE: share, "method": 1 - share})[input_selection.STAGE]
    return selecting, replace(stage, start=selecting.end)


def learn(training: Rows, spec: JobSpec, stage: Stage, calibrates: bool, is_stored: bool = False) -> Fitted:
    """Learn everything that a model of a table holds, from the training rows alone.

    With `calibrates`, inner folds give it intervals, if the job wants any. A model that only measures the
    error, and has no intervals, needs no region.
    """
    calibrates = calibrates and spec.has_intervals
    inputs = learn_table_inputs(training, spec)
    classes = classes_of(training, spec)
    measurements = lay_out(training, spec, inputs, classes)
    # Every method and baseline leaves out the same rows, so that a comparison is of the methods alone.
    outliers = find_outliers(measurements) if spec.seeks_outliers else None
    if outliers and outliers.wrong.any():
        measurements = measurements.take(np.flatnonzero(~outliers.wrong.any(axis=1)))

    selected = None
    if spec.select_inputs:
        selecting, stage = _selection_stages(stage)
        selected = input_selection.select_inputs(measurements, inputs, selecting)
        is_kept = np.array([input_.name in selected.selection.kept for input_ in inputs])
        inputs = tuple(compress(inputs, is_kept))
        measurements = measurements.of_inputs(is_kept)

    has_repeats = spec.split.by in ("inputs", "levels") and training.groups is not None
    averages_repeats = has_repeats and measurements.splitter.group_count >= MIN_TRAINING_ROWS
    data = measurements.averaged() if averages_repeats else measurements
    trained = _run_method(data, spec, stage, calibrates)
    if averages_repeats:
        trained = _with_single_measurements(trained, measurements)
    if selected:
        trained = selected.added_to(trained)

    # A child stream's name seeds it, so another name would change the results.
    imputation_rng = stage.stream.child("stand_ins").generator()
    region = None
    if is_stored or calibrates:
        region = learn_region(data, inputs, stage.stream.child("region").generator(), bool(spec.signal))
    targets = measurements.targets
    model = Model(
        task=spec.task,
        method=spec.method,
        targets=spec.target,
        inputs=with_imputed_categories(inputs, trained.members, data, imputation_rng),
        classes=classes,
        numeric_classes=bool(classes) and training.table.column(spec.target[0]).type == "number",
        members=tuple(trained.members),
        floor=None if classes else floor_of(targets),
        region=region,
        interval_note=None if classes or spec.intervals else SWITCHED_OFF,
        target_range=None if classes else np.array([targets.min(axis=0), targets.max(axis=0)]),
    )
    fitted = Fitted(spec, model, trained, baselines(data, spec.learners, stage.stream), outliers)
    return fitted.calibrated() if calibrates else fitted
