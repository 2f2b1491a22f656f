"""A posted form: what was typed, and which field a refusal is about."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from starlette.datastructures import FormData

from gabp.errors import GabpError, InvalidInputError
from gabp.messages.message import sentences
from gabp.store.errors import UnavailableError
from gabp.web.wording import NOT_A_NUMBER

Item = TypeVar("Item")


def typed_number(text: str) -> int | float | str:
    """Full-width digits count. What is not a number stays text, for the service to refuse by name."""
    for kind in (int, float):
        with suppress(ValueError, OverflowError):
            if math.isfinite(value := kind(unicodedata.normalize("NFKC", text))):
                return value
    return text


def typed_list(text: str, spaces_part: bool = True) -> list[str]:
    items = text.strip("[] ").split() if spaces_part else [text]
    return [part.strip() for item in items for part in re.split("[,，、;；]", item) if part.strip()]


@dataclass
class Form:
    """`part` tells a page's several forms apart."""

    posted: FormData
    part: str | None = None
    error: GabpError | None = None

    def __getitem__(self, name: str) -> str:
        value = self.posted.get(name)
        return value.strip() if isinstance(value, str) else ""

    def chosen(self, name: str, items: Sequence[Item]) -> list[Item]:
        """Users' names are posted as positions, since a browser rewrites the line breaks in a value."""
        positions = {str(position): item for position, item in enumerate(items)}
        return [positions[str(one)] for one in self.posted.getlist(name) if str(one) in positions]

    def named(self, name: str, items: Sequence[str]) -> dict[str, str]:
        """One choice as a part of a request; nothing if none was made."""
        return {name: found[0]} if (found := self.chosen(name, items)) else {}

    def aims(self, names: Sequence[str]) -> dict[str, Any]:
        """The goals for these columns, and the constraints."""
        goals: dict[str, Any] = {}
        for at, name in enumerate(names):
            if (goal := self[f"goal-{at}"]) in ("minimize", "maximize", "target"):
                goals[name] = typed_number(self[f"value-{at}"]) if goal == "target" else goal
                if goal == "target" and isinstance(goals[name], str):
                    raise InvalidInputError(NOT_A_NUMBER, f"value-{at}")
        if not goals:
            raise InvalidInputError("Choose an aim for at least one column.", "goals")
        return {"goals": goals, "constraints": re.split("[;；]", self["constraints"])}

    @contextmanager
    def attempt(self, part: str) -> Iterator[None]:
        """A refusal ends the block and is kept, so that the page can show it with what was typed."""
        self.part = part
        try:
            yield
        except UnavailableError:
            raise
        except GabpError as error:
            self.error = error

    def fault(self, name: str) -> str | None:
        """The refusal of this field, or of an item of it."""
        reasons = self.error.reasons.items() if self.error else ()
        return next(
            (reason for path, reason in reasons if re.fullmatch(rf"{re.escape(name)}(\.\d+)?", path)), None
        )

    @property
    def reason(self) -> str:
        return sentences(*self.error.reasons.values()) if self.error else ""
