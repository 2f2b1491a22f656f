"""How a route gets at the service."""

from typing import Annotated

from fastapi import Depends, Request

from gabp.services.service import Service


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _current_service(request: Request) -> Service:
    return service_of(request)


CurrentService = Annotated[Service, Depends(_current_service)]
