"""Signing in with the server's token, and out again."""

import re

from fastapi import Response

from gabp.api.access import SIGN_IN_PATH, sign_in, sign_out
from gabp.errors import InvalidInputError
from gabp.web.pages import CurrentVisit, page_router, see
from gabp.web.wording import WRONG_TOKEN

_OWN_PATH = re.compile(r"(/[\w.-]+)+")

router = page_router()


@router.api_route(SIGN_IN_PATH, methods=["GET", "POST"])
def sign_in_page(visit: CurrentVisit, next: str = "/") -> Response:
    # Only a path of this server, so that a link cannot send the user elsewhere once signed in.
    onward = see(next if _OWN_PATH.fullmatch(next) else "/")
    if visit.service.settings.token is None:
        return onward
    if visit.request.method == "POST":
        with visit.form.attempt("sign-in"):
            if not sign_in(visit.request, onward, visit.form["token"]):
                raise InvalidInputError(WRONG_TOKEN, "token")
            return onward
    return visit.page("sign_in.html")


@router.post("/sign-out")
def leave() -> Response:
    response = see(SIGN_IN_PATH)
    sign_out(response)
    return response
