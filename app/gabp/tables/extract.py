"""The table in a grid: which way it runs, which columns belong to it, and its typed values."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gabp.errors import InvalidInputError
from gabp.messages.message import Message, sentences
from gabp.tables.columns import type_columns
from gabp.tables.grid import Grid, Rows
from gabp.tables.header import expected_header, read_names
from gabp.tables.layout import Layout, find_layout
from gabp.tables.names import unique_names
from gabp.tables.options import ReadLimits, ReadOptions
from gabp.tables.spelling import Kind, is_value
from gabp.tables.table import ColumnType, Table

FEWEST_SAMPLES = 8


def extract_table(
    grid: Grid, options: ReadOptions, limits: ReadLimits, expected: Mapping[str, ColumnType] | None
) -> Table:
    if not grid.kinds.any():
        raise InvalidInputError("The file is empty.")
    notes: list[str] = []
    if _samples_are_columns(grid, expected) if options.transpose is None else options.transpose:
        grid = grid.transpose()
        notes.append(Message("Each column of the file was read as one sample (option: transpose)."))
    limits.check_shape(1, int(np.count_nonzero(grid.kinds.any(axis=0))))
    layout = find_layout(grid, options, expected)
    notes += _check_fields(grid, layout, options)
    columns, column_notes = _table_columns(grid, layout, expected)
    rows = layout.rows
    limits.check_shape(len(rows), len(columns))

    written = [""] * len(columns)
    if layout.header:
        written, named_by = read_names(grid, layout.header, columns)
        if named_by != [0] or grid.origin[0]:
            notes.append(
                Message(
                    "The column names are from {named_by} (option: header_row).",
                    named_by=grid.name_rows(named_by),
                )
            )
        if unused := [row for row in layout.header if row not in named_by]:
            notes.append(
                Message(
                    "Left out {unused} as units or headings (option: first_row).",
                    unused=grid.name_rows(unused),
                )
            )
    else:
        notes.append(
            Message("There is no header, so the columns are named column_1 and so on (option: header_row).")
        )
    names, name_notes = unique_names(written)
    if options.transpose is None and expected is None and len(columns) > max(2 * len(rows), FEWEST_SAMPLES):
        notes.append(
            Message("There are many more columns than rows. If each column is a sample, set transpose.")
        )
    notes += layout.notes + column_notes + name_notes

    wanted = options.settled_types(names, expected)
    placed = dict(zip(columns.tolist(), names, strict=True))
    table = type_columns(grid, rows, placed, options, wanted, bool(expected))
    if not options.last_row and _ends_with_sums(table):
        notes.append(
            Message(
                "Left out {rows}, the sum of the rows above (option: last_row).",
                rows=grid.name_rows(rows[-1:]),
            )
        )
        table = table.take(slice(-1))
    return replace(options.with_declared(table), notes=(*notes, *table.notes))


def _samples_are_columns(grid: Grid, expected: Mapping[str, ColumnType] | None) -> bool:
    """Only if the names run down the first column, or the file is one long row of numbers."""
    if expected:
        return (
            len(expected) > 1
            and expected_header(grid, expected) is None
            and (row := expected_header(grid.transpose(), expected)) is not None
            and int(np.count_nonzero(grid.kinds[:, row])) > 1
        )
    if len(grid.kinds) > 2 * grid.kinds.shape[1] + FEWEST_SAMPLES:
        return False
    widths = np.count_nonzero(grid.kinds, axis=1)
    rows = np.flatnonzero(widths * 2 > widths.max())
    columns = np.flatnonzero(grid.kinds[rows].any(axis=0))
    kinds = grid.kinds[np.ix_(rows, columns)]
    if len(columns) <= max(len(rows), FEWEST_SAMPLES - 1) or not is_value(kinds[0, 1:]).all():
        return False
    if len(rows) == 1:
        return int(np.count_nonzero(widths)) == 1
    names = grid.texts(rows, columns[0]).to_list()
    # S1, S2, S3 name samples, not quantities.
    stems = {re.sub(r"\d+", "", name) for name in names[1:]}
    return (
        bool((kinds[:, 0] == Kind.WORD).all())
        and len(set(names)) == len(names)
        and len(stems) > (len(rows) > 2)
    )


def _check_fields(grid: Grid, layout: Layout, options: ReadOptions) -> list[str]:
    """A line of text with too many or too few cells may have its values under the wrong names."""
    if grid.fields is None:
        return []
    rows, fields = layout.rows, grid.fields[layout.rows]
    usual = int(np.bincount(fields).argmax())
    named = int(grid.fields[layout.header].max()) if layout.header else usual
    if grid.delimiter == " ":
        odd = rows[fields != named]
        advice = Message(
            "Spaces cannot show which cell is which: write NaN in gaps, or save the file as CSV."
        )
    else:
        # A remark after the last cell shifts nothing, but a number there was pushed out of its place.
        extra = grid.kinds[:, named:]
        usual_kind = np.bincount(grid.kinds[:, named - 1][rows]).argmax()
        shifted = is_value(extra).any(axis=1) | (extra.any(axis=1) & (usual_kind == Kind.WORD))
        odd = rows[shifted[rows]] if not (options.header_row and usual > named) else rows[:0]
        advice = Message(
            "Put quotes around cells that contain the delimiter, or set delimiter or header_row."
        )
    if len(odd):
        found = {"count": grid.fields[odd[0]], "row": grid.name_rows(odd[:1]), "named": named}
        if layout.header:
            found["header"] = grid.name_rows(layout.header)
            fault = Message(
                "There are {count} cells in {row}, but the header in {header} has {named}.", **found
            )
        else:
            fault = Message("There are {count} cells in {row}, but most rows have {named}.", **found)
        raise InvalidInputError(sentences(fault, advice), "delimiter")
    last = np.flatnonzero(grid.kinds[[*layout.header, rows[0]], :named].any(axis=0))[-1:]
    short = rows[fields <= last] if len(last) else rows[:0]
    return (
        [Message("Cells absent from the end of {short} were read as gaps.", short=grid.name_rows(short))]
        if len(short)
        else []
    )


def _table_columns(
    grid: Grid, layout: Layout, expected: Mapping[str, ColumnType] | None
) -> tuple[Rows, list[str]]:
    """Without blank columns, and without the remarks and small tables that people put at the side."""
    in_table = np.zeros((len(grid.kinds), 1), bool)
    in_table[layout.rows] = True
    filled = ((grid.kinds != Kind.EMPTY.value) & in_table).sum(axis=0)
    named = grid.kinds[layout.header].any(axis=0)
    used = named | (filled > 0)
    sparse = filled * 2 < len(layout.rows)
    position = np.arange(len(used))
    last_full = position[~sparse][-1] if not sparse.all() else len(used)
    past_blank = np.logical_or.accumulate(~used & (position > last_full))
    remarks = ~named & (position > last_full) & (bool(layout.header) | ~is_value(grid.kinds).any(axis=0))
    aside = used & (filled > 0) & (remarks | (past_blank & (expected is None)))
    notes: list[str] = []
    if not layout.header and expected and (span := position[used][-1] + 1) <= len(expected):
        used[:span] = True  # a column of gaps must not shift the names of the columns after it
    for column in np.flatnonzero(aside)[:10]:
        row = layout.rows[grid.kinds[layout.rows, column].astype(bool).argmax()]
        line, cell = grid.transpose().name_rows([column]), grid.cite(row, column)
        notes.append(Message("Left out {line}, beside the table, which has {cell}.", line=line, cell=cell))
    return np.flatnonzero(used & ~aside), notes


def _ends_with_sums(table: Table) -> bool:
    """A row of totals without a label: several of its numbers are the sums of their columns."""
    if table.rows < 5:
        return False
    sums = 0
    for column in table.columns:
        if column.gaps[-1]:
            continue
        if column.type != "number":
            return False
        with np.errstate(over="ignore", invalid="ignore"):
            total = np.nansum(column.values[:-1])
            if not np.isclose(total, column.values[-1], rtol=1e-6, atol=0):
                return False
        sums += int(np.count_nonzero(np.nan_to_num(column.values[:-1]))) > 3
    return sums > 1
