"""The confusion matrix."""

from functools import partial

import numpy as np

from gabp.charts import drawing
from gabp.charts.drawing import BLUE, INK, Drawing, Figure
from gabp.learning.evaluation.report import ConfusionMatrix
from gabp.messages.language import Words
from gabp.messages.terms import ROWS_OF

MOST_NUMBERED_CLASSES = 20
UPRIGHT_CHARACTER_WIDTH = 8


def _draw(matrix: ConfusionMatrix, target: str, say: Words) -> Drawing:
    counts, classes = np.array(matrix.counts), len(matrix.labels)
    actual, predicted = np.indices(counts.shape).reshape(2, -1)
    shares = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).ravel()
    keys, labels = np.array(drawing.category_keys(matrix.labels)), np.array(matrix.labels)
    numbered = classes <= MOST_NUMBERED_CLASSES
    # The diagonal is always drawn, which keeps every class on both axes.
    shown = numbered | (counts.ravel() > 0) | (actual == predicted)
    side = int(np.clip(30 * classes, 220, 520))
    fits = max(map(len, matrix.labels)) * UPRIGHT_CHARACTER_WIDTH < side / classes
    axis = {"domain": False, "labelOverlap": not numbered}
    colour = {"domain": [0, 1], "range": ["#f1f5f9", BLUE], "interpolate": "lab"}
    cells = {
        "mark": {"type": "rect", "stroke": "white", "strokeWidth": 1.5 * numbered},
        "encoding": {"fill": {"field": "share", "type": "quantitative", "scale": colour, "legend": None}}
        | drawing.tooltip(rows=say("Rows")),
    }
    ink = {"condition": {"test": "datum.share > 0.6", "value": "white"}, "value": INK}
    figures = {
        "mark": {"type": "text", "fontSize": 12},
        "encoding": {"text": {"field": "rows"}, "color": ink},
    }
    values = drawing.records(
        actual=keys[actual[shown]],
        predicted=keys[predicted[shown]],
        rows=counts.ravel()[shown],
        share=shares[shown],
    )
    titles = say("Predicted {name}", name=target), say("Actual {name}", name=target)
    chart = {
        "width": side,
        "height": side,
        "data": {"values": values},
        "encoding": {
            "x": drawing.category(
                "predicted", drawing.printable(titles[0]), labelAngle=0 if fits else -40, **axis
            ),
            "y": drawing.category("actual", drawing.printable(titles[1]), **axis),
        },
        "layer": [cells, figures] if numbered else [cells],
    }
    return Drawing(
        chart, drawing.table_of(actual=labels[actual], predicted=labels[predicted], rows=counts.ravel())
    )


def confusion_figure(matrix: ConfusionMatrix, target: str, shown: str, say: Words) -> Figure:
    rows = say(ROWS_OF[shown])
    caption = say(
        "The {rows}. Those on the diagonal are right; darker is a larger share of the class.", rows=rows
    )
    return Figure("confusion", say("Confusion matrix"), caption, partial(_draw, matrix, target, say))
