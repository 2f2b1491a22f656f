"""A job's result in plain words."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from gabp.learning.data.segments import RECORD
from gabp.learning.evaluation.report import (
    Baseline,
    ClassMetrics,
    HorizonError,
    Measurement,
    Metrics,
    NumberMetrics,
    Report,
    error_of,
)
from gabp.messages.message import Message, sentences
from gabp.messages.numbers import number, percent
from gabp.messages.terms import BASELINES
from gabp.spec.job import JobSpec
from gabp.spec.methods import LEARNERS

# A smaller gain over a baseline is within what another split would change.
CLEAR_GAIN = 0.05
FEW_TEST_ROWS = 20  # An RMSE on so many has a standard error of about a sixth, and on fewer it is rough.
# So many targets and rare classes get a sentence each. The tables have the rest.
MOST_TARGETS = 12
MOST_RARE_CLASSES = 3  # as above
MOSTLY_EXPLAINED = 0.5  # the R² from which "most of the variation" is true

Tone = Literal["good", "plain", "caution"]


@dataclass(frozen=True)
class Findings:
    """What a reader should know first about a job, and whether it is good news."""

    tone: Tone
    headline: str
    sentences: list[str]


class Verdict(NamedTuple):
    """How a model compares with the best simple baseline."""

    tone: Tone
    sentence: str


def _class_sentences(test: ClassMetrics) -> list[str]:
    """Return the sentences on a classifier's accuracy, with the rare classes first."""
    counts = {"right": round(test.accuracy * test.rows), "rows": test.rows, "share": percent(test.accuracy)}
    rare: list[str] = [
        Message(
            "Of the {rows:,} test rows of the rare class {label!r}, the model catches {caught:,} ({share}).",
            caught=round((score.recall or 0) * score.rows),
            rows=score.rows,
            label=score.label,
            share=percent(score.recall, 0),
        )
        for score in test.rare[:MOST_RARE_CLASSES]
    ]
    overall = Message("{right:,} of {rows:,} test rows are classified correctly ({share}).", **counts)
    balanced = Message(
        "With all classes counted alike, the accuracy is {share}.", share=percent(test.balanced_accuracy)
    )
    return [*rare, overall, balanced] if rare else [overall]


def _of_target(metrics: Metrics, name: str) -> Metrics:
    """Return the metrics of one target alone."""
    return metrics.targets[name] if isinstance(metrics, NumberMetrics) and metrics.targets else metrics


def _error_sentence(report: Report, name: str) -> str:
    """Return the sentence on one target's test error, with and without the outliers if there are any."""
    assert report.metrics.test
    error = _score(_of_target(report.metrics.test, name))
    if report.backtest is not None:
        return Message("One step ahead, {name} has an RMSE of {error}.", name=name, error=error)
    if report.without_suspects:
        return Message(
            "Predictions of {name} have an RMSE of {ordinary} without the outliers, and {error} with them.",
            name=name,
            ordinary=_score(_of_target(report.without_suspects, name)),
            error=error,
        )
    return Message("Predictions of {name} have an RMSE of {error}.", name=name, error=error)


def _score(metrics: Metrics) -> str:
    """Return the accuracy or the RMSE, as text."""
    return percent(1 - error_of(metrics)) if isinstance(metrics, ClassMetrics) else number(metrics.rmse, 3)


def against_baselines(test: Metrics, baselines: Mapping[Baseline, Metrics]) -> Verdict:
    """Compare the model with the best simple baseline. Tuned learners are not simple, but a quadratic is."""
    simple = [name for name in baselines if name == "quadratic" or name not in LEARNERS]
    best = min(simple, key=lambda name: error_of(baselines[name]))
    error = error_of(test)
    baseline_error = error_of(baselines[best])
    rival = {"name": BASELINES[best], "score": _score(baselines[best])}
    if error < (1 - CLEAR_GAIN) * baseline_error:
        # Only a model without any error is said to have 100 % less.
        gain = percent(min(1 - error / baseline_error, 0.99) if error else 1, 0)
        sentence = Message(
            "That is {gain} less error than the best simple baseline ({name}, {score}).", gain=gain, **rival
        )
        return Verdict("good", sentence)
    if error > (1 + CLEAR_GAIN) * baseline_error:
        sentence = Message(
            "A simple baseline does better ({name}, {score}), so the network adds nothing here.", **rival
        )
        return Verdict("caution", sentence)
    return Verdict("plain", Message("A simple baseline does about as well ({name}, {score}).", **rival))


def _baselines_of_target(report: Report, name: str) -> dict[Baseline, Metrics]:
    baselines = report.without_outliers.baselines
    return {baseline: _of_target(metrics, name) for baseline, metrics in baselines.items()}


def _by_target(report: Report, targets: dict[str, NumberMetrics]) -> tuple[Tone, list[str]]:
    """Return the tone that all the targets share, if they do, and a headline and a line for each."""
    tones: list[Tone] = []
    lines = []
    for name, metrics in targets.items():
        verdict = against_baselines(metrics, _baselines_of_target(report, name))
        tones.append(verdict.tone)
        r2 = Message("Its R² is {r2:.2f}.", r2=metrics.r2) if metrics.r2 is not None else None
        lines.append(sentences(_error_sentence(report, name), verdict.sentence, r2))
    headline = Message(
        "The model explains most of the variation in {count} of the {targets} targets.",
        count=sum((metrics.r2 or 0) >= MOSTLY_EXPLAINED for metrics in targets.values()),
        targets=len(targets),
    )
    tone = tones[0] if len(set(tones)) == 1 else "plain"
    return tone, [headline, *lines[:MOST_TARGETS]]


