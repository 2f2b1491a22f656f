"""What the tests mean, as codes and in plain English."""

from collections.abc import Sequence

from gabp.learning.comparison.results import (
    ArmResult,
    GaCode,
    GaVerdict,
    Metric,
    PairCode,
    PairResult,
    StatisticalTest,
    Verdict,
    VerdictCode,
)
from gabp.messages.message import Message, sentences
from gabp.messages.numbers import p_value
from gabp.spec.comparison import Arm, ComparisonSpec, Design

_METRIC_NAMES: dict[Metric, str] = {
    "rmse": Message("RMSE"),
    "error_rate": Message("error rate"),
    "balanced_error_rate": Message("balanced error rate"),
}
_OPPOSITE: dict[PairCode, PairCode] = {"better": "worse", "worse": "better"}
_FINDINGS: dict[PairCode, str] = {
    "better": Message("{arm} is better than {other}"),
    "worse": Message("{arm} is worse than {other}"),
    "no_real_difference": Message("No real difference between {arm} and {other}"),
}
_OPENINGS: dict[VerdictCode, str] = {
    "baseline_best": Message("No network beat the baseline."),
    "no_real_difference": Message("No real difference among the leaders."),
}
_TESTS: dict[Design, tuple[str, str, str]] = {
    "resampled": (
        Message("Nadeau and Bengio's corrected resampled t-test"),
        Message(
            "Whether a difference should hold on other tables of this size and kind. Each repeat draws "
            "new test rows, and the test allows for their overlap."
        ),
        Message("It says nothing about data of another kind."),
    ),
    "cross_validated": (
        Message("Paired t-test over rows and seeds, with the rows' variance doubled for cross-validation"),
        Message(
            "Whether a difference is larger than the luck of the seeds and of these few rows. Each "
            "repeat cross-validates on all rows."
        ),
        Message("No test is exact under cross-validation, and a small table reveals only large differences."),
    ),
    "fixed_rows": (
        Message("Paired t-test over test rows and seeds"),
        Message("Whether a difference should hold for other seeds and for other test rows of this kind."),
        Message(
            "Every repeat trains on the same rows, so it does not show that the difference would hold "
            "with other training rows."
        ),
    ),
    "later_rows": (
        Message("Paired t-test over test times and seeds, with a variance that allows for autocorrelation"),
        Message(
            "Whether a difference on the latest rows is larger than the luck of the seeds and of that period."
        ),
        Message(
            "Every repeat tests on the same period, so it does not show that the difference would outlast "
            "a change."
        ),
    ),
    "forecast": (
        Message("Paired t-test over test times and seeds, with a variance that allows for autocorrelation"),
        Message(
            "Whether a difference in the error over the horizon is larger than the luck of the seeds and "
            "of the test period."
        ),
        Message(
            "Every repeat trains and tests on the same periods, so it does not show that the difference "
            "would outlast a change in the series, or hold further ahead."
        ),
    ),
}


def describe_test(spec: ComparisonSpec, pairs: int) -> StatisticalTest:
    name, shows, limits = _TESTS[spec.design]
    return StatisticalTest(
        design=spec.design,
        name=Message("{test}, with Holm's correction", test=name),
        level=spec.level,
        pairs=pairs,
        shows=shows,
        does_not_show=sentences(
            limits, Message('"No real difference" means that none was shown, not that there is none.')
        ),
    )


def _listed(labels: Sequence[str]) -> str:
    return (
        Message("{first} and {second}", first=labels[:-1], second=labels[-1])
        if len(labels) > 1
        else labels[0]
    )


def pair_text(pair: PairResult, metric: Metric) -> str:
    both = {"arm": pair.arm, "other": pair.other}
    if pair.difference is None or pair.p_adjusted is None:
        return Message("{arm} and {other} share too few finished runs or test rows for a test.", **both)
    size = f"{abs(pair.difference):.3g}" + ("" if pair.percent is None else f" ({abs(pair.percent):.1f} %)")
    change = Message("lower by {size}") if pair.difference < 0 else Message("higher by {size}")
    return Message(
        "{finding}: the {metric} of {arm} is {change}, adjusted {p}.",
        finding=Message(_FINDINGS[pair.code], **both),
        metric=_METRIC_NAMES[metric],
        arm=pair.arm,
        change=Message(change, size=size) if pair.difference else Message("the same"),
        p=f"p = {p_value(pair.p_adjusted)}".replace("= <", "<"),
    )


