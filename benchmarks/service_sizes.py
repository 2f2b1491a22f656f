"""Through HTTP: the start, what the service adds to a job, and each call at a usual size and ten times that.

python benchmarks/service_sizes.py [PART ...]

The tables are simulated. The server has its default settings: SQLite and a local worker for each core.
"""

import argparse
import io
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas

from measuring import print_table, race

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pydantic import RootModel

from gabp.learning.fit import fit
from gabp.learning.plan import plan
from gabp.settings import ServiceSettings
from gabp.spec.job import JobRequest
from gabp.store import records, schema
from gabp.store.database import Database
from gabp.store.documents import Versioned
from gabp.store.jobs import enqueue
from gabp.tables.read import read_table
from gabp.tables.write import write_table
from support.processes import wait_for
from support.server import Server
from support.service_cases import ENDLESS, QUICK, curve_csv, searching, wide_csv
from support.table_forms import mat_bytes

GA_BP = {"target": "y", "method": "ga-bp", "seed": 1}
NETWORK = {"target": "y", "method": "bp", "seed": 1, "overrides": {"network": {"hidden": [17]}}}
ONE_ROW = {"rows": [{f"x{number}": 0.1 * number for number in range(1, 9)}]}
DISTINCT_ROWS = 1000


def seconds_of(work, repeats=3):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)


def call(server, method, path, **options):
    return lambda: server.http.request(method, path, **options).raise_for_status()


