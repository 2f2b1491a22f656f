"""Predict, forecast and optimize, alike for a model's id and a deployment's name.

These routes read their own parameters: FastAPI's dependencies would cost more than a prediction does.
"""

from collections.abc import Callable
from typing import Any, Literal

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from gabp.api.bodies import (
    SMALL_BYTES,
    documented_body,
    form_file,
    form_options,
    is_form,
    json_body,
    required_file,
)
from gabp.api.context import service_of
from gabp.api.parameters import new_router
from gabp.api.replies import OR_A_TABLE, attachment, json_reply
from gabp.errors import unknown
from gabp.model.prediction import Prediction
from gabp.services import predictions
from gabp.services.cache import Address, Loaded
from gabp.services.files import TableFormat
from gabp.services.schemas.models import (
    BestInputs,
    Contributions,
    ExplainRequest,
    Forecast,
    ForecastRequest,
    OptimizeSubmission,
    Predictions,
    PredictRequest,
)
from gabp.services.service import Service
from gabp.spec.base import parse

# A few rows through a model up to this size take well under a millisecond, and run on the event loop.
SMALL_MODEL_BYTES = 4 * 2**20
MEDIUM_BYTES = 2**20

Format = TableFormat | Literal["json"]
FORMATS: dict[str, Format] = {"json": "json", "csv": "csv", "xlsx": "xlsx"}

router = new_router("", "Predictions")


async def load(service: Service, address: Address) -> Loaded:
    return service.models.peek(address) or await run_in_threadpool(service.models.get, address)


async def by_size(request: Request, loaded: Loaded, work: Callable[[], Response]) -> Response:
    size = len(await request.body())
    if size <= SMALL_BYTES and loaded.size <= SMALL_MODEL_BYTES:
        return work()
    return await (run_in_threadpool(work) if size <= MEDIUM_BYTES else service_of(request).heavy(work))


async def _addressed(request: Request) -> Loaded:
    path = request.path_params
    address = Address("model", path["id"]) if "id" in path else Address("deployment", path["name"])
    return await load(service_of(request), address)


def _format(request: Request, in_form: object = None) -> Format | None:
    given = in_form or (request.query_params.get("format") if request.scope["query_string"] else None)
    if given and str(given) not in FORMATS:
        raise unknown("format", str(given), FORMATS, "format")
    return FORMATS[str(given)] if given else None


def _naming(loaded: Loaded, response: Response) -> Response:
    response.headers["Gabp-Model-Id"] = loaded.id
    return response


async def predict(request: Request) -> Response:
    """JSON rows get JSON. A file comes back as CSV or xlsx with the predictions added."""
    service, loaded = service_of(request), await _addressed(request)
    if is_form(request):
        return _naming(loaded, await _predict_file(request, service, loaded))
    body, format = await json_body(request), _format(request)

    def work() -> Response:
        rows = parse(PredictRequest, body).rows
        if format in ("csv", "xlsx"):
            return _naming(
                loaded, attachment(predictions.predict_rows_as_file(service, loaded, rows, format))
            )
        return json_reply(predictions.predict_rows(service, loaded, rows))

    return await (by_size(request, loaded, work) if format is None else service.heavy(work))


async def _predict_file(request: Request, service: Service, loaded: Loaded) -> Response:
    async with request.form() as form:
        file, options = await required_file(form), form_options(form, "file", "format")
        format = _format(request, form.get("format"))

    def work() -> Response:
        if format != "json":
            return attachment(predictions.predict_file(service, loaded, file, options, format))
        return json_reply(predictions.predict_file_as_rows(service, loaded, file, options))

    return await service.heavy(work)


async def forecast(request: Request) -> Response:
    """Go on from the end of the training series, or from a history sent as JSON rows or as a file."""
    service, loaded = service_of(request), await _addressed(request)
    if is_form(request):
        async with request.form() as form:
            history, future = await form_file(form, "file"), await form_file(form, "future")
            options = form_options(form, "file", "future", "horizon", "format")
            horizon = parse(ForecastRequest, {"horizon": form.get("horizon") or None}).horizon
            format = _format(request, form.get("format")) or "csv"
        steps = await service.heavy(
            predictions.forecast_files, service, loaded, horizon, history, future, options
        )
    else:
        asked, format = parse(ForecastRequest, await json_body(request)), _format(request) or "json"
        steps = await run_in_threadpool(predictions.forecast_rows, service, loaded, asked)
    return await run_in_threadpool(_forecast_reply, loaded, steps, format)


def _forecast_reply(loaded: Loaded, steps: Prediction, format: Format) -> Response:
    if format == "json":
        return json_reply(predictions.answer(loaded, steps))
    return _naming(loaded, attachment(predictions.answer_as_file(steps, None, "forecast", format)))


async def optimize(request: Request, goal: OptimizeSubmission) -> Response:
    """Search for the inputs that minimise, maximise or hit targets, under constraints."""
    loaded = await _addressed(request)
    return json_reply(
        (await service_of(request).heavy(predictions.optimize_inputs, loaded, goal)).model_dump()
    )


async def explain(request: Request, asked: ExplainRequest) -> Response:
    """Shapley values, which add up to each prediction."""
    service, loaded = service_of(request), await _addressed(request)
    return json_reply(await service.heavy(predictions.explain_rows, service, loaded, asked))


_FORMAT = {"name": "format", "in": "query", "schema": {"type": "string", "enum": list(FORMATS)}}
_PREDICT = documented_body(PredictRequest, file="A table with the model's inputs.")
_FORECAST = documented_body(
    ForecastRequest,
    file="The history.",
    future="The other inputs for the steps ahead.",
    horizon="Steps ahead.",
)


def _add_routes(resource: str, parameter: str) -> None:
    path = f"/v1/{resource}/{{{parameter}}}"
    in_path = {
        "name": parameter,
        "in": "path",
        "required": True,
        "schema": {"type": "string", "minLength": 1},
    }
    for endpoint, answer, body in ((predict, Predictions, _PREDICT), (forecast, Forecast, _FORECAST)):
        extra: dict[str, Any] = {**body, "parameters": [in_path, _FORMAT]}
        described = router.post(
            f"{path}/{endpoint.__name__}", response_model=answer, responses=OR_A_TABLE, openapi_extra=extra
        )
        described(endpoint)
    for route, reply in ((optimize, BestInputs), (explain, Contributions)):
        router.post(
            f"{path}/{route.__name__}", response_model=reply, openapi_extra={"parameters": [in_path]}
        )(route)


_add_routes("models", "id")
_add_routes("deployments", "name")
