"""The model file: one JSON document, with arrays in base64. It holds data only and is checked on loading."""

from os import PathLike
from pathlib import Path

import orjson
from pydantic import ValidationError

from gabp.errors import InvalidInputError
from gabp.model.model import Model

FORMAT = "gabp-model"
VERSION = 1


def model_to_bytes(model: Model) -> bytes:
    return orjson.dumps({"format": FORMAT, "version": VERSION, "model": model.model_dump()})


def model_from_bytes(data: bytes) -> Model:
    try:
        document = orjson.loads(data)
    except orjson.JSONDecodeError:
        raise InvalidInputError("This is not a gabp model file, or it is cut short.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InvalidInputError("This is not a gabp model file.")
    if document.get("version") != VERSION:
        raise InvalidInputError(
            f"This model file has version {str(document.get('version'))[:20]}, and this gabp reads version "
            f"{VERSION}. Upgrade gabp to open it."
        )
    try:
        return Model.model_validate(document.get("model"))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, ("model", *first["loc"])))[:200]
        reason = first["msg"].removeprefix("Value error, ")
        raise InvalidInputError(f"This model file is damaged at {place}: {reason}.") from None


def load_model(path: str | PathLike[str]) -> Model:
    return model_from_bytes(Path(path).read_bytes())


def save_model(model: Model, path: str | PathLike[str]) -> None:
    Path(path).write_bytes(model_to_bytes(model))
