"""From a comparison's finished runs to its results."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from gabp.core.arrays import Floats, evenly
from gabp.learning.comparison import verdicts
from gabp.learning.comparison.results import (
    ArmResult,
    ComparisonResults,
    Convergence,
    Metric,
    PairResult,
    Sample,
    Tally,
)
from gabp.learning.comparison.statistics import holm, paired_test
from gabp.learning.data.structure import group_codes, time_codes
from gabp.learning.evaluation.report import ClassMetrics, Metrics, Report
from gabp.messages.message import Message
from gabp.spec.comparison import Arm, ComparisonSpec
from gabp.tables.table import Table

TELLING_REPEATS = 5
MOST_CURVE_POINTS = 501
MOST_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class RunResult:
    arm: str
    repeat: int
    report: Report
    rows: Table  # as a job's outcome has them; the training rows may be left out
    seconds: float
    best_losses: Mapping[str, Sequence[float | None]] = field(default_factory=dict)  # of each stage


@dataclass
class _Scores:
    """An arm or a baseline, by repeat."""

    label: str
    arm: Arm | None
    losses: dict[int, Floats] = field(default_factory=dict)  # see `_row_losses`
    metrics: list[Metrics] = field(default_factory=list)
    runs: list[RunResult] = field(default_factory=list)


def _row_losses(run: RunResult, predictor: str, metric: Metric) -> Floats:
    """Of each test row or group, such that their mean is the run's mean loss."""
    rows = run.rows.where("set", "test")
    if (ahead := f"{predictor}_rmse_ahead") in rows.names:  # A forecast is scored over its whole horizon.
        rows = rows.take(np.flatnonzero(~rows.column(ahead).gaps))
    actual, predicted = rows.column("actual"), rows.column(predictor)
    if actual.type == "text":
        codes = {label: code for code, label in enumerate(actual.labels)}
        recoded = np.array([codes.get(label, -1) for label in predicted.labels])
        losses, sizes = (
            np.asarray(recoded[predicted.values] != actual.values, np.float64),
            np.bincount(actual.values),
        )
        if metric == "balanced_error_rate":
            losses *= len(losses) / np.count_nonzero(sizes) / sizes[actual.values]
    else:
        errors = rows.column(ahead).values if ahead in rows.names else predicted.values - actual.values
        errors = errors.reshape(-1, len(rows.column("target").labels))
        losses = np.square(errors / np.array(run.report.target_scales or 1)).ravel()
    name = next(name for name in ("group", "time", "row") if name in rows.names)
    _, units = np.unique(
        (time_codes if name == "time" else group_codes)(rows.column(name)), return_inverse=True
    )
    return np.asarray(np.bincount(units, losses) * (units.max() + 1) / len(losses))


def _gather(spec: ComparisonSpec, results: Sequence[RunResult], metric: Metric) -> list[_Scores]:
    arms, baselines = {arm.label: _Scores(arm.label, arm) for arm in spec.arms}, dict[str, _Scores]()
    precedence = {arm.label: at for at, arm in enumerate(spec.arms)}
    for run in sorted(results, key=lambda run: (run.repeat, precedence[run.arm])):
        assert run.report.metrics.test is not None
        own = arms[run.arm]
        own.losses[run.repeat] = _row_losses(run, "predicted", metric)
        own.metrics.append(run.report.metrics.test)
        own.runs.append(run)
        for name, metrics in run.report.baselines.items():
            baseline = baselines.setdefault(name, _Scores(name, None))
            if run.repeat not in baseline.losses:
                baseline.losses[run.repeat] = _row_losses(run, name, metric)
                baseline.metrics.append(metrics)
    return [*arms.values(), *baselines.values()]


def _error(losses: Floats, metric: Metric) -> float:
    return float(np.sqrt(losses.mean()) if metric == "rmse" else losses.mean())


