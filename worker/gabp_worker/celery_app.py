"""The Celery worker. `gabp worker` runs this module; `celery -A gabp_worker.celery_app worker` also works."""

import ctypes
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from functools import cache
from typing import Any

from celery import signals

from gabp.dispatch.broker import TASK, celery_application
from gabp.dispatch.processes import lower_priority
from gabp.logs import configure_logs
from gabp.settings import load_settings
from gabp.store.database import Database
from gabp.store.workers import worker_name
from gabp_worker.presence import Presence
from gabp_worker.runner import Runner

settings = load_settings()
app = celery_application(settings)
app.conf.update(
    # The lease in the database recovers a job. With late acknowledgement a long job would run beside itself.
    task_acks_late=False,
    worker_disable_prefetch=True,
    worker_prefetch_multiplier=1,
    worker_concurrency=settings.job_slots,
    worker_enable_remote_control=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
)

# Shared with the pool's processes, so that a shutdown does not wait hours for their jobs.
_shutting_down = multiprocessing.RawValue(ctypes.c_bool, False)
_presence = Presence(Database(settings), settings.lease_seconds)


@cache
def _own_database() -> Database:
    """Made within each of the pool's processes, since connections do not survive a fork."""
    return Database(settings)


def run_jobs() -> None:
    parent, signalled = os.getppid(), threading.Event()

    def stopping() -> bool:
        return signalled.is_set() or _shutting_down.value or os.getppid() != parent

    # The pool installs its own handler, which ends the process, after any set earlier than this.
    before = signal.signal(signal.SIGTERM, lambda *_: signalled.set())
    try:
        Runner(settings, _own_database(), stopping).run_queued_jobs()
    finally:
        signal.signal(signal.SIGTERM, before)


def _set_up_logs(**_: Any) -> None:
    configure_logs(settings)


def _begin(**_: Any) -> None:
    _presence.begin()
    # In a process of its own: one that is forked while a thread compiles would inherit its locks.
    subprocess.Popen([sys.executable, "-m", "gabp.learning.warming"])


def _shut_down(**_: Any) -> None:
    _shutting_down.value = True


def _end(**_: Any) -> None:
    _presence.end()


app.task(name=TASK)(run_jobs)
signals.setup_logging.connect(_set_up_logs)
signals.worker_ready.connect(_begin)
signals.worker_shutting_down.connect(_shut_down)
signals.worker_shutdown.connect(_end)

if __name__ == "__main__":
    lower_priority()
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", f"--hostname={worker_name(os.getpid())}", *alone])
