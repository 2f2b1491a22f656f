"""A server under strain: the memory of a million-row batch, and predictions beside streams and heavy work.

    python benchmarks/saturation.py

The tables are simulated.
"""

import socket
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import numpy as np

from measuring import print_table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from service_sizes import NETWORK, ONE_ROW, long_csv, seconds_of
from support.load import MEGABYTE, held_bytes, watched
from support.server import Server
from support.service_cases import ENDLESS, wide_csv

STREAMS, SECONDS = 500, 20


def batches(server, path):
    lines, idle = [], held_bytes(server.process.pid)
    for rows in (100_000, 1_000_000):
        files = {"file": long_csv(rows, 8)}
        with watched(server) as seen:
            seconds = seconds_of(lambda files=files: server.http.post(path, files=files).raise_for_status())
        lines.append([f"{rows:,}", f"{seconds:.2f}", f"{(seen.peak - idle) / MEGABYTE:.0f}"])
    print_table(["Rows, CSV to CSV", "Seconds", f"MB above the idle {idle / MEGABYTE:.0f}"], lines)


def saturated(server, job, path):
    endless, done = server.submit(job["dataset_id"], **ENDLESS), threading.Event()
    table = {"files": {"file": long_csv(100_000, 8)}}
    heavy = [
        ("POST", "/v1/datasets", table),
        ("POST", path, table),
        ("GET", f"/v1/jobs/{job['id']}/rows?format=xlsx", {}),
        ("GET", f"/v1/jobs/{job['id']}/figures.zip", {}),
    ]

    def keep_asking(method, address, options):
        with httpx.Client(base_url=server.url, timeout=None, trust_env=False) as client:
            while not done.is_set():
                client.request(method, address, **options).raise_for_status()

    with ExitStack() as stack:
        for _ in range(STREAMS):
            stream = stack.enter_context(socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)))
            stream.sendall(f"GET /v1/jobs/{endless}/events HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        for thread in (threads := [threading.Thread(target=keep_asking, args=one) for one in heavy * 3]):
            thread.start()
        times, until = [], time.monotonic() + SECONDS
        while time.monotonic() < until:
            times.append(seconds_of(lambda: server.http.post(path, json=ONE_ROW).raise_for_status(), 1))
            time.sleep(0.005)
        done.set()
        for thread in threads:
            thread.join()
    figures = [f"{1e3 * one:.1f}" for one in np.percentile(times, [50, 99, 100])]
    print_table(
        [f"Predictions beside {STREAMS} streams and full lanes", "Median, ms", "p99", "Slowest"],
        [[len(times), *figures]],
    )


with tempfile.TemporaryDirectory() as folder, Server(folder, workers=None) as running:
    trained = running.train(running.upload(wide_csv(1000)), **NETWORK)
    running.call("PUT", "/v1/deployments/strained", json={"model_id": trained["model_id"]})
    time.sleep(3)
    batches(running, "/v1/deployments/strained/predict")
    saturated(running, trained, "/v1/deployments/strained/predict")
