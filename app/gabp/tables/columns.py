"""Whether a column holds numbers, dates or text. Every format goes through here."""

from collections.abc import Mapping, Sequence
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
from gabp.tables.numbers import FEW_VALUES, SAMPLED_CELLS, Decimals, find_decimals, read_numbers
from gabp.tables.options import ReadOptions
from gabp.tables.spelling import Kind, is_value, matches, narrow, to_floats
from gabp.tables.table import Column, ColumnType, Table

EXACT_WHOLE = 2**53
RARE = 0.05
FEW_WORDS = 3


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
        elif others_unused and _has_padded_codes(cells):
            column, column_notes = read_labels(cells, inferred=False)
        else:
            try:
                column, column_notes = _infer(cells, decimals, options)
            except InvalidInputError:
                if not (others_unused and wanted):
                    raise
                column, column_notes = read_labels(cells, inferred=False)
        columns.append(column)
        notes += column_notes
    return Table(tuple(columns), tuple(notes))


def _cells(grid: Grid, rows: Rows, position: int, name: str, missing: Sequence[str]) -> Cells:
    kinds = grid.kinds[:, position][rows]
    if missing:
        words = narrow(pl.Series(list(map(encodable, missing)), dtype=pl.String))
        kinds[narrow(grid.texts(rows, position)).is_in(words.to_list()).to_numpy()] = Kind.EMPTY
        kinds[np.isin(grid.numbers[:, position][rows], to_floats(words))] = Kind.EMPTY
    return Cells(grid, rows, position, name, kinds)


def _read_as(
    cells: Cells, wanted: ColumnType, decimals: Decimals, options: ReadOptions
) -> tuple[Column, list[str]]:
    values: NDArray[Any]
    if wanted == "text":
        return read_labels(cells, inferred=False)
    if wanted == "date":
        values, notes = read_dates(cells, options.date_order)
    else:
        values, notes = read_numbers(cells, decimals)
        if (cells.kinds == Kind.WORD.value).any():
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
    return _with_gaps(cells, wanted, values, notes)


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

    values, notes = read_numbers(cells, decimals)
    strays = _strays(cells, values)
    if _are_long_codes(cells, values):
        note = Message(
            "Column {name!r} was read as text: its codes have more digits than a number can hold.",
            name=cells.name,
        )
    elif _are_slips(cells, values, strays):
        return _with_gaps(cells, "number", values, notes)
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


def _has_padded_codes(cells: Cells) -> bool:
    """A column that is only handed back must not have its 007 turned into 7."""
    return bool(matches(cells.text.head(SAMPLED_CELLS), "^0[0-9]{2,}$").any())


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
    cells: Cells, type: ColumnType, values: NDArray[Any], notes: list[str]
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
    return Column(cells.name, type, values), notes
