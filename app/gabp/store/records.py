"""What all resources share: ids, look-up, paging, and requests that are safe to repeat."""

import hashlib
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, Table, func, insert, select

from gabp.errors import InvalidInputError
from gabp.messages.terms import RESOURCES
from gabp.store.database import now
from gabp.store.errors import NotFoundError

Record = dict[str, Any]


@dataclass(frozen=True)
class Paging:
    """`after` is the `next` of the page before."""

    limit: int = 50
    after: int | None = None


@dataclass(frozen=True)
class Idempotency:
    """The caller's key for a request, and a hash of what it asked."""

    key: str
    request_hash: str


def new_id(table: Table) -> str:
    return f"{table.name.removesuffix('s')}-{secrets.token_hex(8)}"


def keys(once: Idempotency | None) -> Record:
    return {"idempotency_key": once.key, "request_hash": once.request_hash} if once else {}


def add(connection: Connection, table: Table, **values: Any) -> str:
    values = {"id": new_id(table), **values}
    connection.execute(insert(table).values(created_at=now()), values)
    return str(values["id"])


def get(connection: Connection, table: Table, id: str, *columns: str) -> Record:
    """The whole row, or only `columns`."""
    query = select(*(table.c[name] for name in columns)) if columns else select(table)
    row = connection.execute(query.where(table.c.id == id)).first()
    if row is None:
        raise NotFoundError(RESOURCES[table.name], id)
    return row._asdict()


def page(
    connection: Connection,
    table: Table,
    paging: Paging,
    conditions: Sequence[ColumnElement[bool]] = (),
    without: Collection[str] = (),
) -> Record:
    """Newest first. `without` names wide columns that a list does not show."""
    query = select(*(column for column in table.c if column.name not in without)).where(*conditions)
    if paging.after is not None:
        query = query.where(table.c.number < paging.after)
    rows = connection.execute(query.order_by(table.c.number.desc()).limit(paging.limit + 1)).all()
    return {
        "items": [row._asdict() for row in rows[: paging.limit]],
        "next": rows[paging.limit - 1].number if len(rows) > paging.limit else None,
        "total": connection.scalar(select(func.count()).select_from(table).where(*conditions)),
    }


def matching(table: Table, **values: Any) -> list[ColumnElement[bool]]:
    return [table.c[name] == value for name, value in values.items() if value is not None]


def made_before(connection: Connection, table: Table, once: Idempotency | None) -> str | None:
    """The id of what an earlier request with this key made."""
    if once is None:
        return None
    query = select(table.c.id, table.c.request_hash).where(table.c.idempotency_key == once.key)
    row = connection.execute(query).first()
    if row is not None and row.request_hash != once.request_hash:
        raise InvalidInputError("This Idempotency-Key was used for a different request.", "Idempotency-Key")
    return row.id if row else None


def idempotency(key: str | None, *request: BaseModel | bytes) -> Idempotency | None:
    if not key:
        return None
    digest = hashlib.sha256()
    for part in request:
        digest.update(part if isinstance(part, bytes) else part.model_dump_json().encode())
    return Idempotency(key, digest.hexdigest())
