"""Takes predictions straight to their route. FastAPI's routing costs more than a small network does."""

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from gabp.api.problems import EXPECTED, answer_error
from gabp.api.routes.predictions import predict, router

_ROUTES = [route for route in router.routes if isinstance(route, APIRoute) and route.endpoint is predict]


class PredictionShortcut:
    """Belongs inside `Access`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for route in _ROUTES if scope.get("method") == "POST" else ():
            if match := route.path_regex.match(scope["path"]):
                scope["route"], scope["path_params"] = route, match.groupdict()
                request = Request(scope, receive)
                try:
                    response = await predict(request)
                except EXPECTED as error:
                    response = await answer_error(request, error)
                return await response(scope, receive, send)
        return await self._app(scope, receive, send)
