"""The Open Inference Protocol. A model's name is a deployment's name or a model's id."""

from fastapi import Request, Response

from gabp import __version__
from gabp.api.bodies import documented_body, json_body
from gabp.api.context import CurrentService
from gabp.api.parameters import new_router
from gabp.api.replies import json_reply
from gabp.api.routes.predictions import by_size, load
from gabp.errors import InvalidInputError
from gabp.services import inference
from gabp.services.cache import Address, Loaded
from gabp.services.deployments import MODEL_ID
from gabp.services.health import readiness
from gabp.services.schemas.inference import Inference, InferenceRequest, ModelMetadata, ServerMetadata
from gabp.services.service import Service
from gabp.spec.base import parse
from gabp.store.errors import UnavailableError

router = new_router("/v2", "Open Inference Protocol")


async def _named(service: Service, name: str) -> Loaded:
    return await load(service, Address("model" if MODEL_ID.fullmatch(name) else "deployment", name))


@router.get("")
async def server_metadata() -> ServerMetadata:
    return ServerMetadata(name="gabp", version=__version__, extensions=[])


@router.get("/health/live")
async def server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/health/ready")
def server_ready(service: CurrentService) -> dict[str, bool]:
    if readiness(service).database != "ok":
        raise UnavailableError("The database is unavailable.")
    return {"ready": True}


@router.get("/models/{name}")
async def model_metadata(service: CurrentService, name: str) -> ModelMetadata:
    return inference.metadata(name, await _named(service, name))


@router.get("/models/{name}/ready")
async def model_ready(service: CurrentService, name: str) -> dict[str, str | bool]:
    await _named(service, name)
    return {"name": name, "ready": True}


@router.post(
    "/models/{name}/infer", response_model=Inference, openapi_extra=documented_body(InferenceRequest)
)
async def infer(request: Request, service: CurrentService, name: str) -> Response:
    loaded = await _named(service, name)
    if "inference-header-content-length" in request.headers:
        raise InvalidInputError("Send tensors as JSON. With tritonclient, pass binary_data=False.")
    body = await json_body(request)
    return await by_size(
        request,
        loaded,
        lambda: json_reply(inference.infer(service, name, loaded, parse(InferenceRequest, body))),
    )
