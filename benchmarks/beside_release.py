"""The methods' time and error beside those of another checkout, such as a release.

    git worktree add ../release e222532
    python benchmarks/beside_release.py ../release [CASE ...]

Each job has a process of its own, and is run once at a small size first so that nothing is loading.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from measuring import print_table, simulated

# Rows, inputs (none for a series), the request, and how many seeds.
CASES = {
    "two-stage-ga-bp": (1000, 8, {"method": "two-stage-ga-bp"}, 3),
    "rate-ga-bp": (1000, 8, {"method": "rate-ga-bp"}, 3),
    "binary-ga-bp": (1000, 8, {"method": "binary-ga-bp"}, 1),
    "rainfall": (52, 0, {"method": "two-stage-ga-bp", "split": {"last": 5}}, 3),
    "ga-bp": (1000, 8, {"method": "ga-bp"}, 3),
    "large": (100_000, 20, {"method": "ga-bp"}, 1),
}


def job(rows, inputs, request, seed):
    from gabp.learning.fit import fit
    from gabp.learning.plan import plan
    from gabp.spec.job import JobRequest
    from gabp.tables.records import table_from_columns

    features, target = simulated(rows, max(inputs, 1))
    columns = {f"x{number}": values for number, values in enumerate(features.T[:inputs])}
    table = table_from_columns(columns | {"y": target if inputs else np.sin(np.arange(rows)) + 0.5 * target})
    started = time.perf_counter()
    report = fit(table, plan(table, JobRequest(target="y", seed=seed, **request)).spec).report
    return time.perf_counter() - started, report.metrics.test.rmse


def measured(checkout, case):
    environment = os.environ | {"PYTHONPATH": str(Path(checkout, "app"))}
    return json.loads(subprocess.check_output([sys.executable, __file__, "--job", case], env=environment))


if __name__ == "__main__" and sys.argv[1] == "--job":
    rows, inputs, request, seeds = CASES[sys.argv[2]]
    job(60, min(inputs, 1), request, 0)
    print(np.mean([job(rows, inputs, request, seed) for seed in range(seeds)], axis=0).tolist())
elif __name__ == "__main__":
    lines = []
    for case in sys.argv[2:] or CASES:
        (old, old_error), (new, error) = (
            measured(one, case) for one in (sys.argv[1], Path(__file__).parents[1])
        )
        lines.append(
            [
                case,
                f"{CASES[case][0]:,}",
                f"{old:.2f}",
                f"{new:.2f}",
                f"{old / new:.1f}x",
                f"{old_error:.4f}",
                f"{error:.4f}",
            ]
        )
    print_table(["Job", "Rows", "The other, s", "This, s", "Gain", "Its RMSE", "This RMSE"], lines)
