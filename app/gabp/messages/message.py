"""A message is an id with named values. As in gettext, the id is the English with its blanks."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import Any, Self

# An id may come from a file, so a blank has no attribute, index or width, as those of `str.format` may.
_BLANK = re.compile(r"\{(\w+)(!r)?(?::([+,]{0,2}(?:\.\d{1,2})?[efg%]?))?\}")
LONGEST_TEXT = 20_000
LISTED_ROWS = 40


class Message(str):
    """To a program it is its English text. A value is a number, text, another message, or a list of them."""

    id: str
    values: dict[str, Any]

    def __new__(cls, id: str, /, **values: Any) -> Self:
        plain = {name: _plain(value) for name, value in values.items()}
        message = super().__new__(cls, fill(id, plain))
        message.id, message.values = id, plain
        return message

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.id,), self.values


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if isinstance(value, str | int | float) else str(value)


def fill(template: str, values: Mapping[str, Any], translate: Callable[[str], str] | None = None) -> str:
    """`translate` gives the template for the id of each message among the values."""

    def text(value: Any, quotes: bool, style: str) -> str:
        if isinstance(value, list):
            return (translate or str)(Message(", ")).join(text(item, quotes, style) for item in value)
        if translate and isinstance(value, Message):
            return fill(translate(value.id), value.values, translate)
        return repr(value) if quotes else value if isinstance(value, str) else format(value, style)

    def filled(blank: re.Match[str]) -> str:
        return text(values[blank[1]], bool(blank[2]), blank[3] or "") if blank[1] in values else blank[0]

    return _BLANK.sub(filled, template)[:LONGEST_TEXT] if values else template


def as_message(id: str) -> Message:
    return id if isinstance(id, Message) else Message(id)


def plural(one: str, several: str, /, count: int, **values: Any) -> Message:
    return Message(one if count == 1 else several, count=count, **values)


def listed(items: Iterable[Any], most: int = 10, total: int = 0) -> Message:
    """`total` says how many there are, where `items` are only the first."""
    every = list(items)
    if (more := max(total, len(every)) - most) > 0:
        return Message("{items} and {more:,} more", items=every[:most], more=more)
    return Message("{items}", items=every)


def named(names: Iterable[str], most: int = 40) -> Message:
    return listed(map(repr, names), most)


def sentences(*parts: str | None) -> str:
    """Those that are not empty, one after another."""
    given = [part for part in parts if part] or [""]
    return reduce(lambda rest, first: Message("{first} {second}", first=first, second=rest), reversed(given))


def stored(value: Any) -> Any:
    """As JSON. Plain text, such as the notes that release 1.0.0 wrote, stays as it is."""
    if isinstance(value, Message):
        return {"id": value.id, "values": {name: stored(item) for name, item in value.values.items()}}
    return [stored(item) for item in value] if isinstance(value, list | tuple) else value


def restored(value: Any) -> Any:
    if isinstance(value, dict):
        return Message(value["id"], **{name: restored(item) for name, item in value["values"].items()})
    return [restored(item) for item in value] if isinstance(value, list) else value


def data_rows(rows: Iterable[int]) -> Message:
    """`rows` count from 0, and people from 1."""
    numbers = [row + 1 for row in rows]
    return plural("data row {rows}", "data rows {rows}", len(numbers), rows=listed(numbers, LISTED_ROWS))