def _standing(label: str, pairs: Sequence[PairResult]) -> dict[str, PairCode]:
    """How `label` did against each that it was paired with."""
    return {pair.other: pair.code for pair in pairs if pair.arm == label} | {
        pair.arm: _OPPOSITE.get(pair.code, pair.code) for pair in pairs if pair.other == label
    }


def ga_verdict(arm: Arm, arms: Sequence[ArmResult], pairs: Sequence[PairResult]) -> GaVerdict:
    standing, (plain, *restarted) = _standing(arm.label, pairs), arm.against
    codes = [standing[label] for label in arm.against]
    code: GaCode
    text: str
    if lost_to := [label for label in arm.against if standing[label] == "worse"]:
        code, text = (
            "ga_lost",
            Message(
                "The search lost: {label} is worse than {items}.", label=arm.label, items=_listed(lost_to)
            ),
        )
    elif "untested" in codes:
        code, text = (
            "untested",
            Message("Too few runs or test rows to judge the search of {label}.", label=arm.label),
        )
    elif set(codes) == {"better"}:
        code, text = (
            "ga_won",
            Message(
                "The search won: {label} is better than {items}.", label=arm.label, items=_listed(arm.against)
            ),
        )
    elif codes[0] == "better":
        code = "ga_won_at_a_cost"
        text = Message(
            "{label} is better than {plain}, but not shown to beat {restarted} (restarted BP).",
            label=arm.label,
            plain=plain,
            restarted=restarted[0],
        )
    else:
        code = "no_real_difference"
        text = Message(
            "The search made no real difference: {label} is not shown to beat {plain}.",
            label=arm.label,
            plain=plain,
        )
    work = {one.label: one.work for one in arms}
    own, others = work[arm.label], [work[label] for label in arm.against]
    ratios = [own / other if own and other else None for other in others]
    costs = [
        Message(
            "{ratio} times the work of {label}",
            ratio=f"{ratio:.3g}" if ratio < 100 else round(ratio),
            label=label,
        )
        for label, ratio in zip(arm.against, ratios, strict=True)
        if ratio
    ]
    text = sentences(text, Message("It took {items}.", items=_listed(costs)) if costs else None)
    return GaVerdict(arm=arm.label, code=code, against=list(arm.against), cost_ratios=ratios, text=text)


def overall_verdict(arms: Sequence[ArmResult], pairs: Sequence[PairResult], metric: Metric) -> Verdict:
    """`arms` are in order of their mean error."""
    best = arms[0]
    if all(pair.code == "untested" for pair in pairs):
        text = Message("Too few runs finished, or there are too few test rows, for any test.")
        label = None if best.mean is None else best.label
        return Verdict(code="untested", best=label, beats=[], level_with=[], text=text)
    standing = _standing(best.label, pairs)
    beats = [arm.label for arm in arms if standing.get(arm.label) == "better"]
    level_with = [arm.label for arm in arms[1:] if arm.mean is not None and arm.label not in beats]
    code: VerdictCode = "no_real_difference"
    if best.role == "baseline":
        code = "baseline_best"
    elif not level_with:
        code = "one_best"
    elif any(arm.role != "baseline" and arm.label in beats for arm in arms):
        code = "several_best"
    parts = [
        _OPENINGS.get(code),
        Message(
            "{label} has the lowest {limit}, {mean:.4g}.",
            label=best.label,
            limit=_METRIC_NAMES[metric],
            mean=best.mean,
        ),
        Message("It is better than {items}.", items=_listed(beats)) if beats else None,
        Message("Its lead over {items} could be luck.", items=_listed(level_with)) if level_with else None,
    ]
    return Verdict(code=code, best=best.label, beats=beats, level_with=level_with, text=sentences(*parts))
