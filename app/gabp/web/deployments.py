"""Deployments: the list, each one's history, and rolling back."""

from typing import Any

from fastapi import Response

from gabp.api.parameters import CurrentPaging
from gabp.services import deployments
from gabp.services.models import get_model
from gabp.services.schemas.deployments import RollbackRequest
from gabp.spec.base import parse
from gabp.web.pages import CurrentVisit, Visit, page_router, see

router = page_router("/deployments")


@router.get("")
def list_page(visit: CurrentVisit, paging: CurrentPaging) -> Response:
    return visit.page("deployments.html", page=deployments.list_deployments(visit.service, paging))


def show_deployment(visit: Visit, name: str, **answer: Any) -> Response:
    deployment = deployments.get_deployment(visit.service, name)
    model = get_model(visit.service, deployment.model_id)
    return visit.page("deployment.html", deployment=deployment, model=model, answer=answer)


@router.get("/{name}")
def deployment_page(visit: CurrentVisit, name: str) -> Response:
    return show_deployment(visit, name)


@router.post("/{name}/rollback")
def roll_back(visit: CurrentVisit, name: str) -> Response:
    with visit.form.attempt("rollback"):
        version = parse(RollbackRequest, {"version": visit.form["version"] or None}).version
        deployments.roll_back(visit.service, name, version)
        return see(f"/deployments/{name}")
    return show_deployment(visit, name)


@router.post("/{name}/delete")
def delete(visit: CurrentVisit, name: str) -> Response:
    deployments.delete_deployment(visit.service, name)
    return see("/deployments")
