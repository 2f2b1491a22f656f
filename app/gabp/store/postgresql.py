"""PostgreSQL's connections. A frozen server still acknowledges packets, so only the client can give up."""

from typing import Any

import psycopg
from sqlalchemy import URL, Engine, event

# A connection first shows that the server is alive, which takes no time.
GREETING_SECONDS = 2
PARAMETERS = {
    "connect_timeout": str(GREETING_SECONDS),
    "tcp_user_timeout": "10000",
    "keepalives_idle": "10",
    "client_encoding": "utf8",  # A SQL_ASCII database would answer in bytes.
}


class _Impatient(psycopg.Connection[Any]):
    patience: float | None = GREETING_SECONDS

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or self.patience)
        except psycopg.errors._WaitTimeout:
            self.pgconn.finish()
            raise psycopg.OperationalError(f"no answer within {self.patience} s") from None


def with_defaults(url: URL) -> URL:
    return url.set(query={**PARAMETERS, **url.query})


def set_deadlines(engine: Engine, seconds: float | None) -> None:
    @event.listens_for(engine, "do_connect")
    def connect(_dialect: Any, _record: Any, arguments: Any, options: Any) -> _Impatient:
        # Behind PgBouncer, the next transaction may find another server that lacks a prepared statement.
        return _Impatient.connect(*arguments, **options, prepare_threshold=None)

    @event.listens_for(engine, "checkout")
    def greeted(connection: _Impatient, *_: Any) -> None:
        connection.patience = seconds

    @event.listens_for(engine, "checkin")
    def returned(connection: _Impatient | None, *_: Any) -> None:
        if connection is not None:
            connection.patience = GREETING_SECONDS
