"""A user's file as a table. What the file is follows from its content, whatever it is called."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import replace

import chardet

from gabp.errors import InvalidInputError
from gabp.tables.delimited import read_delimited
from gabp.tables.extract import extract_table
from gabp.tables.json_text import JSON_START, json_rows
from gabp.tables.names import GENERATED_NAME, encodable, generated_name, quoted, unique_names
from gabp.tables.options import DEFAULT_LIMITS, DEFAULT_OPTIONS, ReadLimits, ReadOptions
from gabp.tables.records import table_from_rows
from gabp.tables.table import ColumnType, Table
from gabp.tables.workbook import COMPOUND_START, ZIP_START, read_workbook

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252")
INSPECTED = 200_000
FORMATS = "Use CSV or other delimited text, xlsx, xls, ods, MAT or JSON."
MATLAB_START = re.compile(rb"MATLAB \d\.\d MAT-file")
MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table|meta|head)|%PDF-|# Created by Octave", re.IGNORECASE)
CONTROL = re.compile("[\x01-\x08\x0e-\x19\x1c-\x1f]")


def read_table(
    data: bytes,
    filename: str = "",
    options: ReadOptions = DEFAULT_OPTIONS,
    limits: ReadLimits = DEFAULT_LIMITS,
    expected: Mapping[str, ColumnType] | None = None,
) -> Table:
    """`expected` holds the types that a model or training table has for columns that this file may have too.
    `filename` is only for messages."""
    limits.check_bytes(len(data))
    if MATLAB_START.match(data):
        from gabp.tables.matlab import read_matlab  # SciPy is slow to import

        return read_matlab(data, options, limits, expected)
    if data.startswith((ZIP_START, COMPOUND_START)):
        grid, notes = read_workbook(data, options, limits)
        return _noted(extract_table(grid, options, limits, expected), notes)
    text, notes = _decode(data, filename, options.encoding)
    if options.delimiter is None and (start := JSON_START.match(text)):
        return _noted(table_from_rows(json_rows(text, start.end()), options, limits, expected), notes)
    grid, split_notes = read_delimited(text, options, limits)
    return _noted(extract_table(grid, options, limits, expected), notes + split_notes)


def join_tables(inputs: Table, targets: Table) -> Table:
    """Side by side. Columns that had no name are numbered on from the inputs."""
    if inputs.rows != targets.rows:
        raise InvalidInputError(
            f"The inputs have {inputs.rows:,} rows but the targets have {targets.rows:,}. Check both files for "
            "blank rows, a header that was read as data, and samples that are columns (option: transpose)."
        )
    written = [
        generated_name(position) if GENERATED_NAME.fullmatch(name) else name
        for position, name in enumerate(targets.names, len(inputs.columns))
    ]
    names, notes = unique_names(inputs.names + written)
    columns = zip(inputs.columns + targets.columns, names, strict=True)
    added = ", ".join(map(repr, names[len(inputs.columns) :]))
    notes = [*(f"Targets file: {note}" for note in targets.notes), f"The targets file gave {added}.", *notes]
    return Table(tuple(replace(column, name=name) for column, name in columns), (*inputs.notes, *notes))


def _noted(table: Table, notes: list[str]) -> Table:
    return replace(table, notes=(*notes, *table.notes))


def _decode(data: bytes, filename: str, given: str | None) -> tuple[str, list[str]]:
    subject = quoted(filename, 100) if filename else "The file"
    # The first Chinese word can come late in a long file.
    inspected = INSPECTED if data[INSPECTED:].isascii() else len(data)
    encoding = given or chardet.detect(data, max_bytes=inspected, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise InvalidInputError(f"{subject} is not a table. {FORMATS}")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidInputError(
            f"Line {line} is not valid {quoted(encoding)}. Set encoding, or save the file as UTF-8.",
            "encoding",
        ) from error
    except (LookupError, ValueError) as error:
        raise InvalidInputError(
            f"Unknown encoding {quoted(encoding)}. Try utf-8 or gbk.", "encoding"
        ) from error
    # Old DOS programs end a file with Ctrl-Z.
    text = (encodable(text) if given else text).replace("\0", "").removeprefix("\ufeff").removesuffix("\x1a")
    head = text[:10_000]
    if len(CONTROL.findall(head)) * 50 > len(head):
        raise InvalidInputError(f"{subject} is not a table. {FORMATS}")
    if MARKUP.match(head):
        raise InvalidInputError(
            f"{subject} is a web page, XML, PDF or Octave text file. Open it and save it as xlsx or CSV, "
            "or in Octave with save -v7."
        )
    if not text or text.isspace():
        raise InvalidInputError(f"{subject} is empty.")
    name = codecs.lookup(encoding).name
    usual = given or name in ("ascii", "utf-8", "utf-8-sig") or (data.isascii() and b"\0" not in data)
    return text, [] if usual else [f"The text was read as {name} (option: encoding)."]
