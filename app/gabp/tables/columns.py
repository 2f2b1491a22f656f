"""Whether a column holds numbers, dates or text. Every format goes through here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gabp.errors import InvalidInputError
from gabp.messages.message import Message, listed
from gabp.messages.terms import CONTENTS
from gabp.tables.dates import holds_numbered_dates, read_dates
from gabp.tables.grid import Cells, Grid, Rows
from gabp.tables.labels import read_labels
from gabp.tables.names import encodable, quoted
from gabp.tables.numbers import DURATION, FEW_VALUES, Decimals, find_decimals, read_durations, read_numbers
from gabp.tables.options import ReadOptions
from gabp.tables.spelling import Kind, is_value, matches, narrow, to_floats
from gabp.tables.table import Column, ColumnType, Table, Written

EXACT_WHOLE = 2**53
RARE = 0.05
FEW_WORDS = 3
IN_ORDER = 0.75  # the share of a clock's steps that go one way


def type_columns(
    grid: Grid,
    rows: Rows,
    names: Mapping[int, str],
    options: ReadOptions,
    wanted: Mapping[str, ColumnType],
    others_unused: bool,
) -> Table:
    """`names` maps positions in the grid to names, and `wanted` holds the types that are already settled.
    With `others_unused`, any other column that could be read in two ways is left as text."""
    decimals = find_decimals(grid, rows, options.decimal)
    notes: list[str] = []
    if decimals.mark == "," and not decimals.given:
        notes.append(Message("The comma was read as the decimal mark (option: decimal)."))
    columns = []
    for position, name in names.items():
        cells = _cells(grid, rows, position, name, options.missing)
        if name in wanted:
            column, column_notes = _read_as(cells, wanted[name], decimals, options)
        else:
            try:
                column, column_notes = _infer(cells, decimals, options)
            except InvalidInputError:
                if not (others_unused and wanted):
                    raise
                column, column_notes = read_labels(cells, inferred=False)
        columns.append(replace(column, written=_as_written(cells, column)) if others_unused else column)
        notes += column_notes
    return Table(tuple(columns), tuple(notes))


def _cells(grid: Grid, rows: Rows, position: int, name: str, missing: Sequence[str]) -> Cells:
    kinds = grid.kinds[:, position][rows]
    if missing:
        words = narrow(pl.Series(list(map(encodable, missing)), dtype=pl.String))
        kinds[narrow(grid.texts(rows, position)).is_in(words.to_list()).to_numpy()] = Kind.EMPTY
        kinds[np.isin(grid.numbers[:, position][rows], to_floats(words))] = Kind.EMPTY
    return Cells(grid, rows, position, name, kinds)


def _as_written(cells: Cells, column: Column) -> Written | None:
    """None for the dates of a workbook, which has no spelling of them."""
    if cells.grid.delimiter is None:
        is_dates = column.type == "date" and (cells.kinds[cells.kinds > 0] == Kind.DATE.value).all()
        return None if is_dates else Written(cells.text, cells.stored)
    return Written(cells.text)


def _read_as(
    cells: Cells, wanted: ColumnType, decimals: Decimals, options: ReadOptions
) -> tuple[Column, list[str]]:
    values: NDArray[Any]
    unit = ""
    if wanted == "text":
        return read_labels(cells, inferred=False)
    if wanted == "date":
        values, notes = read_dates(cells, options.date_order)
    else:
        values, notes, unit = read_numbers(cells, decimals)
        if (cells.kinds == Kind.WORD.value).any():
            values = np.where(np.isnan(values) & (cells.kinds > 0), read_durations(cells), values)
            values = np.where(matches(cells.text, r"(?i)^\s*true\s*$"), 1.0, values)
            values = np.where(matches(cells.text, r"(?i)^\s*false\s*$"), 0.0, values)
    strays = _strays(cells, values)
    if len(strays) and np.isnan(values).all():
        raise InvalidInputError(
            "Column {name!r} should hold {contents}, but has {strays}.",
            "types",
            name=cells.name,
            contents=CONTENTS[wanted],
            strays=cells.cite(strays),
        )
    return _with_gaps(cells, wanted, values, notes, unit)


def _infer(cells: Cells, decimals: Decimals, options: ReadOptions) -> tuple[Column, list[str]]:
    kinds = cells.kinds
    written = np.count_nonzero(kinds > Kind.GAP.value)
    if not written:
        # NA and None together are two classes, but NA alone is an empty column.
        if cells.text.filter(kinds == Kind.GAP.value).n_unique() > 1:
            return read_labels(cells, inferred=True)
        return Column(cells.name, "number", cells.numbers), [
            Message("Column {name!r} has no values.", name=cells.name)
        ]
    if not is_value(kinds).any():
        if (seconds := _durations(cells, int(written))) is not None:
            note = Message(
                "The times in column {name!r} were read as seconds (option: types).", name=cells.name
            )
            return _with_gaps(cells, "number", seconds, [note])
        return read_labels(cells, inferred=True)
    values: NDArray[Any]
    dated = np.count_nonzero(kinds == Kind.DATE.value)
    if dated * 2 > written or (written - dated <= dated and not (kinds == Kind.WORD.value).any()):
        values, notes = read_dates(cells, options.date_order)
        if len(_strays(cells, values)) * 2 < written:
            return _with_gaps(cells, "date", values, notes)
        return read_labels(cells, inferred=True)
    if holds_numbered_dates(cells.name, cells.numbers):
        return _with_gaps(cells, "date", *read_dates(cells, options.date_order))

    values, notes, unit = read_numbers(cells, decimals)
    strays = _strays(cells, values)
    if _are_long_codes(cells, values):
        note = Message(
            "Column {name!r} was read as text: its codes have more digits than a number can hold.",
            name=cells.name,
        )
    elif _are_slips(cells, values, strays):
        return _with_gaps(cells, "number", values, notes, unit)
    else:
        note = Message(
            "Column {name!r} was read as text (option: types), as it has {strays}.",
            name=cells.name,
            strays=cells.cite(strays, 3),
        )
    column, notes = read_labels(cells, inferred=True)
    return column, [note, *notes]


def _strays(cells: Cells, values: NDArray[Any]) -> Rows:
    unread = np.flatnonzero(np.isnan(values))
    return unread[cells.kinds[unread] > Kind.GAP.value]


def _durations(cells: Cells, written: int) -> NDArray[np.float64] | None:
    """Times that are measured. Those of a clock, which run in order, stay text for a calendar to read."""
    if not matches(cells.text.head(FEW_VALUES), DURATION).any():
        return None
    seconds = read_durations(cells)
    present = seconds[~np.isnan(seconds)]
    if len(present) != written or len(np.unique(present)) <= FEW_VALUES:
        return None
    steps = np.diff(present)
    return seconds if 1 - IN_ORDER < np.mean(steps[steps != 0] > 0) < IN_ORDER else None


def _are_long_codes(cells: Cells, values: NDArray[np.float64]) -> bool:
    if not (values >= EXACT_WHOLE).any() or cells.stored.any():
        return False
    codes = cells.text.filter(cells.kinds == Kind.NUMBER.value).str.strip_chars()
    return bool(matches(codes, "^[0-9]+$").all()) and codes.str.len_bytes().n_unique() == 1


def _are_slips(cells: Cells, values: NDArray[np.float64], strays: Rows) -> bool:
    """Whether the cells that are no numbers are slips among measurements, not classes as in 2, 4, more."""
    if not len(strays):
        return True
    numbers = values[~np.isnan(values)]
    different = len(np.unique(numbers))
    if len(strays) >= len(numbers):
        return different > FEW_VALUES and cells.text.gather(strays).n_unique() <= FEW_WORDS
    varied = different > FEW_VALUES or different * 2 > len(numbers)
    return varied or len(strays) <= max(1, RARE * len(numbers))


def _with_gaps(
    cells: Cells, type: ColumnType, values: NDArray[Any], notes: list[str], unit: str = ""
) -> tuple[Column, list[str]]:
    if len(gaps := np.flatnonzero(cells.kinds == Kind.GAP.value)):
        words = listed(map(quoted, cells.text.gather(gaps).str.strip_chars().unique().sort()))
        where = cells.grid.name_rows(cells.rows[gaps])
        notes.append(
            Message(
                "In column {name!r}, {words} was read as a gap ({where}).",
                name=cells.name,
                words=words,
                where=where,
            )
        )
    if len(strays := _strays(cells, values)):
        notes.append(
            Message(
                "Column {name!r} holds {contents}, so these cells were read as gaps (option: types): "
                "{strays}.",
                name=cells.name,
                contents=CONTENTS[type],
                strays=cells.cite(strays, 10),
            )
        )
    return Column(cells.name, type, values, unit=unit), notes
