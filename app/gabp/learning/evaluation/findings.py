"""A job's result in plain words."""

from dataclasses import dataclass
from typing import Literal

from gabp.learning.evaluation.report import ClassMetrics, Metrics, NumberMetrics, Report
from gabp.messages.message import Message
from gabp.messages.numbers import number, percent
from gabp.messages.terms import BASELINES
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


def _headline(spec: JobSpec, test: Metrics) -> str:
    if isinstance(test, ClassMetrics):
        right = round(test.accuracy * test.rows)
        share = percent(test.accuracy)
        return Message(
            "{right:,} of {rows:,} test rows are classified correctly ({share}).",
            right=right,
            rows=test.rows,
            share=share,
        )
    error = number(test.rmse, 3)
    if len(spec.target) > 1:
        return Message(
            "Over the {count} targets together, predictions are typically off by {error}.",
            count=len(spec.target),
            error=error,
        )
    if spec.task == "forecast":
        return Message(
            "One step ahead, {name} is typically off by {error}.", name=spec.target[0], error=error
        )
    return Message("Predictions of {name} are typically off by {error}.", name=spec.target[0], error=error)


def _against_baselines(report: Report, test: Metrics) -> tuple[Tone, str]:
    name, best = min(report.baselines.items(), key=lambda item: _error(item[1]))
    own, theirs = _error(test), _error(best)
    score = percent(best.accuracy) if isinstance(best, ClassMetrics) else number(best.rmse, 3)
    rival = {"name": BASELINES[name], "score": score}
    if own < (1 - CLEAR_GAIN) * theirs:
        gain = percent(min(1 - own / theirs, 0.99) if own else 1, 0)
        return "good", Message(
            "That is {gain} less error than the best simple baseline ({name}, {score}).", gain=gain, **rival
        )
    if own > (1 + CLEAR_GAIN) * theirs:
        return "caution", Message(
            "A simple baseline does better ({name}, {score}), so the network adds nothing here.", **rival
        )
    return "plain", Message("A simple baseline does about as well ({name}, {score}).", **rival)


def findings(spec: JobSpec, report: Report) -> Findings:
    test = report.metrics.test
    if test is None:
        return Findings(
            "plain",
            Message("Every row was used for training, so there is no test error."),
            [
                Message(
                    "The errors below are on rows that the model has seen. Expect larger ones on new rows."
                )
            ],
        )
    tone, comparison = _against_baselines(report, test)
    sentences = [comparison]
    if report.evaluation == "cross_validation":
        sentences.append(
            Message("Each of the {rows:,} rows was predicted by a model trained without it.", rows=test.rows)
        )
    else:
        sentences.append(Message("It was measured on {rows:,} rows that training never saw.", rows=test.rows))
    if isinstance(test, NumberMetrics) and test.coverage is not None and test.rows >= FEW_TEST_ROWS:
        sentences.append(
            Message("{share} of them fall inside their 90% interval.", share=percent(test.coverage, 0))
        )
    if test.rows < FEW_TEST_ROWS:
        sentences.append(Message("With so few, take these figures as rough."))
    return Findings(tone, _headline(spec, test), sentences)


def rise_title(report: Report) -> str:
    """What an input's importance measures."""
    if isinstance(report.metrics.train, ClassMetrics):
        return Message("Rise in log loss when shuffled")
    return Message("Rise in RMSE when shuffled")
