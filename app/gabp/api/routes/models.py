from typing import Annotated

from fastapi import Query, Request, Response

from gabp.api.bodies import documented_body, required_file
from gabp.api.context import CurrentService
from gabp.api.parameters import CurrentPaging, IdempotencyKey, Standalone, new_router
from gabp.api.replies import A_FILE, attachment
from gabp.model.exports import EXPORTS
from gabp.services import models
from gabp.services.schemas.common import Page
from gabp.services.schemas.models import ModelItem, StoredModel

router = new_router("/v1/models", "Models")


@router.post(
    "", status_code=201, openapi_extra=documented_body(None, options=False, file="A gabp model file.")
)
async def import_model(request: Request, service: CurrentService, key: IdempotencyKey = None) -> StoredModel:
    """Add a model that `gabp fit` or another server made."""
    async with request.form() as form:
        file = await required_file(form)
    return await service.heavy(models.import_model, service, file.data, key)


@router.get("")
def list_models(
    service: CurrentService, paging: CurrentPaging, standalone: Standalone = False
) -> Page[ModelItem]:
    return models.list_models(service, paging, standalone)


@router.get("/{id}")
def get_model(service: CurrentService, id: str) -> StoredModel:
    return models.get_model(service, id)


@router.get("/{id}/export", response_class=Response, responses=A_FILE)
async def export_model(
    service: CurrentService,
    id: str,
    format: Annotated[str, Query(json_schema_extra={"enum": list(EXPORTS)})] = "gabp",
) -> Response:
    """The model as a file, with all scaling and encoding inside."""
    return attachment(await service.heavy(models.export_model, service, id, format))


@router.delete("/{id}", status_code=204)
def delete_model(service: CurrentService, id: str) -> None:
    """Refused while it is deployed."""
    models.delete_model(service, id)
