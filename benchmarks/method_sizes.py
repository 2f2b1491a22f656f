"""Each method's time and peak memory at its defaults, on simulated tables. Each job has a process of its own.

python benchmarks/method_sizes.py [usual] [large]
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from gabp.learning.fit import fit
from gabp.learning.plan import plan
from gabp.spec.job import JobRequest
from gabp.spec.methods import METHODS
from gabp.tables.records import table_from_columns
from measuring import print_table, simulated


def job(rows, inputs, request):
    features, target = simulated(rows, max(inputs, 1))
    columns = {f"x{number}": values for number, values in enumerate(features.T[:inputs])}
    if not inputs:
        target = np.sin(np.arange(rows) / 3) ** 3 + 0.2 * target
    table, started = table_from_columns(columns | {"y": target}), time.perf_counter()
    report = fit(table, plan(table, JobRequest(target="y", seed=1, **request)).spec).report
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{time.perf_counter() - started:.1f}", f"{megabytes:.0f}", f"{report.metrics.test.rmse:.3f}"


def alone(*arguments):
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(job, *arguments).result()


def usual():
    jobs = {name: (8, {"method": name}) for name in METHODS} | {"auto, quick": (8, {"effort": "quick"})}
    jobs |= {"auto, quick, forecast": (0, {"effort": "quick"}), "ga-bp, forecast": (0, {"method": "ga-bp"})}
    lines = [[name, *alone(100, *one), *alone(1000, *one)] for name, one in jobs.items()]
    print_table(["Method", "100 rows: s", "MB", "RMSE", "1,000 rows: s", "MB", "RMSE"], lines)


def large():
    lines = [[name, *alone(100_000, 20, {"method": name})] for name in ("ga-bp", "auto")]
    print_table(["Method, on 100,000 x 20", "s", "MB", "RMSE"], lines)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["usual", "large"]:
        {"usual": usual, "large": large}[part]()
