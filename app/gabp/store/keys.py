"""Named keys, and the sessions of browsers. Only hashes are kept."""

from sqlalchemy import Connection, delete, insert, select

from gabp.store import records
from gabp.store.database import now
from gabp.store.records import Record
from gabp.store.schema import keys, sessions


def key_by_hash(connection: Connection, hash: str) -> Record | None:
    row = connection.execute(select(*keys.c["id", "name", "role"]).where(keys.c.hash == hash)).first()
    return row._asdict() if row else None


def delete_key(connection: Connection, id: str) -> None:
    records.get(connection, keys, id, "id")
    connection.execute(delete(keys).where(keys.c.id == id))


def open_session(connection: Connection, hash: str, key_id: str | None, seconds: float) -> None:
    connection.execute(delete(sessions).where(sessions.c.expires_at < now()))
    connection.execute(insert(sessions).values(hash=hash, key_id=key_id, expires_at=now() + seconds))


def session_by_hash(connection: Connection, hash: str) -> Record | None:
    """Its key, whose values are None for the server's own token."""
    query = select(*keys.c["id", "name", "role"]).select_from(sessions.outerjoin(keys))
    row = connection.execute(query.where(sessions.c.hash == hash, sessions.c.expires_at > now())).first()
    return row._asdict() if row else None


def close_session(connection: Connection, hash: str) -> None:
    connection.execute(delete(sessions).where(sessions.c.hash == hash))
