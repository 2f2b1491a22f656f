"""The first page: upload a table, or run an example."""

from fastapi import Response
from starlette.datastructures import FormData

from gabp.api.bodies import form_file, required_file
from gabp.errors import InvalidInputError
from gabp.examples import EXAMPLES
from gabp.services.catalogue import run_example
from gabp.services.datasets import create_dataset
from gabp.services.files import File
from gabp.services.jobs import list_jobs
from gabp.store.jobs import JobFilter
from gabp.store.records import Paging
from gabp.tables.options import ReadOptions
from gabp.web.fields import fields_of, read_options
from gabp.web.forms import Form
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


async def _table_and_targets(form: Form) -> tuple[File, ReadOptions, File | None]:
    """Of two files that are dropped together, the smaller holds the targets."""
    dropped, targets = form.posted.getlist("file"), await form_file(form.posted, "targets")
    if len(dropped) > 2 - bool(targets):
        raise InvalidInputError("Give one table, or one of inputs and one of targets.", "file")
    files = [await required_file(FormData({"file": one})) for one in dropped or [""]]
    files.sort(key=lambda file: -len(file.data))
    return files[0], read_options(form), files[1] if files[1:] else targets


@router.post("/")
async def upload(visit: CurrentVisit) -> Response:
    service, form = visit.service, visit.form
    with form.attempt("upload"):
        dataset = create_dataset(service, *await _table_and_targets(form), key=visit.key)
        return see(f"/datasets/{dataset.id}")
    return start_page(visit)


@router.post("/examples/{name}")
def example(visit: CurrentVisit, name: str) -> Response:
    return see(f"/jobs/{run_example(visit.service, name, None, visit.key).id}")
