"""Where the table is in a grid: its header, and its rows among titles, notes, totals and other tables."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gabp.errors import InvalidInputError
from gabp.messages.message import Message
from gabp.tables.grid import Grid, Rows
from gabp.tables.header import LABEL, expected_header, find_header, is_units_row, numbers_are_names
from gabp.tables.names import GENERATED_NAME, quoted
from gabp.tables.options import ReadOptions
from gabp.tables.shapes import NOTE, RowShapes
from gabp.tables.table import ColumnType

FEWEST_ROWS = 5  # of a table that is preferred to a larger one below it


@dataclass(frozen=True)
class Layout:
    header: list[int]
    rows: Rows
    notes: list[str]


def find_layout(grid: Grid, options: ReadOptions, expected: Mapping[str, ColumnType] | None) -> Layout:
    used = np.flatnonzero(grid.kinds.any(axis=1))
    header = _known_header(grid, used, options, expected)
    start = header[-1] + 1 if header else 0
    if options.first_row:
        if options.first_row - 1 - grid.origin[0] < start and header:
            raise InvalidInputError("The first row of data must come after the header row.", "first_row")
        start = max(options.first_row - 1 - grid.origin[0], 0)
    stop = max(options.last_row - grid.origin[0], 0) if options.last_row else len(grid.kinds)
    rows = used[(used >= start) & (used < stop)]
    if not len(rows):
        raise _no_rows(options)

    shapes = RowShapes(grid, start, stop)
    if not shapes.data.any():
        shapes.data[rows[shapes.wide[rows]]] = True
    if not options.last_row:
        rows = _one_table(shapes, rows, header, first=header is not None or bool(options.first_row))
    if options.first_row:
        header = find_header(shapes, used[used < start]) if header is None else header
    elif header is None:
        header, rows = _split_header(shapes, rows)
    elif header and len(rows) > 1 and _continues_header(shapes, rows[0]):
        header, rows = [*header, int(rows[0])], rows[1:]
    elif not header and options.header_row is None:
        rows = _without_titles(shapes, rows)
    if not len(rows):
        raise _no_rows(options)

    repeats = _repeats(shapes, rows, header)
    remarks = totals = np.zeros(len(rows), bool)
    if not options.last_row:
        remarks = ~repeats & (shapes.notes_among(rows) | _footer(shapes, rows))
        rest = ~repeats & ~remarks
        totals = np.zeros(len(rows), bool)
        totals[rest] = shapes.totals_among(rows[rest], statistics=expected is None)
    kept = rows[~(repeats | remarks | totals)]
    if not len(kept):
        raise _no_rows(options)
    top = header[-1] if header else kept[0]
    blank = top + np.flatnonzero(shapes.width[top : kept[-1]] == 0)
    left_out = (
        (
            used[used < (header[0] if header else rows[0])],
            Message("Left out {rows} above the table (option: header_row), starting with {cell}."),
        ),
        (rows[repeats], Message("Left out {rows} where the header is repeated, starting with {cell}.")),
        (rows[remarks], Message("Left out {rows} as notes (option: last_row), starting with {cell}.")),
        (rows[totals], Message("Left out {rows} as totals (option: last_row), starting with {cell}.")),
        (
            used[(used > header[-1]) & (used < rows[0])] if header else [],
            Message("Left out {rows} under the header (option: first_row), starting with {cell}."),
        ),
        (
            used[used > rows[-1]],
            Message("Left out {rows} below the table (options: header_row, last_row), starting with {cell}."),
        ),
    )
    notes = [_left_out(grid, np.asarray(found), reason) for found, reason in left_out if len(found)]
    if len(blank):
        notes.append(Message("Left out blank {blank}.", blank=grid.name_rows(blank)))
    return Layout(header, kept, notes)


def _left_out(grid: Grid, rows: Rows, reason: str) -> str:
    return Message(reason, rows=grid.name_rows(rows), cell=quoted(grid.first_texts(rows[:1])[0]))


def _no_rows(options: ReadOptions) -> InvalidInputError:
    for option in ("last_row", "first_row", "header_row"):
        if row := getattr(options, option):
            return InvalidInputError(
                "With {option} set to {row}, there are no rows of data.", option, option=option, row=row
            )
    return InvalidInputError(
        "The file has a header but no rows of data. If that row is data, set header_row to 0.", "header_row"
    )


def _known_header(
    grid: Grid, used: Rows, options: ReadOptions, expected: Mapping[str, ColumnType] | None
) -> list[int] | None:
    """None if the header is still to be found."""
    if options.header_row:
        row = options.header_row - 1 - grid.origin[0]
        if row not in used[: max(row + 1, 0)]:
            raise InvalidInputError(
                "Row {header_row} is empty, so it is no header.", "header_row", header_row=options.header_row
            )
        return [row]
    if options.header_row == 0:
        return []
    if not expected:
        return None
    found = expected_header(grid, expected)
    if found is None:
        # Words in the first row do not make it a header if the training file had none.
        unnamed = all(GENERATED_NAME.fullmatch(name) for name in expected)
        return [] if unnamed and set(expected.values()) == {"text"} else None
    names = [name for name in grid.row_text(found) if name]
    # Names that repeat, or that leave columns unnamed, may be one of two header rows.
    widest = np.count_nonzero(grid.kinds[found : found + 3], axis=1).max()
    return (
        [found]
        if len(set(names)) >= widest or found == used[-1] or found == used[0] == used[-1] - 1
        else None
    )


def _one_table(shapes: RowShapes, rows: Rows, header: list[int] | None, first: bool) -> Rows:
    """The rows of the main table, or of the `first`, with the titles above it. A new heading starts
    another table if it comes after a blank row, or is wider than all above it."""
    width, data = shapes.width[rows], shapes.data[rows]
    index = np.arange(len(rows))
    after_blank = np.r_[True, np.diff(rows) > 1]
    last_data = np.maximum.accumulate(np.where(data, index, -1))
    fresh = np.maximum.accumulate(np.where(after_blank, index, 0)) > last_data
    widest = width > np.r_[0, np.maximum.accumulate(width)[:-1]]
    found = np.flatnonzero((shapes.clashes[rows] > shapes.values[rows]) & (width > 1))
    labelled = shapes.starts_with(rows[np.maximum(found - 1, 0)], LABEL)
    found = found[fresh[found] | (not first) & (widest[found] | labelled)]
    found = found[~shapes.starts_with(rows[found], NOTE) | shapes.wide[rows[found]] & (last_data[found] < 0)]

    starts, heading = [0], {tuple(shapes.grid.row_text(row)) for row in header or []}
    for position in found.tolist():
        text = tuple(shapes.grid.row_text(rows[position]))
        continued = (
            position + 1 < len(rows) and width[position] * 2 <= width[position + 1] * data[position + 1]
        )
        if last_data[position] >= starts[-1] and text not in heading and not continued:
            starts.append(last_data[position] + 1)
            heading = set()
        heading.add(text)
    ends = [*starts[1:], len(rows)]
    cells = np.add.reduceat(np.where(data, width, 0), starts)
    worthy = (cells * 2 >= cells.max()) & (np.add.reduceat(data.astype(int), starts) >= FEWEST_ROWS)
    chosen = 0 if first else int(worthy.argmax() if worthy.any() else cells.argmax())
    rows = rows[
        starts[chosen] : ends[chosen] if chosen + 1 == len(starts) else _block_end(rows, ends[chosen])
    ]

    # Past the last sound row, the table ends at the first blank row.
    sound = np.flatnonzero(shapes.data[rows] & (shapes.clashes[rows] == 0))
    if len(sound) * 2 < shapes.data[rows].sum():
        sound = np.flatnonzero(shapes.data[rows])
    if shapes.usual_width <= 2:
        sound = np.union1d(
            sound[-1:], np.flatnonzero((shapes.values[rows] > 0) & (shapes.clashes[rows] == 0))
        )
    return rows[: _block_end(rows, sound[-1] + 1)] if len(sound) else rows


def _block_end(rows: Rows, position: int) -> int:
    """The first position from `position` on that follows a blank row."""
    breaks = np.flatnonzero(np.diff(rows[position - 1 :]) > 1)
    return position + int(breaks[0]) if len(breaks) else len(rows)


def _split_header(shapes: RowShapes, rows: Rows) -> tuple[list[int], Rows]:
    first = int(rows[shapes.data[rows].argmax()])
    if not shapes.valued.any():
        return ([], rows[rows >= first]) if shapes.recurs(first) else ([first], rows[rows > first])
    header = find_header(shapes, rows[rows < first])
    if (not header or shapes.width[header[-1]] < shapes.width[first]) and numbers_are_names(shapes, first):
        header = [first]
    if not header:
        return [], _without_titles(shapes, rows)
    rows = rows[rows > header[-1]]
    if len(rows) > 1 and _continues_header(shapes, rows[0]):
        return [*header, int(rows[0])], rows[1:]
    return header, rows


def _continues_header(shapes: RowShapes, row: int) -> bool:
    worded = shapes.values[row] < max(shapes.clashes[row], shapes.valued.any())
    return bool(worded and is_units_row(shapes.grid, row))


def _without_titles(shapes: RowShapes, rows: Rows) -> Rows:
    """Rows that run straight into the first full row of data are data too, only with gaps."""
    first = int(shapes.data[rows].argmax())
    while first and rows[first - 1] == rows[first] - 1:
        row = rows[first - 1]
        if shapes.clashes[row] > shapes.values[row] or not (shapes.values[row] or shapes.wide[row]):
            break
        first -= 1
    return rows[first:]


def _repeats(shapes: RowShapes, rows: Rows, header: list[int]) -> NDArray[np.bool_]:
    grid = shapes.grid
    repeats = np.zeros(len(rows), bool)
    for row in header:
        alike = np.flatnonzero(
            (shapes.clashes[rows] == shapes.clashes[row]) & (shapes.width[rows] == shapes.width[row])
        )
        for column in np.flatnonzero(grid.kinds[row]):
            if len(alike):
                name = grid.texts(row, column).str.strip_chars()[0]
                alike = alike[(grid.texts(rows[alike], column).str.strip_chars(" \ufeff") == name).to_numpy()]
        repeats[alike] = shapes.clashes[row] > 0 or shapes.width[row] > 1
    return repeats


def _footer(shapes: RowShapes, rows: Rows) -> NDArray[np.bool_]:
    """Closing rows that are all words, where several columns should have values."""
    worded: NDArray[np.bool_] = (shapes.values[rows] == 0) & (shapes.clashes[rows] > 1)
    closing: NDArray[np.bool_] = np.logical_and.accumulate((worded | ~shapes.wide[rows])[::-1])[::-1]
    return worded & closing
