"""A job's result in plain words."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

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
FEW_TEST_ROWS = 20
MOST_TARGETS, MOST_RARE_CLASSES = 12, 3  # that get a sentence each

Tone = Literal["good", "plain", "caution"]


@dataclass(frozen=True)
class Findings:
    tone: Tone
    headline: str
    sentences: list[str]


def _class_sentences(test: ClassMetrics) -> list[str]:
    """The rare classes come first."""
    counts = {"right": round(test.accuracy * test.rows), "rows": test.rows, "share": percent(test.accuracy)}
    rare: list[str] = [
        Message(
            "Of the {rows:,} test rows of the rare class {label!r}, the model catches {caught:,} ({share}).",
            caught=round((one.recall or 0) * one.rows),
            rows=one.rows,
            label=one.label,
            share=percent(one.recall, 0),
        )
        for one in test.rare[:MOST_RARE_CLASSES]
    ]
    overall = Message("{right:,} of {rows:,} test rows are classified correctly ({share}).", **counts)
    balanced = Message(
        "With all classes counted alike, the accuracy is {share}.", share=percent(test.balanced_accuracy)
    )
    return [*rare, overall, balanced] if rare else [overall]


def _off_by(spec: JobSpec, name: str, test: NumberMetrics) -> str:
    if spec.task == "forecast":
        return Message(
            "One step ahead, {name} is typically off by {error}.", name=name, error=number(test.rmse, 3)
        )
    return Message(
        "Predictions of {name} are typically off by {error}.", name=name, error=number(test.rmse, 3)
    )


def _score(metrics: Metrics) -> str:
    return percent(1 - error_of(metrics)) if isinstance(metrics, ClassMetrics) else number(metrics.rmse, 3)


def against_baselines(test: Metrics, baselines: Mapping[Baseline, Metrics]) -> tuple[Tone, str]:
    simple = {name: one for name, one in baselines.items() if name == "quadratic" or name not in LEARNERS}
    name, best = min(simple.items(), key=lambda item: error_of(item[1]))
    own, theirs, rival = error_of(test), error_of(best), {"name": BASELINES[name], "score": _score(best)}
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


def _by_target(spec: JobSpec, report: Report, targets: dict[str, NumberMetrics]) -> tuple[Tone, list[str]]:
    tones, lines = [], []
    for name, own in targets.items():
        rivals = {
            key: one.targets[name]
            for key, one in report.baselines.items()
            if isinstance(one, NumberMetrics) and one.targets
        }
        tone, comparison = against_baselines(own, rivals)
        tones.append(tone)
        fit = Message("Its R² is {r2:.2f}.", r2=own.r2) if own.r2 is not None else None
        lines.append(sentences(_off_by(spec, name, own), comparison, fit))
    explained = sum((own.r2 or 0) >= 0.5 for own in targets.values())
    headline = Message(
        "The model explains most of the variation in {count} of the {targets} targets.",
        count=explained,
        targets=len(targets),
    )
    return tones[0] if len(set(tones)) == 1 else "plain", [headline, *lines[:MOST_TARGETS]]


def _tested_on(spec: JobSpec, one: Measurement) -> str:
    if not spec.split.is_drawn or (one.by == "rows" and not spec.group):
        return Message("rows that training never saw")
    if one.by == "group":
        return Message(
            "{count:,} values of {name!r} that training never saw", count=one.groups, name=spec.group
        )
    if one.by == "time":
        return Message("later rows than training saw")
    if spec.group:
        return Message("new rows of a known {name!r}", name=spec.group)
    return Message("{count:,} settings that training never saw", count=one.groups)


def _how_measured(spec: JobSpec, report: Report, test: Metrics) -> list[str]:
    folds = spec.split.folds if report.evaluation == "cross_validation" else 1
    # A report of release 1.0.0 has no measurements.
    lead, *others = report.measurements or [
        Measurement(by="rows", folds=folds or 1, groups=test.rows, metrics=test)
    ]
    said: list[str] = [
        Message("It was measured on {what} ({rows:,} rows).", what=_tested_on(spec, lead), rows=test.rows)
    ]
    if lead.folds >= lead.groups > 1:
        said.append(Message("They were left out one at a time."))
    elif lead.folds > 1:
        said.append(Message("They were left out in {folds} folds.", folds=lead.folds))
    said += [
        Message("On {what} the figure is {score}.", what=_tested_on(spec, one), score=_score(one.metrics))
        for one in others
    ]
    if report.without_suspects:
        said.append(Message("Without the suspect rows it is {score}.", score=_score(report.without_suspects)))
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
    tone, comparison = against_baselines(test, report.baselines)
    if isinstance(test, ClassMetrics):
        lines = [*_class_sentences(test), comparison]
    elif test.targets:
        tone, lines = _by_target(spec, report, test.targets)
    else:
        lines = [_off_by(spec, spec.target[0], test), comparison]
    if report.backtest and report.backtest[1:] and report.backtest[0].baselines:
        lines.append(_over_horizon(report.backtest))
    return Findings(tone, lines[0], [*lines[1:], *_how_measured(spec, report, test)])


def rise_title(report: Report) -> str:
    """What an input's importance measures."""
    if isinstance(report.metrics.train, ClassMetrics):
        return Message("Rise in log loss when shuffled")
    return (
        Message("Rise in standardised RMSE when shuffled")
        if report.target_scales
        else Message("Rise in RMSE when shuffled")
    )


def unconvincing(spec: JobSpec, report: Report) -> tuple[str, ...]:
    """The targets on which a baseline was clearly better, or a constant about as good."""

    def own(metrics: Metrics, name: str) -> Metrics:
        return metrics.targets[name] if isinstance(metrics, NumberMetrics) and metrics.targets else metrics

    def fails(test: Metrics, name: str) -> bool:
        rivals = {key: own(one, name) for key, one in report.baselines.items()}
        constant: dict[Baseline, Metrics] = {
            key: one for key, one in rivals.items() if key in ("mean", "majority")
        }
        return (
            against_baselines(test, rivals)[0] == "caution" or against_baselines(test, constant)[0] != "good"
        )

    return tuple(
        name for name in spec.target if (test := report.metrics.test) and fails(own(test, name), name)
    )
