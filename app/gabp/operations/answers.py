"""Answers as JSON, including those that are too long to build in memory at once."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import orjson
from pydantic import BaseModel, ConfigDict

from gabp.core.parallel import slices


class Answer(BaseModel):
    """The base of what a server answers. A client keeps the fields of a later server, as extra attributes."""

    model_config = ConfigDict(extra="allow", defer_build=True)


@dataclass(frozen=True)
class LongList:
    """A list in a JSON document whose items are made a block at a time, as they are written."""

    length: int
    block_length: int
    make: Callable[[slice], list[Any] | None]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, positions: slice) -> list[Any]:
        return self.make(positions) or []


def _encode(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def json_pieces(document: Mapping[str, Any], encode: Callable[[Any], bytes] = _encode) -> Iterator[bytes]:
    """Yield the bytes of a JSON object, some of whose values may be a `LongList`."""
    long_lists = {name: value for name, value in document.items() if isinstance(value, LongList)}
    if not long_lists:
        yield encode(document)
        return
    rest = {name: value for name, value in document.items() if name not in long_lists}
    yield encode(rest).removesuffix(b"}")
    for name, items in long_lists.items():
        for block in slices(len(items), items.block_length):
            opening = b"," if block.start else b",%b:[" % encode(name)
            yield opening + encode(items[block])[1:-1]
        yield b"]"
    yield b"}"
