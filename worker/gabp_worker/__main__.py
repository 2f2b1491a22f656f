"""A local worker. It polls the jobs table until it is signalled, or its parent closes its input or dies."""

import os
import signal
import sys
import threading
import time

# The longest that a new job waits for an idle worker. Each poll costs one read of the database.
POLL_SECONDS = 0.025
# The time to hand back a job before the process ends regardless. It exceeds the supervisor's STOP_SECONDS, so
# it matters only when the parent is dead.
GRACE_SECONDS = 7


def _watch_parent(stopping: threading.Event) -> None:
    """Wait for standard input to close, ask the worker to stop, and end the process if it does not."""
    while os.read(0, 1):
        pass
    stopping.set()
    time.sleep(GRACE_SECONDS)
    os._exit(1)


def main() -> None:
    """Run queued jobs until asked to stop. The first line of standard input is the worker's name."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())

    # These take a second to load, in which a signal must already be heard.
    from gabp.dispatch.processes import lower_priority
    from gabp.learning.warming import warm_up
    from gabp.logs import configure_logs
    from gabp.settings import load_settings
    from gabp.store.database import Database
    from gabp_worker.heartbeat import Heartbeat
    from gabp_worker.runner import Runner

    name = sys.stdin.readline().strip()
    threading.Thread(target=_watch_parent, args=(stopping,), name="parent", daemon=True).start()
    lower_priority()
    settings = load_settings()
    configure_logs(settings)
    database = Database(settings)
    heartbeat = Heartbeat(database, settings.lease_seconds, name)
    heartbeat.start()
    runner = Runner(settings, database, stopping.is_set, name)
    warming = warm_up()
    while not stopping.is_set():
        runner.run_queued_jobs()
        if next(warming, None) is None:
            time.sleep(POLL_SECONDS)
    heartbeat.stop()


if __name__ == "__main__":
    main()
