"""Refusals that come from what is stored."""

from gabp.errors import GabpError


class NotFoundError(GabpError):
    def __init__(self, kind: str, name: str) -> None:
        super().__init__(f"There is no {kind} {name[:100]!r}.")


class ConflictError(GabpError):
    """The request is sound, but the resource is in use or in the wrong state for it."""


class QueueFullError(GabpError):
    pass


class UnavailableError(GabpError):
    """The database cannot be reached or written for now."""
