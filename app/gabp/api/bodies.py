"""Reads request bodies: JSON within stated limits, and forms that carry files."""

import re
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple, get_origin

import numpy as np
import orjson
from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.datastructures import FormData, UploadFile

from gabp.errors import InvalidInputError, TooLargeError, unknown
from gabp.spec.base import parse
from gabp.tables.options import ReadOptions

MAX_DEPTH = 32
MAX_CONTAINERS = 500_000
MAX_VALUES = 3_000_000
# In a request that holds settings and no rows. Validation would keep an error for each wrong value.
MAX_SETTINGS_VALUES = 50_000
# A body up to this size is parsed on the event loop, which is quicker than handing it to a thread.
SMALL_BYTES = 4096

_OBJECT_START = re.compile(rb"(\xef\xbb\xbf)?\s*\{")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_DEPTH_STEP = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)


class File(NamedTuple):
    data: bytes
    filename: str = ""


def check_structure(body: bytes, max_values: int = MAX_VALUES) -> None:
    """Measured before parsing, since an empty list takes two bytes as text and sixty in memory."""
    if len(body) <= max_values and body.count(b"[") + body.count(b"{") <= MAX_DEPTH:
        return
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in body else body
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    outside_text = marks[~np.logical_xor.accumulate(marks == ord('"'))].tobytes()
    brackets = np.frombuffer(outside_text.translate(None, b'",'), np.uint8)
    if np.cumsum(_DEPTH_STEP[brackets[: 2 * MAX_CONTAINERS]], dtype=np.int32).max(initial=0) > MAX_DEPTH:
        raise InvalidInputError(f"The JSON is nested more than {MAX_DEPTH} levels deep.")
    if len(brackets) > 2 * MAX_CONTAINERS or outside_text.count(b",") >= max_values:
        raise TooLargeError(
            f"The JSON is past the limit of {max_values:,} values or {MAX_CONTAINERS:,} objects and lists. "
            "Send a large table as a file."
        )


def parse_json(body: bytes, field: str | None = None, max_values: int = MAX_VALUES) -> Any:
    """Refuses NaN, 1e999, lone surrogates and bytes that are not UTF-8."""
    check_structure(body, max_values)
    try:
        return orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise InvalidInputError(f"{field or 'The body'} is not valid JSON: {error}.", field) from None


async def json_body(request: Request, max_values: int = MAX_VALUES) -> Any:
    """Whatever its content type says, so that `curl -d` needs no header. No body is an empty object."""
    body = await request.body() or b"{}"
    if not _OBJECT_START.match(body):
        raise InvalidInputError(
            "The body must be a JSON object. A file goes in a form, as with curl -F file=@table.csv."
        )
    if len(body) <= SMALL_BYTES:
        return parse_json(body)
    return await run_in_threadpool(parse_json, body, None, max_values)


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


class _ParsedRequest(Request):
    def __init__(self, request: Request, content: Any) -> None:
        headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
        request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)
        self._content = content

    async def body(self) -> bytes:
        return b"{}"  # FastAPI asks for the JSON only of a body that is not empty.

    async def json(self) -> Any:
        return self._content


class JsonRoute(APIRoute):
    """Has FastAPI validate what `json_body` parsed."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def parse_first(request: Request) -> Response:
            return await handler(_ParsedRequest(request, await json_body(request, MAX_SETTINGS_VALUES)))

        return parse_first if self.body_field else handler


async def form_file(form: FormData, name: str) -> File | None:
    parts = [part for part in form.getlist(name) if part != ""]
    if not parts:
        return None
    if len(parts) > 1 or not isinstance(parts[0], UploadFile):
        raise InvalidInputError(f"Send one file as `{name}`, as curl does with -F {name}=@table.csv.", name)
    file = File(await parts[0].read(), parts[0].filename or "")
    return file if file.data or file.filename else None  # A browser sends an empty part for no file.


async def required_file(form: FormData) -> File:
    if file := await form_file(form, "file"):
        return file
    raise InvalidInputError("The form has no `file`. With curl, add -F file=@table.csv.", "file")


def form_options(form: FormData, *others: str) -> ReadOptions:
    """A list is a repeated field, `types` is JSON, and an empty field is left out. `others` are the form's
    remaining fields."""
    given: dict[str, Any] = {}
    for name in form:
        if name in others:
            continue
        if name not in ReadOptions.model_fields:
            raise unknown("field", name, [*others, *ReadOptions.model_fields], name)
        if values := [value for value in form.getlist(name) if value != ""]:
            kind = get_origin(ReadOptions.model_fields[name].annotation)
            given[name] = values if kind is list else values[-1]
            if kind is dict:
                given[name] = parse_json(str(values[-1]).encode(errors="replace"), name)
    return parse(ReadOptions, given)


def documented_body(json: type[BaseModel] | None, *, options: bool = True, **fields: str) -> dict[str, Any]:
    """OpenAPI for a route that reads its own body: `json`, or a form of `fields` and read options."""
    content: dict[str, Any] = {}
    if fields:
        properties = {name: {"type": "string", "description": text} for name, text in fields.items()}
        for name in properties.keys() & {"file", "targets", "future"}:
            properties[name] |= {"format": "binary", "contentMediaType": "application/octet-stream"}
        if options:
            properties |= ReadOptions.model_json_schema()["properties"]
        schema = {"type": "object", "properties": properties, "required": ["file"]}
        content["multipart/form-data"] = {"schema": schema}
    if json:
        content = {
            "application/json": {"schema": {"$ref": f"#/components/schemas/{json.__name__}"}},
            **content,
        }
    return {"requestBody": {"required": True, "content": content}}
