"""Who may ask, and how large a request may be. Checked before any route sees the request."""

import re
from collections.abc import MutableMapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException
from starlette.requests import cookie_parser
from starlette.types import ASGIApp, Receive, Scope, Send

from gabp.api.bodies import is_form
from gabp.api.context import say_for
from gabp.api.problems import answer_error, problem
from gabp.api.rules import SIGN_IN_PATH, Rule, listed_rule
from gabp.messages.message import Message
from gabp.services.callers import ANYONE, KEY_PREFIX, Caller
from gabp.services.service import Service
from gabp.settings import is_loopback
from gabp.store.errors import UnavailableError

COOKIE = "gabp_session"
# Room for a form's boundaries and options beside its file.
FORM_BYTES = 64 * 1024
UPLOAD_TOO_LARGE = Message("The upload is past the limit (max_bytes) of {limit:,} bytes.")
BODY_TOO_LARGE = Message(
    "The body is past the limit (max_json_bytes) of {limit:,} bytes. Upload a file instead."
)

_REFERRER = re.compile(r"^\w+://[^/]*|\?.*")  # all but its path
_HOST = re.compile(r"(?:\[(.*)\]|([^:]*))(?::\d*)?")

Headers = dict[bytes, bytes]


def _is_cross_origin(headers: Headers) -> bool:
    """Browsers say where a request comes from; other clients send neither header."""
    if site := headers.get(b"sec-fetch-site"):
        return site not in (b"same-origin", b"none")
    origin = headers.get(b"origin")
    return origin is not None and origin.partition(b"://")[2].lower() != headers.get(b"host", b"").lower()


@lru_cache(100)
def _host(header: bytes) -> tuple[str, bool]:
    """Its name, and whether that is this machine's."""
    match = _HOST.fullmatch(header.decode("latin-1").lower())
    host = (match[1] or match[2] or "") if match else ""
    return host, is_loopback(host)


class Access:
    """Leaves the request's `rule` and `caller` in its scope."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._settings, self._callers = app, service.settings, service.callers
        upload, json = self._settings.max_bytes, self._settings.max_json_bytes
        self._upload_limit = upload + FORM_BYTES, Message(UPLOAD_TOO_LARGE, limit=upload)
        self._json_limit = json, Message(BODY_TOO_LARGE, limit=json)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers: Headers = dict(scope["headers"])
        if refusal := await self._refusal(scope, headers):
            return await refusal(scope, receive, send)
        limit, too_large = self._upload_limit if is_form(scope) else self._json_limit
        if int(headers.get(b"content-length", 0)) > limit:
            return await problem(scope["path"], 413, too_large)(scope, receive, send)
        if b"content-length" in headers and b"transfer-encoding" not in headers:
            return await self._app(scope, receive, send)
        received = 0

        async def receive_within_limit() -> MutableMapping[str, Any]:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)
            return message

        return await self._app(scope, receive_within_limit, send)

    async def _refusal(self, scope: Scope, headers: Headers) -> Response | None:
        path, method = scope["path"], scope["method"]
        if method not in ("GET", "HEAD", "OPTIONS") and _is_cross_origin(headers):
            return problem(path, 403, Message("A page from another origin may not write to this server."))
        # Another name that leads here may be a web page's attempt at DNS rebinding.
        if self._settings.token is None and not self._is_own_host(headers.get(b"host", b"")):
            return problem(
                path, 400, Message("Unknown Host. Use localhost, or add the name to GABP_ALLOWED_HOSTS.")
            )
        scope["rule"] = rule = listed_rule(method, path) or Rule("admin")
        if rule.role is None:
            scope["caller"] = None
            return None
        try:
            scope["caller"] = caller = await self._caller(headers)
        except UnavailableError as error:
            return await answer_error(Request(scope), error)
        if caller and caller.may(rule.role):
            return None
        if caller:
            detail = Message(
                "This needs the role {needed!r}, and the key has {role!r}.",
                needed=rule.role,
                role=caller.role,
            )
            return problem(path, 403, say_for(Request(scope))(detail))
        if b"text/html" in headers.get(b"accept", b""):
            back = (
                path
                if method == "GET" and not path.startswith("/v1")
                else _REFERRER.sub("", headers.get(b"referer", b"/").decode("latin-1"))
            )
            return RedirectResponse(f"{SIGN_IN_PATH}?next={quote(unquote(back))}", 303)
        detail = Message("Send this server's token, or a key, in the header 'Authorization: Bearer TOKEN'.")
        return problem(path, 401, detail, headers={"WWW-Authenticate": "Bearer"})

    async def _caller(self, headers: Headers) -> Caller | None:
        scheme, _, token = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
        token = token.strip() if scheme.lower() == "bearer" else ""
        if self._settings.token is None and not token.startswith(KEY_PREFIX):
            return ANYONE
        if token:
            return await self._callers.by_token(token)
        cookie = cookie_parser(headers.get(b"cookie", b"").decode("latin-1")).get(COOKIE)
        return await self._callers.by_session(cookie) if cookie else None

    def _is_own_host(self, header: bytes) -> bool:
        host, is_local = _host(header)
        return is_local or host == self._settings.host or host in self._settings.allowed_hosts
