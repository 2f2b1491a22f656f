"""Runs a job: the one entry point of the service, the command line and the estimators."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gabp.core.arrays import Floats, Indices
from gabp.core.parallel import running
from gabp.core.randomness import Stream
from gabp.learning import assessment, network_method
from gabp.learning.auto import method as ensemble_method
from gabp.learning.baselines import baselines
from gabp.learning.cases import Cases, assemble, divider
from gabp.learning.features import Examples, classes_in, lay_out, learn_inputs, one_hot, raw_steps
from gabp.learning.learnt import Learnt
from gabp.learning.monitor import Monitor
from gabp.learning.plan import longest_window
from gabp.learning.report import Baseline, JobMetrics, NetworkReport, Report
from gabp.learning.results import Scored, merged, results_table
from gabp.learning.stages import Journal, Stage
from gabp.model.ensemble import Group, blend
from gabp.model.inputs import Input
from gabp.model.model import Model, Series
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

    cases: Cases
    spec: JobSpec
    inputs: tuple[Input, ...]
    classes: tuple[str, ...]
    learnt: Learnt
    baselines: dict[Baseline, Group]

    def examples(self, rows: Indices) -> Examples:
        return lay_out(self.cases, self.spec, rows, self.inputs, self.classes, self.learnt.window)

    def score(self, rows: Indices, labels: tuple[str, ...]) -> Scored:
        examples = self.examples(rows)
        predictors = {"predicted": self.learnt.groups} | {name: [one] for name, one in self.baselines.items()}
        predicted = {name: blend(groups, examples.features) for name, groups in predictors.items()}
        if not labels:
            return Scored(rows, examples.targets, predicted)
        # A label that training never saw has probability 0.
        widen = (np.array(self.classes)[:, None] == np.array(labels)).astype(np.float64)
        actual = one_hot(self.cases.table.column(self.spec.target[0]), rows, labels)
        return Scored(rows, actual, {name: values @ widen for name, values in predicted.items()})


def _learn(cases: Cases, spec: JobSpec, train: Indices, stage: Stage, calibrates: bool) -> _Fitted:
    """Whatever is learnt is learnt here, from the rows in `train` alone."""
    inputs = learn_inputs(cases, spec, train)
    classes = classes_in(cases.table.column(spec.target[0]), train) if spec.task == "classification" else ()
    examples = lay_out(cases, spec, train, inputs, classes, longest_window(spec, len(train)))
    if isinstance(spec.settings, EnsembleMethod):
        learnt = ensemble_method.learn(examples, spec.settings, stage, window_fixed=spec.window is not None)
    else:
        learnt = network_method.learn(examples, spec.settings, stage, calibrates)
    return _Fitted(cases, spec, inputs, classes, learnt, baselines(examples.narrowed(learnt.window)))


def _cross_validate(cases: Cases, spec: JobSpec, labels: tuple[str, ...], stage: Stage) -> Scored:
    rows = divider(cases.table, spec, cases.train)
    folds = rows.folds(spec.split.folds or 0, stage.stream.generator())
    stages = stage.untraced().divide({f"fold{number}": 1 for number in range(len(folds))}).values()
    return merged(
        [
            _learn(cases, spec, cases.train[rows.others(fold)], part, False).score(cases.train[fold], labels)
            for fold, part in zip(folds, stages, strict=True)
        ]
    )


def _intervals(fitted: _Fitted, cross_validated: Scored | None) -> tuple[Floats | None, str | None]:
    spec, horizon = fitted.spec, fitted.spec.horizon or 1
    if spec.task == "classification":
        return None, None
    if not spec.intervals:
        return None, "No intervals: the job switched them off."
    if cross_validated:
        return assessment.conformal_radius(
            [[cross_validated.predicted["predicted"] - cross_validated.actual]], 1
        )
    errors = [assessment.errors_ahead(one.groups, one.examples, horizon) for one in fitted.learnt.held_out]
    return assessment.conformal_radius(errors, horizon)


def _model(fitted: _Fitted, radius: Floats | None, interval_note: str | None) -> Model:
    cases, spec, series = fitted.cases, fitted.spec, None
    if cases.timeline:
        series = Series(
            window=fitted.learnt.window,
            horizon=spec.horizon or 1,
            time_column=spec.time_column,
            calendar=cases.timeline.calendar,
            last_time=float(cases.timeline.times[-1].astype(np.float64)),
            history=raw_steps(cases, fitted.inputs)[-fitted.learnt.window :],
        )
    target_range = None
    if not fitted.classes:
        targets = np.array([cases.table.column(name).values[cases.train] for name in spec.target])
        target_range = np.array([targets.min(axis=1), targets.max(axis=1)])
    return Model(
        task=spec.task,
        method=spec.method,
        targets=spec.target,
        inputs=fitted.inputs,
        classes=fitted.classes,
        numeric_classes=bool(fitted.classes) and cases.table.column(spec.target[0]).type == "number",
        groups=tuple(fitted.learnt.groups),
        radius=radius,
        interval_note=interval_note,
        target_range=target_range,
        series=series,
    )


def _networks(learnt: Learnt) -> list[NetworkReport]:
    return [
        NetworkReport(
            layers=list(group.sizes),
            activation=group.activation,
            members=len(group.weights),
            share=group.share,
            recipe=recipe,
        )
        for group, recipe in zip(learnt.groups, learnt.recipes, strict=True)
    ]


def _run(cases: Cases, spec: JobSpec, notes: Sequence[str], job: Stage) -> Outcome:
    folds = min(spec.split.folds or 0, len(cases.train))
    stages = job.divide({"model": 1, "cross_validation": folds, "evaluation": 0.02})
    calibrates = spec.intervals and spec.task != "classification" and not folds
    fitted = _learn(cases, spec, cases.train, replace(stages["model"], name="training"), calibrates)
    learnt, labels = fitted.learnt, fitted.classes
    if labels:
        labels = classes_in(cases.table.column(spec.target[0]), np.concatenate([cases.train, cases.test]))
    test = _cross_validate(cases, spec, labels, stages["cross_validation"]) if folds else None
    stages["evaluation"].announce()
    model = _model(fitted, *_intervals(fitted, test))
    radius = None if model.radius is None else model.radius[0]

    train_rows = (
        cases.train[cases.timeline.positions[cases.train] >= learnt.window] if cases.timeline else cases.train
    )
    train, backtest = fitted.score(train_rows, labels), None
    if len(cases.test):
        test = fitted.score(cases.test, labels)
        if spec.horizon:
            naive = fitted.baselines["last_value"], fitted.baselines["mean"]
            backtest = assessment.backtest(learnt.groups, *naive, fitted.examples(cases.test), spec.horizon)
    on_test = len(cases.test) >= MIN_IMPORTANCE_ROWS
    shuffled = fitted.examples(cases.test if on_test else train_rows)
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
            learnt.groups, shuffled, model.input_names, stages["evaluation"].stream
        ),
        importance_rows="test" if on_test else "train",
        stages=learnt.stages,
        networks=_networks(learnt),
        work=job.journal.work,
        notes=[*notes, *learnt.notes],
    )
    return Outcome(model, report, results_table(cases, train, test, spec.target, labels, radius))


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
    with running(threads, monitor.pulse):
        job = Stage(Journal(monitor, resume), Stream(spec.seed))
        return _run(assemble(table, spec, test_table), spec, notes, job)
