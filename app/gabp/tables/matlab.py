"""The variables of a MAT file, side by side as one table."""

import io
import re
import struct
import warnings
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat

from gabp.errors import GabpError, InvalidInputError, unknown
from gabp.messages.message import Message, listed, named
from gabp.tables.names import clean_name
from gabp.tables.options import ReadLimits, ReadOptions
from gabp.tables.records import table_from_rows, table_from_values
from gabp.tables.table import ColumnType, Table, match_name

HEADER_BYTES = 128
MATRIX, COMPRESSED = 14, 15
PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
CONTAINER_CLASSES = {1, 2, 3, 16, 17}  # cell, struct, object, function handle, opaque
CHAR_CLASS, SPARSE_CLASS, COMPLEX_FLAG = 4, 5, 0x800

_OTHER = "test|new|val|valid|pred|predict"
TWIN = re.compile(rf"(?:{_OTHER})_?(.+)|(.+?)_?(?:{_OTHER}|(?<=^.)ts?|(?<=^._)ts?)", re.IGNORECASE)
TRAINING = re.compile("_?train(ing)?_?", re.IGNORECASE)

Variables = dict[str, NDArray[Any]]


def read_matlab(
    data: bytes, options: ReadOptions, limits: ReadLimits, expected: Mapping[str, ColumnType] | None
) -> Table:
    variables, unusable = _load(data, limits)
    notes, twins = [], {}
    if options.variables:
        variables = _as_expected(dict(_named(name, variables) for name in options.variables), expected or ())
    else:
        twins = {
            name: (first, variables[name]) for name in variables if (first := _first_twin(name, variables))
        }
        variables = {name: array for name, array in variables.items() if name not in twins}
    if unusable and not options.variables:
        notes.append(
            Message(
                "Left out {items}: only arrays of real numbers or text can be read.", items=listed(unusable)
            )
        )
    if not variables:
        raise InvalidInputError(
            "The MAT file has no array of real numbers or text. For a MATLAB table T, use "
            "writetable(T, 'data.csv') and read that file."
        )
    if (
        len(variables) == 1
        and (cells := next(iter(variables.values()))).dtype == object
        and min(cells.shape) > 1
    ):
        return table_from_rows(cells.tolist(), options, limits, expected)

    samples = _sample_count(variables, options, expected)
    fitting = {name: array for name, array in variables.items() if samples in _lengths(array, options)}
    if others := [_describe(name, array) for name, array in variables.items() if name not in fitting]:
        if options.variables:
            sizes = listed([_describe(*variable) for variable in variables.items()])
            raise InvalidInputError(
                "These variables differ in their number of samples: {sizes}.", "variables", sizes=sizes
            )
        notes.append(
            Message(
                "Left out {items}: the others have {samples} samples (option: variables).",
                items=listed(others),
                samples=samples,
            )
        )
    if not options.variables:
        fitting = dict(sorted(fitting.items(), key=lambda variable: -variable[1].size))  # inputs first
    limits.check_shape(samples, sum(array.size for array in fitting.values()) // samples)

    by_columns = {
        name: array.shape[0] != samples or (bool(options.transpose) and array.shape[1] == samples)
        for name, array in fitting.items()
    }
    lines = {name: array if by_columns[name] else array.T for name, array in fitting.items()}
    tests = {} if expected else _test_lines(lines, by_columns, twins)
    for name, by_column in by_columns.items():
        sample = Message("column") if by_column else Message("row")
        notes.append(
            Message(
                "Read {name} with one sample in each {sample} (option: transpose).",
                name=_describe(name, fitting[name]),
                sample=sample,
            )
        )
    for twin, own in tests.items():
        lines[twins[twin][0]] = np.hstack([lines[twins[twin][0]], own])
    columns = [
        (name if len(own) == 1 else f"{name}_{index + 1}", line)
        for name, own in lines.items()
        for index, line in enumerate(own)
    ]
    table = table_from_values(columns, options, expected)
    if tests:
        notes.append(
            Message(
                "The last {count:,} rows are from {items}, and are the test rows (option: variables).",
                count=table.rows - samples,
                items=named(tests),
            )
        )
    if others := [name for name in twins if name not in tests]:
        notes.append(
            Message("Left out {items}, as test or new samples (option: variables).", items=named(others))
        )
    return replace(table, notes=(*notes, *table.notes), test_rows=table.rows - samples)


def _test_lines(
    lines: Variables, by_columns: dict[str, bool], twins: dict[str, tuple[str, NDArray[Any]]]
) -> Variables:
    """A twin for every variable, laid out as that is, all with the same samples; or none."""
    by_count: dict[int, Variables] = {}
    for twin, (name, array) in sorted(twins.items(), key=lambda pair: "test" not in pair[0].casefold()):
        if name in lines:
            own = (
                array.reshape(1, -1)
                if len(lines[name]) == 1 == min(array.shape)
                else array
                if by_columns[name]
                else array.T
            )
            group = by_count.setdefault(own.shape[1], {})
            if len(own) == len(lines[name]) and name not in (twins[one][0] for one in group):
                group[twin] = own
    return next((group for group in by_count.values() if len(group) == len(lines)), {})


def _first_twin(name: str, variables: Variables) -> str | None:
    """The variable to which this one is as Pt or P_test is to P or P_train."""
    found = TWIN.fullmatch(name)
    stem = found and (found[1] or found[2]).casefold()
    alike = (other for other in variables if other != name and TRAINING.sub("", other).casefold() == stem)
    return next((other for other in alike if set(variables[other].shape) & set(variables[name].shape)), None)


def _as_expected(variables: Variables, expected: Iterable[str]) -> Variables:
    """Variables that the user names stand for the training variables in turn, if their sizes agree."""
    widths = Counter(re.sub(r"_\d+$", "", name) for name in expected)
    pairs = list(zip(widths, variables.values(), strict=False))
    if len(pairs) < len(variables) or widths.keys() & variables.keys():
        return variables
    return dict(pairs) if all(widths[name] in array.shape for name, array in pairs) else variables


def _named(name: str, variables: Variables) -> tuple[str, NDArray[Any]]:
    if (found := match_name(name, variables)) is None:
        raise unknown("variable", name, variables, "variables")
    return found, variables[found]


def _describe(name: str, array: NDArray[Any]) -> str:
    return f"{name!r} ({array.shape[0]} x {array.shape[1]})"


def _lengths(array: NDArray[Any], options: ReadOptions) -> tuple[int, ...]:
    """How many samples the array could hold. A vector is one quantity whichever way it lies."""
    if min(array.shape) == 1 and (options.transpose is None or len(options.variables) != 1):
        return (array.size,)
    return array.shape if options.transpose is None else (array.shape[options.transpose],)


def _sample_count(
    variables: Variables, options: ReadOptions, expected: Mapping[str, ColumnType] | None
) -> int:
    """A length that inputs share with a vector of targets; else one that several share; else the longest."""

    def merit(length: int) -> tuple[bool, bool, int]:
        sharing = [array for array in variables.values() if length in _lengths(array, options)]
        vectors = sum(min(array.shape) == 1 for array in sharing)
        return 0 < vectors < len(sharing), len(sharing) > 1 and length > 1, length

    if expected and len(variables) == 1 and options.transpose is None:
        # A few samples to predict can be fewer than their inputs.
        ((name, array),) = variables.items()
        inputs = sum(column.rpartition("_")[0] == name for column in expected)
        if inputs in array.shape:
            return array.size // inputs
    return max((length for array in variables.values() for length in _lengths(array, options)), key=merit)


def _load(data: bytes, limits: ReadLimits) -> tuple[Variables, list[str]]:
    if data.startswith(b"MATLAB 7.3"):
        raise InvalidInputError(
            "This MAT file has the v7.3 format. In MATLAB, load it and save it again with "
            "save('data.mat', '-v7')."
        )
    try:
        if data.startswith(b"MATLAB"):  # Version 4 has no such elements.
            _check_elements(memoryview(data)[HEADER_BYTES:], "<" if data[126:128] == b"IM" else ">", limits)
        with warnings.catch_warnings(action="ignore"):
            contents = loadmat(io.BytesIO(data))  # type: ignore[arg-type]
        arrays = [
            pair for name, value in contents.items() if name[:2] != "__" for pair in _arrays(name, value)
        ]
    except GabpError:
        raise
    except Exception as error:  # SciPy raises all kinds
        raise InvalidInputError(
            "The MAT file is damaged. Save it again with save('data.mat', '-v7')."
        ) from error
    usable = {clean_name(name): array for name, array in arrays if array is not None}
    return usable, [repr(clean_name(name)) for name, array in arrays if array is None]


def _arrays(name: str, value: Any) -> Iterator[tuple[str, NDArray[Any] | None]]:
    """Each two-dimensional array in a variable, with a struct's fields as variables of their own."""
    if type(value) is not np.ndarray or not value.size:
        yield name, None
    elif value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _arrays(f"{name}.{field}", value[field].item())
    elif value.dtype.kind == "U":
        yield name, value.reshape(-1, 1).astype(object)
    elif value.dtype == object and value.ndim == 2 and all(map(_is_single, value.flat)):
        cells = [cell.item() if cell.size else None for cell in value.flat]
        yield name, np.array(cells, object).reshape(value.shape)
    else:
        yield name, value if value.dtype.kind in "biuf" and value.ndim == 2 else None


def _is_single(cell: Any) -> bool:
    return isinstance(cell, np.ndarray) and cell.size <= 1 and cell.dtype.kind in "biufU"


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    offset = 0
    while offset + 8 <= len(data):
        type, size = struct.unpack_from(f"{order}II", data, offset)
        if type >> 16:  # a small element holds its size and its data in the tag
            yield type & 0xFFFF, data[offset + 4 : offset + 4 + (type >> 16)]
            size = 0
        else:
            yield type, data[offset + 8 : offset + 8 + size]
        offset += 8 + size + (0 if type == COMPRESSED else -size % 8)


def _check_elements(data: memoryview, order: str, limits: ReadLimits) -> None:
    """SciPy trusts the sizes and type codes in the file, and a wrong one can end the process."""
    unpacked = 0
    for type, content in _elements(data, order):
        if type == COMPRESSED:
            plain = zlib.decompressobj().decompress(content, limits.max_unpacked_bytes - unpacked + 1)
            unpacked += len(plain)
            limits.check_unpacked(unpacked)
            type, content = next(_elements(memoryview(plain), order))
        if type != MATRIX:
            raise ValueError("not a variable")
        _check_matrix(content, order)


def _check_matrix(content: memoryview, order: str) -> None:
    if not content:
        return
    parts = list(_elements(content, order))
    (flags,) = struct.unpack_from(f"{order}I", parts[0][1])
    array_class = flags & 0xFF
    nested = array_class in CONTAINER_CLASSES
    # Flags, dimensions and name come first; then the real parts, and the imaginary ones if there are any.
    needed = 3 + (3 if array_class == SPARSE_CLASS else 1) + bool(flags & COMPLEX_FLAG)
    if len(parts[0][1]) != 8 or (not nested and len(parts) != needed):
        raise ValueError("wrong number of parts")
    if array_class in (1, 2, 3, CHAR_CLASS):
        dimensions = np.frombuffer(parts[1][1], f"{order}i4")
        if not len(dimensions) or dimensions.prod(dtype=float) > len(content):
            raise ValueError("impossible dimensions")
    for type, part in parts:
        if type == MATRIX and nested:
            _check_matrix(part, order)
        elif type not in PLAIN_TYPES:
            raise ValueError("unknown type code")
