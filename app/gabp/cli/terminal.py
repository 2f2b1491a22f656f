"""All that the command prints. A user's text cannot move the cursor, and wide characters line up."""

import io
import re
import sys
import unicodedata
from collections.abc import Container, Iterable, Sequence
from typing import Any

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_CONTROL_LEFT_BY_JSON = re.compile(b"\x7f|\xc2[\x80-\x9f]")
LONGEST_CELL = 60


def tolerate_any_text() -> None:
    """A console in a Western code page would otherwise stop at the first Chinese name."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def harmless(text: str) -> str:
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def show(*lines: str) -> None:
    print(*map(harmless, lines), sep="\n", flush=True)


def warn(line: str) -> None:
    print(harmless(line), file=sys.stderr)


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        show(f"- {note}")


def show_bytes(data: bytes) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(data)


def json_bytes(content: Any, indented: bool = False) -> bytes:
    """Always UTF-8."""
    import orjson

    text = orjson.dumps(
        content, lambda model: model.model_dump(mode="json"), orjson.OPT_INDENT_2 if indented else 0
    )
    if b"\x7f" in text or b"\xc2" in text:
        text = _CONTROL_LEFT_BY_JSON.sub(lambda found: b"\\u%04x" % found[0][-1], text)
    return text


def show_json(content: Any) -> None:
    show_bytes(json_bytes(content, sys.stdout.isatty()) + b"\n")


def width(text: str) -> int:
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me", "Cf")
    )


def shortened(text: str) -> str:
    return text if len(text) <= LONGEST_CELL else f"{text[: LONGEST_CELL - 3]}..."


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: Container[int] = (0,)) -> None:
    """After a blank line. The columns in `left` hold text, and the others numbers."""
    lines = [[harmless(cell) for cell in line] for line in (header, *rows)]
    widths = [max(map(width, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * size for size in widths])

    def padded(position: int, cell: str) -> str:
        space = " " * (widths[position] - width(cell))
        return cell + space if position in left else space + cell

    show("", *("  ".join(map(padded, range(len(line)), line)).rstrip() for line in lines))
