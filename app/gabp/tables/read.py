"""A user's file as a table."""

from collections.abc import Mapping

import polars as pl

from gabp.tables.options import DEFAULT_LIMITS, DEFAULT_OPTIONS, ReadLimits, ReadOptions
from gabp.tables.records import table_from_columns
from gabp.tables.table import ColumnType, Table


def read_table(
    data: bytes,
    filename: str = "",
    options: ReadOptions = DEFAULT_OPTIONS,
    limits: ReadLimits = DEFAULT_LIMITS,
    expected: Mapping[str, ColumnType] | None = None,
) -> Table:
    limits.check_bytes(len(data))
    frame = pl.read_csv(data, infer_schema_length=None)
    return table_from_columns({column.name: column.to_numpy() for column in frame})


def join_tables(inputs: Table, targets: Table) -> Table:
    return Table(inputs.columns + targets.columns, inputs.notes + targets.notes)
