"""Jobs as users submit, cancel and delete them. What workers do with them is in `leases`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from gabp.learning.plan import Plan
from gabp.store import records
from gabp.store.blobs import delete_blobs
from gabp.store.database import now
from gabp.store.errors import ConflictError, QueueFullError
from gabp.store.records import Idempotency, Paging, Record
from gabp.store.schema import UNFINISHED, datasets, jobs


@dataclass(frozen=True)
class JobFilter:
    status: str | None = None
    dataset_id: str | None = None
    comparison_id: str | None = None
    standalone: bool = False


def job_values(dataset_id: str, plan: Plan, **more: Any) -> Record:
    return {
        "id": records.new_id(jobs),
        "status": "queued",
        "name": records.usual_name(plan.spec.target, plan.spec.method),
        "dataset_id": dataset_id,
        "test_dataset_id": plan.spec.split.test_dataset_id,
        "spec": plan.spec,
        "notes": plan.notes,
        **dict.fromkeys(
            ("turn", "token", "crashes", "seconds", "checkpoint_generations", "checkpoint_epochs"), 0
        ),
        **more,
    }


def enqueue(connection: Connection, new_jobs: Sequence[Record], limit: int) -> None:
    """Needs an exclusive transaction."""
    for dataset_id in {job[name] for job in new_jobs for name in ("dataset_id", "test_dataset_id")} - {None}:
        records.get(connection, datasets, dataset_id, "id")
    queued = count_queued(connection)
    if queued + len(new_jobs) > limit:
        raise QueueFullError(
            "{queued:,} jobs are queued and this adds {count:,}; the limit (max_queued_jobs) is "
            "{limit:,}. Try again when some have run.",
            queued=queued,
            count=len(new_jobs),
            limit=limit,
        )
    connection.execute(insert(jobs).values(created_at=now()), new_jobs)


def add_job(
    connection: Connection, dataset_id: str, plan: Plan, once: Idempotency | None, limit: int, **more: Any
) -> str:
    if earlier := records.made_before(connection, jobs, once):
        return earlier
    job = job_values(dataset_id, plan, **records.keys(once), **more)
    enqueue(connection, [job], limit)
    return str(job["id"])


def list_jobs(connection: Connection, paging: Paging, only: JobFilter) -> Record:
    conditions = records.matching(
        jobs, status=only.status, dataset_id=only.dataset_id, comparison_id=only.comparison_id
    )
    if only.standalone:
        conditions.append(jobs.c.comparison_id.is_(None))
    return records.page(connection, jobs, paging, conditions, without=("report", "notes"))


def cancel_jobs(connection: Connection, which: ColumnElement[bool]) -> None:
    """Takes effect at once: a worker that holds one of these jobs finds its next write refused."""
    statement = update(jobs).where(which, jobs.c.status.in_(UNFINISHED)).returning(jobs.c.id)
    cancelled = connection.scalars(statement.values(status="cancelled", finished_at=now())).all()
    delete_blobs(connection, list(cancelled))


def cancel_job(connection: Connection, id: str) -> None:
    cancel_jobs(connection, jobs.c.id == id)


def delete_job(connection: Connection, id: str) -> None:
    job = records.get(connection, jobs, id, "status", "comparison_id")
    if job["comparison_id"]:
        raise ConflictError(
            "The job is part of {comparison_id}. Delete that instead.", comparison_id=job["comparison_id"]
        )
    if job["status"] in UNFINISHED:
        raise ConflictError("The job {id} has not ended. Wait, or cancel it first.", id=id)
    delete_blobs(connection, [id])
    connection.execute(delete(jobs).where(jobs.c.id == id))


def count_queued(connection: Connection) -> int:
    return connection.scalar(select(func.count()).where(jobs.c.status == "queued")) or 0


def count_by_status(connection: Connection) -> dict[str, int]:
    rows = connection.execute(select(jobs.c.status, func.count()).group_by(jobs.c.status))
    return dict(rows.all())


def oldest_queued_seconds(connection: Connection) -> float | None:
    age: float | None = connection.scalar(
        select(now() - func.min(jobs.c.created_at)).where(jobs.c.status == "queued")
    )
    return age
