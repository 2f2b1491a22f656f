"""A deployment from day to day."""

from collections.abc import Sequence
from datetime import date
from functools import partial

import numpy as np

from gabp.charts import drawing
from gabp.charts.drawing import BLUE, GREY, Drawing, Figure
from gabp.messages.language import Words


def _draw(
    days: Sequence[date], values: Sequence[float], title: str, promised: float | None, say: Words
) -> Drawing:
    times = np.array(days, "datetime64[ms]")
    axis = drawing.time_axis("x", say("Day"), times)
    axis["axis"]["format"] = "%Y-%m-%d"
    line = {
        "data": {"values": drawing.records(x=times, y=values)},
        "mark": {"type": "line", "color": BLUE, "point": {"color": BLUE}},
        "encoding": {"x": axis, "y": drawing.quantity("y", title, zero=True)} | drawing.tooltip(y=title),
    }
    rule = {
        "data": {"values": [{}]},
        "mark": {"type": "rule", "color": GREY, "strokeDash": [5, 3]},
        "encoding": {"y": {"datum": promised}},
    }
    return Drawing(
        {"layer": [line] if promised is None else [line, rule]}, drawing.table_of(day=times, value=values)
    )


def daily_figure(
    name: str, title: str, by_day: dict[date, float], promised: float | None, say: Words
) -> Figure:
    caption = (
        "" if promised is None else say("On the latest actuals. The dashed line is what the model promised.")
    )
    return Figure(name, title, caption, partial(_draw, [*by_day], [*by_day.values()], title, promised, say))
