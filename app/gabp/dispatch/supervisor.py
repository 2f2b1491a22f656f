"""Keeps local worker processes alive, and recovers the jobs of any worker that is lost."""

import subprocess
import sys
import threading
import time
from types import TracebackType
from typing import Self

from gabp.logs import log
from gabp.settings import ServiceSettings
from gabp.store import leases
from gabp.store.database import Database
from gabp.store.datasets import delete_abandoned_uploads
from gabp.store.errors import UnavailableError
from gabp.store.workers import withdraw, worker_name

PERIOD_SECONDS = 0.5
TIDY_SECONDS = 600
STOP_SECONDS = 8


class Supervisor:
    def __init__(self, settings: ServiceSettings, database: Database) -> None:
        self.local_workers = 0 if settings.broker_url else settings.job_slots
        self._environment = settings.worker_environment()
        self._database = database
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._dead: list[str] = []
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="supervisor", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self._stopping.set()
        self._thread.join(STOP_SECONDS)
        deadline = time.monotonic() + STOP_SECONDS
        for process in self._processes.values():
            _close_input(process)
        for process in self._processes.values():
            try:
                process.wait(deadline - time.monotonic())
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def _run(self) -> None:
        tidy_at = 0.0
        while not self._stopping.is_set():
            try:
                self._replace_dead_workers()
                self._recover_jobs()
                if time.monotonic() > tidy_at:
                    delete_abandoned_uploads(self._database)
                    tidy_at = time.monotonic() + TIDY_SECONDS
            except UnavailableError:
                pass
            except Exception:
                log.exception("The supervisor met a fault and goes on")
            self._stopping.wait(PERIOD_SECONDS)

    def _replace_dead_workers(self) -> None:
        for name, process in list(self._processes.items()):
            if process.poll() is not None:
                log.warning("A worker ended", extra={"worker": name, "code": process.returncode})
                _close_input(self._processes.pop(name))
                self._dead.append(name)
        while len(self._processes) < self.local_workers:
            # -P keeps the files of the current folder from shadowing libraries.
            command = [sys.executable, "-P", "-m", "gabp_worker"]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, env=self._environment)
            self._processes[worker_name(process.pid)] = process

    def _recover_jobs(self) -> None:
        try:
            leases.recover(self._database, self._dead)
        except UnavailableError:
            if self._database.is_sqlite:
                self._end_overdue_workers()
            raise
        while self._dead:
            with self._database.write() as connection:
                withdraw(connection, self._dead[-1])
            self._dead.pop()

    def _end_overdue_workers(self) -> None:
        """A worker that froze within a transaction holds SQLite's only write lock until it dies."""
        with self._database.read() as connection:
            overdue = leases.overdue_workers(connection)
        for name in self._processes.keys() & overdue:
            self._processes[name].kill()


def _close_input(process: subprocess.Popen[bytes]) -> None:
    """A worker stops when its input closes, which also happens if this process is killed."""
    if process.stdin:
        process.stdin.close()
