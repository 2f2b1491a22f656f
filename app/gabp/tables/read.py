"""A user's file as a table. What the file is follows from its content, whatever it is called."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from pydantic import Field

from gabp.errors import InvalidInputError
from gabp.messages.message import Message, named
from gabp.tables.delimited import read_delimited
from gabp.tables.extract import extract_table
from gabp.tables.json_text import JSON_START, json_content
from gabp.tables.names import GENERATED_NAME, generated_name, unique_names
from gabp.tables.options import DEFAULT_LIMITS, DEFAULT_OPTIONS, ReadLimits, ReadOptions
from gabp.tables.records import table_from_lists, table_from_rows
from gabp.tables.table import Column, ColumnType, Table, match_name
from gabp.tables.text import decode
from gabp.tables.workbook import COMPOUND_START, ZIP_START, read_workbook

BLOCK_CHARACTERS = 2**22
# Version 4 has no title. It starts with a matrix's type, rows, columns, 0 for real, and the length of its
# name.
MATLAB_START = re.compile(
    rb"MATLAB \d\.\d MAT-file|[\0-4]\0{3}(...\0){2}\0{4}[\2-@]\0{3}[A-Za-z]\w*\0", re.DOTALL
)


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
    return _read_text(*decode(data, filename, options.encoding), options, limits, expected)


def _read_text(
    text: str,
    notes: list[str],
    options: ReadOptions,
    limits: ReadLimits,
    expected: Mapping[str, ColumnType] | None,
) -> Table:
    if options.delimiter is None and (start := JSON_START.match(text)):
        content = json_content(text, start.end())
        if isinstance(content, dict):
            return _noted(table_from_lists(content, options, limits, expected), notes)
        return _noted(table_from_rows(content, options, limits, expected), notes)
    grid, split_notes = read_delimited(text, options, limits)
    return _noted(extract_table(grid, options, limits, expected), notes + split_notes)


class IrregularError(Exception):
    """The file must be read as a whole."""


def read_blocks(
    data: bytes, filename: str, options: ReadOptions, limits: ReadLimits, expected: Mapping[str, ColumnType]
) -> Iterator[Table]:
    """A long text file, some lines at a time under its header, so that memory does not grow with its cells.

    That is sound only while each line is a row and each block is read with the same decisions.
    """
    limits.check_bytes(len(data))
    if (
        len(data) < 2 * BLOCK_CHARACTERS
        or MATLAB_START.match(data)
        or data.startswith((ZIP_START, COMPOUND_START))
    ):
        raise IrregularError
    text, notes = decode(data, filename, options.encoding)
    start, rows, first = text.find("\n") + 1, 0, None
    if options.header_row or options.first_row or options.last_row or not start:
        raise IrregularError
    header = text[:start]
    while start < len(text):
        end = text.find("\n", start + BLOCK_CHARACTERS) + 1
        end = end if 0 < end < len(text) - BLOCK_CHARACTERS // 2 else len(text)
        block, start = text[start:end], end
        try:
            table = _read_text(header + block, notes, options, limits, expected)
        except InvalidInputError:
            raise IrregularError from None
        first, rows = first or (table.names, table.notes), rows + table.rows
        if (table.names, table.notes) != first or table.rows != block.rstrip().count("\n") + 1:
            raise IrregularError
        limits.check_shape(rows, len(table.columns))
        yield table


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
