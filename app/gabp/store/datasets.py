"""Datasets: the user's own bytes, and the table read from them. Neither ever changes."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, delete, insert, or_, select, update

from gabp.messages.message import listed
from gabp.store import records
from gabp.store.blobs import Kind, delete_blobs, pieces, read_blob
from gabp.store.database import Database, now
from gabp.store.errors import ConflictError, DiskFullError
from gabp.store.records import Idempotency, Paging, Record
from gabp.store.schema import UNFINISHED, blobs, datasets, jobs
from gabp.tables.storage import table_from_bytes
from gabp.tables.table import Table

ABANDONED_SECONDS = 3600


def add_dataset(
    database: Database, contents: Mapping[Kind, bytes], once: Idempotency | None, **values: Any
) -> str:
    """A transaction for each piece: SQLite has one writer, and jobs must not wait for a big file."""
    if not database.has_room(sum(map(len, contents.values()))):  # Else clearing up would use the spare.
        raise DiskFullError
    with database.write() as connection:
        id = records.add(connection, datasets, ready=False, **values)
    try:
        for kind, data in contents.items():
            for piece in pieces(id, kind, data):
                with database.write() as connection:
                    connection.execute(insert(blobs), piece)
    except DiskFullError:
        with database.deleting() as connection:
            _remove(connection, id)
        raise
    with database.exclusive() as connection:
        if earlier := records.made_before(connection, datasets, once):
            _remove(connection, id)
            return earlier
        connection.execute(
            update(datasets).where(datasets.c.id == id).values(ready=True, **records.keys(once))
        )
    return id


def list_datasets(connection: Connection, paging: Paging) -> Record:
    return records.page(connection, datasets, paging, [datasets.c.ready], without=("summary", "options"))


def names_like(connection: Connection, start: str) -> set[str]:
    return set(
        connection.scalars(select(datasets.c.name).where(datasets.c.name.startswith(start, autoescape=True)))
    )


def load_table(connection: Connection, id: str) -> Table:
    records.get(connection, datasets, id, "id")
    return table_from_bytes(read_blob(connection, id, "table"))


def delete_dataset(connection: Connection, id: str) -> None:
    records.get(connection, datasets, id, "id")
    uses = or_(jobs.c.dataset_id == id, jobs.c.test_dataset_id == id)
    if users := connection.scalars(select(jobs.c.id).where(uses, jobs.c.status.in_(UNFINISHED))).all():
        raise ConflictError(
            "The dataset is in use by {items}. Wait, or cancel first.", items=listed(users, 5)
        )
    _remove(connection, id)


def delete_abandoned_uploads(database: Database) -> None:
    """What a server left behind when it died in the middle of `add_dataset`."""
    query = select(datasets.c.id).where(~datasets.c.ready, datasets.c.created_at < now() - ABANDONED_SECONDS)
    with database.read() as connection:
        abandoned = connection.scalars(query).all()
    for id in abandoned:
        with database.write() as connection:
            _remove(connection, id)


def _remove(connection: Connection, id: str) -> None:
    delete_blobs(connection, [id])
    connection.execute(delete(datasets).where(datasets.c.id == id))
