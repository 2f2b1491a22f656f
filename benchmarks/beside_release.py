"""Whole jobs through HTTP, beside those of another checkout, such as the last release.

    git worktree add ../release 2cfc20b
    python benchmarks/beside_release.py ../release [first] [warm]

`first` times a new server with an empty cache of compiled code, from its start to the end of its first job.
`warm` times later jobs on simulated tables, with the two servers taking turns.
"""

import os
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pandas

from measuring import geometric_mean, print_table, simulated

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.server import Server

METHODS = ("ga-bp", "auto")
SHAPES = ((30, 4), (70, 6), (200, 5), (500, 10), (1000, 7))  # rows and inputs
SEEDS = (11, 12)


@contextmanager
def serving(checkout, **environment):
    """Yield a server that runs this checkout's code."""
    path = os.pathsep.join(str(Path(checkout, package).resolve()) for package in ("app", "worker"))
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, environment | {"PYTHONPATH": path}),
        Server(folder, workers=None) as server,
    ):
        yield server


def table(rows, inputs, seed, classifies=False):
    features, target = simulated(rows, inputs, seed)
    if classifies:
        target = np.where(target > np.median(target), "high", "low")
    return pandas.DataFrame(features).add_prefix("x").assign(y=target).to_csv(index=False).encode()


def job_seconds(server, data, method):
    dataset = server.upload(data)
    started = time.perf_counter()
    job = server.submit(dataset, target="y", method=method, seed=1)
    events = server.http.get(f"/v1/jobs/{job}/events", timeout=None)
    assert '"succeeded"' in events.text[-20_000:]
    return time.perf_counter() - started


def first_jobs(checkouts):
    lines = []
    for method in METHODS:
        seconds = []
        for checkout in checkouts:
            started = time.perf_counter()
            with tempfile.TemporaryDirectory() as cache, serving(checkout, NUMBA_CACHE_DIR=cache) as server:
                job_seconds(server, table(100, 4, 0), method)
                seconds.append(time.perf_counter() - started)
        lines.append([method, *(f"{value:.1f}" for value in seconds), f"{seconds[0] / seconds[1]:.1f}x"])
    print_table(["First job", "The other, s", "This, s", "Gain"], lines)


def warm_jobs(checkouts):
    with ExitStack() as stack:
        servers = [stack.enter_context(serving(checkout)) for checkout in checkouts]
        for method in METHODS:
            for server in servers * 3:  # Every worker loads its code.
                job_seconds(server, table(120, 2, 0), method)
            lines = []
            gains = []
            for rows, inputs in SHAPES:
                for classifies in (False, True):
                    tables = [table(rows, inputs, seed, classifies) for seed in SEEDS]
                    times = [[job_seconds(server, data, method) for server in servers] for data in tables]
                    other, this = np.mean(times, axis=0)
                    gains.append(other / this)
                    task = "classes" if classifies else "numbers"
                    lines.append(
                        [f"{rows:,} x {inputs}", task, f"{other:.2f}", f"{this:.2f}", f"{gains[-1]:.1f}x"]
                    )
            lines.append(["Geometric mean", "", "", "", f"{geometric_mean(gains):.2f}x"])
            print_table([method, "Target", "The other, s", "This, s", "Gain"], lines)


if __name__ == "__main__":
    parts = {"first": first_jobs, "warm": warm_jobs}
    for name in sys.argv[2:] or parts:
        parts[name]([sys.argv[1], Path(__file__).parents[1]])
