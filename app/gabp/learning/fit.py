"""Runs a job: the one entry point of the service, the command line and the estimators."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gabp.core.arrays import Floats, Indices
from gabp.core.parallel import running
from gabp.core.randomness import Stream
from gabp.learning.data.features import Dataset, classes_in, lay_out, learn_inputs, one_hot, raw_steps
from gabp.learning.data.partition import Partition, partition_rows, splitter
from gabp.learning.evaluation import assessment
from gabp.learning.evaluation.baselines import baselines
from gabp.learning.evaluation.report import Baseline, JobMetrics, NetworkReport, Report
from gabp.learning.evaluation.results import Scored, merged, results_table
from gabp.learning.methods import network
from gabp.learning.methods.auto import method as ensemble_method
from gabp.learning.methods.trained import Trained
from gabp.learning.plan import longest_window
from gabp.learning.progress.monitor import Monitor
from gabp.learning.progress.stages import Journal, Stage
from gabp.messages.message import Message
from gabp.model.content import Series
from gabp.model.ensemble import blend
from gabp.model.inputs import Input
from gabp.model.members import Member
from gabp.model.model import Model
from gabp.spec.job import JobSpec
from gabp.spec.methods import EnsembleMethod
from gabp.tables.table import Table

MIN_IMPORTANCE_ROWS = 20
_SILENT = Monitor()


@dataclass(frozen=True)
class Outcome:
    model: Model
    report: Report
    rows: Table  # row, set, time, target, actual, predicted, lower, upper, and each baseline


@dataclass(frozen=True)
class _Fitted:
    """A method and the baselines, fitted on some of the cases."""

    partition: Partition
    spec: JobSpec
    inputs: tuple[Input, ...]
    classes: tuple[str, ...]
    trained: Trained
    baselines: dict[Baseline, Member]

    def data(self, rows: Indices) -> Dataset:
        return lay_out(self.partition, self.spec, rows, self.inputs, self.classes, self.trained.window)

    def score(self, rows: Indices, labels: tuple[str, ...]) -> Scored:
        data = self.data(rows)
        predictors = {"predicted": self.trained.members} | {
            name: [one] for name, one in self.baselines.items()
        }
        predicted = {name: blend(members, data.features) for name, members in predictors.items()}
        if not labels:
            return Scored(rows, data.targets, predicted)
        # A label that training never saw has probability 0.
        widen = (np.array(self.classes)[:, None] == np.array(labels)).astype(np.float64)
        actual = one_hot(self.partition.table.column(self.spec.target[0]), rows, labels)
        return Scored(rows, actual, {name: values @ widen for name, values in predicted.items()})


def _learn(partition: Partition, spec: JobSpec, train: Indices, stage: Stage, calibrates: bool) -> _Fitted:
    """Whatever is learnt is learnt here, from the rows in `train` alone."""
    inputs = learn_inputs(partition, spec, train)
    classes = (
        classes_in(partition.table.column(spec.target[0]), train) if spec.task == "classification" else ()
    )
    data = lay_out(partition, spec, train, inputs, classes, longest_window(spec, len(train)))
    if isinstance(spec.settings, EnsembleMethod):
        trained = ensemble_method.learn(data, spec.settings, stage, window_fixed=spec.window is not None)
    else:
        trained = network.learn(data, spec.settings, stage, calibrates)
    return _Fitted(partition, spec, inputs, classes, trained, baselines(data.narrowed(trained.window)))


def _cross_validate(partition: Partition, spec: JobSpec, labels: tuple[str, ...], stage: Stage) -> Scored:
    rows = splitter(partition.table, spec, partition.train)
    folds = rows.folds(spec.split.folds or 0, stage.stream.generator())
    stages = stage.untraced().divide({f"fold{number}": 1 for number in range(len(folds))}).values()
    return merged(
        [
            _learn(partition, spec, partition.train[rows.others(fold)], part, False).score(
                partition.train[fold], labels
            )
            for fold, part in zip(folds, stages, strict=True)
        ]
    )


def _intervals(fitted: _Fitted, cross_validated: Scored | None) -> tuple[Floats | None, str | None]:
    spec, horizon = fitted.spec, fitted.spec.horizon or 1
    if spec.task == "classification":
        return None, None
    if not spec.intervals:
        return None, Message("No intervals: the job switched them off.")
    if cross_validated:
        return assessment.conformal_radius(
            [[cross_validated.predicted["predicted"] - cross_validated.actual]], 1
        )
    errors = [assessment.errors_ahead(one.members, one.data, horizon) for one in fitted.trained.held_out]
    return assessment.conformal_radius(errors, horizon)


def _model(fitted: _Fitted, radius: Floats | None, interval_note: str | None) -> Model:
    partition, spec, series = fitted.partition, fitted.spec, None
    if partition.timeline:
        series = Series(
            window=fitted.trained.window,
            horizon=spec.horizon or 1,
            time_column=spec.time_column,
            calendar=partition.timeline.calendar,
            last_time=float(partition.timeline.times[-1].astype(np.float64)),
            history=raw_steps(partition, fitted.inputs)[-fitted.trained.window :],
        )
    target_range = None
    if not fitted.classes:
        targets = np.array([partition.table.column(name).values[partition.train] for name in spec.target])
        target_range = np.array([targets.min(axis=1), targets.max(axis=1)])
    return Model(
        task=spec.task,
        method=spec.method,
        targets=spec.target,
        inputs=fitted.inputs,
        classes=fitted.classes,
        numeric_classes=bool(fitted.classes) and partition.table.column(spec.target[0]).type == "number",
        members=tuple(fitted.trained.members),
        radius=radius,
        interval_note=interval_note,
        target_range=target_range,
        series=series,
    )


def _networks(trained: Trained) -> list[NetworkReport]:
    return [
        NetworkReport(
            layers=list(member.sizes),
            activation=member.activation,
            members=len(member.weights),
            share=member.share,
            recipe=recipe,
        )
        for member, recipe in zip(trained.members, trained.recipes, strict=True)
    ]


def _run(partition: Partition, spec: JobSpec, notes: Sequence[str], job: Stage) -> Outcome:
    folds = min(spec.split.folds or 0, len(partition.train))
    stages = job.divide({"model": 1, "cross_validation": folds, "evaluation": 0.02})
    calibrates = spec.intervals and spec.task != "classification" and not folds
    fitted = _learn(partition, spec, partition.train, replace(stages["model"], name="training"), calibrates)
    trained, labels = fitted.trained, fitted.classes
    if labels:
        labels = classes_in(
            partition.table.column(spec.target[0]), np.concatenate([partition.train, partition.test])
        )
    test = _cross_validate(partition, spec, labels, stages["cross_validation"]) if folds else None
    stages["evaluation"].announce()
    model = _model(fitted, *_intervals(fitted, test))
    radius = None if model.radius is None else model.radius[0]

    train_rows = (
        partition.train[partition.timeline.positions[partition.train] >= trained.window]
        if partition.timeline
        else partition.train
    )
    train, backtest = fitted.score(train_rows, labels), None
    if len(partition.test):
        test = fitted.score(partition.test, labels)
        if spec.horizon:
            naive = fitted.baselines["last_value"], fitted.baselines["mean"]
            backtest = assessment.backtest(trained.members, *naive, fitted.data(partition.test), spec.horizon)
    on_test = len(partition.test) >= MIN_IMPORTANCE_ROWS
    shuffled = fitted.data(partition.test if on_test else train_rows)
    report = Report(
        evaluation="cross_validation" if folds else "test_rows" if test else "none",
        metrics=JobMetrics(
            train=train.metrics("predicted", spec.target, labels),
            # Cross-validated errors set the intervals, so they cannot also check them.
            test=test.metrics("predicted", spec.target, labels, None if folds else radius) if test else None,
        ),
        baselines={name: test.metrics(name, spec.target, labels) for name in fitted.baselines}
        if test
        else {},
        backtest=backtest,
        importance=assessment.permutation_importance(
            trained.members, shuffled, model.input_names, stages["evaluation"].stream
        ),
        importance_rows="test" if on_test else "train",
        stages=trained.stages,
        networks=_networks(trained),
        work=job.journal.work,
        notes=[*notes, *trained.notes],
    )
    return Outcome(model, report, results_table(partition, train, test, spec.target, labels, radius))


def fit(
    table: Table,
    spec: JobSpec,
    *,
    test_table: Table | None = None,
    notes: Sequence[str] = (),
    monitor: Monitor = _SILENT,
    resume: bytes | None = None,
    threads: int | None = None,
) -> Outcome:
    """`spec` and `notes` come from `plan`. The result depends on neither `threads` nor `resume`."""
    with running(threads, monitor.check_interrupt):
        job = Stage(Journal(monitor, resume), Stream(spec.seed))
        return _run(partition_rows(table, spec, test_table), spec, notes, job)
