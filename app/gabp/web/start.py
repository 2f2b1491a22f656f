"""The first page: upload a table, or run an example."""

from fastapi import Response
from fastapi.concurrency import run_in_threadpool

from gabp.api.bodies import form_file, required_file
from gabp.examples import EXAMPLES
from gabp.services.catalogue import run_example
from gabp.services.datasets import create_dataset
from gabp.services.jobs import list_jobs
from gabp.spec.base import parse
from gabp.store.jobs import JobFilter
from gabp.store.records import Paging
from gabp.tables.options import ReadOptions
from gabp.web.fields import fields_of, request_from
from gabp.web.pages import CurrentVisit, page_router, see

RECENT_JOBS = 5

router = page_router()


@router.get("/")
def start_page(visit: CurrentVisit) -> Response:
    return visit.page(
        "start.html",
        options=fields_of(ReadOptions, visit.form),
        examples=EXAMPLES.values(),
        megabytes=visit.service.limits.max_bytes / 2**20,
        recent=list_jobs(visit.service, Paging(RECENT_JOBS), JobFilter(standalone=True)).items,
    )


@router.post("/")
async def upload(visit: CurrentVisit) -> Response:
    service, form = visit.service, visit.form
    with form.attempt("upload"):
        file, targets = await required_file(form.posted), await form_file(form.posted, "targets")
        options = parse(ReadOptions, request_from(fields_of(ReadOptions, form), form))
        dataset = await service.heavy(create_dataset, service, file, options, targets)
        return see(f"/datasets/{dataset.id}")
    return await run_in_threadpool(start_page, visit)


@router.post("/examples/{name}")
def example(visit: CurrentVisit, name: str) -> Response:
    return see(f"/jobs/{run_example(visit.service, name).id}")
