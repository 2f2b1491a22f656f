"""Carries a running job's trace, progress and checkpoints to the database, from a thread of its own."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from types import TracebackType
from typing import Self

from sqlalchemy import Connection

from gabp.learning.progress.monitor import Checkpoint, Epoch, Generation, Monitor, Progress
from gabp.logs import log
from gabp.store import leases
from gabp.store.database import Database
from gabp.store.errors import DISK_FULL, DiskFullError, UnavailableError
from gabp.store.leases import Lease, LeaseLostError
from gabp.store.records import Record
from gabp.store.traces import append_trace

PERIOD_SECONDS = 0.25
# Saving checkpoints takes no more than this share of a job's time.
CHECKPOINT_SHARE = 0.03

Step = tuple[Progress, Callable[[], Checkpoint]]


class StoppedError(Exception):
    """The worker was asked to stop."""


class Recorder(Monitor):
    """The job's own thread only appends to lists, so a slow or absent database never holds it up."""

    def __init__(
        self,
        database: Database,
        lease: Lease,
        stopping: Callable[[], bool],
        checkpoint_seconds: float,
        job: Record,
    ) -> None:
        self._database, self._lease, self._stopping = database, lease, stopping
        self._checkpoint_seconds = checkpoint_seconds
        self._started = time.monotonic() - job["seconds"]
        self._notes, self._was_full = job["notes"], False
        self._generations: list[Generation] = []
        self._epochs: list[Epoch] = []
        self._step: Step | None = None
        self._interruption: Exception | None = None
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self._done.set()
        self._thread.join()

    def generation(self, row: Generation) -> None:
        self._generations.append(row)

    def epoch(self, row: Epoch) -> None:
        self._epochs.append(row)

    def step(self, progress: Progress, checkpoint: Callable[[], Checkpoint]) -> None:
        self._step = (progress, checkpoint)
        self.check_interrupt()

    def check_interrupt(self) -> None:
        if self._interruption is not None:
            raise self._interruption

    def save(
        self,
        *,
        checkpoint: bool = False,
        complete: bool = False,
        then: Callable[[Connection], None] | None = None,
    ) -> None:
        """One transaction. The step is taken before the rows, so no checkpoint is ahead of the trace."""
        step = self._step
        generations, epochs = self._generations.copy(), self._epochs.copy()
        packed = step[1]() if step and checkpoint else None
        progress = {"progress": replace(step[0], fraction=1.0) if complete else step[0]} if step else {}
        with self._database.write() as connection:
            leases.renew(connection, self._lease, seconds=time.monotonic() - self._started, **progress)
            append_trace(connection, self._lease.job_id, "generations", generations)
            append_trace(connection, self._lease.job_id, "epochs", epochs)
            if step and packed:
                leases.save_checkpoint(connection, self._lease, packed, float(step[0].fraction))
            if then:
                then(connection)
        del self._generations[: len(generations)], self._epochs[: len(epochs)]

    def wait_for_room(self) -> None:
        """Keeps the lease, and says what is wrong, if that much still fits on the disk."""
        if not self._was_full:
            log.error(DISK_FULL, extra={"job_id": self._lease.job_id})
        self._was_full = True
        with suppress(UnavailableError), self._database.write() as connection:
            leases.renew(connection, self._lease, notes=[*dict.fromkeys([*self._notes, DISK_FULL])])

    def _run(self) -> None:
        saved = checkpointed = None
        renew_at = time.monotonic() + self._lease.seconds / 4
        checkpoint_at = time.monotonic() + self._checkpoint_seconds
        while not self._done.wait(min(PERIOD_SECONDS, self._lease.seconds / 4)):
            if self._stopping():
                self._interruption = StoppedError()
            step, started = self._step, time.monotonic()
            checkpoint = step is not checkpointed and started >= checkpoint_at
            try:
                if checkpoint or step is not saved or started >= renew_at:
                    self.save(checkpoint=checkpoint)
                    saved, renew_at = step, started + self._lease.seconds / 4
                else:
                    with self._database.read() as connection:
                        leases.check(connection, self._lease)
            except DiskFullError:  # The job goes on from its earlier checkpoint if it must.
                checkpoint_at = started + 15 * self._checkpoint_seconds + 1
                with suppress(LeaseLostError):
                    self.wait_for_room()
                continue
            except UnavailableError:
                continue
            except Exception as error:  # Raised in the job's thread, which reports it.
                self._interruption = error
                return
            if checkpoint:
                # The cap keeps one wait for a busy database from putting off the next checkpoint for long.
                pause = min((time.monotonic() - started) / CHECKPOINT_SHARE, 15 * self._checkpoint_seconds)
                checkpointed, checkpoint_at = step, started + max(self._checkpoint_seconds, pause)
