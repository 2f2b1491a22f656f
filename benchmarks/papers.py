"""Each paper's method against BP on its example, over 20 seeds, through the product's own comparison.

BP and its restarts get the paper's network, scaling and trainer, so that the GA is all that differs.
The figures do not depend on the clock or on the number of cores.
"""

import argparse
from dataclasses import dataclass, field
from typing import Any

from gabp.examples import EXAMPLES
from gabp.learning.comparison.results import ArmResult, ComparisonResults
from gabp.learning.comparison.running import compare
from gabp.spec.comparison import ComparisonRequest
from gabp.spec.methods import METHODS
from gabp.spec.overrides import merge_overrides
from gabp.tables.read import read_table
from measuring import print_table

FIGURES = {
    "within_1_percent": ("Within 1 %", "{:.0%}"),
    "within_2_percent": ("Within 2 %", "{:.0%}"),
    "within_3_percent": ("Within 3 %", "{:.0%}"),
    "mape": ("MAPE", "{:.1f}%"),
    "log_loss": ("Log loss", "{:.3f}"),
}


@dataclass(frozen=True)
class Study:
    example: str
    methods: list[Any]  # the paper's own first
    figures: tuple[str, ...]
    overrides: dict[str, Any] = field(default_factory=dict)
    controls: bool = True
    generations: tuple[int, ...] = ()  # where to read the searches' best loss


FUEL_METHODS = ["iaga-bp", "aga-bp", "ga-bp"]
WITHIN = ("within_1_percent", "within_2_percent", "within_3_percent")
# A GA draws its weights from another distribution than BP does. This tells that apart from evolution.
UNEVOLVED = {"method": "aga-bp", "label": "no evolution", "overrides": {"weight_search": {"generations": 0}}}
SMALLER_CHANGE = {"hyper_search": {"stop": {"tolerance": 1e-6}}}
TRAINLM = {"method": "bp", "label": "trainlm", "overrides": EXAMPLES["uav-cost"].paper_overrides}
RIVALS = ["ga-bp", "pso-bp", "de-bp", "gwo-bp", "woa-bp", "ssa-bp", "bp"]
STUDIES = {
    "fuel-gd": Study(
        "fuel", [*FUEL_METHODS, UNEVOLVED], WITHIN, {"trainer": "gd"}, generations=(0, 20, 50, 100)
    ),
    "fuel": Study("fuel", FUEL_METHODS, WITHIN),
    # No restarts: this is by far the longest study, and its five test years cannot show a difference.
    "rainfall": Study("rainfall", ["two-stage-ga-bp", "bp"], ("mape",), controls=False),
    "gearbox": Study("gearbox", ["binary-ga-bp"], ("log_loss",), METHODS["binary-ga-bp"].for_classes),
    "milling": Study(
        "milling",
        ["rate-ga-bp", {"method": "rate-ga-bp", "label": "rate-ga-bp 1e-6", "overrides": SMALLER_CHANGE}],
        ("mape",),
    ),
    **{
        f"{name}-rivals": Study(name, RIVALS, ("mape",), overrides, controls=False)
        for name, overrides in (("fuel", {"trainer": "gd"}), ("milling", {"trainer": "lm"}))
    },
    "uav-cost": Study("uav-cost", [TRAINLM], ("mape",)),
}


def run(study: Study, seeds: int, threads: int | None) -> ComparisonResults:
    example = EXAMPLES[study.example]
    job = dict(example.job)
    settings = METHODS[job.pop("method")].settings
    shared = {name: settings[name] for name in ("network", "scaling", "trainer") if name in settings}
    for layer in (job.pop("overrides", {}), study.overrides):
        shared = merge_overrides(shared, layer)
    request = ComparisonRequest(
        **job, methods=study.methods, overrides=shared, repeats=seeds, controls=study.controls
    )
    return compare(read_table(example.data(), example.filename), request, threads=threads)


def against(results: ComparisonResults, own: str, other: str) -> list[str]:
    """The share of test rows on which the paper's method is nearer, and the adjusted p-value."""
    for pair in results.pairs:
        if (pair.arm, pair.other) == (own, other):
            share = pair.rows.wins / (pair.rows.wins + pair.rows.ties + pair.rows.losses)
            return [f"{share:.0%}", "< 0.001" if pair.p_adjusted < 0.001 else f"{pair.p_adjusted:.3f}"]
    return ["", ""]


def losses_at(arm: ArmResult, generations: tuple[int, ...]) -> list[str]:
    curve = dict(zip(arm.convergence[0].generations, arm.convergence[0].best_loss, strict=True))
    return [f"{curve[generation]:.4f}" for generation in (*generations, max(curve))]


def report(study: Study, results: ComparisonResults) -> None:
    own = results.pairs[0].arm
    header = ["Method", "RMSE" if results.metric == "rmse" else "Error rate"]
    header += [*(FIGURES[name][0] for name in study.figures), f"Rows won by {own}", "p", "Work"]
    rows = [
        [
            arm.label,
            f"{arm.mean:.3g} ± {arm.spread:.2g}" if arm.method else f"{arm.mean:.3g}",
            *(FIGURES[name][1].format(arm.metrics[name]) for name in study.figures),
            *against(results, own, arm.label),
            f"{arm.work:.1e}" if arm.work else "",
        ]
        for arm in results.arms
    ]
    print_table(header, rows)
    if study.generations:
        searches = [arm for arm in results.arms if arm.label in study.methods]
        print_table(
            ["Best loss at generation", *map(str, study.generations), "Last"],
            [[arm.label, *losses_at(arm, study.generations)] for arm in searches],
        )
    print(results.verdict.text, *(verdict.text for verdict in results.ga_verdicts), "", sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--threads", type=int, help="Cores to use. By default all.")
    arguments = parser.parse_args()
    for name in arguments.only:
        print(f"## {name}\n", flush=True)
        report(STUDIES[name], run(STUDIES[name], arguments.seeds, arguments.threads))


if __name__ == "__main__":
    main()
