"""Runs a whole comparison on this machine, without a server."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import ExitStack, closing
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from typing import Any

from gabp.core.parallel import available_cores
from gabp.errors import TrainingError
from gabp.learning.comparison.planning import Run, at_the_cost_of, plan_comparison
from gabp.learning.comparison.results import ComparisonResults
from gabp.learning.comparison.summary import RunResult, summarise_comparison
from gabp.learning.evaluation.report import Report
from gabp.learning.fit import fit
from gabp.learning.progress.monitor import Generation, Monitor
from gabp.messages.message import Message, sentences
from gabp.spec.comparison import ComparisonRequest
from gabp.tables.table import Table

Ending = RunResult | str  # or why the run failed

_worker_tables: list[Any] = []


class _Curves(Monitor):
    def __init__(self) -> None:
        self.best_losses: dict[str, list[float | None]] = {}

    def generation(self, row: Generation) -> None:
        self.best_losses.setdefault(row.stage, []).append(row.best_loss)


MOST_PROCESSES = 61  # that a pool can have on Windows


def _perform(run: Run, table: Table, test_table: Table | None) -> Ending:
    started, curves = time.perf_counter(), _Curves()
    try:
        outcome = fit(table, run.plan.spec, test_table=test_table, monitor=curves, threads=1)
    except TrainingError as error:
        return Message("{label}: {reason}", label=run.arm, reason=error.message)
    rows, seconds = outcome.rows.where("set", "test"), time.perf_counter() - started
    return RunResult(run.arm, run.repeat, outcome.report, rows, seconds, curves.best_losses)


def _start_worker(lifeline: Connection, *tables: Table | None) -> None:
    """A worker ends as soon as its parent closes the lifeline, or is killed."""

    def watch() -> None:
        wait([lifeline])
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    _worker_tables.extend(tables)


def _perform_in_worker(run: Run) -> Ending:
    return _perform(run, *_worker_tables)


def _endings(
    runs: Sequence[Run], table: Table, test_table: Table | None, workers: int
) -> Generator[Ending, None, None]:
    reports: dict[tuple[str | None, int], Report] = {}

    def costed(run: Run) -> Run:
        if search := reports.get((run.follows, run.repeat)):
            return replace(run, plan=replace(run.plan, spec=at_the_cost_of(run.plan.spec, search)))
        return run

    with ExitStack() as stack:
        if workers > 1:
            # Small networks spend their time in the interpreter, where threads would only take turns.
            context = multiprocessing.get_context("spawn")
            lifeline, held = context.Pipe(duplex=False)
            pool = stack.enter_context(
                ProcessPoolExecutor(workers, context, _start_worker, (lifeline, table, test_table))
            )
            stack.enter_context(lifeline)
            stack.enter_context(held)
        for following in (False, True):
            ready = [costed(run) for run in runs if bool(run.follows) == following]
            endings: Iterable[Ending] = (_perform(run, table, test_table) for run in ready)
            if workers > 1:
                endings = (
                    one.result()
                    for one in as_completed([pool.submit(_perform_in_worker, run) for run in ready])
                )
            for ending in endings:
                if isinstance(ending, RunResult):
                    reports[ending.arm, ending.repeat] = ending.report
                yield ending
        if workers > 1:
            pool.shutdown()


def compare(
    table: Table,
    request: ComparisonRequest,
    test_table: Table | None = None,
    *,
    progress: Callable[[int, int], object] = lambda finished, runs: None,
    threads: int | None = None,
) -> ComparisonResults:
    """`progress` is told how many of the runs have ended, from 0 on; it may raise to interrupt.

    `threads` is the number of cores to use, by default all. More than one starts processes, so a script
    must call this under `if __name__ == "__main__"`. The errors do not depend on it.
    """
    planned = plan_comparison(table, request, test_table)
    runs, ended = planned.runs, list[Ending]()
    progress(0, len(runs))
    with closing(
        _endings(runs, table, test_table, min(threads or available_cores(), len(runs), MOST_PROCESSES))
    ) as endings:
        for ending in endings:
            ended.append(ending)
            progress(len(ended), len(runs))
    results = [ending for ending in ended if isinstance(ending, RunResult)]
    failures = sorted({ending for ending in ended if isinstance(ending, str)})
    if not results:
        raise TrainingError(sentences(Message("Every run failed."), *failures))
    summary = summarise_comparison(planned.spec, results)
    summary.notes += failures
    return summary
