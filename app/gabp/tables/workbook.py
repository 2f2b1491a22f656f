"""A sheet of an xlsx, xls, xlsb or ods workbook, as a grid."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from gabp.errors import GabpError, InvalidInputError, TooLargeError, unknown
from gabp.messages.message import Message, listed
from gabp.tables.grid import Grid, grid_from_rows
from gabp.tables.header import expected_header, folded
from gabp.tables.names import quoted
from gabp.tables.options import SPARE_LINES, ReadLimits, ReadOptions
from gabp.tables.spelling import is_value
from gabp.tables.table import match_name

ZIP_START, COMPOUND_START = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
FEWEST_ROWS = 8  # with numbers, in a sheet that is not just a cover
FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})([0-9]{1,10})"[^>]*(?<!/)>')
ONE_COLUMN, TABLE, FITTING = 1, 2, 3  # what a sheet holds, from worse to better
CHUNK_BYTES = 1 << 22


def read_workbook(
    data: bytes, options: ReadOptions, limits: ReadLimits, expected: Collection[str]
) -> tuple[Grid, list[str]]:
    """The sheet asked for; else the narrowest with the `expected` names, which is the one that lacks the
    target; else the first that holds a table; else the one with most values.
    """
    with _damage_explained():
        is_ods = data.startswith(ZIP_START) and _check_archive(data, limits)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    candidates = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names
    if options.sheet is not None:
        candidates = [_named_sheet(options.sheet, names)]

    best, most = None, (-1, -1, -1)
    for name in candidates:
        if (read := _read_sheet(workbook, name, is_ods, limits)) is None:
            continue
        grid, values = read[0], is_value(read[0].kinds)
        header = expected_header(grid, expected) if expected else None
        if header is not None and folded(expected) <= (named := folded(grid.row_text(header))):
            merit = (FITTING, -len(named), 0)
        elif values.any(axis=1).sum() >= max(FEWEST_ROWS, grid.kinds.any(axis=1).sum() / 2):
            merit = (TABLE if grid.kinds.shape[1] > 1 else ONE_COLUMN, 0, 0)
        else:
            merit = (0, int(values.sum()), int(np.count_nonzero(grid.kinds)))
        if merit > most:
            best, most = (name, *read), merit
        if merit[0] == TABLE and not expected:
            break
    if best is None:
        if options.sheet is None:
            raise InvalidInputError("The workbook is empty.")
        raise InvalidInputError("Sheet {name} is empty.", "sheet", name=quoted(candidates[0]))
    name, grid, notes = best
    if others := [quoted(other) for other in names if other != name]:
        notes.insert(
            0,
            Message(
                "Read sheet {name}, not {items} (option: sheet).", name=quoted(name), items=listed(others)
            ),
        )
    return grid, notes


def _named_sheet(wanted: str, names: list[str]) -> str:
    numbered = {str(position + 1): name for position, name in enumerate(names)}
    if (name := match_name(wanted, names) or numbered.get(wanted.strip())) is None:
        raise unknown("sheet", wanted, names, "sheet")
    return name


def _read_sheet(
    workbook: CalamineWorkbook, name: str, is_ods: bool, limits: ReadLimits
) -> tuple[Grid, list[str]] | None:
    with _damage_explained():
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=not is_ods)
        if sheet.start is None:
            return None
        limits.check_grid(sheet.height, sheet.width)
        rows: list[list[Any]] = sheet.to_python(preserve_errors=True, empty_as_none=True)
        merged = [] if is_ods else sheet.merged_cell_ranges
    for row in rows:
        if CellError in map(type, row):
            row[:] = [cell.value if isinstance(cell, CellError) else cell for cell in row]
    top, left = sheet.start
    filled = set()
    for (first, column), (last, last_column) in merged:
        if column == last_column and 0 <= column - left < sheet.width and first >= top:
            for below in range(first + 1 - top, min(last + 1 - top, len(rows))):
                rows[below][column - left] = rows[first - top][column - left]
                filled.add(below)
    grid = replace(grid_from_rows(rows), origin=(top, left))
    notes: list[str] = (
        [Message("Merged cells were filled down into {filled}.", filled=grid.name_rows(sorted(filled)))]
        if filled
        else []
    )
    return (grid, notes) if grid.kinds.any() else None


def _check_archive(data: bytes, limits: ReadLimits) -> bool:
    """Refuses a workbook that is too large once unpacked, and tells whether it is an ods file."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_unpacked(sum(entry.file_size for entry in archive.infolist()))
        if archive.testzip():  # also finds an entry that is larger than it says
            raise zipfile.BadZipFile
        names = archive.namelist()
        if "content.xml" not in names and not any(name.lower().startswith("xl") for name in names):
            raise InvalidInputError("This is a zip archive, not a workbook. Unpack it first.")
        for name in names:
            if "worksheets/" in name and name.endswith(".xml"):
                _check_extent(archive, name, limits)
        return "content.xml" in names


def _check_extent(archive: zipfile.ZipFile, name: str, limits: ReadLimits) -> None:
    """calamine takes memory for the whole rectangle, so one stray cell at XFD1048576 ends the process."""
    letters, rows = b"", 0
    with archive.open(name) as sheet:
        rest = b""
        while chunk := sheet.read(CHUNK_BYTES):
            chunk, rest = rest + chunk, chunk[-200:]
            cells = FILLED_CELL.findall(chunk)
            letters = max({letters, *(cell[0] for cell in cells)}, key=lambda text: (len(text), text))
            rows = max(rows, *(int(number) for number in {b"0", *(cell[1] for cell in cells)}))
            columns = sum((code - 64) * 26**place for place, code in enumerate(letters[::-1]))
            if (rows - SPARE_LINES) * columns > limits.max_cells:
                raise TooLargeError(
                    "A sheet reaches as far as cell {cell}; the limit (max_cells) is "
                    "{max_cells:,} cells. Delete any stray cells far from the table.",
                    cell=f"{letters.decode()}{rows}",
                    max_cells=limits.max_cells,
                )


@contextmanager
def _damage_explained() -> Iterator[None]:
    try:
        yield
    except (GabpError, KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException as error:  # a panic in calamine is no Exception
        raise InvalidInputError(
            "The workbook is damaged or has a password, or has a stray cell very far from its table. "
            "Open it, and save the table as a new xlsx or CSV file."
        ) from error
