"""Which figures a job or a comparison has."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Literal

from gabp.charts.accuracy import Accuracy
from gabp.charts.classes import class_figures
from gabp.charts.comparison import comparison_figures
from gabp.charts.confusion import confusion_figure
from gabp.charts.drawing import Figure
from gabp.charts.explanations import explanation_figures
from gabp.charts.forecast import forecast_figures
from gabp.charts.hidden_size import hidden_size_figures
from gabp.charts.importance import importance_figure
from gabp.charts.results import ComparisonOutcome, JobResults, Results
from gabp.charts.side_by_side import sample_figures
from gabp.charts.traces import trace_figures
from gabp.health.evaluation import Evaluation
from gabp.learning.evaluation.report import ClassMetrics, Metrics
from gabp.messages.language import Language, Words, words
from gabp.tables.table import Table

Style = Literal["screen", "journal"]
SHOWN_FOR_ALL = (
    "predicted",
    "relative-error",
    "residuals",
    "fitness",
    "rates",
    "training",
)  # or of no use beside the others


def numbered(figures: Sequence[Figure]) -> list[Figure]:
    """A figure that recurs, for another target or search, is NAME-2, NAME-3 and so on."""
    seen: Counter[str] = Counter()
    named = []
    for figure in figures:
        seen[figure.name] += 1
        named.append(
            figure if seen[figure.name] == 1 else replace(figure, name=f"{figure.name}-{seen[figure.name]}")
        )
    return named


def _accuracy_figures(
    rows: Table, judged: Metrics, targets: Sequence[str], shown: str, time_title: str, say: Words
) -> list[Figure]:
    if isinstance(judged, ClassMetrics):
        return [
            confusion_figure(judged.confusion_matrix, targets[0], shown, say),
            *class_figures(rows, shown, judged, say),
        ]
    return [one for target in targets for one in Accuracy(rows, target, shown, time_title, say).figures()]


def evaluation_figures(found: Evaluation, say: Words) -> list[Figure]:
    return numbered(_accuracy_figures(found.rows, found.metrics, found.model.targets, "test", "", say))


def _job_figures(job: JobResults, say: Words) -> list[Figure]:
    spec, metrics, figures = job.spec, job.report.metrics, []
    shown, judged = ("test", metrics.test) if metrics.test else ("train", metrics.train)
    if job.model and (series := job.model.series) and series.goes_on_alone:
        figures += forecast_figures(
            job.model, cache(job.model.forecast), [end.name for end in series.ends], job.rows, say
        )
    figures += _accuracy_figures(job.rows, judged, spec.target, shown, spec.time_column or say("Step"), say)
    if len(job.report.importance) > 1:
        figures.append(importance_figure(job.report, say))
    figures += hidden_size_figures(job.report.hidden_sizes, say) + trace_figures(
        job.generations, job.epochs, say
    )
    if job.model and job.table and not job.model.series:
        figures += explanation_figures(
            job.model, job.table, say, [one.input for one in job.report.importance]
        )
    return figures


def figures_of(results: Results, language: Language = "en", style: Style = "screen") -> list[Figure]:
    """Quick: nothing is drawn until a figure is asked to."""
    say = words(language)
    if isinstance(results, ComparisonOutcome):
        figures = comparison_figures(results.spec, results.results, say) + sample_figures(
            results.spec, results.results, say
        )
        for one in _job_figures(results.best, say) if results.best else ():
            title = say("{label}: {reason}", label=results.results.best_network, reason=one.title)
            figures += [replace(one, title=title)] * (one.name not in SHOWN_FOR_ALL)
    else:
        figures = _job_figures(results, say)
    return numbered([one.for_a_journal() if style == "journal" else one for one in figures])
