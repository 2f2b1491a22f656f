"""Who owns a job. A claim raises the job's token, and every later write must show that token."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, exists, func, select, update

from gabp.learning.progress.monitor import Checkpoint
from gabp.logs import log
from gabp.messages.message import Message
from gabp.store.blobs import delete_blobs, write_blob
from gabp.store.database import Database, now
from gabp.store.records import Record
from gabp.store.schema import UNFINISHED, jobs

MAX_CRASHES = 3
CRASHED = Message(
    "The worker died or stopped answering {limit} times at the same point of this job. It may have "
    "run out of memory: try a smaller network or population, or fewer rows.",
    limit=MAX_CRASHES,
)

# Single jobs have turn 0, so they pass the jobs of a comparison; comparisons take turns with each other.
_FOLLOWED = jobs.alias("followed")
_WAITS = exists().where(_FOLLOWED.c.id == jobs.c.follows, _FOLLOWED.c.status.in_(UNFINISHED))
_NEXT = (
    select(jobs.c.number)
    .where(jobs.c.status == "queued", ~_WAITS)
    .order_by(jobs.c.turn, jobs.c.number)
    .limit(1)
)


class LeaseLostError(Exception):
    """The job was cancelled, or given to another worker."""


@dataclass(frozen=True)
class Lease:
    job_id: str
    token: int
    seconds: float

    @property
    def held(self) -> ColumnElement[bool]:
        return (jobs.c.id == self.job_id) & (jobs.c.token == self.token) & (jobs.c.status == "running")


def claim(database: Database, worker: str, seconds: float) -> tuple[Lease, Record] | None:
    with database.read() as connection:  # An idle worker asks often, and must not take the write lock.
        if connection.scalar(_NEXT) is None:
            return None
    statement = (
        update(jobs)
        .where(jobs.c.number == _NEXT.with_for_update(skip_locked=True).scalar_subquery())
        .values(
            status="running",
            worker=worker,
            token=jobs.c.token + 1,
            lease_until=now() + seconds,
            started_at=func.coalesce(jobs.c.started_at, now()),
        )
        .returning(jobs)
    )
    with database.write() as connection:
        job = connection.execute(statement).first()
    return (Lease(job.id, job.token, seconds), job._asdict()) if job else None


def check(connection: Connection, lease: Lease) -> None:
    if connection.scalar(select(jobs.c.number).where(lease.held)) is None:
        raise LeaseLostError


def renew(connection: Connection, lease: Lease, **values: Any) -> None:
    """Comes first in each of a worker's transactions: it locks the row, or ends the transaction."""
    statement = update(jobs).where(lease.held).values(lease_until=now() + lease.seconds, **values)
    if connection.execute(statement).rowcount == 0:
        raise LeaseLostError


def save_checkpoint(connection: Connection, lease: Lease, checkpoint: Checkpoint, fraction: float) -> None:
    further = (
        (func.coalesce(jobs.c.checkpoint_fraction, -1) < fraction)
        | (jobs.c.checkpoint_generations < checkpoint.generations)
        | (jobs.c.checkpoint_epochs < checkpoint.epochs)
    )
    renew(
        connection,
        lease,
        crashes=case((further, 0), else_=jobs.c.crashes),
        checkpoint_fraction=fraction,
        checkpoint_generations=checkpoint.generations,
        checkpoint_epochs=checkpoint.epochs,
    )
    delete_blobs(connection, [lease.job_id], "checkpoint")
    write_blob(connection, lease.job_id, "checkpoint", checkpoint.data)


def hand_back(connection: Connection, lease: Lease) -> None:
    renew(connection, lease, status="queued")


def finish(connection: Connection, lease: Lease, **values: Any) -> None:
    renew(connection, lease, finished_at=now(), **values)
    delete_blobs(connection, [lease.job_id], "checkpoint")


def overdue_workers(connection: Connection) -> Sequence[str]:
    query = select(jobs.c.worker).where(jobs.c.status == "running", jobs.c.lease_until < now())
    return connection.scalars(query).all()


def recover(database: Database, dead_workers: Sequence[str] = ()) -> None:
    """Queues again each job whose lease ran out or whose worker is known to be dead, or gives up on it."""
    lost = select(jobs.c.id, jobs.c.crashes, jobs.c.worker).where(
        jobs.c.status == "running", (jobs.c.lease_until < now()) | jobs.c.worker.in_(dead_workers)
    )
    with database.read() as connection:
        if connection.execute(lost).first() is None:
            return
    with database.write() as connection:
        for id, crashes, worker in connection.execute(lost.with_for_update(skip_locked=True)).all():
            values: Record = {"status": "queued"}
            if crashes + 1 >= MAX_CRASHES:
                values = {"status": "failed", "error": CRASHED, "finished_at": now()}
                delete_blobs(connection, [id])
            connection.execute(update(jobs).where(jobs.c.id == id).values(crashes=crashes + 1, **values))
            log.warning(
                "Job lost its worker", extra={"job_id": id, "worker": worker, "status": values["status"]}
            )
