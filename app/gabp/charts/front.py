"""The trade-off between two goals."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import Any

from gabp.charts import drawing
from gabp.charts.drawing import BLUE, Drawing, Figure
from gabp.design.answers import Optimum, Setting, settings_table
from gabp.messages.language import Words

MOST_PAIRS = 3


def _draw(best: Optimum, names: tuple[str, str], say: Words) -> Drawing:
    def points(settings: Sequence[Setting]) -> list[dict[str, Any]]:
        columns: dict[str, Any] = {}
        for axis, name in zip("xy", names, strict=True):
            columns[axis] = [one.prediction[name] for one in settings]
            for end in ("lower", "upper"):
                columns[axis + end] = [
                    one.interval[name][end] if one.interval else one.prediction[name] for one in settings
                ]
        return drawing.records(**columns)

    x, y = (drawing.quantity(axis, name) for axis, name in zip("xy", names, strict=True))
    rule, labels = {"type": "rule", "color": BLUE, "opacity": 0.2}, [say("Front"), say("Recommended")]
    dots = [
        row | {"series": label}
        for label, own in zip(labels, (best.front, list[Setting]([best])), strict=True)
        for row in points(own)
    ]
    layers = [
        {"mark": rule, "encoding": {"x": x | {"field": "xlower"}, "x2": {"field": "xupper"}}},
        {"mark": rule, "encoding": {"y": y | {"field": "ylower"}, "y2": {"field": "yupper"}}},
        {
            "mark": {"type": "point", "filled": True, "opacity": 1, "size": 60},
            "encoding": drawing.by_series(labels, "shape") | drawing.tooltip(x="x", y="y"),
        },
    ]
    return Drawing(
        {"data": {"values": dots}, "encoding": {"x": x, "y": y}, "layer": layers}, settings_table(best.front)
    )


def front_figures(best: Optimum, say: Words) -> list[Figure]:
    caption = say(
        "No setting here can be bettered on one goal without losing on another. The lines are the intervals."
    )
    pairs = [*combinations([name for name in best.goals if name in best.prediction], 2)][:MOST_PAIRS]
    return [Figure("front", say("Front"), caption, partial(_draw, best, pair, say)) for pair in pairs]
