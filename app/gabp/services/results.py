"""Gathers what the figures and the report of a job or a comparison are made from."""

from contextlib import suppress
from typing import Any

from gabp.charts.results import ComparisonOutcome, JobResults
from gabp.services.comparisons import get_comparison
from gabp.services.datasets import dataset_table, get_dataset
from gabp.services.jobs import get_job, job_rows, job_trace
from gabp.services.models import load_model
from gabp.services.service import Service
from gabp.store.errors import ConflictError, NotFoundError


def _data(service: Service, dataset_id: str | None) -> dict[str, Any]:
    """Results outlive their dataset."""
    if dataset_id is None:
        return {}
    dataset = get_dataset(service, dataset_id)
    options = dataset.options.model_dump(mode="json", exclude_defaults=True)
    return {"data": dataset, "data_name": dataset.name, "read_options": options}


def job_results(service: Service, id: str, explained: bool = True) -> JobResults:
    rows, job, model = job_rows(service, id), get_job(service, id), None
    assert job.report
    table = (
        dataset_table(service, job.dataset_id)
        if explained and job.dataset_id and job.task != "forecast"
        else None
    )
    if job.model_id and (table or job.task == "forecast"):
        with suppress(NotFoundError):
            model = load_model(service, job.model_id)
    generations, epochs = (job_trace(service, id, kind)["items"] for kind in ("generations", "epochs"))
    return JobResults(
        job.spec, job.report, rows, model, generations, epochs, table=table, **_data(service, job.dataset_id)
    )


def comparison_outcome(service: Service, id: str) -> ComparisonOutcome:
    comparison = get_comparison(service, id)
    if comparison.results is None:
        raise ConflictError("{id} has no results. Its status is {status}.", id=id, status=comparison.status)
    runs = (job for job in comparison.jobs if (job.arm, job.repeat) == (comparison.results.best_network, 0))
    best = next((job_results(service, job.id) for job in runs), None)
    return ComparisonOutcome(
        comparison.spec, comparison.results, best=best, **_data(service, comparison.dataset_id)
    )
