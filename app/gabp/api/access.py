"""Who may ask, and how large a request may be. Checked before any route sees the request."""

import hmac
import re
from collections.abc import MutableMapping
from typing import Any
from urllib.parse import quote, unquote

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException
from starlette.requests import cookie_parser
from starlette.types import ASGIApp, Receive, Scope, Send

from gabp.api.context import service_of
from gabp.api.problems import problem
from gabp.messages.message import Message
from gabp.settings import ServiceSettings, is_loopback

COOKIE = "gabp_token"
COOKIE_SECONDS = 30 * 24 * 3600
SIGN_IN_PATH = "/sign-in"
# Room for a form's boundaries and options beside its file.
FORM_BYTES = 64 * 1024
UPLOAD_TOO_LARGE = Message("The upload is past the limit (max_bytes) of {limit:,} bytes.")
BODY_TOO_LARGE = Message(
    "The body is past the limit (max_json_bytes) of {limit:,} bytes. Upload a file instead."
)

_PUBLIC = re.compile(
    rf"/(healthz|readyz|docs|openapi\.json|v2/health/\w+|static(-offline-docs)?/.*)|{SIGN_IN_PATH}"
)
_PREDICTING = re.compile(r"POST /v1/(models|deployments)/[^/]+/(predict|forecast)|(GET|POST) /v2(/.*)?")
_NOT_A_PAGE = re.compile(r"/(v1|v2|metrics)(/.*)?")
_HOST = re.compile(r"(?:\[(.*)\]|([^:]*))(?::\d*)?")

Headers = dict[bytes, bytes]


def sign_in(request: Request, response: Response, token: str) -> bool:
    """Gives the browser the cookie if `token` is right."""
    secret = service_of(request).settings.token
    if secret is None or not _same(token.strip().encode(errors="replace"), secret.get_secret_value()):
        return False
    secure = request.url.scheme == "https"
    value = quote(secret.get_secret_value(), safe="")
    response.set_cookie(COOKIE, value, COOKIE_SECONDS, httponly=True, samesite="strict", secure=secure)
    return True


def sign_out(response: Response) -> None:
    response.delete_cookie(COOKIE, httponly=True, samesite="strict")


def _same(given: bytes, secret: str) -> bool:
    return hmac.compare_digest(given, secret.encode())


def _is_cross_origin(headers: Headers) -> bool:
    """Browsers say where a request comes from; other clients send neither header."""
    if site := headers.get(b"sec-fetch-site"):
        return site not in (b"same-origin", b"none")
    origin = headers.get(b"origin")
    return origin is not None and origin.partition(b"://")[2].lower() != headers.get(b"host", b"").lower()


def _given_token(headers: Headers) -> bytes:
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"bearer":
        return token.strip()
    return unquote(cookie_parser(headers.get(b"cookie", b"").decode("latin-1")).get(COOKIE, "")).encode()


class Access:
    def __init__(self, app: ASGIApp, settings: ServiceSettings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers: Headers = dict(scope["headers"])
        if refusal := self._refusal(scope, headers):
            return await refusal(scope, receive, send)
        limit, too_large = self._body_limit(headers)
        if int(headers.get(b"content-length", 0)) > limit:
            return await problem(scope["path"], 413, too_large)(scope, receive, send)
        received = 0

        async def receive_within_limit() -> MutableMapping[str, Any]:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)
            return message

        return await self._app(scope, receive_within_limit, send)

    def _body_limit(self, headers: Headers) -> tuple[int, str]:
        settings = self._settings
        if headers.get(b"content-type", b"").lower().startswith(b"multipart/form-data"):
            return settings.max_bytes + FORM_BYTES, Message(UPLOAD_TOO_LARGE, limit=settings.max_bytes)
        return settings.max_json_bytes, Message(BODY_TOO_LARGE, limit=settings.max_json_bytes)

    def _refusal(self, scope: Scope, headers: Headers) -> Response | None:
        path, method, settings = scope["path"], scope["method"], self._settings
        if method not in ("GET", "HEAD", "OPTIONS") and _is_cross_origin(headers):
            return problem(path, 403, Message("A page from another origin may not write to this server."))
        if settings.token is None:
            if self._is_own_host(headers.get(b"host", b"")):
                return None
            # Another name that leads here may be a web page's attempt at DNS rebinding.
            return problem(
                path, 400, Message("Unknown Host. Use localhost, or add the name to GABP_ALLOWED_HOSTS.")
            )
        given = _given_token(headers)
        if _same(given, settings.token.get_secret_value()) or _PUBLIC.fullmatch(path):
            return None
        if settings.predict_token and _same(given, settings.predict_token.get_secret_value()):
            allowed = _PREDICTING.fullmatch(f"{method} {path}")
            return (
                None if allowed else problem(path, 403, Message("This token can only predict and forecast."))
            )
        if (
            method == "GET"
            and b"text/html" in headers.get(b"accept", b"")
            and not _NOT_A_PAGE.fullmatch(path)
        ):
            return RedirectResponse(f"{SIGN_IN_PATH}?next={quote(path)}", 303)
        detail = Message("Send this server's token in the header 'Authorization: Bearer TOKEN'.")
        return problem(path, 401, detail, headers={"WWW-Authenticate": "Bearer"})

    def _is_own_host(self, header: bytes) -> bool:
        match = _HOST.fullmatch(header.decode("latin-1").lower())
        host = (match[1] or match[2] or "") if match else ""
        return host == self._settings.host or host in self._settings.allowed_hosts or is_loopback(host)
