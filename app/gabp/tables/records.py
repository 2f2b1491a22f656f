"""Tables from and to Python values: JSON rows, NumPy arrays and the columns of a data frame."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gabp.tables.options import DEFAULT_LIMITS, DEFAULT_OPTIONS, ReadLimits, ReadOptions
from gabp.tables.table import Column, ColumnType, Table, date_labels


def table_from_rows(
    rows: list[Any],
    options: ReadOptions = DEFAULT_OPTIONS,
    limits: ReadLimits = DEFAULT_LIMITS,
    expected: Mapping[str, ColumnType] | None = None,
) -> Table:
    rows = [row if isinstance(row, dict) else {f"x{i + 1}": v for i, v in enumerate(row)} for row in rows]
    names = dict.fromkeys(name for row in rows for name in row)
    return table_from_columns({name: [row.get(name) for row in rows] for name in names})


def table_from_columns(columns: Mapping[str, Any]) -> Table:
    return Table(tuple(_column(str(name), np.asarray(values)) for name, values in columns.items()))


def _column(name: str, values: Any) -> Column:
    if values.dtype.kind == "M":
        return Column(name, "date", values.astype("datetime64[ms]"))
    try:
        return Column(name, "number", values.astype(float))
    except ValueError:
        cells = [None if cell is None or cell != cell else str(cell) for cell in values]
        labels = {label: i for i, label in enumerate(sorted({cell for cell in cells if cell}))}
        return Column(
            name, "text", np.array([labels.get(c or "", -1) for c in cells], np.int32), tuple(labels)
        )


def table_to_rows(table: Table, start: int = 0, stop: int | None = None) -> list[dict[str, Any]]:
    """Numbers are floats, dates are ISO 8601 text and gaps are None."""
    names = table.names
    columns = [_plain_values(column.take(slice(start, stop))) for column in table.columns]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _plain_values(column: Column) -> list[Any]:
    if column.type == "text":
        return [None if position < 0 else column.labels[position] for position in column.values.tolist()]
    values: list[Any] = date_labels(column.values) if column.type == "date" else column.values.tolist()
    for row in np.flatnonzero(column.gaps):
        values[row] = None
    return values
