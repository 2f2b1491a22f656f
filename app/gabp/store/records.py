"""What all resources share: ids, look-up, paging, and requests that are safe to repeat."""

import hashlib
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, Table, func, insert, or_, select, update

from gabp.errors import InvalidInputError
from gabp.messages.terms import RESOURCES
from gabp.store.database import now
from gabp.store.errors import NotFoundError
from gabp.store.schema import datasets

Record = dict[str, Any]


Sort = Literal["newest", "oldest", "name", "error"]


@dataclass(frozen=True)
class Paging:
    """`after` is the `next` of the page before."""

    limit: int = 50
    after: int | None = None
    search: str = ""
    sort: Sort = "newest"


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
    query = select(*(table.c[name] for name in columns)) if columns else select(table, *dataset_name(table))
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
    """`without` names wide columns that a list does not show."""
    name, named = table.c.get("name", table.c.id), dataset_name(table)
    for word in paging.search.split():
        found = (column.icontains(word, autoescape=True) for column in (name, table.c.id, *named))
        conditions = [*conditions, or_(*found)]
    query = select(*(column for column in table.c if column.name not in without), *named).where(*conditions)
    newest, error = table.c.number.desc(), table.c.get("test_error", table.c.number)
    # The default order goes on from a row, so that new rows shift no page.
    if paging.sort == "newest":
        query = query if paging.after is None else query.where(table.c.number < paging.after)
    else:
        order = {"oldest": table.c.number, "name": func.lower(name), "error": error.nulls_last()}[paging.sort]
        query = query.order_by(order).offset(paging.after)
    rows = connection.execute(query.order_by(newest).limit(paging.limit + 1)).all()
    next = None
    if len(rows) > paging.limit:
        next = rows[-2].number if paging.sort == "newest" else (paging.after or 0) + paging.limit
    return {
        "items": [row._asdict() for row in rows[: paging.limit]],
        "next": next,
        "total": connection.scalar(select(func.count()).select_from(table).where(*conditions)),
    }


def dataset_name(table: Table) -> list[ColumnElement[str]]:
    if "dataset_id" not in table.c:
        return []
    return [select(datasets.c.name).where(datasets.c.id == table.c.dataset_id).label("dataset_name")]


def rename(connection: Connection, table: Table, id: str, name: str) -> None:
    get(connection, table, id, "id")
    connection.execute(update(table).where(table.c.id == id).values(name=name))


def usual_name(targets: Sequence[str], method: str) -> str:
    """Of a job or a model."""
    return f"{', '.join(targets)[:80]} · {method}"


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
