"""The methods and examples that come with gabp."""

import hashlib
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from gabp.errors import InvalidInputError
from gabp.examples import EXAMPLES
from gabp.services.datasets import create_dataset
from gabp.services.files import File
from gabp.services.jobs import submit_job
from gabp.services.schemas.catalogue import ExampleInfo, Examples, MethodInfo, Methods
from gabp.services.schemas.jobs import Job, JobSubmission
from gabp.services.service import Service
from gabp.spec.base import parse
from gabp.spec.job import JobRequest
from gabp.spec.methods import METHODS, MethodSpec
from gabp.spec.overrides import described
from gabp.store.errors import NotFoundError


@cache
def list_methods() -> Methods:
    items = [MethodInfo(**described(name)) for name in METHODS]
    return Methods(items=items, settings_schema=TypeAdapter(MethodSpec).json_schema())


def list_examples() -> Examples:
    return Examples(items=[ExampleInfo(**one.described) for one in EXAMPLES.values()])


def run_example(
    service: Service, name: str, changes: dict[str, Any] | None = None, key: str | None = None
) -> Job:
    """`changes` replace fields of the example's job, and `paper: true` among them takes the paper's settings.
    The dataset is stored once and then reused."""
    if name not in EXAMPLES:
        raise NotFoundError("example", name)
    example, changes = EXAMPLES[name], dict(changes or {})
    paper = changes.pop("paper", False)
    if not isinstance(paper, bool):
        raise InvalidInputError("paper: Give true or false.", "paper")
    job = {**(example.paper_job if paper else example.job), **changes}
    if job.get("method") != example.job.get("method"):  # The example's overrides are of its own method.
        job["overrides"] = changes.get("overrides", {})
    parse(JobRequest, job)
    data = example.data()
    identity = f"example {name} {hashlib.sha256(data).hexdigest()}"
    dataset = create_dataset(service, File(data, example.filename), key=identity)
    return submit_job(service, parse(JobSubmission, {**job, "dataset_id": dataset.id}), key)
