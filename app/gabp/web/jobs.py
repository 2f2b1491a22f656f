"""Jobs: their progress while they run, and then their results."""

from fastapi import Response

from gabp.charts.catalogue import figures_of, numbered
from gabp.charts.traces import trace_figures
from gabp.services import jobs
from gabp.services.results import job_results
from gabp.tables.records import table_to_rows
from gabp.web.pages import CurrentVisit, page_router, see

SHOWN_ROWS = 100

router = page_router("/jobs")


@router.get("/{id}")
def job_page(visit: CurrentVisit, id: str, target: int = 0, explained: bool = False) -> Response:
    service, job = visit.service, jobs.get_job(visit.service, id)
    if job.status != "succeeded":
        generations, epochs = (
            jobs.job_trace(service, id, kind)["items"] for kind in ("generations", "epochs")
        )
        return visit.page(
            "job_progress.html", job=job, figures=numbered(trace_figures(generations, epochs, visit.say))
        )
    results, name = job_results(service, id, explained), job.target[target % len(job.target)]
    rows = results.rows.where("target", name)
    return visit.page(
        "job.html",
        job=job,
        target=name,
        explained=explained,
        figures=[one for one in figures_of(results, visit.say.language) if one.target in (None, name)],
        rows=table_to_rows(rows, 0, SHOWN_ROWS),
        row_count=rows.rows,
    )


@router.post("/{id}/cancel")
def cancel(visit: CurrentVisit, id: str) -> Response:
    jobs.cancel_job(visit.service, id)
    return see(f"/jobs/{id}")
