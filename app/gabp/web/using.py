"""Predict, forecast and optimise from a form, alike on a model's page and on a deployment's."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

from fastapi import Response
from fastapi.concurrency import run_in_threadpool

from gabp.api.bodies import form_file, required_file
from gabp.api.replies import attachment
from gabp.charts.catalogue import numbered
from gabp.charts.explanations import explanation_figures
from gabp.charts.forecast import forecast_figures
from gabp.charts.front import front_figures
from gabp.design.answers import settings_table
from gabp.errors import InvalidInputError
from gabp.model.binding import as_table
from gabp.model.content import raw_label
from gabp.model.inputs import Input
from gabp.services import predictions
from gabp.services.cache import Address, Loaded
from gabp.services.files import File, table_download
from gabp.services.jobs import job_rows
from gabp.services.models import get_model
from gabp.services.schemas.models import ForecastRequest
from gabp.spec.base import parse
from gabp.spec.optimize import OptimizeRequest
from gabp.store.errors import NotFoundError
from gabp.tables.table import Table
from gabp.web.deployments import show_deployment
from gabp.web.forms import Form, typed_number
from gabp.web.models import show_model
from gabp.web.pages import CurrentVisit, Visit, page_router
from gabp.web.wording import NOT_A_NUMBER

MOST_FORECAST_FIGURES = 6

router = page_router()


def _cell(form: Form, field: str, one: Input) -> Any:
    """None for an empty field."""
    if one.type == "text":
        return next(iter(form.chosen(field, one.categories)), None)
    if one.type == "date" or not form[field]:
        return form[field] or None
    if isinstance(value := typed_number(form[field]), str):
        raise InvalidInputError(NOT_A_NUMBER, field)
    return value


def _predict(visit: Visit, loaded: Loaded) -> dict[str, Any]:
    row = {one.name: _cell(visit.form, f"input-{at}", one) for at, one in enumerate(loaded.model.inputs)}
    prediction, figures = predictions.predict_rows(visit.service, loaded, [row]), []
    if visit.form["explain"]:
        every = explanation_figures(loaded.model, as_table([row], loaded.model.inputs), visit.say)
        figures = numbered([one for one in every if one.name in ("shapley-row", "response")])
    return {"row": row, "prediction": prediction, "figures": figures}


def _optimize(visit: Visit, loaded: Loaded) -> dict[str, Any] | Response:
    form, model, fixed, bounds = visit.form, loaded.model, {}, {}
    for at, one in enumerate(model.inputs):
        held, low, high = (_cell(form, f"{role}-{at}", one) for role in ("fixed", "low", "high"))
        if held is not None:
            fixed[one.name] = held
        if (low, high) != (None, None):
            ends = ((low, one.low), (high, one.high))
            bounds[one.name] = [raw_label(one, usual) if given is None else given for given, usual in ends]
    names = model.classes or model.targets
    weights = {
        name: typed_number(form[f"weight-{at}"])
        for at, name in enumerate(names)
        if form[f"weight-{at}"] and form[f"goal-{at}"]
    }
    request = form.aims(names) | {
        "fixed": fixed,
        "bounds": bounds,
        "weights": weights,
        "extrapolate": bool(form["extrapolate"]),
    }
    best = predictions.optimize_inputs(loaded, parse(OptimizeRequest, request))
    if form["download"]:
        return attachment(table_download(settings_table(best.front), "front", "xlsx"))
    return {"optimum": best, "figures": numbered(front_figures(best, visit.say))}


def _past(visit: Visit, loaded: Loaded) -> Table | None:
    """The series that the model was trained on, while its job is kept."""
    with suppress(NotFoundError):
        if job_id := get_model(visit.service, loaded.id).job_id:
            return job_rows(visit.service, job_id)
    return None


def _forecast(
    visit: Visit, loaded: Loaded, history: File | None, future: File | None
) -> dict[str, Any] | Response:
    horizon = parse(
        ForecastRequest, {"horizon": typed_number(visit.form["horizon"]) if visit.form["horizon"] else None}
    ).horizon
    steps = predictions.forecast_files(visit.service, loaded, horizon, history, future)
    if visit.form["download"]:
        return attachment(predictions.answer_as_file(steps, None, "forecast", "csv"))
    past = None if history else _past(visit, loaded)
    figures = numbered(
        forecast_figures(
            loaded.model, lambda: steps, [*dict.fromkeys(steps.series)] or [None], past, visit.say
        )
    )
    return {"forecast": predictions.answer(loaded, steps), "figures": figures[:MOST_FORECAST_FIGURES]}


def _add_route(kind: Literal["model", "deployment"], show: Callable[..., Response]) -> None:
    @router.post(f"/{kind}s/{{name}}/{{use}}")
    async def use_model(
        visit: CurrentVisit, name: str, use: Literal["predict", "batch", "forecast", "optimize"]
    ) -> Response:
        service, form = visit.service, visit.form
        loaded = await run_in_threadpool(service.models.get, Address(kind, name))
        answer: dict[str, Any] | Response = {}
        with form.attempt(use):
            if use == "predict":
                answer = await run_in_threadpool(_predict, visit, loaded)
            elif use == "optimize":
                answer = await service.heavy(_optimize, visit, loaded)
            elif use == "forecast":
                history, future = [await form_file(form.posted, field) for field in ("history", "future")]
                answer = await service.heavy(_forecast, visit, loaded, history, future)
            else:
                file = await required_file(form.posted)
                answer = attachment(await service.heavy(predictions.predict_file, service, loaded, file))
        return (
            answer if isinstance(answer, Response) else await run_in_threadpool(show, visit, name, **answer)
        )


_add_route("model", show_model)
_add_route("deployment", show_deployment)