def _tested_on(spec: JobSpec, way: Measurement) -> str:
    """Return a phrase for the kind of new rows that a measurement stands for."""
    if way.by == "rows" and spec.split.by == "blocks":
        return Message("single rows whose neighbours training saw")
    if not spec.split.is_drawn or (way.by == "rows" and not spec.group):
        return Message("rows that training never saw")
    if way.by == "group" and spec.signal and spec.group in (None, RECORD):
        return Message("{count:,} records that training never saw", count=way.groups)
    if way.by == "group":
        return Message(
            "{count:,} values of {name!r} that training never saw", count=way.groups, name=spec.group
        )
    if way.by == "blocks":
        return Message("{count:,} blocks of consecutive rows that training never saw", count=way.groups)
    if way.by == "time":
        return Message("later rows than training saw")
    if spec.group:
        return Message("new rows of a known {name!r}", name=spec.group)
    return Message("{count:,} settings that training never saw", count=way.groups)


def _how_measured(spec: JobSpec, report: Report, test: Metrics) -> list[str]:
    """Return the sentences on what the test rows were, and on how far their figures can be trusted."""
    folds = spec.split.folds if report.evaluation == "cross_validation" else 1
    # A report of release 1.0.0 has no measurements.
    lead, *others = report.measurements or [
        Measurement(by="rows", folds=folds or 1, groups=test.rows, metrics=test)
    ]
    said: list[str] = []
    if lead.by == "levels" and others:
        lead, *others = others
        said.append(
            Message(
                "That is an estimate for settings between the design's levels. It is scaled from the "
                "{rows:,} held-out rows, whose own figure is {score}, as in the rows file.",
                rows=lead.metrics.rows,
                score=_score(lead.metrics),
            )
        )
    else:
        said.append(
            Message("It was measured on {what} ({rows:,} rows).", what=_tested_on(spec, lead), rows=test.rows)
        )
    if lead.folds >= lead.groups > 1:
        said.append(Message("They were left out one at a time."))
    elif lead.folds > 1:
        said.append(Message("They were left out in {folds} folds.", folds=lead.folds))
    said += [
        Message("On {what} the figure is {score}.", what=_tested_on(spec, way), score=_score(way.metrics))
        for way in others
    ]
    if report.fits > 1:
        said.append(Message("The stored model was then fitted on all rows."))
    if isinstance(test, NumberMetrics) and test.coverage is not None:
        level = percent(spec.interval_level, None)
        said.append(
            Message(
                "The {level} intervals held {share} of the test values.",
                level=level,
                share=percent(test.coverage, 0),
            )
        )
    if lead.groups < FEW_TEST_ROWS:
        said.append(Message("With so few, take these figures as rough."))
    return said


def _over_horizon(steps: Sequence[HorizonError]) -> str:
    """Return the sentence on a forecast's error over all its steps."""

    def pooled(errors: Iterable[float]) -> float:
        return math.hypot(*errors) / math.sqrt(len(steps))

    rivals = {name: pooled(step.baselines[name] for step in steps) for name in steps[0].baselines}
    best = min(rivals, key=rivals.__getitem__)
    return Message(
        "Over {steps} steps the RMSE is {error}, and that of the best baseline is {score} ({name}).",
        steps=len(steps),
        error=number(pooled(step.rmse for step in steps), 3),
        score=number(rivals[best], 3),
        name=BASELINES[best],
    )


def findings(spec: JobSpec, report: Report) -> Findings:
    """Return the job's test error, its comparison with the baselines and how it was measured, in words."""
    ordinary = report.without_outliers
    test = ordinary.metrics.test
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
    tone, comparison = against_baselines(test, ordinary.baselines)
    if isinstance(test, ClassMetrics):
        lines = [*_class_sentences(test), comparison]
    elif test.targets:
        tone, lines = _by_target(report, test.targets)
    else:
        lines = [_error_sentence(report, spec.target[0]), comparison]
    if report.backtest and len(report.backtest) > 1 and report.backtest[0].baselines:
        lines.append(_over_horizon(report.backtest))
    headline, *details = lines
    return Findings(tone, headline, [*details, *_how_measured(spec, ordinary, test)])


def rise_title(report: Report) -> str:
    """Return the title that says what an input's importance measures."""
    if isinstance(report.metrics.train, ClassMetrics):
        return Message("Rise in log loss when shuffled")
    if report.target_scales:
        return Message("Rise in standardised RMSE when shuffled")
    return Message("Rise in RMSE when shuffled")


def _is_unconvincing(test: Metrics, baselines: dict[Baseline, Metrics]) -> bool:
    if against_baselines(test, baselines).tone == "caution":
        return True
    constant: dict[Baseline, Metrics] = {
        name: metrics for name, metrics in baselines.items() if name in ("mean", "majority")
    }
    return against_baselines(test, constant).tone != "good"


def unconvincing(spec: JobSpec, report: Report) -> tuple[str, ...]:
    """Return the targets on which a baseline was clearly better, or a constant about as good."""
    test = report.without_outliers.metrics.test
    if test is None:
        return ()
    return tuple(
        name
        for name in spec.target
        if _is_unconvincing(_of_target(test, name), _baselines_of_target(report, name))
    )
