"""Named keys: making one, and revoking it."""

from fastapi import Response

from gabp.services.schemas.keys import KeyRequest
from gabp.spec.base import parse
from gabp.store.records import Paging
from gabp.web.pages import CurrentVisit, page_router, see

MOST_KEYS = 1000

router = page_router("/keys")


@router.api_route("", methods=["GET", "POST"])
def keys_page(visit: CurrentVisit) -> Response:
    callers, form, new = visit.service.callers, visit.form, None
    if visit.request.method == "POST":
        with form.attempt("key"):
            new = callers.create_key(parse(KeyRequest, {"name": form["name"], "role": form["role"]}))
    return visit.page("keys.html", keys=callers.list_keys(Paging(MOST_KEYS)).items, new=new)


@router.post("/{id}/delete")
def revoke(visit: CurrentVisit, id: str) -> Response:
    visit.service.callers.delete_key(id)
    return see("/keys")
