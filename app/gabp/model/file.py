"""The model file: one JSON document, with arrays in base64. It holds data only and is checked on loading."""

from os import PathLike
from pathlib import Path

import orjson
from pydantic import ValidationError

from gabp.errors import InvalidInputError
from gabp.formats import Document, Format
from gabp.messages.fields import dumped
from gabp.messages.message import Message
from gabp.model.model import Model
from gabp.spec.base import reason_of

MARK = "gabp-model"


def _version_2(document: Document) -> Document:
    model = dict(document["model"])
    model["members"] = [{"kind": "networks", **group} for group in model.pop("groups")]
    for member in model["members"]:
        for scale in filter(None, (member["encoding"], member["target_scale"])):
            scale["cofactor"] = scale.pop("knee")
    if series := model.get("series"):
        end = {name: series.pop(name) for name in ("last_time", "history")}
        model["series"] = series | {"ends": [end], "known": len(model["inputs"]) - len(model["targets"])}
    if radius := model.pop("radius"):
        model["intervals"] = {"level": 0.9, "below": radius, "above": radius}
    return {"model": model}


FORMAT = Format(Message("model file"), _version_2)


def model_to_bytes(model: Model) -> bytes:
    return orjson.dumps({"format": MARK, **FORMAT.stamped({"model": dumped(model)})})


def model_from_bytes(data: bytes) -> Model:
    try:
        document = orjson.loads(data)
    except orjson.JSONDecodeError:
        raise InvalidInputError("This is not a gabp model file, or it is cut short.") from None
    if not isinstance(document, dict) or document.get("format") != MARK:
        raise InvalidInputError("This is not a gabp model file.")
    try:
        return Model.model_validate(FORMAT.upgraded(document)["model"])
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, ("model", *first["loc"])))[:200]
        raise InvalidInputError(
            "This model file is damaged at {place}: {reason}", place=place, reason=reason_of(first)
        ) from None
    except InvalidInputError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError):
        raise InvalidInputError("This model file is damaged.") from None


def load_model(path: str | PathLike[str]) -> Model:
    return model_from_bytes(Path(path).read_bytes())


def save_model(model: Model, path: str | PathLike[str]) -> None:
    Path(path).write_bytes(model_to_bytes(model))
