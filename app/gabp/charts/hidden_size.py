"""The validation error of each hidden size that was tried."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from gabp.charts import drawing
from gabp.charts.drawing import BLUE, GREY, Drawing, Figure
from gabp.learning.methods.trained import HiddenSize
from gabp.messages.language import Words


def _draw(sizes: Sequence[HiddenSize], say: Words) -> Drawing:
    units, errors, spreads, chosen = np.array(
        [(one.units, one.error, one.spread, one.chosen) for one in sizes]
    ).T
    values, y = (
        drawing.records(
            x=units, y=errors, low=errors - spreads, high=errors + spreads, size=30 + 110 * chosen
        ),
        drawing.quantity("y", say("Validation error")),
    )
    layers = [
        {
            "mark": {"type": "rule", "color": GREY},
            "encoding": {"y": y | {"field": "low"}, "y2": {"field": "high"}},
        },
        {"mark": {"type": "line", "color": BLUE}},
        {
            "mark": {"type": "circle", "color": BLUE, "opacity": 1},
            "encoding": {"size": {"field": "size", "type": "quantitative", "scale": None}},
        },
    ]
    chart = {
        "data": {"values": values},
        "encoding": {"x": drawing.counter("x", say("Hidden units"), units), "y": y},
        "layer": layers,
    }
    return Drawing(chart, drawing.table_of(units=units, error=errors, spread=spreads, chosen=chosen))


def hidden_size_figures(sizes: Sequence[HiddenSize], say: Words) -> list[Figure]:
    caption = say("By cross-validation within the training rows. The large dot is the size chosen.")
    return (
        [Figure("hidden-size", say("Choosing the hidden size"), caption, partial(_draw, sizes, say))]
        if sizes
        else []
    )
