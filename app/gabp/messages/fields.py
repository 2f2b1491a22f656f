"""Messages as fields of pydantic models. They are dumped as English, unless the dump asks otherwise."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, PlainSerializer, PlainValidator, SerializationInfo, WithJsonSchema

from gabp.messages.message import restored, stored


def _load(given: Any) -> str:
    try:
        if isinstance(text := restored(given), str):
            return text
    except (KeyError, TypeError, AttributeError, OverflowError):
        pass
    raise ValueError("not a message")


def _dump(text: str, info: SerializationInfo) -> Any:
    return (info.context or str)(text)


Text = Annotated[str, PlainValidator(_load), PlainSerializer(_dump), WithJsonSchema({"type": "string"})]


def dumped(model: BaseModel, messages: Callable[[str], Any] = stored) -> dict[str, Any]:
    """As JSON values: by default for storing, or with each message as `messages` words it."""
    return model.model_dump(mode="json", context=messages)
