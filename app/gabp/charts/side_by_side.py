"""The methods of a comparison on the same test rows: their predictions, their errors, and a Taylor
diagram.
"""

from functools import partial

import numpy as np

from gabp.charts import drawing
from gabp.charts.comparison import arm_name
from gabp.charts.drawing import GREY, GRID, INK, Drawing, Figure
from gabp.charts.traces import curves
from gabp.core.arrays import Floats
from gabp.learning.comparison.results import ComparisonResults
from gabp.messages.language import Words
from gabp.spec.comparison import ComparisonSpec
from gabp.tables.table import Table

MOST_METHODS, MOST_ROWS = 7, 120
CORRELATIONS = np.array([0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99])


def _numbers(series: dict[str, Floats]) -> Table:
    return Table(tuple(map(drawing.column_of, series, series.values())))


def _lines(series: dict[str, Floats], title: str, say: Words) -> Drawing:
    shown = drawing.thinned(len(next(iter(series.values()))), MOST_ROWS)
    keyed = {
        key: (shown + 1.0, own[shown])
        for key, own in zip(drawing.category_keys([*series]), series.values(), strict=True)
    }
    chart = curves(keyed, say("Test sample"), say("Value"), **drawing.CATEGORY_LABELS, columns=3)
    chart["encoding"]["y"], chart["layer"][0]["mark"]["strokeWidth"] = drawing.quantity("y", title), 1.1
    return Drawing(chart, _numbers(series))


def _taylor(actual: Floats, series: dict[str, Floats], say: Words) -> Drawing:
    """Taylor (2001), in units of the actual values' standard deviation."""
    names, values = [say("Actual"), *series], np.array([actual, *series.values()]) / (actual.std() or 1)
    spreads = values.std(axis=1)
    along = (values - values.mean(axis=1, keepdims=True)) @ (values[0] - values[0].mean()) / len(actual)
    across, reach = (
        np.sqrt(np.maximum(spreads**2 - along**2, 0)),
        float(np.ceil(max(1.2, 1.05 * spreads.max()) * 4) / 4),
    )
    turn, left = np.linspace(0, np.pi, 91), -reach * bool(along.min() < 0)
    circles = [(0, radius) for radius in (reach, 1)] + [(1, radius) for radius in (0.25, 0.5, 0.75, 1)]
    guides = [(centre + radius * np.cos(turn), radius * np.sin(turn), centre) for centre, radius in circles]
    guides += [
        (np.array([0, reach * one]), np.array([0, reach * np.sqrt(1 - one**2)]), 2) for one in CORRELATIONS
    ]
    lines = [
        row
        for line, (x, y, kind) in enumerate(guides)
        for inside in [(x >= left - 1e-9) & (np.hypot(x, y) <= reach + 1e-9)]
        for row in drawing.records(
            x=x[inside], y=y[inside], line=line, step=np.flatnonzero(inside), colour=(INK, GREY, GRID)[kind]
        )
    ]
    keys, labels = (
        drawing.category_keys(names),
        drawing.records(
            x=reach * CORRELATIONS[1:], y=reach * np.sqrt(1 - CORRELATIONS[1:] ** 2), r=CORRELATIONS[1:]
        ),
    )
    guide = {
        "detail": {"field": "line"},
        "order": {"field": "step"},
        "stroke": {"field": "colour", "type": "nominal", "scale": None},
    }
    layers = [
        {"data": {"values": lines}, "mark": {"type": "line", "strokeWidth": 0.7}, "encoding": guide},
        {
            "data": {"values": labels},
            "mark": {"type": "text", "align": "left", "dx": 4, "dy": -4, "fontSize": 10},
            "encoding": {"text": {"field": "r"}},
        },
        {
            "data": {"values": drawing.records(x=along, y=across, series=keys)},
            "mark": {"type": "point", "filled": True, "size": 70, "opacity": 0.9},
            "encoding": drawing.by_series(keys, "shape", **drawing.CATEGORY_LABELS, columns=3, offset=16),
        },
    ]
    axes = {
        axis: drawing.quantity(
            axis, say("Standard deviation, to the actual one"), domain=[low, reach], nice=False
        )
        for axis, low in (("x", left), ("y", 0))
    }
    for one in axes.values():
        one["axis"]["grid"] = False
    chart = {"width": 280, "height": 280 * reach / (reach - left), "encoding": axes, "layer": layers}
    return Drawing(
        chart,
        drawing.table_of(method=names, deviation=spreads, correlation=along / np.maximum(spreads, 1e-300)),
    )


def sample_figures(spec: ComparisonSpec, results: ComparisonResults, say: Words) -> list[Figure]:
    if not (sample := results.sample):
        return []
    arms = [arm for arm in results.arms if arm.label in sample.predicted and not arm.restarts][:MOST_METHODS]
    actual, series = (
        np.array(sample.actual),
        {arm_name(arm, say): np.array(sample.predicted[arm.label]) for arm in arms},
    )
    caption, errors = (
        say("The best methods, on the test rows of the first repeat."),
        {name: own - actual for name, own in series.items()},
    )
    legend = say(
        "The angle is the correlation, and the distance from the actual values is the RMSE without its bias."
    )
    figures = [
        Figure(
            "predictions",
            say("Predictions by method"),
            caption,
            partial(_lines, {say("Actual"): actual} | series, spec.target[0], say),
        ),
        Figure(
            "sample-errors",
            say("Errors by sample"),
            caption,
            partial(_lines, errors, say("Predicted less actual"), say),
        ),
        Figure("taylor", say("Taylor diagram"), legend, partial(_taylor, actual, series, say)),
    ]
    return figures if series else []
