"""Compilation of what the usual jobs need, before the first of them comes."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
from filelock import Timeout

from gabp.core.compiling import lock
from gabp.learning.fit import fit
from gabp.learning.plan import plan
from gabp.spec.job import JobRequest, Split
from gabp.tables.records import table_from_columns

# The overrides of a tiny job for each part of the compiled code. The slowest to compile come first.
_TINY_JOBS: dict[str, dict[str, Any]] = {
    "levenberg_marquardt": {"weight_search": None, "trainer": {"epochs": 2}},
    "adam": {"weight_search": None, "trainer": {"kind": "adam", "epochs": 2}},
    "search": {"weight_search": {"population": 4, "generations": 2}, "trainer": {"epochs": 2}},
}


def _run_tiny_job(name: str) -> None:
    steps = np.arange(30.0)
    table = table_from_columns({"x": steps**0.5, "y": np.sin(steps)})
    request = JobRequest(
        target="y", method="ga-bp", seed=0, split=Split(last=5), intervals=False, overrides=_TINY_JOBS[name]
    )
    fit(table, plan(table, request).spec, threads=1)


def warm_up() -> Iterator[str]:
    """Run the tiny jobs, and yield after each. Once their code is cached, that takes a moment.

    A job that another process is running is left until last, so that they compile different parts at once.
    """
    left = []
    for name in _TINY_JOBS:
        try:
            with lock(name, waits=False):
                _run_tiny_job(name)
        except Timeout:
            left.append(name)
        else:
            yield name
    for name in left:
        _run_tiny_job(name)
        yield name


if __name__ == "__main__":
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        list(pool.map(_run_tiny_job, _TINY_JOBS))
