"""From options to the request that the API would be sent."""

import json
from argparse import Namespace
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from gabp.cli.files import read_file
from gabp.cli.reading import given_fields
from gabp.errors import InvalidInputError
from gabp.messages.message import named
from gabp.spec.base import parse
from gabp.spec.comparison import ComparisonRequest
from gabp.spec.job import JobRequest, Split
from gabp.tables.table import match_name

RequestT = TypeVar("RequestT", JobRequest, ComparisonRequest)


def _setting(text: str) -> Any:
    """JSON, a list without its brackets, or a word."""
    for candidate in (text, f"[{text}]"):
        try:
            return json.loads(candidate)
        except (ValueError, RecursionError):
            continue
    return text


def _assigned(place: Any, path: Sequence[str], value: Any) -> Any:
    """A bare word names a kind, and the settings of one kind are not kept for another."""
    if not path:
        return (
            _assigned(place, ["kind"], value) if isinstance(place, dict) and isinstance(value, str) else value
        )
    if not isinstance(place, dict):
        place = {"kind": place} if isinstance(place, str) else {}
    if path == ["kind"] and place.get("kind", value) != value:
        place = {}
    return {**place, path[0]: _assigned(place.get(path[0]), path[1:], value)}


def _listed(given: Iterable[str], names: Sequence[str] = ()) -> list[str]:
    """Commas part the names too, unless one is part of a name."""
    return [part for one in given for part in ([one] if match_name(one, names) else one.split(","))]


def _saved_request(path: Path) -> dict[str, Any]:
    try:
        saved = json.loads(read_file(path))
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidInputError("{path} is not JSON: {error}.", "request", path=path, error=error) from None
    for wrapper in ("spec", "request"):
        saved = saved.get(wrapper, saved) if isinstance(saved, dict) else saved
    if not isinstance(saved, dict):
        raise InvalidInputError("{path} must hold a JSON object.", "request", path=path)
    return {name: value for name, value in saved.items() if name != "dataset_id"}


def build_request(
    kind: type[RequestT],
    options: Namespace,
    columns: Sequence[str],
    start: Mapping[str, Any],
    has_test_table: bool,
) -> RequestT:
    """Options replace the fields of --request, and those the fields of `start`."""
    request = {**start, **(_saved_request(options.request) if options.request else {})}
    given = given_fields(options, kind)
    if "method" in given and given["method"] != request.get("method", given["method"]):
        request.pop("overrides", None)  # They were of the other method.
    request |= given | {"overrides": request.get("overrides", {})}
    for path, text in options.overrides:
        steps = path.removeprefix("overrides.").split(".")
        request["overrides"] = _assigned(request["overrides"], steps, _setting(text))
    for name in given.keys() & {"target", "inputs", "methods"}:
        request[name] = _listed(given[name], columns)
    if split := given_fields(options, Split) | ({"test_dataset_id": "test"} if has_test_table else {}):
        earlier: Any = request.get("split") if isinstance(request.get("split"), dict) else {}
        request["split"] = earlier | split if split.keys() <= {"by", "also_by"} else split
    if "target" not in request:
        raise InvalidInputError("Say which column to predict: {names}.", "target", names=named(columns))
    return parse(kind, request)
