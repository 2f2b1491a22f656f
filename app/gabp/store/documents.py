"""Columns of JSON. A document is stored with its version, and brought up to date when it is read."""

from typing import Any

from pydantic import BaseModel
from sqlalchemy import JSON, Dialect, TypeDecorator

from gabp.formats import Document, Format, unchanged
from gabp.messages.fields import dumped
from gabp.messages.message import Message, restored, stored


def _name_optimisers(settings: Document) -> Document:
    """Version 1 knew only the GA."""
    searches = ("weight_search", "hyper_search") if settings["kind"] == "network" else ()
    return settings | {name: {"kind": "ga", **settings[name]} for name in searches if settings[name]}


def _name_split(spec: Document) -> Document:
    """Version 1 drew single rows."""
    return spec | {"split": spec["split"] | {"by": "time" if spec["task"] == "forecast" else "rows"}}


def _job_spec_2(spec: Document) -> Document:
    if spec["task"] == "forecast":  # Its inputs acted from the next step on.
        spec = spec | {"inputs": [], "past_inputs": spec["inputs"]}
    return _name_split(spec) | {"overrides": _name_optimisers(spec["overrides"])}


def _comparison_spec_2(spec: Document) -> Document:
    return _name_split(spec) | {
        "arms": [arm | {"settings": _name_optimisers(arm["settings"])} for arm in spec["arms"]]
    }


JOB_SPEC = Format(Message("spec"), _job_spec_2)
COMPARISON_SPEC = Format(Message("spec"), _comparison_spec_2)
# In version 1 of these, every text is English prose.
REPORT, SUMMARY = Format(Message("report"), unchanged), Format(Message("summary"), unchanged)


class Versioned(TypeDecorator[Any]):
    """Takes a pydantic model, and gives back its fields."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def __init__(self, format: Format) -> None:
        super().__init__()
        self.format = format

    def process_bind_param(self, value: BaseModel | None, dialect: Dialect) -> Document | None:
        return None if value is None else self.format.stamped(dumped(value))

    def process_result_value(self, value: Document | None, dialect: Dialect) -> Document | None:
        return value and self.format.upgraded(value)


class Messages(TypeDecorator[Any]):
    """One message, or a list of them."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return stored(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return restored(value)
