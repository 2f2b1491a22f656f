"""A job's result in plain words."""

from dataclasses import dataclass
from typing import Literal

from gabp.charts.language import Words
from gabp.charts.numbers import number, percent
from gabp.charts.terms import BASELINES
from gabp.learning.report import ClassMetrics, Metrics, NumberMetrics, Report
from gabp.spec.job import JobSpec

# A smaller gain over a baseline is within what another split would change.
CLEAR_GAIN = 0.05
FEW_TEST_ROWS = 20

Tone = Literal["good", "plain", "caution"]


@dataclass(frozen=True)
class Findings:
    tone: Tone
    headline: str
    sentences: list[str]


def _error(metrics: Metrics) -> float:
    return 1 - metrics.accuracy if isinstance(metrics, ClassMetrics) else metrics.rmse


def _headline(spec: JobSpec, test: Metrics, say: Words) -> str:
    if isinstance(test, ClassMetrics):
        right = round(test.accuracy * test.rows)
        share = percent(test.accuracy)
        return say(
            "{right:,} of {rows:,} test rows are classified correctly ({share}).",
            right=right,
            rows=test.rows,
            share=share,
        )
    error = number(test.rmse, 3)
    if len(spec.target) > 1:
        return say(
            "Over the {count} targets together, predictions are typically off by {error}.",
            count=len(spec.target),
            error=error,
        )
    if spec.task == "forecast":
        return say("One step ahead, {name} is typically off by {error}.", name=spec.target[0], error=error)
    return say("Predictions of {name} are typically off by {error}.", name=spec.target[0], error=error)


def _against_baselines(report: Report, test: Metrics, say: Words) -> tuple[Tone, str]:
    name, best = min(report.baselines.items(), key=lambda item: _error(item[1]))
    own, theirs = _error(test), _error(best)
    score = percent(best.accuracy) if isinstance(best, ClassMetrics) else number(best.rmse, 3)
    rival = {"name": say(BASELINES[name]).lower(), "score": score}
    if own < (1 - CLEAR_GAIN) * theirs:
        gain = percent(min(1 - own / theirs, 0.99) if own else 1, 0)
        return "good", say(
            "That is {gain} less error than the best simple baseline ({name}, {score}).", gain=gain, **rival
        )
    if own > (1 + CLEAR_GAIN) * theirs:
        return "caution", say(
            "A simple baseline does better ({name}, {score}), so the network adds nothing here.", **rival
        )
    return "plain", say("A simple baseline does about as well ({name}, {score}).", **rival)


def findings(spec: JobSpec, report: Report, say: Words) -> Findings:
    test = report.metrics.test
    if test is None:
        return Findings(
            "plain",
            say("Every row was used for training, so there is no test error."),
            [say("The errors below are on rows that the model has seen. Expect larger ones on new rows.")],
        )
    tone, comparison = _against_baselines(report, test, say)
    sentences = [comparison]
    if report.evaluation == "cross_validation":
        sentences.append(
            say("Each of the {rows:,} rows was predicted by a model trained without it.", rows=test.rows)
        )
    else:
        sentences.append(say("It was measured on {rows:,} rows that training never saw.", rows=test.rows))
    if isinstance(test, NumberMetrics) and test.coverage is not None and test.rows >= FEW_TEST_ROWS:
        sentences.append(
            say("{share} of them fall inside their 90% interval.", share=percent(test.coverage, 0))
        )
    if test.rows < FEW_TEST_ROWS:
        sentences.append(say("With so few, take these figures as rough."))
    return Findings(tone, _headline(spec, test, say), sentences)
