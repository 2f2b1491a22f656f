"""Datasets: how each was read, and reading one again."""

from fastapi import Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from gabp.api.parameters import CurrentPaging
from gabp.services import datasets
from gabp.services.jobs import list_jobs
from gabp.spec.base import parse
from gabp.store.jobs import JobFilter
from gabp.store.records import Paging
from gabp.tables.options import ReadOptions
from gabp.web.fields import fields_of, request_from, shown
from gabp.web.pages import CurrentVisit, page_router, see

RECENT_JOBS = 10

router = page_router("/datasets")


@router.get("")
def list_page(visit: CurrentVisit, paging: CurrentPaging) -> Response:
    return visit.page("datasets.html", page=datasets.list_datasets(visit.service, paging))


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
    dataset = await run_in_threadpool(datasets.get_dataset, service, id)
    types = {
        column.name: type
        for position, column in enumerate(dataset.columns)
        if (type := form[f"type-{position}"])
        and (type != column.type or column.name in dataset.options.types)
    }
    with form.attempt("read"):
        options = parse(ReadOptions, {**request_from(fields_of(ReadOptions, form), form), "types": types})
        if options != dataset.options:
            dataset = await service.heavy(datasets.reread_dataset, service, id, options)
        return see(f"/datasets/{dataset.id}")
    return await run_in_threadpool(dataset_page, visit, id)


@router.post("/{id}/delete")
def delete(visit: CurrentVisit, id: str) -> Response:
    datasets.delete_dataset(visit.service, id)
    return see("/datasets")
