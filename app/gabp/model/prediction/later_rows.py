"""Reads rows of any form with the date order, the decimal mark and the gaps of a model's training table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gabp.core.arrays import Floats
from gabp.model.content import ModelContent
from gabp.model.inputs.binding import Rows, as_table, plain_raw_values, raw_values
from gabp.model.inputs.features import Input
from gabp.tables.flags import without_flags
from gabp.tables.later import LaterOptions
from gabp.tables.notation import shared_date_order
from gabp.tables.options import DEFAULT_OPTIONS, ReadOptions
from gabp.tables.table import Column, ColumnType, Table


def later_options(model: ModelContent, options: ReadOptions = DEFAULT_OPTIONS) -> LaterOptions:
    """Return the user's options, completed by what the training table has settled."""
    notations = model.notations.values()
    settled: dict[str, Any] = {
        "missing": [*model.missing, *options.missing],
        "usual_date_order": shared_date_order(notations),
        "usual_decimal": next((notation.decimal for notation in notations if notation.decimal), None),
        "flags": model.flags.by_column,
    }
    return LaterOptions.model_construct(**dict(options) | settled)


def row_options(model: ModelContent) -> LaterOptions:
    """Return the options for JSON rows and data frames, whose flags `as_trained` finds afterwards.

    A program writes 1.234 with a decimal point, whatever the training file had.
    """
    return later_options(model).model_copy(update={"flags": {}, "usual_decimal": None})


def labelled_types(model: ModelContent) -> dict[str, ColumnType]:
    """Return the column types of a file that has the model's targets as well as its inputs."""
    target_type: ColumnType = "text" if model.classes and not model.numeric_classes else "number"
    return model.column_types | dict.fromkeys(model.targets, target_type)


def _read_again(column: Column, wanted: ColumnType | None, options: LaterOptions) -> tuple[Column, list[str]]:
    """Return a column as the file reader takes it, with the `wanted` type if that is known."""
    from gabp.tables.records import plain_values, table_from_values

    expected = None if wanted is None else {column.name: wanted}
    table = table_from_values([(column.name, plain_values(column))], options, expected)
    return replace(table.columns[0], name=column.name, written=column.written), list(table.notes)


def as_trained(model: ModelContent, table: Table, labelled: bool = False) -> Table:
    """Return a table with its columns read as in training. The notes are those on what had to change.

    A data frame holds as text or as numbers whatever its own reader did not understand, such as dates.
    """
    options = row_options(model)
    flags_of = later_options(model).flags_of
    types = options.settled_types(table.names, labelled_types(model) if labelled else model.column_types)
    times = {}
    if model.series and model.series.time_column and not model.series.calendar.clock:
        times = options.settled_types(table.names, {model.series.time_column: "date"})
    columns = []
    notes: list[str] = []
    for column in table.columns:
        wanted = types.get(column.name)
        has_markers = not set(options.missing).isdisjoint(column.labels)
        is_unread = column.type == "text" and (wanted or column.name in times)
        is_numbered_date = column.type == "number" and wanted == "date"
        if is_numbered_date or (is_unread and (wanted != "text" or has_markers)):
            column, reading_notes = _read_again(column, wanted, options)
            notes += reading_notes
        column, flag_notes = without_flags(column, flags_of(column.name))
        columns.append(column)
        notes += flag_notes
    return replace(table, columns=tuple(columns), notes=tuple(notes))


def later_table(
    model: ModelContent, rows: Rows, inputs: Sequence[Input], extras: Sequence[str] = ()
) -> Table:
    """Return rows of any form as `as_trained` does. JSON rows keep only these inputs and `extras`."""
    table = as_table(rows, inputs, extras, row_options(model))
    return as_trained(model, table)


def later_values(model: ModelContent, rows: Rows) -> tuple[Floats, tuple[str, ...]]:
    """Return the (rows, inputs) raw values, and notes on how they were read."""
    if isinstance(rows, list):
        raw = plain_raw_values(model.inputs, rows)
        if raw is not None and model.flags.anywhere.isdisjoint(raw.ravel().tolist()):
            return raw, ()
    table = later_table(model, rows, model.inputs)
    return raw_values(model.inputs, table), table.notes
