"""Runs a whole comparison in this process, without a server."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed

from gabp.core.parallel import available_cores
from gabp.errors import TrainingError
from gabp.learning.comparison.planning import Run, plan_comparison
from gabp.learning.comparison.results import ComparisonResults
from gabp.learning.comparison.summary import RunResult, summarise_comparison
from gabp.learning.fit import fit
from gabp.learning.monitor import Generation, Monitor
from gabp.spec.comparison import ComparisonRequest
from gabp.tables.table import Table


class _Recorder(Monitor):
    def __init__(self, stopped: threading.Event) -> None:
        self.stopped = stopped
        self.best_losses: dict[str, list[float | None]] = {}

    def generation(self, row: Generation) -> None:
        self.best_losses.setdefault(row.stage, []).append(row.best_loss)

    def pulse(self) -> None:
        if self.stopped.is_set():
            raise CancelledError


def compare(
    table: Table,
    request: ComparisonRequest,
    test_table: Table | None = None,
    *,
    progress: Callable[[int, int], object] = lambda finished, runs: None,
    threads: int | None = None,
) -> ComparisonResults:
    """`progress` is told how many of the runs have ended, from 0 on. It may raise to interrupt."""
    planned, stopped = plan_comparison(table, request, test_table), threading.Event()

    def perform(run: Run) -> RunResult:
        started, monitor = time.perf_counter(), _Recorder(stopped)
        outcome = fit(table, run.plan.spec, test_table=test_table, monitor=monitor, threads=1)
        seconds = time.perf_counter() - started
        return RunResult(run.arm, run.repeat, outcome.report, outcome.rows, seconds, monitor.best_losses)

    results, failures = [], {}
    progress(0, len(planned.runs))
    pool = ThreadPoolExecutor(threads or available_cores())
    try:
        futures = {pool.submit(perform, run): run for run in planned.runs}
        for finished, future in enumerate(as_completed(futures), 1):
            try:
                results.append(future.result())
            except TrainingError as error:
                failures[futures[future].arm] = f"{futures[future].arm}: {error}"
            progress(finished, len(futures))
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
    if not results:
        raise TrainingError(f"Every run failed. {' '.join(sorted(failures.values()))}")
    summary = summarise_comparison(planned.spec, results)
    summary.notes += sorted(failures.values())
    return summary
