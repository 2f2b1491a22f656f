"""Which inputs the model leans on."""

from functools import partial

import numpy as np

from gabp.charts import drawing
from gabp.charts.drawing import BAR_BLUE, INK, Drawing, Figure
from gabp.learning.evaluation.findings import rise_title
from gabp.learning.evaluation.report import Report
from gabp.messages.language import Words
from gabp.messages.terms import ROWS_OF

MOST_INPUTS = 20


def _draw(report: Report, say: Words) -> Drawing:
    names = [one.input for one in report.importance]
    rises = np.array([one.importance for one in report.importance])
    spreads = np.array([one.spread for one in report.importance])
    top = slice(MOST_INPUTS)
    values = drawing.records(
        input=drawing.category_keys(names[top]),
        rise=rises[top],
        low=(rises - spreads)[top],
        high=(rises + spreads)[top],
    )
    title = say(rise_title(report))
    chart = {
        "width": 340,
        "height": max(22 * len(values), 66),
        "data": {"values": values},
        "encoding": {"y": drawing.category("input", None)},
        "layer": [
            {
                "mark": {"type": "bar", "color": BAR_BLUE, "height": {"band": 0.72}},
                "encoding": {"x": drawing.quantity("rise", title, zero=True)} | drawing.tooltip(rise=title),
            },
            {
                "mark": {"type": "rule", "color": INK},
                "encoding": {"x": drawing.quantity("low", title, zero=True), "x2": {"field": "high"}},
            },
        ],
    }
    if len(names) > MOST_INPUTS:
        note = say("The first {drawn} of {total:,} inputs", drawn=MOST_INPUTS, total=len(names))
        chart["title"] = {"text": note, "anchor": "end"}
    return Drawing(chart, drawing.table_of(input=names, importance=rises, spread=spreads))


def importance_figure(report: Report, say: Words) -> Figure:
    rows = say(ROWS_OF[report.importance_rows])
    caption = say(
        "How much worse the model does on the {rows} with one input shuffled. Lines span ± one deviation.",
        rows=rows,
    )
    return Figure("importance", say("Input importance"), caption, partial(_draw, report, say))
