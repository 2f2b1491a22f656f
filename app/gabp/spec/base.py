"""The base of all settings, and validation errors in the user's terms."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from gabp.errors import InvalidInputError, unknown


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
                    message = str(unknown("field", str(name), valid))
                    raise PydanticCustomError("unknown_field", "{message}", {"message": message})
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


def explain(errors: Sequence[Mapping[str, Any]], given: Any, prefix: str = "") -> InvalidInputError:
    """One error for pydantic's list, naming each setting at fault by its dotted path."""
    reasons: dict[str, str] = {}
    for error in errors[:10]:
        path = _path(error["loc"], given)
        if error["type"] == "missing":
            path.append(str(error["loc"][-1]))
        reason = error["msg"].removeprefix("Value error, ").rstrip(".")
        if error["type"] == "union_tag_invalid":
            path.append("kind")
            reason = f"Valid: {error['ctx']['expected_tags']}"
        elif error["type"] == "union_tag_not_found":
            reason = "Say which `kind` it is"
        reasons.setdefault(".".join([prefix, *path] if prefix else path), reason)
    message = " ".join(f"{path}: {reason}." if path else f"{reason}." for path, reason in reasons.items())
    return InvalidInputError(message, next(iter(reasons)) or None)


def parse(kind: type[SettingsT], given: Any, prefix: str = "") -> SettingsT:
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise explain(error.errors(), given, prefix) from None
