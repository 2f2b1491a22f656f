"""Claims a job, runs it and records how it ended. Local workers and the Celery task both call this."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from sqlalchemy import Connection

from gabp.core.parallel import available_cores
from gabp.errors import GabpError, InvalidInputError
from gabp.health.evaluation import challenge
from gabp.learning.comparison.planning import at_the_cost_of
from gabp.learning.evaluation.report import Report, error_of
from gabp.learning.fit import Outcome, fit
from gabp.learning.progress import checkpoints
from gabp.logs import log
from gabp.messages.message import Message
from gabp.model.file import model_from_bytes, model_to_bytes
from gabp.settings import ServiceSettings
from gabp.spec.base import parse
from gabp.spec.job import JobSpec
from gabp.store import leases, records
from gabp.store.blobs import read_blob, write_blob
from gabp.store.database import Database
from gabp.store.datasets import load_table
from gabp.store.errors import DiskFullError, NotFoundError, UnavailableError
from gabp.store.jobs import count_queued
from gabp.store.leases import Lease, LeaseLostError
from gabp.store.models import add_model
from gabp.store.records import Record
from gabp.store.schema import jobs
from gabp.store.traces import cut_trace
from gabp.store.workers import count_running_here, worker_name
from gabp.tables.storage import table_to_bytes
from gabp.tables.table import Table
from gabp_worker.recorder import Recorder, StoppedError

RETRY_SECONDS = 0.5
STARTED_AFRESH = Message("An earlier release of gabp began this job, so it started afresh.")


class Runner:
    def __init__(
        self,
        settings: ServiceSettings,
        database: Database,
        stopping: Callable[[], bool],
        name: str | None = None,
    ) -> None:
        self._settings, self._database, self._stopping = settings, database, stopping
        self._name = name or worker_name(os.getpid())

    def run_queued_jobs(self) -> None:
        """Returns when no job is queued, the database is away or the worker is to stop."""
        try:
            while not self._stopping():
                claimed = leases.claim(self._database, self._name, self._settings.lease_seconds)
                if claimed is None:
                    return
                self._run(*claimed)
        except UnavailableError as error:
            log.warning(str(error))
            time.sleep(RETRY_SECONDS)

    def _run(self, lease: Lease, job: Record) -> None:
        about = {"job_id": lease.job_id}
        log.info("Job started", extra={**about, "attempt": lease.token})
        recorder = Recorder(self._database, lease, self._stopping, self._settings.checkpoint_seconds, job)
        try:
            try:
                with recorder:
                    succeed = _success(lease, job, self._fit(lease, job, recorder))
                self._persist(recorder, complete=True, then=succeed)
                log.info("Job succeeded", extra=about)
            except (StoppedError, UnavailableError):
                hand_back = partial(leases.hand_back, lease=lease)
                self._persist(recorder, checkpoint=True, then=hand_back)
                log.info("Job handed back", extra=about)
            except LeaseLostError:
                raise
            except Exception as error:
                reason = _reason(error)
                fail = partial(leases.finish, lease=lease, status="failed", error=reason)
                self._persist(recorder, then=fail)
                log.error(f"Job failed: {reason}", extra=about, exc_info=not isinstance(error, GabpError))
        except LeaseLostError:
            log.info("Job dropped: it was cancelled or is another worker's now", extra=about)

    def _fit(self, lease: Lease, job: Record, recorder: Recorder) -> Outcome:
        resume, notes = self._resume(lease, job) if lease.token > 1 else (None, job["notes"])
        with self._database.read() as connection:
            table = load_table(connection, job["dataset_id"])
            test_table = load_table(connection, job["test_dataset_id"]) if job["test_dataset_id"] else None
            threads = self._settings.threads or self._fair_threads(connection)
            search = job["follows"] and records.get(connection, jobs, job["follows"], "report")["report"]
        spec = parse(JobSpec, job["spec"])
        if search:
            spec = at_the_cost_of(spec, Report.model_validate(search))
            with self._database.write() as connection:
                leases.renew(connection, lease, spec=spec)
        outcome = fit(
            table,
            spec,
            test_table=test_table,
            notes=notes,
            monitor=recorder,
            resume=resume,
            threads=threads,
        )
        return self._challenged(outcome, job["rival_id"], table) if job["rival_id"] else outcome

    def _challenged(self, outcome: Outcome, rival_id: str, table: Table) -> Outcome:
        """The new model is kept even where it cannot be compared."""
        try:
            with self._database.read() as connection:
                rival = model_from_bytes(read_blob(connection, rival_id, "model"))
            duel = challenge(outcome.model, outcome.rows, rival, table)
            found: Record = {"challenge": duel.model_copy(update={"against_id": rival_id})}
        except (NotFoundError, InvalidInputError) as error:
            note = Message("It could not be compared with the live model. {reason}", reason=error.message)
            found = {"notes": [*outcome.report.notes, note]}
        return replace(outcome, report=outcome.report.model_copy(update=found))

    def _resume(self, lease: Lease, job: Record) -> tuple[bytes | None, list[str]]:
        """The checkpoint, if there is one that this release can go on from; and the job's notes."""
        with self._database.write() as connection:
            leases.renew(connection, lease)
            resume = (
                None
                if job["checkpoint_fraction"] is None
                else read_blob(connection, lease.job_id, "checkpoint")
            )
            if resume and checkpoints.unpack(resume) is None:
                afresh = {"checkpoint_fraction": None, "checkpoint_generations": 0, "checkpoint_epochs": 0}
                resume, job = None, job | afresh | {"notes": [*job["notes"], STARTED_AFRESH]}
                leases.renew(connection, lease, notes=job["notes"], **afresh)
            # The trace runs ahead of the checkpoint, and the resumed job reports those rows again.
            cut_trace(connection, lease.job_id, "generations", job["checkpoint_generations"])
            cut_trace(connection, lease.job_id, "epochs", job["checkpoint_epochs"])
        return resume, job["notes"]

    def _fair_threads(self, connection: Connection) -> int:
        """This machine's cores, shared among its running jobs and those about to start."""
        running = count_running_here(connection)
        expected = min(running + count_queued(connection), self._settings.job_slots)
        return max(1, available_cores() // max(running, expected, 1))

    def _persist(self, recorder: Recorder, **ending: Any) -> None:
        """A result is not given up because the database is away or full, unless the worker has to stop."""
        while True:
            try:
                return recorder.save(**ending)
            except UnavailableError as error:
                if isinstance(error, DiskFullError):
                    recorder.wait_for_room()
                    if ending.pop("checkpoint", False):
                        continue
                if self._stopping():
                    raise
                time.sleep(RETRY_SECONDS)


def _success(lease: Lease, job: Record, outcome: Outcome) -> Callable[[Connection], None]:
    """The write that ends the job. Its bytes are made here, so that the transaction is short."""
    file, rows = model_to_bytes(outcome.model), table_to_bytes(outcome.rows)
    report = outcome.report
    origin = {"job_id": job["id"], "dataset_id": job["dataset_id"], "comparison_id": job["comparison_id"]}
    test = report.metrics.test
    found = {"metrics": report.metrics, "test_error": test and error_of(test, balanced=False)}

    def write(connection: Connection) -> None:
        latest = records.get(connection, jobs, lease.job_id, "name", "spec")
        spec = JobSpec.model_validate(latest["spec"])
        model_id = add_model(
            connection, outcome.model, file, name=latest["name"], spec=spec, **found, **origin
        )
        leases.finish(connection, lease, status="succeeded", model_id=model_id, report=report, **found)
        write_blob(connection, lease.job_id, "rows", rows)

    return write


def _reason(error: Exception) -> str:
    if isinstance(error, GabpError):
        return error.message
    if isinstance(error, MemoryError):
        return Message("The worker ran out of memory. Try a smaller network or population, or fewer rows.")
    return Message(
        "A fault in gabp ended this job ({name}). The worker's log has the details.",
        name=type(error).__name__,
    )
