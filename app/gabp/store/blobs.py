"""Files and arrays, in pieces, so that no statement is huge and no list of resources reads them."""

import io
from collections.abc import Iterator
from typing import Any, Literal

from sqlalchemy import Connection, Select, delete, insert, select

from gabp.messages.message import Message
from gabp.store.errors import NotFoundError
from gabp.store.schema import blobs

PIECE_BYTES = 8 * 2**20

Kind = Literal["file", "targets_file", "table", "checkpoint", "rows", "model"]


def pieces(owner: str, kind: Kind, data: bytes) -> Iterator[dict[str, Any]]:
    view = memoryview(data)
    for position, start in enumerate(range(0, len(data) or 1, PIECE_BYTES)):
        yield {"owner": owner, "kind": kind, "position": position, "data": view[start : start + PIECE_BYTES]}


def write_blob(connection: Connection, owner: str, kind: Kind, data: bytes) -> None:
    for piece in pieces(owner, kind, data):
        connection.execute(insert(blobs), piece)


def read_blob(connection: Connection, owner: str, kind: Kind) -> bytes:
    query = (
        select(blobs.c.data).where(blobs.c.owner == owner, blobs.c.kind == kind).order_by(blobs.c.position)
    )
    whole, found = io.BytesIO(), False
    for piece in connection.scalars(query):
        whole.write(piece)
        found = True
    if not found:
        raise NotFoundError(Message("{kind} for", kind=kind.replace("_", " ")), owner)
    return whole.getvalue()


def delete_blobs(connection: Connection, owners: list[str] | Select[Any], kind: Kind | None = None) -> None:
    statement = delete(blobs).where(blobs.c.owner.in_(owners))
    connection.execute(statement.where(blobs.c.kind == kind) if kind else statement)
