"""The time to post actuals, read health and take a post back, with many simulated actuals stored.

python benchmarks/actuals.py [ROWS]
"""

import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np

from measuring import print_table, simulated

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.deployments import BP, deployed
from support.server import Server, cluster
from support.service_cases import as_csv
from support.weather import river

STORED = int(sys.argv[1]) if sys.argv[1:] else 100_000
TRAINING = 1500
POSTS = 20  # in which the stored rows come
FURTHER = 100  # rows in each timed post
ROUNDS = 7


def cases():
    """Yield each kind of deployment with its rows, its job, and the number of actuals to store."""
    rows = TRAINING + STORED + ROUNDS * FURTHER
    features, target = simulated(rows, 8)
    hours = (np.datetime64("2010-01-01T00:00") + 60 * np.arange(rows)).astype(str)
    inputs = {f"x{position}": values.round(4) for position, values in enumerate(features.T)}
    yield "Table of 8 inputs", inputs | {"y": target.round(4)}, BP, STORED
    load = (50 + 10 * np.sin(np.arange(rows) * np.pi / 12) + target).round(3)
    yield "Hourly series", {"hour": hours, "y": load}, BP, STORED
    flows = river(TRAINING + 3650 + ROUNDS * FURTHER)
    job = BP | {"task": "forecast", "inputs": ["rain", "heat"], "horizon": 3}
    yield "River with a catchment", flows | {"day": flows["day"].astype("datetime64[D]")}, job, 3650


def milliseconds(function, *arguments, **keywords):
    started = time.perf_counter()
    function(*arguments, **keywords)
    return 1000 * (time.perf_counter() - started)


def measure(server, columns, job, stored):
    def file(start, stop):
        return as_csv({name: values[start:stop] for name, values in columns.items()})

    path, _ = deployed(server, "timed", file(0, TRAINING), **job)
    ends = np.linspace(TRAINING, TRAINING + stored, POSTS + 1).astype(int)
    for start, stop in pairwise(ends):
        batch_id = server.post(f"{path}/actuals", files={"file": file(start, stop)})["batch_id"]
    posting = []
    reading = []
    for start in ends[-1] + FURTHER * np.arange(ROUNDS):
        posting.append(
            milliseconds(server.post, f"{path}/actuals", files={"file": file(start, start + FURTHER)})
        )
        reading.append(milliseconds(server.get, f"{path}/health"))
    assert server.get(f"{path}/health")["actuals"] == stored + ROUNDS * FURTHER
    taking_back = milliseconds(server.call, "DELETE", f"{path}/actuals/{batch_id}")
    server.call("DELETE", path)
    return [f"{value:,.0f}" for value in (np.median(posting), np.median(reading), taking_back)]


lines = []
for database, start_server in (("SQLite", Server), ("PostgreSQL", cluster)):
    with tempfile.TemporaryDirectory() as folder, start_server(Path(folder)) as server:
        for name, columns, job, stored in cases():
            lines.append([name, f"{stored:,}", database, *measure(server, columns, job, stored)])
print_table(["Deployment", "Actuals", "Database", "Post 100 more, ms", "Health, ms", "Take back, ms"], lines)
