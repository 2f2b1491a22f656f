"""Figures of how near the predictions of one numeric target come."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gabp.charts import drawing
from gabp.charts.drawing import BLUE, INK, Chart, Drawing, Figure
from gabp.core.arrays import Floats, Indices
from gabp.messages.language import Words
from gabp.messages.terms import ROWS_OF, SETS
from gabp.tables.table import Table

MOST_SAMPLES = 300
MOST_POINTS = 1000
MARKED_SAMPLES = 80
# Thinning keeps this many of the largest errors, so that a figure never looks better than its data.
WORST_KEPT = 10


def _only(rows: Table, *names: str) -> Table:
    return Table(tuple(column for column in rows.columns if column.name in names))


@dataclass(frozen=True)
class Accuracy:
    """`results` is a job's table of rows. `shown` names the set that is judged."""

    results: Table
    target: str
    shown: str
    time_title: str
    say: Words

    def figures(self) -> list[Figure]:
        say, rows = self.say, self.say(ROWS_OF[self.shown])
        described = {
            "scatter": (
                say("Predicted against actual"),
                say("A perfect prediction lies on the diagonal. The dashed line is fitted to the points."),
                self._scatter,
            ),
            "predicted": (
                say("Predicted and actual by sample"),
                say("The {rows}, in order.", rows=rows),
                self._by_sample,
            ),
            "relative-error": (
                say("Relative error by sample"),
                say(
                    "Predicted less actual, over actual, for the {rows}. An actual of 0 has none.", rows=rows
                ),
                self._relative_error,
            ),
            "residuals": (
                say("Residuals"),
                say("Actual less predicted, for the {rows}. They should gather around 0.", rows=rows),
                self._residuals,
            ),
        }
        return [Figure(name, *parts, target=self.target) for name, parts in described.items()]

    @cached_property
    def _own(self) -> Table:
        return self.results.where("target", self.target)

    @cached_property
    def _judged(self) -> Table:
        return self._own.where("set", self.shown)

    @cached_property
    def _residual(self) -> Floats:
        return np.asarray(self._judged.column("actual").values - self._judged.column("predicted").values)

    def _thinning_note(self, drawn: int, total: int) -> Chart:
        note = self.say(
            "{drawn:,} of {total:,} rows drawn, the largest errors among them", drawn=drawn, total=total
        )
        return {"title": {"text": note, "anchor": "end"}} if drawn < total else {}

    def _samples(self, errors: Floats, **added: Floats) -> tuple[Indices, np.ndarray, Chart, Table]:
        """The positions to draw, their x values, the x axis, and the full numbers."""
        rows, samples = self._judged, np.arange(1, self._judged.rows + 1)
        shown = _thinned_keeping_worst(errors, MOST_SAMPLES)
        own = _only(rows, "row", "time", "actual", "predicted", "lower", "upper").columns
        numbers = Table((*drawing.table_of(sample=samples).columns, *own, *drawing.table_of(**added).columns))
        if "time" in rows.names:
            times = rows.column("time").values
            return shown, times[shown], drawing.time_axis("x", self.time_title, times), numbers
        title = self.say("Test sample") if self.shown == "test" else self.say("Training sample")
        return shown, samples[shown], drawing.counter("x", title, samples), numbers

    def _by_sample(self) -> Drawing:
        shown, x, axis, numbers = self._samples(self._residual)
        names = {"actual": self.say("Actual"), "predicted": self.say("Predicted")}
        pair = {name: self._judged.column(name).values[shown] for name in names}
        lines = [drawing.records(x=x, y=pair[name], series=names[name], **pair) for name in names]
        styles = drawing.by_series(list(names.values()), "strokeDash")
        layers = [{"mark": {"type": "line", "strokeWidth": 1.2}, "encoding": styles}]
        if len(shown) <= MARKED_SAMPLES:
            layers += drawing.markers(*lines)
        chart = {
            "data": {"values": lines[0] + lines[1]},
            "encoding": {"x": axis, "y": drawing.quantity("y", self.target)},
            "layer": [*layers, drawing.hover_targets(**names)],
        }
        return Drawing(chart | self._thinning_note(len(shown), numbers.rows), numbers)

    def _fitted_line(self, ends: list[float]) -> list[Chart]:
        actual, predicted = (self._judged.column(name).values for name in ("actual", "predicted"))
        if not actual.var():
            return []
        slope = np.mean((actual - actual.mean()) * predicted) / actual.var()
        start, fit = predicted.mean() - slope * actual.mean(), 1 - np.mean(self._residual**2) / actual.var()
        words = [f"R² = {fit:.4f}", f"y = {slope:.4g} x {'−' if start < 0 else '+'} {abs(start):.4g}"]
        line = {"type": "line", "color": BLUE, "strokeWidth": 1, "strokeDash": [5, 3], "clip": True}
        label = {
            "type": "text",
            "text": words,
            "align": "left",
            "baseline": "top",
            "dx": 8,
            "dy": 6,
            "color": INK,
        }
        return [
            {"data": {"values": drawing.records(x=ends, y=start + slope * np.array(ends))}, "mark": line},
            {"data": {"values": [{"x": ends[0], "y": ends[1]}]}, "mark": label},
        ]

    def _scatter(self) -> Drawing:
        say, names = self.say, []
        values: list[Chart] = []
        for name in ("test", "train"):
            rows = self._own.where("set", name)
            actual, predicted = rows.column("actual").values, rows.column("predicted").values
            shown = _thinned_keeping_worst(predicted - actual, MOST_POINTS)
            # Test rows go last, so that they are drawn on top.
            values[:0] = drawing.records(x=actual[shown], y=predicted[shown], series=say(SETS[name]))
            names += [say(SETS[name])] * bool(rows.rows)
        both = np.concatenate([self._own.column(name).values for name in ("actual", "predicted")])
        margin = 0.04 * (np.ptp(both) or abs(both[0]) or 1)
        ends = [float(both.min() - margin), float(both.max() + margin)]
        titles = say("Actual {name}", name=self.target), say("Predicted {name}", name=self.target)
        points = {
            "type": "point",
            "size": 44 if len(values) < 300 else 18,
            "filled": True,
        }
        emphasis = {
            "condition": {"test": {"field": "series", "equal": names[0]}, "value": 0.85},
            "value": 0.5,
        }
        chart = {
            "width": 280,
            "height": 280,
            "encoding": {
                field: drawing.quantity(field, title, domain=ends, nice=False)
                for field, title in zip("xy", titles, strict=True)
            },
            "layer": [
                {
                    "data": {"values": values},
                    "mark": points,
                    "encoding": drawing.by_series(names, "shape", symbolSize=50)
                    | {"opacity": emphasis}
                    | drawing.tooltip(x=say("Actual"), y=say("Predicted")),
                },
                {
                    "data": {"values": drawing.records(x=ends, y=ends)},
                    "mark": {"type": "line", "color": INK, "strokeWidth": 1},
                },
                *self._fitted_line(ends),
            ],
        }
        numbers = _only(self._own, "row", "set", "actual", "predicted")
        return Drawing(chart | self._thinning_note(len(values), numbers.rows), numbers)

    def _relative_error(self) -> Drawing:
        with np.errstate(all="ignore"):
            percent = -100 * self._residual / np.abs(self._judged.column("actual").values)
        percent[~np.isfinite(percent)] = np.nan
        shown, x, axis, numbers = self._samples(np.nan_to_num(percent), relative_error_percent=percent)
        title = self.say("Relative error (%)")
        y = drawing.quantity("y", self.say("Relative error of {name} (%)", name=self.target), zero=True)
        dots = {"type": "circle", "color": BLUE, "opacity": 1, "size": 28 if len(x) <= MARKED_SAMPLES else 10}
        chart = {
            "data": {"values": drawing.records(x=x, y=percent[shown])},
            "encoding": {"x": axis, "y": y},
            "layer": [
                {"mark": {"type": "rule", "color": BLUE, "opacity": 0.6}, "encoding": {"y2": {"datum": 0}}},
                {"mark": dots},
                drawing.hover_targets(y=title),
            ],
        }
        return Drawing(chart | self._thinning_note(len(shown), numbers.rows), numbers)

    def _residuals(self) -> Drawing:
        residual, say = self._residual, self.say
        low, high = min(residual.min(), 0), max(residual.max(), 0)
        width = (high - low or 1.0) / np.clip(2 * len(residual) ** (1 / 3), 4, 40)
        # 0 is the middle of a bin, with an empty bin at each end.
        edges = (np.arange(round(low / width) - 1, round(high / width) + 3) - 0.5) * width
        counts, _ = np.histogram(residual, edges)
        y = drawing.quantity("rows", say("Rows"), zero=True)
        y["axis"] = {"tickCount": int(min(counts.max(), 5)), "format": "d"}
        x = drawing.quantity("low", say("Residual of {name}", name=self.target), nice=False, padding=6)
        x["axis"]["grid"] = False
        bars = {
            "data": {"values": drawing.records(low=edges[:-1], high=edges[1:], rows=counts)},
            "mark": {"type": "rect", "color": drawing.BAR_BLUE, "stroke": "white", "strokeWidth": 0.8},
            "encoding": {"x": x, "x2": {"field": "high"}, "y": y, "y2": {"datum": 0}}
            | drawing.tooltip(low=say("From"), high=say("To"), rows=say("Rows")),
        }
        zero = {
            "data": {"values": [{}]},
            "mark": {"type": "rule", "color": INK, "strokeDash": [4, 3]},
            "encoding": {"x": {"datum": 0}},
        }
        return Drawing({"layer": [bars, zero]}, drawing.table_of(low=edges[:-1], high=edges[1:], rows=counts))


def _thinned_keeping_worst(errors: Floats, most: int) -> Indices:
    return drawing.thinned(len(errors), most, np.abs(errors).argsort()[-WORST_KEPT:])
