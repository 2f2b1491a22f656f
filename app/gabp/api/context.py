"""How a route gets at the service, its caller and the caller's language."""

from typing import Annotated

from fastapi import Depends, Request

from gabp.messages.language import LANGUAGES, Language, Words, words
from gabp.services.callers import Caller
from gabp.services.service import Service

LANGUAGE_COOKIE = "gabp_language"


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _current_service(request: Request) -> Service:
    return service_of(request)


CurrentService = Annotated[Service, Depends(_current_service)]


async def _current_caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


CurrentCaller = Annotated[Caller, Depends(_current_caller)]


def language_of(request: Request) -> Language:
    """The switch's choice, or else the browser's. Browsers list their languages best first."""
    accepted = [tag.strip()[:2].lower() for tag in request.headers.get("accept-language", "").split(",")]
    wishes = [request.query_params.get("language"), request.cookies.get(LANGUAGE_COOKIE), *accepted]
    return next((language for wish in wishes for language in LANGUAGES if language == wish), "en")


def say_for(request: Request) -> Words:
    """A program is answered in English, and a page in its reader's language."""
    return words(language_of(request) if "text/html" in request.headers.get("accept", "") else "en")
