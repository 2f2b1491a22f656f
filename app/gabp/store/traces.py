"""A job's generations and epochs. They come by the thousand a second, so an SQL row holds a batch."""

from collections.abc import Sequence
from typing import Literal

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from gabp.learning.progress.monitor import Epoch, Generation
from gabp.store.records import Record
from gabp.store.schema import traces

BATCH_ROWS = 1000

TraceKind = Literal["generations", "epochs"]


def _of(job_id: str, kind: TraceKind) -> ColumnElement[bool]:
    return (traces.c.job_id == job_id) & (traces.c.kind == kind)


def append_trace(
    connection: Connection, job_id: str, kind: TraceKind, rows: Sequence[Generation] | Sequence[Epoch]
) -> None:
    """Safe to repeat after a commit whose answer was lost."""
    if rows:
        cut_trace(connection, job_id, kind, rows[0].index)
    for start in range(0, len(rows), BATCH_ROWS):
        batch = rows[start : start + BATCH_ROWS]
        values = {"job_id": job_id, "kind": kind, "last": batch[-1].index, "rows": batch}
        connection.execute(insert(traces), values)


def cut_trace(connection: Connection, job_id: str, kind: TraceKind, length: int) -> None:
    """Keeps the first `length` rows."""
    statement = delete(traces).where(_of(job_id, kind), traces.c.last >= length).returning(traces.c.rows)
    kept = [row for batch in connection.scalars(statement).all() for row in batch if row["index"] < length]
    if kept:
        connection.execute(insert(traces), {"job_id": job_id, "kind": kind, "last": length - 1, "rows": kept})


def read_trace(
    connection: Connection, job_id: str, kind: TraceKind, after: int = -1, limit: int | None = None
) -> list[Record]:
    query = select(traces.c.rows).where(_of(job_id, kind), traces.c.last > after).order_by(traces.c.last)
    if limit is not None:
        query = query.where(traces.c.last < after + limit + BATCH_ROWS)
    return [row for batch in connection.scalars(query) for row in batch if row["index"] > after][:limit]
