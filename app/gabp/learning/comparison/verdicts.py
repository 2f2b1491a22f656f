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
from gabp.spec.comparison import Arm, ComparisonSpec, Design

_METRIC_NAMES: dict[Metric, str] = {"rmse": "RMSE", "error_rate": "error rate"}
_OPPOSITE: dict[PairCode, PairCode] = {"better": "worse", "worse": "better"}
_OPENINGS: dict[VerdictCode, str] = {
    "baseline_best": "No network beat the baseline.",
    "no_real_difference": "No real difference among the leaders.",
}
_TESTS: dict[Design, tuple[str, str, str]] = {
    "resampled": (
        "Nadeau and Bengio's corrected resampled t-test",
        "Whether a difference should hold on other tables of this size and kind. Each repeat draws new test "
        "rows, and the test allows for their overlap.",
        "It says nothing about data of another kind.",
    ),
    "cross_validated": (
        "Paired t-test over rows and seeds, with the rows' variance doubled for cross-validation",
        "Whether a difference is larger than the luck of the seeds and of these few rows. Each repeat "
        "cross-validates on all rows.",
        "No test is exact under cross-validation, and a small table reveals only large differences.",
    ),
    "fixed_rows": (
        "Paired t-test over test rows and seeds",
        "Whether a difference should hold for other seeds and for other test rows of this kind.",
        "Every repeat trains on the same rows, so it does not show that the difference would hold with "
        "other training rows.",
    ),
    "forecast": (
        "Paired t-test over test times and seeds, with a variance that allows for autocorrelation",
        "Whether a difference in the error one step ahead is larger than the luck of the seeds and of the "
        "test period.",
        "Every repeat trains and tests on the same periods, so it does not show that the difference would "
        "outlast a change in the series, or hold further ahead.",
    ),
}


def describe_test(spec: ComparisonSpec, pairs: int) -> StatisticalTest:
    name, shows, limits = _TESTS[spec.design]
    return StatisticalTest(
        design=spec.design,
        name=f"{name}, with Holm's correction",
        level=spec.level,
        pairs=pairs,
        shows=shows,
        does_not_show=f'{limits} "No real difference" means that none was shown, not that there is none.',
    )


def _listed(labels: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(labels[:-1])} {word} {labels[-1]}" if len(labels) > 1 else labels[0]


def pair_text(pair: PairResult, metric: Metric) -> str:
    if pair.difference is None or pair.p_adjusted is None:
        return f"{pair.arm} and {pair.other} share too few finished runs or test rows for a test."
    opening = (
        f"No real difference between {pair.arm} and {pair.other}"
        if pair.code == "no_real_difference"
        else f"{pair.arm} is {pair.code} than {pair.other}"
    )
    size = "the same"
    if pair.difference:
        share = "" if pair.percent is None else f" ({abs(pair.percent):.1f} %)"
        size = f"{'lower' if pair.difference < 0 else 'higher'} by {abs(pair.difference):.3g}{share}"
    p_value = "p < 0.001" if pair.p_adjusted < 0.001 else f"p = {pair.p_adjusted:.3f}"
    return f"{opening}: the {_METRIC_NAMES[metric]} of {pair.arm} is {size}, adjusted {p_value}."


def _standing(label: str, pairs: Sequence[PairResult]) -> dict[str, PairCode]:
    """How `label` did against each that it was paired with."""
    return {pair.other: pair.code for pair in pairs if pair.arm == label} | {
        pair.arm: _OPPOSITE.get(pair.code, pair.code) for pair in pairs if pair.other == label
    }


def ga_verdict(arm: Arm, arms: Sequence[ArmResult], pairs: Sequence[PairResult]) -> GaVerdict:
    standing, (plain, *restarted) = _standing(arm.label, pairs), arm.against
    codes = [standing[label] for label in arm.against]
    code: GaCode
    if lost_to := [label for label in arm.against if standing[label] == "worse"]:
        code, text = "ga_lost", f"The GA lost: {arm.label} is worse than {_listed(lost_to)}."
    elif "untested" in codes:
        code, text = "untested", f"Too few runs or test rows to judge the GA of {arm.label}."
    elif set(codes) == {"better"}:
        code, text = "ga_won", f"The GA won: {arm.label} is better than {_listed(arm.against)}."
    elif codes[0] == "better":
        code = "ga_won_at_a_cost"
        text = f"{arm.label} is better than {plain}, but not shown to beat {restarted[0]} (restarted BP)."
    else:
        code = "no_real_difference"
        text = f"The GA made no real difference: {arm.label} is not shown to beat {plain}."
    work = {one.label: one.work for one in arms}
    own, others = work[arm.label], [work[label] for label in arm.against]
    ratios = [own / other if own and other else None for other in others]
    costs = [
        f"{ratio:{'.3g' if ratio < 100 else '.0f'}} times the work of {label}"
        for label, ratio in zip(arm.against, ratios, strict=True)
        if ratio
    ]
    text += f" It took {_listed(costs)}." if costs else ""
    return GaVerdict(arm=arm.label, code=code, against=list(arm.against), cost_ratios=ratios, text=text)


def overall_verdict(arms: Sequence[ArmResult], pairs: Sequence[PairResult], metric: Metric) -> Verdict:
    """`arms` are in order of their mean error."""
    best = arms[0]
    if all(pair.code == "untested" for pair in pairs):
        text = "Too few runs finished, or there are too few test rows, for any test."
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
    elif any(arm.method and arm.label in beats for arm in arms):
        code = "several_best"
    sentences = [
        _OPENINGS.get(code),
        f"{best.label} has the lowest {_METRIC_NAMES[metric]}, {best.mean:.4g}.",
        beats and f"It is better than {_listed(beats)}.",
        level_with and f"Its lead over {_listed(level_with)} could be luck.",
    ]
    text = " ".join(sentence for sentence in sentences if isinstance(sentence, str))
    return Verdict(code=code, best=best.label, beats=beats, level_with=level_with, text=text)
