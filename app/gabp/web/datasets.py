"""Datasets: how each was read, and reading one again."""

from typing import Any

import numpy as np
from fastapi import Response
from starlette.datastructures import FormData

from gabp.api.bodies import form_file
from gabp.api.replies import attachment
from gabp.learning.data.columns import default_inputs
from gabp.services import datasets, experiments
from gabp.services.jobs import list_jobs
from gabp.spec.base import parse
from gabp.spec.optimize import SuggestRequest
from gabp.store.jobs import JobFilter
from gabp.store.records import Paging
from gabp.tables.options import ReadOptions
from gabp.web.fields import fields_of, read_options, shown
from gabp.web.forms import typed_number
from gabp.web.pages import CurrentVisit, page_router, see

RECENT_JOBS = 10
NEXT_PAGES = ("train", "compare", "suggest")

router = page_router("/datasets")


@router.get("/{id}")
def dataset_page(visit: CurrentVisit, id: str) -> Response:
    dataset = datasets.get_dataset(visit.service, id)
    if not visit.form.part:
        used = dataset.options.model_dump(exclude={"types"})
        visit.form.posted = FormData({name: shown(value) for name, value in used.items()})
    jobs = list_jobs(visit.service, Paging(RECENT_JOBS), JobFilter(dataset_id=id, standalone=True))
    return visit.page(
        "dataset.html", dataset=dataset, options=fields_of(ReadOptions, visit.form), jobs=jobs.items
    )


@router.post("/{id}")
async def read_again(visit: CurrentVisit, id: str) -> Response:
    service, form = visit.service, visit.form
    dataset = datasets.get_dataset(service, id)
    types = {
        column.name: type
        for position, column in enumerate(dataset.columns)
        if (type := form[f"type-{position}"])
        and (type != column.type or column.name in dataset.options.types)
    }
    with form.attempt("read"):
        options, targets = read_options(form), await form_file(form.posted, "targets")
        if types and options != dataset.options.model_copy(update={"types": {}}):  # It may be another sheet.
            present = datasets.column_names(service, dataset, options)
            types = {name: type for name, type in types.items() if name in present}
        if (options := read_options(form, types=types)) != dataset.options or targets:
            dataset = datasets.reread_dataset(service, id, options, visit.key, targets)
        return see(f"/datasets/{dataset.id}" + (f"/{form['then']}" if form["then"] in NEXT_PAGES else ""))
    return dataset_page(visit, id)


@router.api_route("/{id}/suggest", methods=["GET", "POST"])
def suggest(visit: CurrentVisit, id: str) -> Response:
    service, form, found = visit.service, visit.form, None
    dataset, table = datasets.get_dataset(service, id), datasets.dataset_table(service, id)
    roles = {column: form[f"goal-{at}"] for at, column in enumerate(table.columns)}
    with form.attempt("suggest"):
        if form.posted:
            request: dict[str, Any] = form.aims(table.names) | {
                "count": typed_number(form["count"]),
                "bounds": {},
                "fixed": {},
            }
            for field, role in (("inputs", "setting"), ("responses", "response")):
                request[field] = [column.name for column in roles if roles[column] == role]
            for at, column in enumerate(table.columns):
                if form[f"low-{at}"] or form[f"high-{at}"]:
                    ends = (
                        form[f"low-{at}"] or np.nanmin(column.values),
                        form[f"high-{at}"] or np.nanmax(column.values),
                    )
                    request["bounds"][column.name] = [typed_number(str(end)) for end in ends]
                if form[f"value-{at}"] and roles[column] == "setting":
                    request["fixed"][column.name] = typed_number(form[f"value-{at}"])
            if form["download"]:
                return attachment(
                    experiments.experiment_sheet(service, id, parse(SuggestRequest, request), "xlsx")
                )
            found = experiments.suggest_experiments(service, id, parse(SuggestRequest, request))
    useful = default_inputs(table.columns)[0]
    usual = ["setting" if column in useful else "unused" for column in table.columns[:-1]]
    return visit.page("suggest.html", dataset=dataset, usual=[*usual, "minimize"], found=found)
