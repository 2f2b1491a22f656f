"""Each row's actual and predicted value: the ground of the metrics, and a table for the user."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gabp.core.arrays import Floats, Indices, Mask
from gabp.errors import TrainingError
from gabp.learning.data.partition import Partition
from gabp.learning.evaluation.metrics import class_metrics, number_metrics
from gabp.learning.evaluation.report import Metrics
from gabp.spec.job import JobSpec
from gabp.tables.table import Column, Table, labels_and_codes


@dataclass(frozen=True)
class Outputs:
    """What is predicted: several numbers in units of `scales`, one number, or one of `labels`."""

    targets: tuple[str, ...]
    labels: tuple[str, ...]
    scales: Floats | None


@dataclass(frozen=True)
class Scored:
    """Arrays are (rows, targets), or (rows, labels) over every label in the table."""

    rows: Indices  # of the partition
    actual: Floats
    predicted: dict[str, Floats]  # under "predicted", and under each baseline's name
    bounds: tuple[Floats, Floats] | None = None

    def take(self, places: Indices | Mask) -> "Scored":
        predicted = {name: values[places] for name, values in self.predicted.items()}
        bounds = self.bounds and (self.bounds[0][places], self.bounds[1][places])
        return Scored(self.rows[places], self.actual[places], predicted, bounds)

    def metrics(self, outputs: Outputs, predictor: str = "predicted") -> Metrics:
        predicted, inside = self.predicted[predictor], None
        if not (np.abs(predicted) < 1e150).all():
            raise TrainingError(
                "A row is too far outside the training range to be predicted. Check the table."
            )
        if outputs.labels:
            return class_metrics(self.actual, predicted, outputs.labels)
        if self.bounds and predictor == "predicted":
            inside = (self.bounds[0] <= self.actual) & (self.actual <= self.bounds[1])
        return number_metrics(self.actual, predicted, outputs.targets, outputs.scales, inside)


def merged(parts: Sequence[Scored]) -> Scored:
    if len(parts) == 1:
        return parts[0]
    rows = np.concatenate([part.rows for part in parts])
    predicted = {
        name: np.concatenate([part.predicted[name] for part in parts]) for name in parts[0].predicted
    }
    return Scored(rows, np.concatenate([part.actual for part in parts]), predicted).take(rows.argsort())


def results_columns(parts: Sequence[Scored], outputs: Outputs) -> list[Column]:
    """What is actual and what was predicted, in a line for each row and target."""
    targets, labels = outputs.targets, outputs.labels

    def values(name: str, arrays: Sequence[Floats]) -> Column:
        joined = np.concatenate(arrays)
        if labels:
            return Column(name, "text", joined.argmax(axis=1).astype(np.int32), labels)
        return Column(name, "number", joined.ravel())

    positions = np.tile(np.arange(len(targets), dtype=np.int32), sum(len(part.rows) for part in parts))
    columns = [
        Column("target", "text", positions, targets),
        values("actual", [part.actual for part in parts]),
    ]
    for name in parts[-1].predicted:
        columns.append(values(name, [part.predicted[name] for part in parts]))
        if name == "predicted" and all(bounds := [part.bounds for part in parts]):
            columns += [
                values(end, [own[at] for own in bounds if own]) for at, end in enumerate(("lower", "upper"))
            ]
    chances = np.concatenate([part.predicted["predicted"] for part in parts]).T
    return columns + [
        Column(f"probability_{label}", "number", own) for label, own in zip(labels, chances, strict=False)
    ]


def results_table(
    partition: Partition,
    spec: JobSpec,
    train: Scored,
    test: Scored | None,
    outputs: Outputs,
    suspect: Mask,
    of_test_rows: Mapping[str, Floats] | None = None,
) -> Table:
    """One line for each row and target, test rows first. `row` counts from 0 in the row's own table."""
    targets, groups = outputs.targets, partition.groups
    parts = [part for part in (test, train) if part]
    if groups is not None and spec.split.by == "time":
        parts = [part.take(groups[part.rows].argsort(kind="stable")) for part in parts]
    rows = np.concatenate([part.rows for part in parts]).repeat(len(targets))
    trains = (np.arange(len(rows)) >= len(rows) - len(train.rows) * len(targets)).astype(np.int32)

    columns = [
        Column("row", "number", partition.source_rows[rows].astype(np.float64)),
        Column("set", "text", trains, ("test", "train")),
    ]
    if partition.timeline:
        if spec.series_column:
            names, codes = labels_and_codes(partition.table.column(spec.series_column))
            columns.append(Column("series", "text", codes[rows].astype(np.int32), tuple(names)))
        times = partition.timeline.times[rows]
        columns.append(Column("time", "date" if times.dtype.kind == "M" else "number", times))
    elif spec.split.by == "inputs" and groups is not None:
        columns.append(Column("group", "number", groups[rows] + 1.0))
    elif name := {"group": spec.group, "time": spec.time_column}.get(spec.split.by or ""):
        columns.append(replace(partition.table.column(name).take(rows), name=str(spec.split.by)))
    columns += results_columns(parts, outputs)
    for name, own in (of_test_rows or {}).items():
        columns.append(Column(name, "number", np.append(own, np.full_like(train.actual, np.nan))))
    if suspect.any():
        columns.append(Column("suspect", "number", suspect[rows[:: len(targets)]].ravel().astype(np.float64)))
    return Table(tuple(columns))


def with_row_numbers(results: Table) -> Table:
    """For people, who count from 1. Programs have `row`."""
    if "row" not in results.names:
        return results
    after, numbers = (
        results.names.index("row") + 1,
        Column("row_number", "number", results.column("row").values + 1),
    )
    return Table((*results.columns[:after], numbers, *results.columns[after:]))
