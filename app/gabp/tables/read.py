"""A user's file as a table. What the file is follows from its content, whatever it is called."""

import codecs
import io
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

import chardet
import numpy as np
from pydantic import Field

from gabp.errors import InvalidInputError
from gabp.messages.message import Message, named
from gabp.tables.delimited import read_delimited
from gabp.tables.extract import extract_table
from gabp.tables.json_text import JSON_START, json_content
from gabp.tables.names import GENERATED_NAME, encodable, generated_name, quoted, unique_names
from gabp.tables.options import DEFAULT_LIMITS, DEFAULT_OPTIONS, ReadLimits, ReadOptions
from gabp.tables.records import table_from_lists, table_from_rows
from gabp.tables.table import Column, ColumnType, Table, match_name
from gabp.tables.workbook import COMPOUND_START, ZIP_START, read_workbook

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252")
INSPECTED = 20_000
NOT_A_TABLE = Message(
    "{subject} is not a table. Use CSV or other delimited text, xlsx, xls, ods, MAT or JSON."
)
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
        grid, notes = read_workbook(data, options, limits, expected or ())
        table = _noted(extract_table(grid, options, limits, expected), notes)
        return replace(table, columns=tuple(replace(one, from_sheet=True) for one in table.columns))
    text, notes = _decode(data, filename, options.encoding)
    if options.delimiter is None and (start := JSON_START.match(text)):
        content = json_content(text, start.end())
        if isinstance(content, dict):
            return _noted(table_from_lists(content, options, limits, expected), notes)
        return _noted(table_from_rows(content, options, limits, expected), notes)
    grid, split_notes = read_delimited(text, options, limits)
    return _noted(extract_table(grid, options, limits, expected), notes + split_notes)


def read_table_pair(
    inputs: tuple[bytes, str],
    targets: tuple[bytes, str],
    options: ReadOptions = DEFAULT_OPTIONS,
    limits: ReadLimits = DEFAULT_LIMITS,
    expected: Mapping[str, ColumnType] | None = None,
) -> Table:
    """Two files, each as its bytes and its name, side by side. The options apply to both; `types` and the
    limits refer to the joined table."""
    first = read_table(*inputs, _PartOptions(**options.model_dump()), limits, expected)
    try:
        second = read_table(
            *targets, _PartOptions(**options.model_dump(), before=first.names), limits, expected
        )
    except InvalidInputError as error:
        raise type(error)(Message("Targets file: {note}", note=error.message), error.field) from error
    table = join_tables(first, second)
    options.settled_types(table.names, None)  # refuses a name that neither file has
    limits.check_shape(table.rows, len(table.columns))
    return options.with_declared(table)


class _PartOptions(ReadOptions):
    """For a file whose columns will follow those named `before`."""

    before: list[str] = Field([])

    def settled_types(
        self, names: list[str], expected: Mapping[str, ColumnType] | None
    ) -> dict[str, ColumnType]:
        joined = _joined_names(self.before, names)[0]
        own = dict(zip(joined[len(self.before) :], names, strict=True))
        found = {match_name(name, joined): type for name, type in {**(expected or {}), **self.types}.items()}
        return {name: found[final] for final, name in own.items() if final in found}


def _joined_names(first: list[str], second: list[str]) -> tuple[list[str], list[str]]:
    renumbered = [
        generated_name(position) if first and GENERATED_NAME.fullmatch(name) else name
        for position, name in enumerate(second, len(first))
    ]
    return unique_names(first + renumbered)


def join_tables(inputs: Table, targets: Table) -> Table:
    """Side by side. Columns that had no name are numbered on from the inputs."""
    if inputs.rows != targets.rows:
        raise InvalidInputError(
            "The inputs have {rows:,} rows but the targets have {targets:,}. Check both files for "
            "blank rows, a header that was read as data, and samples that are columns (option: "
            "transpose).",
            rows=inputs.rows,
            targets=targets.rows,
        )
    targets = _one_hot_as_classes(targets)
    names, notes = _joined_names(inputs.names, targets.names)
    columns = zip(inputs.columns + targets.columns, names, strict=True)
    added = named(names[len(inputs.columns) :])
    notes = [
        *(Message("Targets file: {note}", note=note) for note in targets.notes),
        Message("The targets file gave {added}.", added=added),
        *notes,
    ]
    return Table(
        tuple(replace(column, name=name) for column, name in columns),
        (*inputs.notes, *notes),
        targets=tuple(names[len(inputs.columns) :]),
    )


def _one_hot_as_classes(targets: Table) -> Table:
    """Each class has the name of its column, or else its number."""
    if len(targets.columns) < 2 or any(one.type != "number" for one in targets.columns):
        return targets
    values = np.column_stack([one.values for one in targets.columns])
    if not (np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all()):
        return targets
    names = [str(at) if GENERATED_NAME.fullmatch(name) else name for at, name in enumerate(targets.names, 1)]
    labels, codes = np.unique(np.array(names)[values.argmax(axis=1)], return_inverse=True)
    note = Message("Each row has a single 1, so the columns were read as classes.")
    return Table(
        (Column("class", "text", codes.astype(np.int32), tuple(labels.tolist())),), (*targets.notes, note)
    )


def _noted(table: Table, notes: list[str]) -> Table:
    return replace(table, notes=(*notes, *table.notes))


def _telling_lines(data: bytes) -> bytes:
    """Among thousands of numbers, a few words are too few to tell the encoding. UTF-16 has NUL all over."""
    if data.isascii() or data.count(0, 0, INSPECTED) * 20 > min(len(data), INSPECTED):
        return data[:INSPECTED]
    lines = (line for line in io.BytesIO(data) if not line.isascii())
    return b"".join(islice(lines, 1000)).replace(b"\0", b"")


def _decode(data: bytes, filename: str, given: str | None) -> tuple[str, list[str]]:
    subject = quoted(filename, 100) if filename else Message("The file")
    encoding = given or chardet.detect(_telling_lines(data), include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise InvalidInputError(NOT_A_TABLE, subject=subject)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidInputError(
            "Line {line} is not valid {encoding}. Set encoding, or save the file as UTF-8.",
            "encoding",
            line=line,
            encoding=quoted(encoding),
        ) from error
    except (LookupError, ValueError) as error:
        raise InvalidInputError(
            "Unknown encoding {encoding}. Try utf-8 or gbk.", "encoding", encoding=quoted(encoding)
        ) from error
    if given or "\0" in text:
        text = encodable(text).replace("\0", "")
    # Old DOS programs end a file with Ctrl-Z.
    text = text.removeprefix("\ufeff").removesuffix("\x1a")
    head = text[:10_000]
    if len(CONTROL.findall(head)) * 50 > len(head):
        raise InvalidInputError(NOT_A_TABLE, subject=subject)
    if MARKUP.match(head):
        raise InvalidInputError(
            "{subject} is a web page, XML, PDF or Octave text file. Open it and save it as xlsx or CSV, "
            "or in Octave with save -v7.",
            subject=subject,
        )
    if not text or text.isspace():
        raise InvalidInputError("{subject} is empty.", subject=subject)
    name = codecs.lookup(encoding).name
    usual = given or name in ("ascii", "utf-8", "utf-8-sig") or (data.isascii() and b"\0" not in data)
    return text, [] if usual else [Message("The text was read as {name} (option: encoding).", name=name)]
