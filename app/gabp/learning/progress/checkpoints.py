"""A checkpoint's bytes: the state of every stage so far, as a NumPy archive with a JSON header.

All else is recomputed from the table, the spec and the seed.
"""

import io
import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numpy as np

from gabp.errors import GabpError

VERSION = 2
Record = TypeVar("Record")


def pack(content: Mapping[str, Any]) -> bytes:
    """`content` nests mappings, dataclasses, tuples, arrays and plain values."""
    arrays: dict[str, Any] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := f"array{len(arrays)}"] = value
            return {"array": name}
        if is_dataclass(value):
            value = {field.name: getattr(value, field.name) for field in fields(value)}
        if isinstance(value, Mapping):
            return {"mapping": {name: plain(item) for name, item in value.items()}}
        return value

    header = json.dumps({"version": VERSION, "content": plain(content)}).encode()
    buffer = io.BytesIO()
    np.savez(buffer, header=np.frombuffer(header, np.uint8), **arrays)
    return buffer.getvalue()


def unpack(data: bytes) -> Any:
    """Dataclasses come back as mappings; see `restore`. None if an earlier release wrote it."""
    with np.load(io.BytesIO(data)) as archive:
        header = json.loads(archive["header"].tobytes())
        if header["version"] > VERSION:
            raise GabpError(
                "This job's checkpoint has version {version}, and this gabp reads version {limit}. "
                "Upgrade the worker.",
                version=header["version"],
                limit=VERSION,
            )
        if header["version"] < VERSION:
            return None

        def rich(value: Any) -> Any:
            if not isinstance(value, dict):
                return tuple(value) if isinstance(value, list) else value
            if "array" in value:
                return archive[value["array"]]
            return {name: rich(item) for name, item in value["mapping"].items()}

        return rich(header["content"])


def restore(kind: type[Record], content: Any) -> Record:
    """Rebuilds the dataclasses that `kind` names, directly or as the values of a mapping."""
    value: Any = content
    if get_origin(kind) is dict:
        value = {name: restore(get_args(kind)[1], item) for name, item in content.items()}
    elif isinstance(content, dict) and is_dataclass(own := get_origin(kind) or kind):
        given = dict(zip(getattr(own, "__parameters__", ()), get_args(kind), strict=True))
        hints = {name: given.get(hint, hint) for name, hint in get_type_hints(own).items()}
        value = kind(**{name: restore(hints[name], item) for name, item in content.items()})
    return cast(Record, value)
