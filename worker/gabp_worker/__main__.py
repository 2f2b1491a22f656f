"""A local worker: polls the jobs table until it is signalled, or its parent closes its input or dies."""

import os
import signal
import sys
import threading
import time

POLL_SECONDS = 0.025
GRACE_SECONDS = 7


def _watch_parent(stopping: threading.Event) -> None:
    while os.read(0, 1):
        pass
    stopping.set()
    time.sleep(GRACE_SECONDS)
    os._exit(1)


def main() -> None:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())

    # These take a second to load, in which a signal must already be heard.
    from gabp.dispatch.processes import lower_priority
    from gabp.learning.warming import warm_up
    from gabp.logs import configure_logs
    from gabp.settings import load_settings
    from gabp.store.database import Database
    from gabp_worker.presence import Presence
    from gabp_worker.runner import Runner

    name = sys.stdin.readline().strip()
    threading.Thread(target=_watch_parent, args=(stopping,), name="parent", daemon=True).start()
    lower_priority()
    settings = load_settings()
    configure_logs(settings)
    database = Database(settings)
    presence = Presence(database, settings.lease_seconds, name)
    presence.begin()
    runner = Runner(settings, database, stopping.is_set, name)
    warm_up(stopping.is_set)
    while not stopping.is_set():
        time.sleep(POLL_SECONDS)
        runner.run_queued_jobs()
    presence.end()


if __name__ == "__main__":
    main()
