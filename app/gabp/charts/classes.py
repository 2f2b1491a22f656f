"""How each class is told from the rest as its threshold moves: ROC and precision-recall curves."""

from functools import partial

import numpy as np

from gabp.charts import drawing
from gabp.charts.drawing import Drawing, Figure
from gabp.learning.evaluation.metrics import operating_points
from gabp.learning.evaluation.report import ClassMetrics, ClassScore
from gabp.messages.language import Words
from gabp.tables.table import Table

MOST_CLASSES, MOST_POINTS = 8, 300


def _draw(rows: Table, scores: list[ClassScore], roc: bool, say: Words) -> Drawing:
    actual, lines, numbers = rows.column("actual"), [], []
    areas = [one.roc_auc if roc else one.average_precision for one in scores]
    keys = drawing.category_keys(
        [f"{one.label[:20]} ({area:.3f})" for one, area in zip(scores, areas, strict=True)]
    )
    for one, key in zip(scores, keys, strict=True):
        is_own = actual.values == actual.labels.index(one.label)
        false, recall, precision = operating_points(is_own, rows.column(f"probability_{one.label}").values)
        x, y = (
            (np.append(0, false), np.append(0, recall))
            if roc
            else (np.append(0, recall), np.append(precision[0], precision))
        )
        shown = drawing.thinned(len(x), MOST_POINTS)
        lines += drawing.records(x=x[shown], y=y[shown], step=shown, series=key)
        numbers.append((np.full(len(false), one.label), false, recall, precision))
    titles = (say("False positive rate"), say("Recall")) if roc else (say("Recall"), say("Precision"))
    chart = {
        "width": 280,
        "height": 280,
        "data": {"values": lines},
        "mark": {"type": "line", "strokeWidth": 1.8, "interpolate": "linear" if roc else "step-before"},
        "encoding": {
            **{
                field: drawing.quantity(field, title, domain=[0, 1])
                for field, title in zip("xy", titles, strict=True)
            },
            **drawing.by_series(keys, "strokeDash", **drawing.CATEGORY_LABELS, columns=2),
            "order": {"field": "step"},
        },
    }
    columns = zip(
        ("label", "false_positive_rate", "recall", "precision"), zip(*numbers, strict=True), strict=True
    )
    return Drawing(chart, drawing.table_of(**{name: np.concatenate(parts) for name, parts in columns}))


def class_figures(results: Table, shown: str, metrics: ClassMetrics, say: Words) -> list[Figure]:
    """Of the smallest classes. Of two, one says it all."""
    scores = sorted((one for one in metrics.classes if one.roc_auc is not None), key=lambda one: one.rows)
    scores, rows = (
        scores[: 1 if len(metrics.classes) == 2 else MOST_CLASSES],
        results.where("set", shown),
    )
    if not scores:
        return []
    return [
        Figure(
            "roc",
            say("ROC curve"),
            say("Each class against the rest, with the area under its curve."),
            partial(_draw, rows, scores, True, say),
        ),
        Figure(
            "precision-recall",
            say("Precision and recall"),
            say("Each class against the rest, with its average precision."),
            partial(_draw, rows, scores, False, say),
        ),
    ]
