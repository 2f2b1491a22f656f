"""Every error as an RFC 9457 problem document."""

import errno
import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from gabp.api.context import say_for
from gabp.errors import GabpError, InvalidInputError, TooLargeError
from gabp.logs import log
from gabp.messages.message import Message
from gabp.spec.base import explain, reason_of
from gabp.store.errors import (
    DISK_FULL,
    ConflictError,
    DiskFullError,
    NotFoundError,
    QueueFullError,
    UnavailableError,
)

MEDIA_TYPE = "application/problem+json"
RETRY_AFTER = {429: "10", 503: "2"}
EXPECTED = (GabpError, RequestValidationError, HTTPException, ClientDisconnect, MemoryError, OSError)
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_STATUSES = {
    TooLargeError: 413,
    NotFoundError: 404,
    ConflictError: 409,
    QueueFullError: 429,
}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    detail: str = Field(examples=["Unknown column 'strenght'. Did you mean 'strength'?"])
    field: str | None = Field(None, description="The dotted path of the setting at fault.")


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {
        "description": meaning,
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
    for status, meaning in (("4XX", "The request is refused"), (503, "The database is unavailable"))
}


def problem(
    path: str, status: int, detail: str, field: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    document: dict[str, Any] = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    document |= {"detail": detail, "field": field}
    if path.startswith("/v2"):  # Where clients of the Open Inference Protocol look.
        document["error"] = detail
    retry = {"Retry-After": RETRY_AFTER[status]} if status in RETRY_AFTER else {}
    # Unlike orjson, json can write a lone surrogate that a message quotes.
    return Response(json.dumps(document), status, {**retry, **(headers or {})}, MEDIA_TYPE)


def _invalid_request(error: RequestValidationError) -> InvalidInputError:
    """FastAPI's own answer repeats the input, and fails on whatever JSON cannot hold."""
    faults = error.errors()[:10]
    place, *path = faults[0]["loc"]
    if place != "body":
        name = str(path[0]) if path else None
        return InvalidInputError("{path}: {reason}", name, path=name or place, reason=reason_of(faults[0]))
    return explain(
        [{**fault, "loc": fault["loc"][1:]} for fault in faults if fault["loc"][0] == "body"], error.body
    )


def described(error: Exception) -> tuple[int, str]:
    """The status, and what the user is told."""
    if isinstance(error, DiskFullError) or (isinstance(error, OSError) and error.errno in NO_ROOM):
        log.error(DISK_FULL)
        return 507, DISK_FULL
    if isinstance(error, UnavailableError):
        log.warning(str(error))  # The driver's words name hosts and users, so they stay in the log.
        return 503, Message("The database is unavailable. Try again shortly.")
    if isinstance(error, GabpError):
        return next(
            (status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422
        ), error.message
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, ClientDisconnect):
        return 400, Message("The request was cut off.")
    if isinstance(error, MemoryError):
        return 413, Message("The server has too little memory for this request.")
    if isinstance(error, OSError):  # Any other goes on to the server, which logs it.
        log.error("A request met a fault", exc_info=error)
    return 500, Message("A fault in gabp. The server's log has the details.")


async def answer_error(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = _invalid_request(error)
    status, detail = described(error)
    field = error.field if isinstance(error, GabpError) else None
    headers = error.headers if isinstance(error, HTTPException) else None
    return problem(request.scope["path"], status, say_for(request)(detail), field, headers)


def answer_errors_as_problems(app: FastAPI) -> None:
    for kind in (*EXPECTED, Exception):
        app.add_exception_handler(kind, answer_error)
