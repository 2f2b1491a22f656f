"""Which workers are alive, so that a waiting job can say why it waits."""

import socket

from sqlalchemy import Connection, delete, func, insert, select

from gabp.store.database import now
from gabp.store.schema import jobs, workers


def worker_name(process_id: int) -> str:
    return f"{socket.gethostname()}:{process_id}"


def announce(connection: Connection, name: str, seconds: float) -> None:
    withdraw(connection, name)
    connection.execute(insert(workers).values(name=name, alive_until=now() + seconds))


def withdraw(connection: Connection, name: str) -> None:
    """Also forgets the workers that died without a word."""
    connection.execute(
        delete(workers).where((workers.c.name == name) | (workers.c.alive_until < now() - 3600))
    )


def count_alive(connection: Connection) -> int:
    return connection.scalar(select(func.count()).where(workers.c.alive_until > now())) or 0


def count_running_here(connection: Connection) -> int:
    here = jobs.c.worker.startswith(f"{socket.gethostname()}:", autoescape=True)
    return connection.scalar(select(func.count()).where(jobs.c.status == "running", here)) or 0
