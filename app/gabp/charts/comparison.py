"""Figures of a comparison: each method's errors, and how its search converged."""

from functools import partial

import numpy as np

from gabp.charts import drawing
from gabp.charts.drawing import BLUE, GREY, INK, Drawing, Figure
from gabp.charts.traces import Curve, curves
from gabp.learning.comparison.results import ArmResult, ComparisonResults
from gabp.messages.language import Words
from gabp.messages.numbers import metric
from gabp.messages.terms import BASELINES, METRICS, STAGES
from gabp.spec.comparison import ComparisonSpec
from gabp.spec.methods import EnsembleMethod, NetworkMethod

# A baseline this many times worse than every network would squeeze their boxes flat.
FAR_WORSE = 1.5
FILLS = {"method": "#a9c7e4", "control": "#e3e7ec", "baseline": "#ffffff"}


def arm_name(arm: ArmResult, say: Words) -> str:
    return say(BASELINES[arm.label]) if arm.method is None else arm.label


def _boxes(results: ComparisonResults, say: Words) -> Drawing:
    means = {arm.label: arm.mean for arm in results.arms if arm.mean is not None}
    worst = max(means.get(arm.label, 0) for arm in results.arms if arm.role != "baseline")
    arms = [arm for arm in results.arms if means.get(arm.label, np.inf) <= FAR_WORSE * worst]
    errors = np.array([arm.values for arm in arms], np.float64)  # (arms, repeats)
    names = [arm_name(arm, say) for arm in arms]
    keys, title = np.array(drawing.category_keys(names)), say(METRICS[results.metric])
    low, first, median, third, high = np.nanpercentile(errors, [0, 25, 50, 75, 100], axis=1)
    boxes = drawing.records(
        arm=keys,
        fill=[FILLS[arm.role] for arm in arms],
        low=low,
        first=first,
        median=median,
        third=third,
        high=high,
    )
    x = partial(drawing.magnitude, title=say("Test {metric}", metric=title), values=errors, padding=8)
    box = {"type": "bar", "height": 18, "stroke": GREY, "strokeWidth": 1}
    fill = {"field": "fill", "type": "nominal", "scale": None}
    chart = {
        "width": 340,
        "height": max(36 * len(arms), 110),
        "data": {"values": boxes},
        "encoding": {"y": drawing.category("arm", None)},
        "layer": [
            {"mark": {"type": "rule", "color": GREY}, "encoding": {"x": x("low"), "x2": {"field": "high"}}},
            {
                "mark": box,
                "encoding": {"x": x("first"), "x2": {"field": "third"}, "fill": fill}
                | drawing.tooltip(median=say("Median")),
            },
            {
                "data": {"values": drawing.records(arm=keys.repeat(errors.shape[1]), error=errors.ravel())},
                "mark": {"type": "circle", "size": 14, "color": BLUE, "opacity": 0.7},
                "encoding": {"x": x("error")} | drawing.tooltip(error=title),
            },
            {
                "mark": {"type": "tick", "size": 18, "thickness": 2, "color": INK, "opacity": 1},
                "encoding": {"x": x("median")},
            },
        ],
    }
    if beyond := [arm for arm in results.arms if arm.label in means and arm not in arms]:
        listed = ", ".join(f"{arm_name(arm, say)} {metric(arm.mean, results.metric)}" for arm in beyond)
        chart["title"] = {"text": say("Off the scale: {listed}", listed=listed), "anchor": "end"}
    numbers = drawing.table_of(
        method=np.repeat([arm.label for arm in results.arms], errors.shape[1]),
        repeat=np.tile(np.arange(errors.shape[1]), len(results.arms)),
        **{results.metric: np.array([arm.values for arm in results.arms], np.float64).ravel()},
    )
    return Drawing(chart, numbers)


def _convergence(series: dict[str, Curve], say: Words) -> Drawing:
    generations, losses = (np.concatenate(part) for part in zip(*series.values(), strict=True))
    keyed = dict(zip(drawing.category_keys(list(series)), series.values(), strict=True))
    legend = {**drawing.CATEGORY_LABELS, "columns": 3}
    chart = curves(keyed, say("Generation"), say("Best loss"), **legend)
    labels = np.repeat(list(series), [len(steps) for steps, _ in series.values()])
    return Drawing(chart, drawing.table_of(method=labels, generation=generations, best_loss=losses))


def _kind_of_loss(settings: NetworkMethod | EnsembleMethod, stage: str) -> tuple[str, ...]:
    """Searches can be read against each other only where their losses mean the same."""
    if isinstance(settings, EnsembleMethod):
        return stage, settings.kind
    fitness = settings.weight_search.fitness if settings.weight_search and stage == "weight_search" else ""
    return stage, fitness, settings.network.output_activation or ""


def comparison_figures(spec: ComparisonSpec, results: ComparisonResults, say: Words) -> list[Figure]:
    figures, settings = [], {arm.label: arm.settings for arm in spec.arms}
    if any(arm.mean is not None for arm in results.arms if arm.method):
        caption = say("A dot for each repeat. The box holds the middle half, and the bar is the median.")
        figures.append(Figure("errors", say("Test error by method"), caption, partial(_boxes, results, say)))
    searches: dict[tuple[str, ...], dict[str, Curve]] = {}
    for arm in results.arms:
        for one in arm.convergence:
            curve = np.array(one.generations, np.float64), np.array(one.best_loss, np.float64)
            searches.setdefault(_kind_of_loss(settings[arm.label], one.stage), {})[arm.label] = curve
    for (stage, *_), series in searches.items():
        caption = say(
            "{stage}. The mean over the repeats; lower is better.", stage=say(STAGES.get(stage, stage))
        )
        figures.append(Figure("convergence", say("Convergence"), caption, partial(_convergence, series, say)))
    return figures
