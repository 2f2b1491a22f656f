"""What the exports that are program text have in common."""

import base64
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from importlib.resources import files
from textwrap import wrap
from typing import Any, ClassVar

import numpy as np
from jinja2 import Environment, StrictUndefined

from gabp import __version__
from gabp.core.arrays import Floats, Indices
from gabp.model.exports.pipeline import write_blend, write_features
from gabp.model.model import Model

# Larger arrays are packed: nobody reads them, and interpreters parse long lists of numbers slowly.
MOST_LISTED = 2000
INDENT = "    "


def packed(array: Floats) -> list[str]:
    """Little-endian bytes in base64, as lines."""
    text = base64.b64encode(array.astype(array.dtype.newbyteorder("<")).tobytes()).decode()
    return [text[start : start + 4000] for start in range(0, len(text), 4000)]


def listed(row: Floats) -> list[str]:
    return wrap(", ".join(map(repr, row.tolist())), 100, break_on_hyphens=False)


def comment(text: str) -> str:
    """A user's text on one line, with nothing in it that could end a comment."""
    return "".join(character if character.isprintable() else " " for character in text)


class Source(ABC):
    """A `Language` that collects statements and constants."""

    template: ClassVar[str]
    operations: ClassVar[Mapping[str, str]]  # those written between their operands come in parentheses
    first_position: ClassVar[int]
    loop: ClassVar[tuple[str, ...]]  # the lines before and after a loop's body

    def __init__(self) -> None:
        self.constants: dict[str, str] = {}
        self.lines: list[str] = []

    @abstractmethod
    def literal(self, array: Floats) -> str: ...

    @abstractmethod
    def text(self, text: str) -> str: ...

    def constant(self, name: str, array: Floats) -> str:
        self.constants[name] = self.literal(array)
        return self.apply("member" if array.ndim == 3 else "constant", name)

    def apply(self, operation: str, *values: str) -> str:
        pattern = self.operations[operation]
        return pattern.format(*(values if pattern.startswith("(") else map(_bare, values)))

    def columns(self, value: str, name: str, positions: Indices) -> str:
        return self.apply("columns", value, self.constant(name, positions + self.first_position))

    def let(self, name: str, value: str) -> str:
        self.lines.append(self.apply("let", name, value))
        return name

    def mean(self, members: int, member: Callable[[], str]) -> str:
        total = self.let("total", "0")
        before, self.lines = self.lines, []
        self.let(total, self.apply("add", total, member()))
        body = [INDENT + line for line in self.lines]
        self.lines = [*before, self.loop[0].format(members), *body, *self.loop[1:]]
        return self.apply("divide", total, str(members))

    def _function(self, result: str) -> str:
        self.let("result", result)
        lines, self.lines = self.lines, []
        return "\n".join(INDENT + line for line in lines)

    def render(self, model: Model, **context: Any) -> bytes:
        features = self._function(write_features(self, model.inputs, "raw"))
        networks = self._function(write_blend(self, model.groups, "features"))
        if model.series:
            self.constant("history", model.series.history)
        environment = Environment(
            trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
        )
        environment.filters |= {"text": self.text, "comment": comment, "literal": self.literal}
        template = environment.from_string(files(__package__).joinpath(self.template).read_text("utf-8"))
        return template.render(
            model=model,
            series=model.series,
            version=__version__,
            features=features,
            networks=networks,
            constants=self.constants,
            class_numbers=np.array(model.class_values) if model.numeric_classes else None,
            **context,
        ).encode()


def _bare(value: str) -> str:
    return value[1:-1] if value.startswith("(") else value