def long_csv(rows, inputs):
    header, _, lines = wide_csv(DISTINCT_ROWS, inputs).partition(b"\n")
    return header + b"\n" + lines * (rows // DISTINCT_ROWS)


def prediction_path(server):
    return f"/v1/models/{server.train(server.upload(wide_csv(200)), **NETWORK)['model_id']}/predict"


def job_overhead(server):
    def measure(name, rows, job):
        data = wide_csv(rows)
        table, dataset = read_table(data), server.upload(data)

        def through_http():
            events = server.http.get(f"/v1/jobs/{server.submit(dataset, **job)}/events")
            assert '"succeeded"' in events.text[-1000:]

        times = race(
            {"inside": lambda: fit(table, plan(table, JobRequest(**job)).spec), "http": through_http}
        )
        inside, served = times["inside"][0], times["http"][0]
        return name, f"{rows:,}", f"{inside:.3f}", f"{served:.3f}", f"{inside * 1.15 + 0.15:.3f}"

    cases = [
        *(("ga-bp", rows, GA_BP) for rows in (38, 1000, 10_000)),
        ("5,000 generations", 100, searching(5000)),
    ]
    print_table(
        ["Job", "Rows", "In-process (s)", "Through HTTP (s)", "Allowed: 15 % + 150 ms more"],
        [measure(*case) for case in cases],
    )


def traces(server, scale):
    count = 10_000 * scale
    job = server.train(server.upload(curve_csv(60)), **searching(count, population=4))
    page = partial(call, server, "GET", f"/v1/jobs/{job['id']}/generations")
    yield "Poll the end of 10,000 generations", seconds_of(page(params={"after": count - 100}))
    yield "Read 10,000 generations", seconds_of(page(params={"limit": count}))
    yield (
        "Stream 10,000 generations as events",
        seconds_of(call(server, "GET", f"/v1/jobs/{job['id']}/events"), 1),
    )


def lists(server, scale):
    """The jobs are copies of a finished one."""
    id = server.train(server.upload(curve_csv(60)), **QUICK)["id"]
    missing = 1000 * scale - server.get("/v1/jobs")["total"]
    with (
        closing(Database(ServiceSettings(**server.settings))) as database,
        database.exclusive() as connection,
    ):
        job = records.get(connection, schema.jobs, id)
        del job["number"], job["created_at"], job["dataset_name"]
        job |= {
            name: RootModel(value)
            for name, value in job.items()
            if isinstance(schema.jobs.c[name].type, Versioned)
        }
        enqueue(connection, [{**job, "id": records.new_id(schema.jobs)} for _ in range(missing)], missing)
    page = partial(call, server, "GET", "/v1/jobs")
    yield "List the first page of 1,000 jobs", seconds_of(page())
    yield "List the last page of 1,000 jobs", seconds_of(page(params={"after": 50}))
    yield "Filter 1,000 jobs", seconds_of(page(params={"status": "succeeded", "standalone": True}))
    yield "`/readyz` at 1,000 jobs", seconds_of(call(server, "GET", "/readyz"))


def files(scale):
    """A name, the rows at the usual size, and the bytes. The old workbook formats are slow to write."""
    import xlwt

    data = long_csv(10_000 * scale, 19)
    frame = pandas.read_csv(io.BytesIO(data))
    yield "CSV", 10_000, data
    yield "text with spaces", 10_000, data.replace(b",", b"  ")
    yield "MAT", 10_000, mat_bytes({"data": frame.to_numpy()}, compressed=False)
    yield "JSON", 10_000, frame.to_json(orient="records").encode()
    yield "JSON Lines", 10_000, frame.to_json(orient="records", lines=True).encode()
    yield "xlsx", 2000, write_table(read_table(long_csv(2000 * scale, 19)), "xlsx")
    workbook, xls, ods = xlwt.Workbook(), io.BytesIO(), io.BytesIO()
    sheet = workbook.add_sheet("Data")
    for place, value in np.ndenumerate(frame.to_numpy()[: 1000 * scale]):
        sheet.write(*place, value)
    workbook.save(xls)
    yield "xls", 1000, xls.getvalue()
    frame[: 200 * scale].to_excel(ods, engine="odf", index=False)
    yield "ods", 200, ods.getvalue()


def uploads(server, scale):
    for name, rows, data in files(scale):
        yield f"Upload {rows:,} x 20 as {name}", seconds_of(partial(server.upload, data), 1)
    with ThreadPoolExecutor(1) as pool:
        upload, waits = pool.submit(server.upload, long_csv(10_000 * scale, 19)), []
        while not (waits and upload.done()):
            waits.append(seconds_of(call(server, "GET", "/v1/deployments"), 1))
            time.sleep(0.005)
    yield "Slowest other request during the CSV upload", max(waits)


def batches(server, scale):
    predict = partial(call, server, "POST", prediction_path(server))
    yield (
        "Predict 100,000 rows, CSV to CSV",
        seconds_of(predict(files={"file": long_csv(100_000 * scale, 8)}), 1),
    )
    as_workbook = predict(files={"file": long_csv(5000 * scale, 8)}, data={"format": "xlsx"})
    yield "Predict 5,000 rows, CSV to xlsx", seconds_of(as_workbook, 1)
    rows = pandas.read_csv(io.BytesIO(long_csv(10_000 * scale, 8))).to_json(orient="records")
    yield "Predict 10,000 rows as JSON", seconds_of(predict(content=f'{{"rows": {rows}}}'), 1)


def at_two_sizes(calls, server):
    usual, larger = dict(calls(server, 1)), dict(calls(server, 10))
    print_table(
        ["Call", "Milliseconds", "At ten times the size", "Ratio"],
        [
            (name, f"{seconds * 1e3:,.0f}", f"{larger[name] * 1e3:,.0f}", f"{larger[name] / seconds:.1f}")
            for name, seconds in usual.items()
        ],
    )


def busy_workers(server):
    predict, dataset = (
        call(server, "POST", prediction_path(server), json=ONE_ROW),
        server.upload(wide_csv(1000)),
    )

    def latency(name):
        times = np.percentile([seconds_of(predict, 1) for _ in range(2000)], [50, 99, 100])
        return name, *(f"{seconds * 1e3:.1f}" for seconds in times)

    idle, jobs = (
        latency("idle"),
        [server.submit(dataset, **ENDLESS) for _ in range(server.get("/readyz")["workers"])],
    )
    wait_for(lambda: all(server.get(f"/v1/jobs/{id}")["progress"] for id in jobs))
    busy = latency("all busy")
    for id in jobs:
        server.post(f"/v1/jobs/{id}/cancel")
    print_table(
        ["Workers, during single-row predictions", "Median (ms)", "p99 (ms)", "Slowest (ms)"], [idle, busy]
    )


PARTS = {
    "overhead": job_overhead,
    "busy": busy_workers,
    **{calls.__name__: partial(at_two_sizes, calls) for calls in (traces, lists, uploads, batches)},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parts = [PARTS[name] for name in parser.parse_args().parts or PARTS]
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        with Server(folder, workers=None) as server:
            ready = time.perf_counter() - started
            server.train(server.upload(curve_csv()), **QUICK)
            first_job = time.perf_counter() - started
            print(f"A new server answered after {ready:.1f} s and had run a job after {first_job:.1f} s.\n")
            for part in parts:
                part(server)
            status = Path(f"/proc/{server.process.pid}/status").read_text()
            peak = int(status.partition("VmHWM:")[2].split()[0])
            print(f"The server process's memory peaked at {peak / 1024:,.0f} MB.")


if __name__ == "__main__":
    main()
