"""A table as a file that a spreadsheet opens correctly."""

import io
import re
from collections.abc import Callable, Iterable
from datetime import datetime
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Literal

import numpy as np
import polars as pl

from gabp.errors import InvalidInputError
from gabp.tables.spelling import matches
from gabp.tables.table import Column, Table, date_labels

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")
FORMULA_START = f"^ *({'|'.join(map(pl.escape_regex, FORMULA_STARTS))})"
PLAIN_NUMBER, SHEET_DIGITS = r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?$", 15
SIGNED_NUMBER = r"^ *[-+][0-9.,]*([eE][-+]?[0-9]+)?%?$"
SHEET_ROWS, SHEET_COLUMNS = 1_048_575, 16_384
ROWS_AT_ONCE, SPOOLED_BYTES = 1000, 2**22
CLOCK = re.compile(r"(\d{2,6}):([0-5]\d):([0-5]\d(?:\.\d+)?)")

TableFormat = Literal["csv", "xlsx"]


def write_table(table: Table, format: TableFormat) -> bytes:
    write_blocks([table], format, file := io.BytesIO())
    return file.getvalue()


def write_blocks(blocks: Iterable[Table], format: TableFormat, file: IO[bytes]) -> None:
    """One table, given some rows at a time."""
    (_write_csv if format == "csv" else _write_workbook)(blocks, file)


def _write_csv(blocks: Iterable[Table], file: IO[bytes]) -> None:
    for number, table in enumerate(blocks):
        text = io.BytesIO()
        if not number:
            names = pl.DataFrame([[_inert(name) for name in table.names]], orient="row")
            # Without the byte order mark, Excel reads the file in the computer's own encoding.
            names.write_csv(text, include_header=False, include_bom=True)
        cells = pl.DataFrame(
            {str(position): _series(column) for position, column in enumerate(table.columns)}
        )
        cells.write_csv(text, include_header=False)
        file.write(text.getbuffer())


def _series(column: Column) -> pl.Series:
    if column.written:
        text = column.written.text.replace("", None)
        risky = np.flatnonzero(matches(text, FORMULA_START) & ~matches(text, SIGNED_NUMBER))
        return text.scatter(risky, [_inert(cell) for cell in text.gather(risky)]) if len(risky) else text
    gaps = column.gaps
    if column.type == "text":
        labels = pl.Series([*map(_inert, column.labels), None], dtype=pl.String)
        return labels.gather(column.values)
    if column.type == "date":
        dates = pl.Series(date_labels(column.values), dtype=pl.String).str.replace("T", " ", literal=True)
        return dates.scatter(np.flatnonzero(gaps), None)
    numbers = pl.Series(column.values, nan_to_null=True)
    present = column.values[~gaps]
    whole = (present == np.rint(present)).all() and (np.abs(present) < 1e15).all()
    return numbers.cast(pl.Int64) if whole else numbers


def _inert(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running the text as a formula. A class such as -1 needs none."""
    is_number = text[1:].replace(".", "", 1).isdecimal() and text[0] in "+-"
    return f"'{text}" if text.lstrip(" ").startswith(FORMULA_STARTS) and not is_number else text


class _AllDigits(float):
    """XlsxWriter formats numbers to 16 digits, and some need 17."""

    def __format__(self, _: str) -> str:
        return repr(self)


def _write_workbook(blocks: Iterable[Table], file: IO[bytes]) -> None:
    import xlsxwriter

    # Written row by row, the cells need not all be held as objects.
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as workbook:
        sheet, row = workbook.add_worksheet(), 0
        sheet.freeze_panes(1, 0)
        bold = workbook.add_format({"bold": True})
        for table in blocks:
            if row + table.rows > SHEET_ROWS or len(table.columns) > SHEET_COLUMNS:
                raise InvalidInputError(
                    "A sheet holds at most {rows:,} rows and {columns:,} columns. Ask for CSV.",
                    "format",
                    rows=SHEET_ROWS,
                    columns=SHEET_COLUMNS,
                )
            for position, column in enumerate(() if row else table.columns):
                sheet.set_column(position, position, 20 if column.type == "date" else 14)
                sheet.write_string(0, position, column.name, bold)
            writers = [_cell_writer(workbook, sheet, column) for column in table.columns]
            for start in range(0, table.rows, ROWS_AT_ONCE):
                for values in zip(
                    *map(_cells, table.take(slice(start, start + ROWS_AT_ONCE)).columns), strict=True
                ):
                    row += 1
                    for position, value in enumerate(values):
                        writers[position](row, position, value)


def _cells(column: Column) -> Iterable[Any]:
    if not column.written:
        return list(column.values.tolist())
    text, is_number = column.written.text, column.written.stored
    if is_number is None:  # Those that a spreadsheet can hold as numbers without changing them.
        is_number = matches(text, PLAIN_NUMBER) & (text.str.len_bytes() <= SHEET_DIGITS).to_numpy()
    return zip(text, is_number, strict=True)


def _cell_writer(workbook: Any, sheet: Any, column: Column) -> Callable[[int, int, Any], None]:
    def number(row: int, position: int, value: float) -> None:
        if value == value:
            sheet.write_number(row, position, _AllDigits(value))

    def text(row: int, position: int, code: int) -> None:
        if code >= 0:
            sheet.write_string(row, position, column.labels[code])

    clock = workbook.add_format({"num_format": "[h]:mm:ss"})

    def as_written(row: int, position: int, cell: tuple[str, bool]) -> None:
        if cell[1] and cell[0]:
            number(row, position, float(cell[0]))
        elif column.from_sheet and cell[0] in ("true", "false"):
            sheet.write_boolean(row, position, cell[0] == "true")
        elif column.from_sheet and (time := CLOCK.fullmatch(cell[0])):
            days = np.dot([*map(float, time.groups())], (1 / 24, 1 / 1440, 1 / 86_400))
            sheet.write_number(row, position, days, clock)
        elif cell[0]:
            sheet.write_string(row, position, cell[0])

    if column.written:
        return as_written
    if column.type != "date":
        return number if column.type == "number" else text
    present = column.values[~column.gaps]
    timed = (present.astype("datetime64[D]") != present).any()
    style = workbook.add_format({"num_format": "yyyy-mm-dd" + " hh:mm:ss" * int(timed)})

    def date(row: int, position: int, value: datetime | None) -> None:
        if value and value.year > 1900:
            sheet.write_datetime(row, position, value, style)
        elif value:  # Excel has no earlier dates.
            sheet.write_string(row, position, value.isoformat(" "))

    return date


def spool() -> IO[bytes]:
    """A file without a name, which is in memory while it is small."""
    return SpooledTemporaryFile(SPOOLED_BYTES)
