"""Spreads blocks of work over threads.

Callers cut their blocks by array sizes alone and BLAS is held at one thread, so the bits of a result do
not depend on the number of cores.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this many multiply-adds, waking another thread costs more than it saves.
THREAD_WORTHY_WORK = 8e6


@dataclass(frozen=True)
class _Threads:
    check_interrupt: Callable[[], None] = lambda: None
    pool: ThreadPoolExecutor | None = None
    threads: int = 1


_ALONE = _Threads()
_threads: ContextVar[_Threads] = ContextVar("threads", default=_ALONE)


@cache
def _controller(with_scipy: bool) -> Any:
    """It knows the libraries loaded so far. Training loads SciPy, which brings a second BLAS."""
    return ThreadpoolController()


class _SingleThreadedBlas:
    """The limit is process-wide, so it is lifted only when the last concurrent user leaves."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limits: dict[bool, Any] = {}

    def __enter__(self) -> None:
        with self._lock:
            if (with_scipy := "scipy.linalg.lapack" in sys.modules) not in self._limits:
                self._limits[with_scipy] = (
                    _controller(with_scipy).limit(limits=1, user_api="blas").__enter__()
                )
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            while self._users == 0 and self._limits:
                # Only when it is left as a context does threadpoolctl let another thread set a limit.
                self._limits.popitem()[1].__exit__(None, None, None)


single_threaded_blas = _SingleThreadedBlas()


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _joined(own: _Threads) -> Iterator[None]:
    token = _threads.set(own)
    try:
        # A candidate may overflow; its loss then says so.
        with np.errstate(all="ignore"):
            yield
    finally:
        _threads.reset(token)


@contextmanager
def running(
    threads: int | None = None, check_interrupt: Callable[[], None] = _ALONE.check_interrupt
) -> Iterator[None]:
    """Run the core inside this. `check_interrupt` is called between blocks and may raise to interrupt."""
    threads = threads or available_cores()
    with ExitStack() as stack:
        stack.enter_context(single_threaded_blas)
        pool = stack.enter_context(ThreadPoolExecutor(threads - 1)) if threads > 1 else None
        stack.enter_context(_joined(_Threads(check_interrupt, pool, threads)))
        yield


def check_interrupt() -> None:
    _threads.get().check_interrupt()


def spread(function: Callable[[Item], Result], items: Sequence[Item], work: float) -> list[Result]:
    """`function` of each item, in order. `work` estimates the multiply-adds of all items together."""
    own = _threads.get()
    if own.pool is None or len(items) < 2 or work < THREAD_WORTHY_WORK:
        results = []
        for item in items:
            own.check_interrupt()
            results.append(function(item))
        return results

    done: dict[int, Result] = {}
    waiting = list(reversed(range(len(items))))

    def take_items() -> None:
        # Work within an item stays on its thread.
        with _joined(_Threads(own.check_interrupt)):
            try:
                while (position := _next(waiting)) is not None:
                    own.check_interrupt()
                    done[position] = function(items[position])
            except BaseException:
                waiting.clear()
                raise

    helpers = [own.pool.submit(take_items) for _ in range(min(own.threads, len(items)) - 1)]
    try:
        take_items()
    finally:
        wait(helpers)
    for helper in helpers:
        helper.result()
    return [done[position] for position in range(len(items))]


def _next(waiting: list[int]) -> int | None:
    try:
        return waiting.pop()
    except IndexError:
        return None


def slices(count: int, most: int) -> list[slice]:
    """`count` items cut into the fewest near-equal runs of at most `most`."""
    if count <= most:
        return [slice(0, count)]
    runs = -(-count // max(most, 1))
    return [slice(count * run // runs, count * (run + 1) // runs) for run in range(runs)]
