"""What every figure shares: its record, its style, and pieces of Vega-Lite.

A user's text reaches a chart only as a value or as an axis title. Vega-Lite reads a field's name as a path
and pastes tooltip titles into expressions, so both are always our own words.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, cycle, repeat
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gabp.core.arrays import Indices, evenly
from gabp.tables.table import Column, Table

Chart = dict[str, Any]

WIDTH, HEIGHT = 400, 240
INK, GREY, GRID = "#1c2630", "#6b7785", "#e6e9ed"
BLUE, BAR_BLUE, ORANGE = "#14528f", "#5b8dbd", "#e69f00"
# Okabe and Ito's hues, dark and light by turns. Dashes and shapes repeat what the colours say.
COLOURS = (BLUE, ORANGE, "#00785a", "#56b4e9", "#a8420a", "#cc79a7", INK, "#9aa4af")
DASHES = ([1, 0], [6, 3], [2, 2], [8, 3, 2, 3], [12, 3], [4, 4], [8, 2, 2, 2, 2, 2])
SHAPES = (
    "circle",
    "triangle-up",
    "square",
    "diamond",
    "cross",
    "triangle-down",
    "triangle-left",
    "triangle-right",
)

LATIN_FONTS = "Arial, Helvetica, 'Liberation Sans', 'Noto Sans', 'Noto Sans CJK SC', sans-serif"
CHINESE_FONTS = "'Noto Sans CJK SC', 'Microsoft YaHei', 'PingFang SC', SimHei, sans-serif"

LATIN_SERIF = "'Times New Roman', 'Liberation Serif', 'Noto Serif', 'Noto Serif CJK SC', serif"
CHINESE_SERIF = "'Noto Serif CJK SC', SimSun, 'Songti SC', serif"
JOURNAL_WIDTH = 280  # with its axis, a column of 85 mm in type of 8 points
NUMBER_FORMAT = ",.7~g"
WIDE_RATIO = 30

_KEY_DIGITS = 4
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_CHINESE = re.compile(r"[\u2e80-\u9fff\uff00-\uffef]")
_TEXT = {"labelFontSize": 11, "titleFontSize": 12, "labelColor": INK, "titleColor": INK}


def _in_grey(part: Any) -> Any:
    """Each colour as a grey of its lightness, a little darker."""
    if isinstance(part, dict):
        return {
            name: value if name in ("title", "text") and isinstance(value, str) else _in_grey(value)
            for name, value in part.items()
        }
    if isinstance(part, list | tuple):
        return [*map(_in_grey, part)]
    if isinstance(part, str) and re.fullmatch("#[0-9a-f]{6}", part):
        return (
            "#"
            + f"{round(255 * (np.dot([*bytes.fromhex(part[1:])], (0.3, 0.59, 0.11)) / 255) ** 1.4):02x}" * 3
        )
    return part


@dataclass(frozen=True)
class Drawing:
    """The chart may be thinned. `numbers` never is."""

    chart: Chart
    numbers: Table
    journal: bool = False  # one column wide, in serif type, and in black and white

    @property
    def vega_lite(self) -> Chart:
        config: Chart = {
            "font": CHINESE_FONTS if _CHINESE.search(str(self.chart)) else LATIN_FONTS,
            "aria": False,  # Its descriptions paste axis titles into expressions.
            "view": {"stroke": None},
            "axis": {**_TEXT, "titleFontWeight": "normal", "titlePadding": 8, "titleLimit": WIDTH}
            | {"gridColor": GRID, "domainColor": GREY, "tickColor": GREY, "labelSeparation": 6},
            "legend": {**_TEXT, "orient": "top", "title": None, "offset": 8, "labelLimit": 220},
            "title": {"fontSize": 10, "fontWeight": "normal", "color": GREY, "orient": "bottom"},
        }
        chart: Chart = {
            "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
            "width": WIDTH,
            "height": HEIGHT,
            "background": "white",
            "padding": 8,
            **self.chart,
            "config": config,
        }
        if self.journal:
            shrink = min(JOURNAL_WIDTH / chart["width"], 1)
            config["font"] = CHINESE_SERIF if config["font"] == CHINESE_FONTS else LATIN_SERIF
            config["axis"] |= {"grid": False, "domainColor": INK, "tickColor": INK}
            chart = _in_grey(
                chart | {"width": shrink * chart["width"], "height": max(shrink, 0.85) * chart["height"]}
            )
        return chart


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    caption: str
    draw: Callable[[], Drawing]
    target: str | None = None  # if it shows one target alone

    def for_a_journal(self) -> "Figure":
        return replace(self, draw=lambda: replace(self.draw(), journal=True))


def printable(text: str) -> str:
    """SVG cannot hold control characters."""
    return _UNPRINTABLE.sub(" ", text)


def category_keys(labels: Sequence[str]) -> list[str]:
    """Numbered, which keeps their order. Vega also draws nothing for a bare label such as "constructor"."""
    return [f"{position:0{_KEY_DIGITS}}{printable(label)}" for position, label in enumerate(labels)]


CATEGORY_LABELS = {"labelExpr": f"slice(datum.value, {_KEY_DIGITS})", "labelLimit": 140}


def category(field: str, title: str | None, **axis: Any) -> Chart:
    """An axis over `category_keys`."""
    axis = {**CATEGORY_LABELS, "ticks": False, "labelPadding": 6, **axis}
    return {"field": field, "type": "nominal", "title": title, "axis": axis}


def quantity(field: str, title: str, **scale: Any) -> Chart:
    axis = {"tickCount": 6, "format": NUMBER_FORMAT}
    channel = {"field": field, "type": "quantitative", "title": printable(title)}
    return {**channel, "scale": {"zero": False, **scale}, "axis": axis}


def magnitude(field: str, title: str, values: ArrayLike, **scale: Any) -> Chart:
    """A `quantity` that turns logarithmic if its values are positive and span orders of magnitude."""
    finite = np.asarray(values)[np.isfinite(values)]
    channel = quantity(field, title, **scale)
    if not len(finite) or not 0 < WIDE_RATIO * finite.min() < finite.max():
        return channel
    # Vega's own ticks label 1, 2 and 3 of each decade, among a thicket of grid lines.
    low, high = np.log10([finite.min(), finite.max()])
    steps = (1, 2, 5) if high - low < 3 else (1,)
    powers = range(int(np.floor(low)), int(np.ceil(high)) + 1, int(np.ceil((high - low) / 8)))
    ticks = [float(f"{step}e{power}") for power in powers for step in steps]
    axis = {"values": ticks, "labelExpr": f"format(datum.value, '{NUMBER_FORMAT}')"}
    return {**channel, "scale": {"type": "log", "nice": False, "padding": 6}, "axis": axis}


def counter(field: str, title: str, values: ArrayLike) -> Chart:
    """An axis of generations, samples or years."""
    span = float(np.ptp(values))
    whole = not np.mod(values, 1).any()
    axis = {"tickCount": int(np.clip(span, 1, 6)), "format": "d"} if whole else {"tickCount": 6}
    return {**quantity(field, title, nice=False, padding=6), "axis": {**axis, "grid": False}}


def time_axis(field: str, title: str, times: NDArray[Any]) -> Chart:
    if times.dtype.kind != "M":
        return counter(field, title, times)
    days = np.ptp(times) / np.timedelta64(1, "D")
    format = "%Y" if days > 1800 else "%Y-%m" if days > 150 else "%Y-%m-%d" if days > 4 else "%m-%d %H:%M"
    channel = {"field": field, "type": "temporal", "title": printable(title)}
    axis = {"format": format, "tickCount": 5, "grid": False}
    return {**channel, "scale": {"type": "utc", "padding": 6}, "axis": axis}


def by_series(names: Sequence[str], *channels: str, **legend: Any) -> Chart:
    """Tells the values of the field `series` apart by colour, and by "strokeDash" or "shape" too."""
    styles: dict[str, Sequence[Any]] = {"color": COLOURS, "strokeDash": DASHES, "shape": SHAPES}
    if "strokeDash" in channels:
        legend = {"symbolType": "stroke", "symbolSize": 500, "symbolStrokeWidth": 2, **legend}
    return {
        channel: {
            "field": "series",
            "type": "nominal",
            "scale": {"domain": list(names), "range": styles[channel]},
            "legend": {"symbolOpacity": 1, **legend},
        }
        for channel in ("color", *channels)
    }


def markers(*series: list[dict[str, Any]]) -> list[Chart]:
    """Layers that mark the points of short lines, in the order of `by_series`. The first has rings, which
    show around a later mark at the same place."""
    ring: Chart = {"size": 48, "strokeWidth": 1.3}
    solid: Chart = {"size": 28, "filled": True}
    return [
        {
            "data": {"values": values},
            "mark": {"type": "point", "opacity": 1, "color": colour, "shape": shape, **style},
        }
        for values, colour, shape, style in zip(
            series, cycle(COLOURS), cycle(SHAPES), chain([ring], repeat(solid)), strict=False
        )
    ]


def tooltip(**titles: str) -> Chart:
    """For numeric fields."""
    return {
        "tooltip": [
            {"field": field, "type": "quantitative", "title": title, "format": ".6~g"}
            for field, title in titles.items()
        ]
    }


def hover_targets(**titles: str) -> Chart:
    """A layer of unseen points, which gives a line a tooltip."""
    return {"mark": {"type": "circle", "size": 140, "opacity": 0}, "encoding": tooltip(**titles)}


def records(**columns: ArrayLike) -> list[dict[str, Any]]:
    """Rows for a chart's data. One value stands for a whole column, and a date becomes milliseconds."""
    lists = []
    for values in np.broadcast_arrays(*map(np.asarray, columns.values())):
        if values.dtype.kind == "f":
            values = np.where(np.isfinite(values), values.astype(object), np.array(None))
        lists.append((values.astype(np.int64) if values.dtype.kind == "M" else values).tolist())
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def table_of(**columns: ArrayLike) -> Table:
    return Table(tuple(column_of(name, values) for name, values in columns.items()))


def column_of(name: str, given: ArrayLike) -> Column:
    values = np.asarray(given)
    if values.dtype.kind == "U":
        labels, positions = np.unique(values, return_inverse=True)
        return Column(name, "text", positions.astype(np.int32), tuple(labels.tolist()))
    return Column(name, "date", values) if values.dtype.kind == "M" else Column(name, "number", values * 1.0)


def thinned(count: int, most: int, keep: ArrayLike = ()) -> Indices:
    """About `most` evenly spaced positions, the first and the last among them, and those in `keep`."""
    return np.union1d(evenly(count, most), keep).astype(np.intp)
