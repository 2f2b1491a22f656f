"""Tells the database, again and again, that this worker is alive."""

import os
import threading
from contextlib import suppress

from gabp.store.database import Database
from gabp.store.errors import UnavailableError
from gabp.store.workers import announce, withdraw, worker_name


class Presence:
    def __init__(self, database: Database, seconds: float, name: str | None = None) -> None:
        self._database, self._seconds, self._name = database, seconds, name
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._run, name="presence", daemon=True)

    def begin(self) -> None:
        self._thread.start()

    def end(self) -> None:
        self._ended.set()
        if self._thread.is_alive():
            self._thread.join(1)

    def _run(self) -> None:
        name = self._name or worker_name(os.getpid())
        while not self._ended.is_set():
            with suppress(UnavailableError), self._database.write() as connection:
                announce(connection, name, self._seconds)
            self._ended.wait(self._seconds / 3)
        with suppress(UnavailableError), self._database.write() as connection:
            withdraw(connection, name)
