"""The tables of results. Each function returns marks for a sentence, with numbers worded as on the page."""

from collections.abc import Iterable, Sequence

from gabp.charts.manuscript.draft import Draft
from gabp.charts.results import ComparisonOutcome
from gabp.core.arrays import evenly_spaced
from gabp.learning.comparison.results import ComparisonResults, PairResult
from gabp.learning.comparison.tables import arm_name, error_heading, further_columns
from gabp.learning.evaluation.design_tables import design_tables
from gabp.learning.evaluation.effects import DesignAnalysis
from gabp.learning.evaluation.report import ClassMetrics, Report
from gabp.learning.evaluation.series_tables import is_lone_series, series_tables
from gabp.learning.methods.trained import HiddenSize
from gabp.messages import numbers
from gabp.messages.terms import BASELINES, METRICS, PAIR_FINDINGS, SERIES_METRICS

NUMBER_METRICS = ("rows", "rmse", "mae", "bias", "max_error", "mape", "r2")
CLASS_METRICS = ("rows", "accuracy", "balanced_accuracy", "macro_f1", "log_loss")
ONE_CLASS_METRICS = ("rows", "recall", "precision", "roc_auc", "average_precision")
MAX_LINES = 30  # A longer table of steps, series or classes is thinned to about two thirds of a page.


def _thinned(draft: Draft, title: str, header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    shown = [lines[position] for position in evenly_spaced(len(lines), MAX_LINES)]
    note = ""
    if len(shown) < len(lines):
        note = draft.say(
            "{shown} of the {total:,} lines are shown, evenly spaced.", shown=len(shown), total=len(lines)
        )
    return draft.table(title, [header, *shown], note)


def _metrics(
    draft: Draft, title: str, heading: str, names: Sequence[str], lines: Iterable[tuple[str, object]]
) -> str:
    """Return the mark of a table with a line for each label, and a column for each metric that any has."""
    lines = list(lines)
    names = [name for name in names if any(getattr(metrics, name) is not None for _, metrics in lines)]
    cells = [
        [label, *(numbers.metric(getattr(metrics, name), name) for name in names)] for label, metrics in lines
    ]
    return _thinned(draft, title, [heading, *(draft.say(METRICS[name]) for name in names)], cells)


def _metric_names(report: Report) -> Sequence[str]:
    if isinstance(report.metrics.train, ClassMetrics):
        return CLASS_METRICS
    return ("rows", "rmse", "mae", "mape", *SERIES_METRICS) if is_lone_series(report) else NUMBER_METRICS


def errors(draft: Draft, report: Report) -> str:
    """Return the table of a job's errors beside those of its baselines."""
    say = draft.say
    title = say("Errors one step ahead") if report.backtest else say("Errors")
    lines = [(say(label), metrics) for label, metrics in report.error_lines]
    return _metrics(draft, title, say("Predictor"), _metric_names(report), lines)


def error_details(draft: Draft, report: Report) -> list[str]:
    """Return the tables of a job's errors by target, class, step and series, as far as it has those."""
    say = draft.say
    _, judged = report.error_lines[0]
    marks = []
    if isinstance(judged, ClassMetrics):
        if by_class := [(score.label, score) for score in judged.classes]:
            marks.append(_metrics(draft, say("Scores by class"), say("Class"), ONE_CLASS_METRICS, by_class))
    elif judged.targets:
        by_target = judged.targets.items()
        marks.append(
            _metrics(draft, say("Errors by target"), say("Target"), _metric_names(report), by_target)
        )
    if steps := report.backtest:
        rivals = [say(BASELINES[name]) for name in steps[0].rivals]
        lines = [
            [
                str(step.horizon),
                *map(numbers.number, (step.rmse, *step.rivals.values())),
                numbers.percent(step.coverage, 0),
            ]
            for step in steps
        ]
        header = [say("Steps ahead"), say("This model"), *rivals, say("Inside the band")]
        marks.append(_thinned(draft, say("RMSE by steps ahead"), header, lines))
    return marks + [_thinned(draft, *table) for table in series_tables(report, draft.translator)]


def errors_by_method(draft: Draft, outcome: ComparisonOutcome) -> str:
    """Return the main table of a comparison."""
    say = draft.translator
    results = outcome.results
    columns = further_columns(results, say)
    rows = [[say("Method"), error_heading(results, say), *(column.heading for column in columns)]]
    for arm in results.arms:
        error = numbers.with_spread(arm.mean, arm.spread, results.metric)
        rows.append([arm_name(arm, say), error, *(column.cells[arm.label] for column in columns)])
    title = say("Test errors, as mean ± standard deviation over {count} repeats", count=outcome.spec.repeats)
    return draft.table(title, rows)


def _reported_pairs(results: ComparisonResults) -> dict[tuple[str, str], PairResult]:
    """Return the tests of the best against every other, and of each search against its controls."""
    best = results.arms[0].label
    wanted = [(best, arm.label) for arm in results.arms[1:]]
    wanted += [(verdict.arm, control) for verdict in results.ga_verdicts for control in verdict.against]
    tested = {
        frozenset((pair.arm, pair.other)): pair for pair in results.pairs if pair.p_adjusted is not None
    }
    return {labels: pair for labels in wanted if (pair := tested.pop(frozenset(labels), None))}


def pairs(draft: Draft, results: ComparisonResults) -> str:
    """Return the table of the tests that the verdicts rest on, or nothing if no pair could be tested."""
    say = draft.translator
    names = {arm.label: arm_name(arm, say) for arm in results.arms}
    difference_heading = say("Difference in {metric}", metric=error_heading(results, say))
    rows = [
        [
            say("Method"),
            say("Against"),
            difference_heading,
            say("Repeats won"),
            say("Adjusted p"),
            say("Finding"),
        ]
    ]
    for (label, rival), pair in _reported_pairs(results).items():
        is_reversed = pair.arm != label
        difference = -(pair.difference or 0) if is_reversed else pair.difference or 0
        size = (
            numbers.number(difference + 0.0, 3)
            if results.metric == "rmse"
            else numbers.percent(difference + 0.0)
        )
        tally = pair.repeats
        won = f"{tally.losses if is_reversed else tally.wins}/{tally.wins + tally.ties + tally.losses}"
        finding = pair.finding
        if finding in ("better", "worse"):
            finding = "better" if difference < 0 else "worse"
        p = numbers.p_value(pair.p_adjusted)
        rows.append(
            [
                names[label],
                names[rival],
                size,
                won,
                p,
                say(PAIR_FINDINGS[finding]),
            ]
        )
    if len(rows) == 1:
        return ""
    note = say(
        "A negative difference favours the first method. “Too few repeats” marks a lead in every repeat that "
        "passed an unadjusted test, but that the adjusted test could not confirm."
    )
    return draft.table(say("Tests of the differences"), rows, note)


def design(draft: Draft, analysis: DesignAnalysis) -> list[str]:
    """Return the range analysis and the ANOVA of one target."""
    tables = design_tables([analysis], draft.translator)
    return [draft.table(table.title, [table.header, *table.lines], table.note) for table in tables]


def hidden_sizes(draft: Draft, sizes: Sequence[HiddenSize], of_first_repeat: bool) -> str:
    """Return the table of the hidden sizes that were tried."""
    say = draft.say
    rows = [[say("Hidden units"), say("Validation error")]]
    rows += [[str(size.units), numbers.with_spread(size.error, size.spread, "rmse")] for size in sizes]
    note = draft.sentences(
        say("The mean ± the standard deviation over the folds."),
        say("In the first repeat.") if of_first_repeat else "",
    )
    return draft.table(say("Choosing the hidden size"), rows, note)