def _mean(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if values else None


def _convergence(runs: Sequence[RunResult]) -> list[Convergence]:
    found = []
    for stage in dict.fromkeys(stage for run in runs for stage in run.best_losses):
        curves = [np.array(run.best_losses[stage], np.float64) for run in runs if stage in run.best_losses]
        length = max(map(len, curves))
        generations = evenly(length, MOST_CURVE_POINTS)
        means = np.mean([curve.take(generations, mode="clip") for curve in curves], axis=0)
        best_loss = [float(mean) if np.isfinite(mean) else None for mean in means]
        found.append(Convergence(stage=stage, generations=generations.tolist(), best_loss=best_loss))
    return found


def _arm_result(scores: _Scores, spec: ComparisonSpec, metric: Metric) -> ArmResult:
    errors = {repeat: _error(losses, metric) for repeat, losses in scores.losses.items()}
    values, figures = list(errors.values()), defaultdict(list)
    for metrics in scores.metrics:
        for name, value in metrics:
            if isinstance(value, float):
                figures[name].append(value)
    restarts = round(
        _mean([one.recipe.get("restarts", 1) for run in scores.runs for one in run.report.networks[:1]]) or 1
    )
    return ArmResult(
        label=scores.label,
        method=scores.arm.method if scores.arm else None,
        role=scores.arm.role if scores.arm else "method" if scores.label in spec.learners else "baseline",
        restarts=restarts if restarts > 1 else None,
        values=[errors.get(repeat) for repeat in range(spec.repeats)],
        mean=_mean(values),
        spread=float(np.std(values, ddof=1)) if len(values) > 1 else None,
        median=float(np.median(values)) if values else None,
        metrics={name: float(np.mean(each)) for name, each in figures.items() if len(each) == len(values)},
        spreads={
            name: float(np.std(each, ddof=1))
            for name, each in figures.items()
            if len(each) == len(values) > 1
        },
        work=_mean([run.report.work for run in scores.runs]),
        seconds=_mean([run.seconds for run in scores.runs]),
        convergence=_convergence(scores.runs),
    )


def _tally(differences: Floats) -> Tally:
    wins, losses = int((differences < 0).sum()), int((differences > 0).sum())
    return Tally(wins=wins, ties=differences.size - wins - losses, losses=losses)


def _pair(
    one: _Scores, other: _Scores, spec: ComparisonSpec, metric: Metric, training_rows: int
) -> PairResult:
    """Before Holm's correction, which needs all pairs."""
    pair = PairResult(arm=one.label, other=other.label)
    shared = sorted(one.losses.keys() & other.losses.keys())
    if not shared:
        return pair
    width = max(len(one.losses[repeat]) for repeat in shared)  # Drawn splits may differ by a group.
    own, others = (
        np.array(
            [
                np.pad(scores.losses[repeat], (0, width - len(scores.losses[repeat])), "mean")
                for repeat in shared
            ]
        )
        for scores in (one, other)
    )
    own_errors, other_errors = (np.array([_error(each, metric) for each in both]) for both in (own, others))
    differences = own - others  # (repeats, test rows)
    if metric == "rmse":
        # a - b = (a^2 - b^2) / (a + b), so these are each row's share in the difference of the RMSEs.
        differences /= np.maximum(own_errors + other_errors, 1e-300)[:, None]
    pair.difference = float((own_errors - other_errors).mean())
    pair.percent = 100 * pair.difference / float(other_errors.mean()) if other_errors.any() else None
    pair.repeats, pair.rows = _tally(own_errors - other_errors), _tally(differences)
    if evidence := paired_test(differences, spec.design, training_rows, spec.level):
        pair.p_value, pair.low, pair.high = evidence.p_value, evidence.low, evidence.high
    return pair


def _follow_through(pairs: list[PairResult]) -> None:
    """What is shown to beat one predictor also beats any that it led by more, and in every repeat.

    The test of that pair alone can fail merely because the worse predictor's error varies more.
    """

    def winner(pair: PairResult) -> str:
        return pair.arm if (pair.difference or 0) < 0 else pair.other

    shown = [pair for pair in pairs if pair.code in ("better", "worse")]
    for pair in pairs:
        lead, steady = (
            abs(pair.difference or 0),
            not (pair.repeats.ties or (pair.repeats.wins and pair.repeats.losses)),
        )
        nearer = [one for one in shown if winner(one) == winner(pair) and abs(one.difference or 0) <= lead]
        if pair.code == "no_real_difference" and steady and nearer:
            proof = min(nearer, key=lambda one: one.p_adjusted or 0)
            least = min(abs(proof.low or 0), abs(proof.high or 0))
            pair.p_value, pair.p_adjusted = proof.p_value, proof.p_adjusted
            if winner(pair) == pair.arm:
                pair.code, pair.high = "better", min(pair.high or 0, -least)
            else:
                pair.code, pair.low = "worse", max(pair.low or 0, least)


def _sample(spec: ComparisonSpec, results: Sequence[RunResult]) -> Sample | None:
    if spec.task == "classification" or not results:
        return None
    first, order, columns = min(run.repeat for run in results), [arm.label for arm in spec.arms], {}
    for run in sorted((run for run in results if run.repeat == first), key=lambda run: order.index(run.arm)):
        rows = run.rows.where("set", "test").where("target", spec.target[0])
        shown = rows.take(evenly(rows.rows, MOST_SAMPLE_ROWS))
        columns[run.arm] = shown.column("predicted").values.tolist()
        columns |= {
            name: shown.column(name).values.tolist()
            for name in spec.learners
            if name in run.report.baselines and name not in columns
        }
    return Sample(actual=shown.column("actual").values.tolist(), predicted=columns)


def summarise_comparison(spec: ComparisonSpec, results: Sequence[RunResult]) -> ComparisonResults:
    """A run that failed is absent from `results`."""
    metric: Metric = "error_rate" if spec.task == "classification" else "rmse"
    trained = results[0].report.metrics.train if results else None
    metric = "balanced_error_rate" if isinstance(trained, ClassMetrics) and trained.rare else metric
    scores, training_rows = _gather(spec, results, metric), trained.rows if trained else 0
    if results and (measured := results[0].report.measurements):
        training_rows = max(1, training_rows * measured[0].groups // measured[0].metrics.rows)
    # All pairs, since which arm comes out best is not known beforehand.
    pairs = [_pair(one, other, spec, metric, training_rows) for one, other in combinations(scores, 2)]
    tested = {at: pair.p_value for at, pair in enumerate(pairs) if pair.p_value is not None}
    for at, adjusted in zip(tested, holm(list(tested.values())), strict=True):
        pair = pairs[at]
        pair.p_adjusted, pair.code = adjusted, "no_real_difference"
        if pair.difference and adjusted <= spec.level:
            pair.code = "better" if pair.difference < 0 else "worse"
    _follow_through(pairs)
    for pair in pairs:
        pair.text = verdicts.pair_text(pair, metric)

    arms = [_arm_result(one, spec, metric) for one in scores]
    # Of two with the same error, the simpler comes first.
    arms.sort(key=lambda arm: (np.inf if arm.mean is None else arm.mean, arm.work or 0))
    failures = {arm.label: arm.values.count(None) for arm in arms if arm.method and None in arm.values}
    notes = [
        Message(
            "{count} of the {repeats} runs of {label} failed or were cancelled. Its figures leave them out.",
            count=count,
            repeats=spec.repeats,
            label=label,
        )
        for label, count in failures.items()
    ]
    if spec.repeats < TELLING_REPEATS:
        notes.append(
            Message(
                "With {repeats} repeats even a large difference can seldom be shown. Use 10 or more.",
                repeats=spec.repeats,
            )
        )
    return ComparisonResults(
        metric=metric,
        verdict=verdicts.overall_verdict(arms, pairs, metric),
        ga_verdicts=[verdicts.ga_verdict(arm, arms, pairs) for arm in spec.arms if arm.against],
        arms=arms,
        pairs=pairs,
        test=verdicts.describe_test(spec, len(tested)),
        sample=_sample(spec, results),
        failed_runs=sum(failures.values()),
        notes=[*spec.notes, *notes],
    )
