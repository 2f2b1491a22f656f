"""Files, data frames and rows in the forms that the server takes."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import orjson

from gabp.client.connection import to_json
from gabp.errors import InvalidInputError
from gabp.spec.base import parse
from gabp.tables.names import DATE_NAME
from gabp.tables.options import ReadOptions
from gabp.tables.records import plain_values, table_from_columns, table_to_rows
from gabp.tables.table import Table


class File(NamedTuple):
    name: str
    content: bytes


Data: TypeAlias = str | PathLike[str] | File | list[Any] | Any  # the last: a data frame, or a dict of columns


def is_file(data: Data) -> bool:
    return isinstance(data, str | PathLike | File)


def _table(frame: Any) -> Table:
    if not (hasattr(frame, "columns") or isinstance(frame, Mapping)):
        raise InvalidInputError(
            "The columns of this {name} have no names. Give a path, a data frame or rows.",
            name=type(frame).__name__,
        )
    return table_from_columns({name: frame[name] for name in getattr(frame, "columns", frame)})


def as_rows(data: Any) -> list[Any]:
    if isinstance(data, list):
        return data
    if getattr(data, "ndim", None) == 1:  # a row of a pandas frame, or the values of a series
        named = hasattr(data, "index") and all(isinstance(name, str) for name in data.index)
        return [data.to_dict()] if named else list(data)
    if isinstance(data, Mapping) and all(
        isinstance(cell, str) or not hasattr(cell, "__len__") for cell in data.values()
    ):
        return [data]
    return table_to_rows(_table(data))


def as_file(data: Data) -> tuple[File, dict[str, str]]:
    """Also the columns' types, where a data frame has settled them."""
    if isinstance(data, File):
        return data, {}
    if isinstance(data, str | PathLike):
        return File(Path(data).name, Path(data).read_bytes()), {}
    if isinstance(data, list):
        return File("rows.json", to_json(data)), {}
    table = _table(data)
    if not table.rows:
        raise InvalidInputError("There are no rows.", "rows")
    columns = {
        one.name: np.ascontiguousarray(one.values) if one.type == "number" else plain_values(one)
        for one in table.columns
    }
    content = orjson.dumps(columns, option=orjson.OPT_SERIALIZE_NUMPY)
    # Numbers are read as numbers anyway, and a target that is set to number is never taken as classes.
    types: dict[str, str] = {
        one.name: one.type for one in table.columns if one.type != "number" or DATE_NAME.search(one.name)
    }
    return File("columns.json", content), types


def form(
    files: Mapping[str, Data | None], options: Mapping[str, Any], *, typed: bool = False, **fields: Any
) -> dict[str, Any]:
    """Arguments for httpx. `options` are the reader's. Unless it is `typed`, a data frame is read with the
    model's types."""
    parts = {name: as_file(data) for name, data in files.items() if data is not None}
    given = parse(ReadOptions, dict(options)).model_dump(exclude_defaults=True)
    types = {name: kind for _, own in parts.values() for name, kind in own.items() if typed} | given.pop(
        "types", {}
    )
    fields |= {**given, "types": to_json(types).decode() if types else None}
    return {
        "files": {name: file for name, (file, _) in parts.items()},
        "data": {name: value for name, value in fields.items() if value is not None},
    }
