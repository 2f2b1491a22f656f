"""Which rows above the data name its columns, and the names that they give."""

import re
from collections.abc import Iterable

import numpy as np

from gabp.tables.grid import Grid, Rows
from gabp.tables.names import clean_name
from gabp.tables.shapes import RowShapes
from gabp.tables.spelling import UNIT, Kind

MOST_HEADER_ROWS = 3
SEARCHED_ROWS = 100
LABEL = r"[:：=]$"  # as in "Exported by:"
MISTYPED = r"(^|[ <>~≈约])-?[0-9.,]+\??$"
UNIT_CELL = re.compile(rf"[(\[（【].*[)\]）】]|{UNIT}|[-—/1AC]|单位|(?i:yyyy.*|.*yyyy)")


def folded(names: Iterable[str]) -> set[str]:
    return {clean_name(name).casefold() for name in names} - {""}


def expected_header(grid: Grid, expected: Iterable[str]) -> int | None:
    """The row with most of the expected names, if they are most of its cells or most of the names."""
    wanted = folded(expected)
    best, most = None, 0
    for row in np.flatnonzero(grid.kinds[: 10 * SEARCHED_ROWS].any(axis=1))[:SEARCHED_ROWS].tolist():
        names = folded(grid.row_text(row))
        shared = len(names & wanted)
        if shared > most and shared * 2 > min(len(names), len(wanted)):
            best, most = row, shared
        if most == len(wanted):
            break
    return best


def is_units_row(grid: Grid, row: int) -> bool:
    cells = [cell for cell in grid.row_text(row) if cell]
    return sum(bool(UNIT_CELL.fullmatch(cell[:50])) for cell in cells) * 2 > len(cells)


def numbers_are_names(shapes: RowShapes, row: int) -> bool:
    """Whether a row of numbers is a header: 0, 1, 2 from pandas, or years, or wavelengths."""
    grid = shapes.grid
    columns = shapes.valued & ~np.isnan(grid.numbers[row])
    names = grid.numbers[row, columns]
    below = grid.numbers[row + 1 + np.flatnonzero(shapes.data[row + 1 :])[:SEARCHED_ROWS]][:, columns]
    if len(names) < 2 or not len(below) or np.abs(names).max() > 1e6:
        return False
    steps = np.diff(names)
    if not steps[0] or np.abs(steps - steps[0]).max() > 0.1 * abs(steps[0]):
        return False
    whole = (names % 1 == 0).all()
    if shapes.clashes[row] and whole:
        return True
    if (np.sign(below[0, 1:] / 2 - below[0, :-1] / 2) == np.sign(steps)).all() and (below % 1 == 0).all():
        return False
    # Measurements can start with 1, 2, 3 too, but then they go on in whole numbers.
    unlike = whole and (below % 1 != 0).mean() > 0.8
    return bool(len(names) >= 8 or (unlike and (len(names) > 2 or names.tolist() == [0, 1])))


def find_header(shapes: RowShapes, above: Rows) -> list[int]:
    """The adjacent rows among `above` that head the data below them; none if they are all titles."""
    above = above[-SEARCHED_ROWS:]
    values, clashes = shapes.values[above], shapes.clashes[above]
    labelled = shapes.starts_with(above, LABEL) & (shapes.width[above] < shapes.usual_width)
    heads = (shapes.wide[above] | (clashes > 1)) & ~labelled
    worded = [
        row
        for row in above[heads & (values == 0)].tolist()
        if shapes.clashes[row] > 1 or (_has_words(shapes, row) and not shapes.recurs(row))
    ]
    # Under the one name of a single column, "about 5" is a mistyped value.
    while (
        len(worded) > 1 and shapes.usual_width == 1 and shapes.starts_with(np.array(worded[-1:]), MISTYPED)[0]
    ):
        worded.pop()
    wide = [row for row in worded if shapes.wide[row]]
    mixed: list[int] = above[heads & (values > 0) & (clashes >= values) & shapes.wide[above]].tolist()
    if mixed and (not wide or shapes.width[mixed[-1]] > shapes.width[wide[-1]]):
        return mixed[-1:]
    rows = (wide or worded)[-1:]
    if not wide and rows and rows[0] != above[-1]:
        return []
    partial = set(above[(values == 0) & (shapes.width[above] > 1) & ~labelled].tolist()) | set(worded)
    while rows and len(rows) < MOST_HEADER_ROWS and rows[0] - 1 in partial:
        rows.insert(0, rows[0] - 1)
    # Names that only some columns have, under a row that names the others.
    if rows and rows[-1] + 1 in worded:
        rows.append(rows[-1] + 1)
    return rows


def _has_words(shapes: RowShapes, row: int) -> bool:
    return bool(shapes.clashes[row] or (shapes.grid.kinds[row] == Kind.WORD).sum() > 1)


def read_names(grid: Grid, header: list[int], columns: Rows) -> tuple[list[str], list[int]]:
    """A name for each of `columns`, blank where it has none, and the rows that the names came from."""
    while len(header) > 1 and is_units_row(grid, header[-1]):
        header = header[:-1]
    texts = [grid.row_text(row) for row in header]
    lines = [[clean_name(text[column]) for column in columns] for text in texts]
    for line in lines:
        # NumPy and MATLAB write their header as a comment.
        line[0] = re.sub(r"^[#%] +(?=\w)" if grid.delimiter != " " else r"^[#%](?=\w)", "", line[0])
    named = sum(any(cells) for cells in zip(*lines, strict=True))
    complete = [index for index, line in enumerate(lines) if len(set(line) - {""}) == named]
    if complete:
        # A title can be as wide as a narrow table. In a wider one, symbols or units follow the names.
        chosen = complete[0 if named > 2 else -1]
        return lines[chosen], [header[chosen]]
    for upper, lower in zip(lines[-2::-1], lines[:0:-1], strict=True):
        for column in range(1, len(upper)):
            if lower[column] and not upper[column]:
                upper[column] = upper[column - 1]  # a group's name is written over its first column only
    return [clean_name(" ".join(dict.fromkeys(parts))) for parts in zip(*lines, strict=True)], header
