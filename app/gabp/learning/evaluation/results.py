"""Each row's actual and predicted value: the ground of the metrics, and a table for the user."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gabp.core.arrays import Floats, Indices
from gabp.errors import TrainingError
from gabp.learning.data.partition import Partition
from gabp.learning.evaluation.metrics import class_metrics, number_metrics
from gabp.learning.evaluation.report import Metrics
from gabp.tables.table import Column, Table


@dataclass(frozen=True)
class Scored:
    """Arrays are (rows, targets), or (rows, labels) over every label in the table."""

    rows: Indices  # of the cases
    actual: Floats
    predicted: dict[str, Floats]  # under "predicted", and under each baseline's name

    def metrics(
        self, predictor: str, targets: Sequence[str], labels: Sequence[str], radius: Floats | None = None
    ) -> Metrics:
        predicted = self.predicted[predictor]
        if not (np.abs(predicted) < 1e150).all():
            raise TrainingError(
                "A row is too far outside the training range to be predicted. Check the table."
            )
        if labels:
            return class_metrics(self.actual, predicted, labels)
        return number_metrics(self.actual, predicted, targets, radius)


def merged(parts: Sequence[Scored]) -> Scored:
    rows = np.concatenate([part.rows for part in parts])
    order = rows.argsort()
    predicted = {
        name: np.concatenate([part.predicted[name] for part in parts])[order] for name in parts[0].predicted
    }
    return Scored(rows[order], np.concatenate([part.actual for part in parts])[order], predicted)


def results_table(
    partition: Partition,
    train: Scored,
    test: Scored | None,
    targets: Sequence[str],
    labels: Sequence[str],
    radius: Floats | None,
) -> Table:
    """One line for each row and target, test rows first. `row` counts from 0 in the row's own table."""
    parts = [part for part in (test, train) if part]
    rows = np.concatenate([part.rows for part in parts]).repeat(len(targets))
    trains = np.concatenate(
        [np.full(len(part.rows) * len(targets), part is train, np.int32) for part in parts]
    )

    def values(name: str, arrays: Sequence[Floats]) -> Column:
        joined = np.concatenate(arrays)
        if labels:
            return Column(name, "text", joined.argmax(axis=1).astype(np.int32), tuple(labels))
        return Column(name, "number", joined.ravel())

    columns = [
        Column("row", "number", partition.source_rows[rows].astype(np.float64)),
        Column("set", "text", trains, ("test", "train")),
    ]
    if partition.timeline:
        times = partition.timeline.times[rows]
        columns.append(Column("time", "date" if times.dtype.kind == "M" else "number", times))
    positions = np.tile(np.arange(len(targets), dtype=np.int32), len(rows) // len(targets))
    columns += [
        Column("target", "text", positions, tuple(targets)),
        values("actual", [part.actual for part in parts]),
    ]
    for name in train.predicted:
        columns.append(values(name, [part.predicted[name] for part in parts]))
        if name == "predicted" and radius is not None:
            columns.append(values("lower", [part.predicted[name] - radius for part in parts]))
            columns.append(values("upper", [part.predicted[name] + radius for part in parts]))
    return Table(tuple(columns))
