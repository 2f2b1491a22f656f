"""Connections and transactions that behave alike on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import URL, Connection, Double, Engine, create_engine, event, exc, make_url
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from gabp.errors import GabpError
from gabp.messages.message import Message
from gabp.settings import ServiceSettings
from gabp.store.errors import UnavailableError

CLUSTER_EXTRA = Message("In gabp's folder, run: pip install '.[cluster]'")
BUSY_SECONDS = 10
CONNECT_SECONDS = 3
ADVISORY_LOCK = int.from_bytes(b"gabp")


class now(FunctionElement[float]):
    """The database's clock, which all machines share."""

    type = Double()
    inherit_cache = True


@compiles(now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


class Database:
    def __init__(self, settings: ServiceSettings) -> None:
        url = _url(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = (
            _sqlite_engine(url) if self.is_sqlite else _postgresql_engine(url, settings.lease_seconds)
        )

    def read(self) -> AbstractContextManager[Connection]:
        """Each statement sees the latest commit and waits for no writer."""
        return self._transaction(None)

    def write(self) -> AbstractContextManager[Connection]:
        # After a plain BEGIN, SQLite fails a transaction that reads and then writes, whatever its timeout.
        return self._transaction("BEGIN IMMEDIATE" if self.is_sqlite else None)

    def exclusive(self) -> AbstractContextManager[Connection]:
        """One at a time across all processes: for a check and the write that depends on it."""
        if self.is_sqlite:
            return self.write()
        return self._transaction(f"SELECT pg_advisory_xact_lock({ADVISORY_LOCK})")

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self, opening: str | None) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                if opening:
                    connection.exec_driver_sql(opening)
                yield connection
        except exc.TimeoutError as error:
            raise UnavailableError("The database is too busy.") from error
        except exc.DBAPIError as error:
            if error.connection_invalidated or isinstance(error, exc.OperationalError):
                reason = str(error.orig).partition("\n")[0]
                raise UnavailableError("The database is unavailable: {reason}", reason=reason) from error
            raise


def _url(settings: ServiceSettings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.sqlite_file))
    try:
        url = make_url(settings.database_url.get_secret_value())
        if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
            return url.set(drivername="postgresql+psycopg")
        if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
            return url
    except (exc.ArgumentError, ValueError):
        pass
    raise GabpError("GABP_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE.")


def _engine(url: URL, **options: Any) -> Engine:
    return create_engine(
        url,
        json_serializer=lambda value: orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
        json_deserializer=orjson.loads,
        hide_parameters=True,
        pool_timeout=BUSY_SECONDS,
        **options,
    )


def _sqlite_engine(url: URL) -> Engine:
    file = Path(str(url.database))
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not file.exists():  # Closing a second handle on the file would drop this process's locks on it.
            file.touch(mode=0o600)
    except OSError as error:
        raise GabpError(
            "Cannot keep data in {path}: {reason}.", path=file.parent, reason=error.strerror
        ) from None
    engine = _engine(url, connect_args={"timeout": BUSY_SECONDS, "isolation_level": None}, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute(f"PRAGMA journal_size_limit = {64 * 2**20}")

    return engine


def _postgresql_engine(url: URL, lease_seconds: float) -> Engine:
    # The server ends the transaction of a frozen process, whose row locks would keep its job from others.
    idle = f"-c idle_in_transaction_session_timeout={int(max(lease_seconds, 2) * 1000)}"
    defaults = {"connect_timeout": str(CONNECT_SECONDS), "tcp_user_timeout": "10000", "keepalives_idle": "10"}
    query = {**defaults, **url.query, "options": f"{idle} {url.query.get('options', '')}"}
    try:
        return _engine(url.set(query=query), pool_pre_ping=True)
    except ImportError:
        raise GabpError("PostgreSQL needs the psycopg package. {advice}", advice=CLUSTER_EXTRA) from None
