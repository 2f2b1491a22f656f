"""What the service adds to a job, and how long its other calls take at a usual size and ten times that.

python benchmarks/service_overhead.py
"""

import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from gabp.learning.fit import fit
from gabp.learning.plan import plan
from gabp.settings import ServiceSettings
from gabp.spec.job import JobRequest
from gabp.store import records, schema
from gabp.store.database import Database
from gabp.store.jobs import enqueue
from gabp.tables.read import read_table
from support.server import Server
from support.service_cases import QUICK, curve_csv, searching, wide_csv

DEFAULTS = {"target": "y", "method": "ga-bp", "seed": 1}


def seconds_of(work, repeats=3):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)


def fetch(server, method, path, **options):
    server.http.request(method, path, **options).raise_for_status()


def job_overhead(server, name, rows, job):
    data = wide_csv(rows)
    table, dataset = read_table(data), server.upload(data)

    def in_process():
        fit(table, plan(table, JobRequest(**job)).spec)

    def through_http():
        events = server.http.get(f"/v1/jobs/{server.submit(dataset, **job)}/events")
        assert '"succeeded"' in events.text[-1000:]

    inside, served = seconds_of(in_process), seconds_of(through_http)
    print(f"| {name} | {rows:,} | {inside:.3f} | {served:.3f} | {inside * 1.15 + 0.15:.3f} |", flush=True)


def copy_job(server, id, count):
    """Fills the table with finished jobs, without running them."""
    with (
        closing(Database(ServiceSettings(**server.settings))) as database,
        database.exclusive() as connection,
    ):
        job = records.get(connection, schema.jobs, id)
        del job["number"], job["created_at"]
        enqueue(connection, [{**job, "id": records.new_id(schema.jobs)} for _ in range(count)], count)


def slowest_answer_during(server, work):
    worker, slowest = threading.Thread(target=work), 0
    worker.start()
    while worker.is_alive():
        slowest = max(slowest, seconds_of(lambda: fetch(server, "GET", "/v1/deployments"), 1))
        time.sleep(0.005)
    return slowest


def calls(server, scale):
    """Names, and seconds."""
    job = server.train(server.upload(curve_csv(60)), **searching(10_000 * scale, population=4))
    trace = f"/v1/jobs/{job['id']}/generations"
    last = {"after": 10_000 * scale - 100}
    yield "Poll the end of 10,000 generations", seconds_of(lambda: fetch(server, "GET", trace, params=last))
    yield (
        "Read 10,000 generations",
        seconds_of(lambda: fetch(server, "GET", trace, params={"limit": 100_000})),
    )
    copy_job(server, job["id"], 1000 * scale - server.get("/v1/jobs")["total"])
    yield "List a page of 1,000 jobs", seconds_of(lambda: fetch(server, "GET", "/v1/jobs"))
    table = wide_csv(10_000 * scale, 19)
    yield "Upload 10,000 x 20 as CSV", seconds_of(lambda: server.upload(table))
    yield "Slowest other request meanwhile", slowest_answer_during(server, lambda: server.upload(table))
    model_id = server.train(server.upload(wide_csv(200)), **QUICK)["model_id"]
    batch = {"file": wide_csv(100_000 * scale)}
    path = f"/v1/models/{model_id}/predict"
    yield "Predict a CSV of 100,000 rows", seconds_of(lambda: fetch(server, "POST", path, files=batch), 1)


def main():
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        with Server(folder, workers=None) as server:
            print(f"The server was ready in {time.perf_counter() - started:.1f} s.\n")
            server.train(server.upload(curve_csv()), **QUICK)
            print(
                "| Job | Rows | In-process (s) | Through HTTP (s) | 15 % + 150 ms more (s) |\n|---|--:|--:|--:|--:|"
            )
            for rows in (38, 1000, 10_000):
                job_overhead(server, "ga-bp", rows, DEFAULTS)
            job_overhead(server, "5,000 generations", 100, searching(5000))
            print("\n| Call | Milliseconds | At ten times the size |\n|---|--:|--:|")
            usual = dict(calls(server, 1))
            for name, seconds in calls(server, 10):
                print(f"| {name} | {usual[name] * 1000:.0f} | {seconds * 1000:.0f} |", flush=True)


if __name__ == "__main__":
    main()
