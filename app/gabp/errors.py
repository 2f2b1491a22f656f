"""Errors whose message is written for the user. Anything else that escapes is a fault in gabp."""

from collections.abc import Iterable
from difflib import get_close_matches

LISTED_CHOICES = 40


class GabpError(Exception):
    """Base of every error that gabp raises on purpose."""


class InvalidInputError(GabpError, ValueError):
    """A file, setting or request cannot be used. `field` is the dotted path of the setting at fault."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class TooLargeError(InvalidInputError):
    """Input is past a stated size limit."""


class TrainingError(GabpError):
    """Training gave no usable network."""


def unknown(what: str, name: str, choices: Iterable[str], field: str | None = None) -> InvalidInputError:
    """The error for a name that is not among `choices`; it suggests the nearest and lists the rest."""
    valid = list(choices)
    listed = ", ".join(repr(choice) for choice in valid[:LISTED_CHOICES])
    if len(valid) > LISTED_CHOICES:
        listed += f" and {len(valid) - LISTED_CHOICES} more"
    nearest = get_close_matches(name[:100], valid, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InvalidInputError(f"Unknown {what} {name[:100]!r}.{hint} Valid: {listed or 'none'}.", field)
