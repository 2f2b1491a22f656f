"""Predict, forecast, optimize, explain and evaluate, alike for a model's id and a deployment's name.

These routes read their own parameters: FastAPI's dependencies would cost more than a prediction does.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from gabp.api.bodies import (
    documented_body,
    form_file,
    form_options,
    is_form,
    json_body,
    required_file,
)
from gabp.api.context import service_of
from gabp.api.parameters import Wording, new_router
from gabp.api.replies import A_FILE, OR_A_TABLE, attachment, json_reply
from gabp.errors import unknown
from gabp.learning.evaluation.results import with_row_numbers
from gabp.messages.fields import dumped
from gabp.messages.language import words
from gabp.services import evaluations
from gabp.services.cache import Address
from gabp.services.files import Download, table_download
from gabp.services.predictions import Predictor
from gabp.services.schemas.models import (
    BestInputs,
    Contributions,
    EvaluateRequest,
    ExplainRequest,
    Forecast,
    ForecastRequest,
    OptimizeSubmission,
    Predictions,
    PredictRequest,
    Scores,
)
from gabp.spec.base import parse

# A few rows through a model up to this size take well under a millisecond, and run on the event loop.
FEW_BYTES, SMALL_MODEL_BYTES = 4096, 4 * 2**20
FORMATS = ("json", "csv", "xlsx")

router = new_router("", "Predictions")


async def predictor_for(request: Request, address: Address | None = None) -> Predictor:
    path, service = request.path_params, service_of(request)
    address = address or (
        Address("model", path["id"]) if "id" in path else Address("deployment", path["name"])
    )
    return Predictor(service, address, await service.models(address))


async def by_size(request: Request, predictor: Predictor, work: Callable[[], Response]) -> Response:
    loaded = predictor.loaded
    if (
        len(await request.body()) <= FEW_BYTES
        and loaded.size <= SMALL_MODEL_BYTES
        and not loaded.model.series
    ):
        return work()
    return await run_in_threadpool(work)


def _format(request: Request, in_form: object = None, known: Collection[str] = FORMATS) -> Any:
    given = in_form or (request.query_params.get("format") if request.scope["query_string"] else None)
    if given and given not in known:
        raise unknown("format", str(given), known, "format")
    return given or None


def _download(predictor: Predictor, download: Download) -> Response:
    response = attachment(download)
    response.headers["Gabp-Model-Id"] = predictor.loaded.id
    return response


async def predict(request: Request) -> Response:
    """JSON rows get JSON. A file comes back as CSV or xlsx with the predictions added."""
    predictor = await predictor_for(request)
    if is_form(request):
        return await _predict_file(request, predictor)
    body, format = await json_body(request), _format(request)

    def work() -> Response:
        rows = parse(PredictRequest, body).rows
        if format in ("csv", "xlsx"):
            return _download(predictor, predictor.predict_as_file(rows, format=format))
        return json_reply(predictor.answer(predictor.predict(rows)))

    return await (run_in_threadpool(work) if format else by_size(request, predictor, work))


async def _predict_file(request: Request, predictor: Predictor) -> Response:
    async with request.form() as form:
        file, options = await required_file(form), form_options(form, "file", "format")
        format = _format(request, form.get("format"))
    if format != "json":
        return _download(predictor, predictor.predict_as_file(file, options, format))
    response = json_reply(predictor.answer(predictor.predict(predictor.read(file, options))))
    response.headers["Gabp-Model-Id"] = predictor.loaded.id
    return response


async def forecast(request: Request) -> Response:
    """Go on from the end of the series, or from a history sent as JSON rows or as a file."""
    predictor = await predictor_for(request)
    given: list[Any]
    format: Any
    if is_form(request):
        async with request.form() as form:
            options = form_options(form, "file", "future", "horizon", "format")
            asked = parse(ForecastRequest, {"horizon": form.get("horizon") or None})
            files = [await form_file(form, name) for name in ("file", "future")]
            format = _format(request, form.get("format")) or "csv"
        given = [file and predictor.read(file, options) for file in files]
    else:
        asked, format = parse(ForecastRequest, await json_body(request)), _format(request) or "json"
        given = [asked.history, asked.future]

    def work() -> Response:
        steps = predictor.forecast(asked.horizon, *given)
        if format == "json":
            return json_reply(predictor.answer(steps))
        return _download(predictor, predictor.forecast_as_file(steps, format))

    return await run_in_threadpool(work)


async def optimize(request: Request, goal: OptimizeSubmission) -> Response:
    """Search for the inputs that minimise, maximise or hit targets, under constraints."""
    return json_reply((await predictor_for(request)).optimize(goal).model_dump())


async def explain(request: Request, asked: ExplainRequest) -> Response:
    """Shapley values, which add up to each prediction."""
    return json_reply((await predictor_for(request)).explain(asked))


async def evaluate(request: Request, language: Wording = "en") -> Response:
    """A job's metrics on new labelled rows. `format` gives each row as csv or xlsx, or the figures as zip."""
    predictor, known = await predictor_for(request), (*FORMATS, "zip")
    if is_form(request):
        async with request.form() as form:
            file, options = await required_file(form), form_options(form, "file", "format", "against")
            format, against = _format(request, form.get("format"), known), str(form.get("against", ""))
        found = evaluations.evaluate_model(predictor, predictor.read(file, options, labelled=True), against)
    else:
        asked, format = parse(EvaluateRequest, await json_body(request)), _format(request, None, known)
        found = evaluations.evaluate_model(predictor, asked.rows, asked.against)
    if format == "zip":
        return _download(predictor, evaluations.figure_archive(found, words(language)))
    if format in ("csv", "xlsx"):
        return _download(predictor, table_download(with_row_numbers(found.rows), "evaluation", format))
    return json_reply(dumped(evaluations.scores(predictor, found), words(language)))


def in_path(name: str) -> dict[str, Any]:
    return {"name": name, "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}


def _in_query(*formats: str) -> dict[str, Any]:
    return {"name": "format", "in": "query", "schema": {"type": "string", "enum": list(formats)}}


_PREDICT = documented_body(PredictRequest, file="A table with the model's inputs.")
_FORECAST = documented_body(
    ForecastRequest,
    file="The history.",
    future="The other inputs for the steps ahead.",
    horizon="Steps ahead.",
)
_EVALUATE = documented_body(
    EvaluateRequest,
    file="A table with the inputs and the true values.",
    against="Another model's id, or a deployment's name.",
)


def _add_routes(resource: str, parameter: str) -> None:
    path = f"/v1/{resource}/{{{parameter}}}"
    routes: list[tuple[Callable[..., Any], type, dict[str, Any], Sequence[str]]] = [
        (predict, Predictions, _PREDICT, FORMATS),
        (forecast, Forecast, _FORECAST, FORMATS),
        (evaluate, Scores, _EVALUATE, (*FORMATS, "zip")),
        (optimize, BestInputs, {}, ()),
        (explain, Contributions, {}, ()),
    ]
    for endpoint, answer, body, formats in routes:
        extra = {**body, "parameters": [in_path(parameter), *([_in_query(*formats)] if formats else [])]}
        files = (A_FILE if "zip" in formats else OR_A_TABLE) if formats else None
        router.post(
            f"{path}/{endpoint.__name__}", response_model=answer, responses=files, openapi_extra=extra
        )(endpoint)


_add_routes("models", "id")
_add_routes("deployments", "name")
