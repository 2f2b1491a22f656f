"""A method and the baselines, fitted on some of a job's rows."""

from dataclasses import dataclass, replace

import numpy as np

from gabp.core.arrays import Floats, Indices
from gabp.learning.data.features import Dataset, classes_in, joined, lay_out, learn_inputs, one_hot, raw_steps
from gabp.learning.data.partition import Partition
from gabp.learning.data.region import learn_region
from gabp.learning.data.suspects import suspects
from gabp.learning.evaluation import assessment, calibration
from gabp.learning.evaluation.baselines import baselines
from gabp.learning.evaluation.report import Baseline
from gabp.learning.evaluation.results import Scored
from gabp.learning.methods import network
from gabp.learning.methods.auto import method as ensemble_method
from gabp.learning.methods.trained import HeldOut, Trained
from gabp.learning.plan import longest_window
from gabp.learning.progress.stages import Stage
from gabp.messages.message import Message
from gabp.model.content import Series
from gabp.model.ensemble import blend
from gabp.model.inputs import Input
from gabp.model.intervals import Intervals
from gabp.model.members import Member
from gabp.model.model import Model
from gabp.spec.job import MIN_TRAINING_ROWS, JobSpec
from gabp.spec.methods import EnsembleMethod

TOO_FEW_FOR_INTERVALS = Message(
    "No intervals: they need at least {limit} training rows that can be held out.",
    limit=calibration.FEWEST_ROWS,
)


@dataclass(frozen=True)
class Fitted:
    partition: Partition
    spec: JobSpec
    model: Model
    trained: Trained
    baselines: dict[Baseline, Member]

    def data(self, rows: Indices) -> Dataset:
        return lay_out(
            self.partition, self.spec, rows, self.model.inputs, self.model.classes, self.trained.window
        )

    def score(self, rows: Indices, labels: tuple[str, ...]) -> Scored:
        data, model = self.data(rows), self.model
        values = model.outputs(data.features)
        predicted = {"predicted": values} | {
            name: model.floored(blend([one], data.features)) for name, one in self.baselines.items()
        }
        if not labels:
            return Scored(
                rows,
                data.targets,
                predicted,
                model.bounds(values, data.features) if model.intervals else None,
            )
        # A label that training never saw has probability 0.
        widen = (np.array(model.classes)[:, None] == np.array(labels)).astype(np.float64)
        actual = one_hot(self.partition.table.column(self.spec.target[0]), rows, labels)
        return Scored(rows, actual, {name: values @ widen for name, values in predicted.items()})

    def with_intervals(self, intervals: Intervals | None, note: str | None = None) -> "Fitted":
        note = note or (None if intervals else TOO_FEW_FOR_INTERVALS)
        return replace(
            self, model=self.model.model_copy(update={"intervals": intervals, "interval_note": note})
        )

    def calibrated(self) -> "Fitted":
        """From the method's own inner folds."""
        held_out, level = self.trained.held_out, self.spec.interval_level
        if horizon := self.spec.horizon:
            errors = [assessment.errors_ahead(one.members, one.data, horizon) for one in held_out]
            radius, note = assessment.conformal_radius(errors, horizon, level)
            return self.with_intervals(
                None if radius is None else Intervals(level=level, below=radius, above=radius), note
            )
        if not held_out:
            return self.with_intervals(None)
        predicted = np.concatenate([blend(one.members, one.data.features) for one in held_out])
        data = joined([one.data for one in held_out])
        return self.with_intervals(
            calibration.calibrate(self.model, data, self.model.floored(predicted), level)
        )


def _series(partition: Partition, spec: JobSpec, inputs: tuple[Input, ...], window: int) -> Series | None:
    if partition.timeline is None:
        return None
    return Series(
        window=window,
        horizon=spec.horizon or 1,
        time_column=spec.time_column,
        calendar=partition.timeline.calendar,
        last_time=float(partition.timeline.times[-1].astype(np.float64)),
        history=raw_steps(partition, inputs)[-window:],
    )


def _floor(targets: Floats) -> Floats | None:
    """0 for targets that were never negative."""
    never = targets.min(axis=0) >= 0
    return np.where(never, 0.0, -np.inf) if never.any() else None


def learn(partition: Partition, spec: JobSpec, train: Indices, stage: Stage, calibrates: bool) -> Fitted:
    """Whatever is learnt is learnt here, from the rows in `train` alone."""
    inputs, target = learn_inputs(partition, spec, train), partition.table.column(spec.target[0])
    classes = classes_in(target, train) if spec.task == "classification" else ()
    data = lay_out(partition, spec, train, inputs, classes, longest_window(spec, len(train)))
    if isinstance(spec.settings, EnsembleMethod):
        data = data.take(np.flatnonzero(~suspects(data).any(axis=1)))
    single = data
    if spec.split.by == "inputs" and data.splitter.unit_count >= MIN_TRAINING_ROWS:
        data = data.averaged()
    if isinstance(spec.settings, EnsembleMethod):
        trained = ensemble_method.learn(data, spec.settings, stage, window_fixed=spec.window is not None)
    else:
        trained = network.learn(data, spec.settings, stage, calibrates)
    if data is not single:  # An interval is for one measurement, not for a mean.
        held_out = [
            HeldOut(one.members, single.take(np.isin(np.asarray(single.groups), np.asarray(one.data.groups))))
            for one in trained.held_out
        ]
        trained = replace(trained, held_out=held_out)
    is_table = partition.timeline is None
    model = Model(
        task=spec.task,
        method=spec.method,
        targets=spec.target,
        inputs=inputs,
        classes=classes,
        numeric_classes=bool(classes) and target.type == "number",
        members=tuple(trained.members),
        floor=_floor(single.targets) if is_table and not classes else None,
        region=learn_region(data, inputs, stage.stream.child("region").generator()) if is_table else None,
        interval_note=None
        if classes or spec.intervals
        else Message("No intervals: the job switched them off."),
        target_range=None if classes else np.array([single.targets.min(axis=0), single.targets.max(axis=0)]),
        series=_series(partition, spec, inputs, trained.window),
    )
    fitted = Fitted(partition, spec, model, trained, baselines(data.narrowed(trained.window)))
    return fitted.calibrated() if calibrates else fitted
