"""The base of all settings, and validation errors in the user's terms."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from gabp.errors import GabpError, InvalidInputError, unknown
from gabp.messages.message import Message, sentences
from gabp.messages.validation import REASONS

MOST_FAULTS = 10  # named in one refusal


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, serialize_by_alias=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_fields(cls, given: Any) -> Any:
        if isinstance(given, dict):
            valid = [field.alias or name for name, field in cls.model_fields.items()]
            for name in given:
                if name not in valid:
                    raise unknown("field", str(name), valid)
        return given


SettingsT = TypeVar("SettingsT", bound=BaseModel)


def _path(location: Sequence[int | str], given: Any) -> list[str]:
    """Pydantic's location without the names it inserts for the members of a union."""
    path = []
    for step in location:
        in_mapping = isinstance(given, Mapping) and step in given
        if in_mapping or (isinstance(given, list | tuple) and isinstance(step, int) and step < len(given)):
            given = given[step]
            path.append(str(step))
    return path


def reason_of(error: Mapping[str, Any]) -> str:
    """One of pydantic's errors as a message: our own validator's, or that of its type."""
    context = error.get("ctx", {})
    if isinstance(own := context.get("error"), GabpError):
        return own.message
    if error["type"] in REASONS:
        return Message(REASONS[error["type"]], **context)
    return f"{error['msg'].removeprefix('Value error, ').rstrip('.')}."


def explain(errors: Sequence[Mapping[str, Any]], given: Any, prefix: str = "") -> InvalidInputError:
    """One error for pydantic's list, naming each setting at fault by its dotted path."""
    reasons: dict[str, str] = {}
    for error in errors[:MOST_FAULTS]:
        path = _path(error["loc"], given)
        path += {"missing": map(str, error["loc"][-1:]), "union_tag_invalid": ["kind"]}.get(error["type"], ())
        reasons.setdefault(".".join([prefix, *path] if prefix else path), reason_of(error))
    parts = (
        Message("{path}: {reason}", path=path, reason=one) if path else one for path, one in reasons.items()
    )
    refusal = InvalidInputError(sentences(*parts), next(iter(reasons)) or None)
    refusal.reasons = reasons
    return refusal


def parse(kind: type[SettingsT], given: Any, prefix: str = "") -> SettingsT:
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise explain(error.errors(), given, prefix) from None
