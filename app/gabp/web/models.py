"""Models: the list, importing one, and each one's page."""

from typing import Any

from fastapi import Response
from fastapi.concurrency import run_in_threadpool

from gabp.api.bodies import required_file
from gabp.api.parameters import CurrentPaging
from gabp.model.exports import EXPORTS, formats_for
from gabp.services import models
from gabp.services.deployments import deploy, list_deployments
from gabp.store.records import Paging
from gabp.web.pages import CurrentVisit, Visit, page_router, see

router = page_router("/models")


@router.get("")
def list_page(visit: CurrentVisit, paging: CurrentPaging) -> Response:
    return visit.page("models.html", page=models.list_models(visit.service, paging, standalone=True))


@router.post("")
async def import_model(visit: CurrentVisit) -> Response:
    with visit.form.attempt("import"):
        file = await required_file(visit.form.posted)
        return see(f"/models/{(await visit.service.heavy(models.import_model, visit.service, file.data)).id}")
    return await run_in_threadpool(list_page, visit, Paging())


def show_model(visit: Visit, id: str, **answer: Any) -> Response:
    service = visit.service
    return visit.page(
        "model.html",
        model=models.get_model(service, id),
        exports={name: EXPORTS[name] for name in formats_for(models.load_model(service, id))},
        names=[deployment.name for deployment in list_deployments(service, Paging()).items],
        answer=answer,
    )


@router.get("/{id}")
def model_page(visit: CurrentVisit, id: str) -> Response:
    return show_model(visit, id)


@router.post("/{id}/deploy")
def deploy_model(visit: CurrentVisit, id: str) -> Response:
    with visit.form.attempt("deploy"):
        return see(f"/deployments/{deploy(visit.service, visit.form['name'], id).name}")
    return show_model(visit, id)


@router.post("/{id}/delete")
def delete(visit: CurrentVisit, id: str) -> Response:
    models.delete_model(visit.service, id)
    return see("/models")
