"""Comparisons, fanned out as ordinary jobs and summed up when the last has ended."""

from collections import Counter

from gabp.learning.comparison.planning import plan_comparison
from gabp.learning.comparison.results import ComparisonResults
from gabp.learning.comparison.summary import RunResult, summarise_comparison
from gabp.learning.evaluation.report import Report
from gabp.logs import log
from gabp.messages.message import Message
from gabp.services.jobs import check_memory, job_rows, tables_for, why_waiting
from gabp.services.schemas.common import Page
from gabp.services.schemas.comparisons import Comparison, ComparisonItem, ComparisonSubmission
from gabp.services.service import Service
from gabp.spec.comparison import ComparisonSpec
from gabp.store import comparisons as stored
from gabp.store import records
from gabp.store.jobs import job_values
from gabp.store.records import Paging, Record, idempotency
from gabp.store.schema import Status, comparisons, jobs
from gabp.store.traces import read_trace


def submit_comparison(service: Service, request: ComparisonSubmission, key: str | None = None) -> Comparison:
    once = idempotency(key, request)
    with service.database.read() as connection:
        id = records.made_before(connection, comparisons, once)
    if id is None:
        table, test_table = tables_for(service, request.dataset_id, request.split)
        planned = plan_comparison(table, request, test_table)
        for run in planned.runs:
            check_memory(service, run.plan)
        runs = [
            job_values(request.dataset_id, run.plan, arm=run.arm, repeat=run.repeat) for run in planned.runs
        ]
        ids = {(run["arm"], run["repeat"]): run["id"] for run in runs}
        for values, run in zip(runs, planned.runs, strict=True):
            values["follows"] = ids.get((run.follows, run.repeat))
        spec, limit = planned.spec, service.settings.max_queued_jobs
        with service.database.exclusive() as connection:
            id = stored.add_comparison(connection, request.dataset_id, spec, runs, once, limit)
        log.info("Comparison accepted", extra={"comparison_id": id, "jobs": len(runs)})
    return get_comparison(service, id)


def get_comparison(service: Service, id: str) -> Comparison:
    with service.database.read() as connection:
        record = records.get(connection, comparisons, id)
        runs = stored.list_runs(connection, id)
        counts = Counter(run["status"] for run in runs)
        waiting = why_waiting(service, connection) if counts["queued"] and not counts["running"] else None
    record = _described(record, counts)
    if record["status"] == "succeeded" and record["results"] is None:
        record["results"] = _summarise(service, record, [run for run in runs if run["status"] == "succeeded"])
    failed = next((run for run in runs if run["status"] == "failed"), None)
    error = failed and Message("{id} ({arm}, repeat {repeat}) failed: {error}", **failed)
    return Comparison.model_validate({**record, "jobs": runs, "waiting": waiting, "error": error})


def list_comparisons(service: Service, paging: Paging) -> Page[ComparisonItem]:
    with service.database.read() as connection:
        page = records.page(connection, comparisons, paging, without=("results",))
        counts = stored.count_runs(connection, [item["id"] for item in page["items"]])
    items = [_described(item, counts[item["id"]]) for item in page["items"]]
    return Page[ComparisonItem].model_validate({**page, "items": items})


def cancel_comparison(service: Service, id: str) -> Comparison:
    with service.database.deleting() as connection:
        stored.cancel_comparison(connection, id)
    return get_comparison(service, id)


def delete_comparison(service: Service, id: str) -> None:
    """Its jobs go with it. Their models stay."""
    with service.database.deleting() as connection:
        stored.delete_comparison(connection, id)


def _status(counts: Counter[str], cancelled: bool) -> Status:
    if counts["queued"] == counts.total():
        return "queued"
    if counts["queued"] or counts["running"]:
        return "running"
    if cancelled or counts["cancelled"] == counts.total():
        return "cancelled"
    return "succeeded" if counts["succeeded"] else "failed"  # The results note any runs that did not.


def _described(record: Record, counts: Counter[str]) -> Record:
    finished = counts.total() - counts["queued"] - counts["running"]
    progress = {"jobs": counts.total(), "finished": finished, "fraction": finished / max(counts.total(), 1)}
    return {**record, "status": _status(counts, record["cancelled"]), "progress": progress}


def _summarise(service: Service, record: Record, runs: list[Record]) -> ComparisonResults:
    """Done on the first read and kept. Two readers at once would write the same."""
    results = []
    for run in runs:
        with service.database.read() as connection:
            report = Report.model_validate(records.get(connection, jobs, run["id"], "report")["report"])
            best_losses: dict[str, list[float | None]] = {}
            for row in read_trace(connection, run["id"], "generations"):
                best_losses.setdefault(row["stage"], []).append(row["best_loss"])
        rows = job_rows(service, run["id"], "test")
        results.append(RunResult(run["arm"], run["repeat"], report, rows, run["seconds"], best_losses))
    summary = summarise_comparison(ComparisonSpec.model_validate(record["spec"]), results)
    with service.database.write() as connection:
        stored.save_results(connection, record["id"], summary)
    return summary
