"""A 20-job comparison on one Celery worker and on two, and what jobs cost PostgreSQL.

python benchmarks/celery_scaling.py

Each worker runs one job at a time on one thread. PostgreSQL syncs each commit to disk.
"""

import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.backends import Postgres
from support.processes import wait_for
from support.server import cluster
from support.service_cases import ENDLESS, wide_csv

COMPARISON = {"target": "y", "methods": ["ga-bp", "iaga-bp"], "repeats": 10, "controls": False, "seed": 1}
WATCHED_SECONDS = 15


def spent(postgres, connection):
    """So far: write transactions, bytes of write-ahead log, and the server's processor seconds."""
    query = "SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint, pg_current_wal_lsn() - '0/0'"
    writes, logged = connection.execute(query).fetchone()
    main = psutil.Process(postgres.process.pid)
    return writes, float(logged), sum(sum(one.cpu_times()[:4]) for one in (main, *main.children()))


def compare(server, dataset):
    started = time.perf_counter()
    id = server.post("/v1/comparisons", json={"dataset_id": dataset, **COMPARISON})["id"]
    wait_for(
        lambda: server.get("/v1/comparisons", limit=1)["items"][0]["progress"]["fraction"] == 1, 600, 0.2
    )
    assert all(job["status"] == "succeeded" for job in server.get(f"/v1/comparisons/{id}")["jobs"])
    return time.perf_counter() - started


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Postgres(durable=True) as postgres,
        cluster(folder, postgres, celery_workers=0, threads=1) as server,
        postgres.connect() as connection,
    ):
        dataset, alone = server.upload(wide_csv(2000)), None
        print("| Celery workers | Seconds | Speed-up | Write transactions a job | Log written a job |")
        print("|--:|--:|--:|--:|--:|")
        for workers in (1, 2):
            server.add_worker()
            wait_for(lambda workers=workers: server.get("/readyz")["workers"] == workers)
            before, seconds = spent(postgres, connection), compare(server, dataset)
            writes, logged, _ = (
                end - start for end, start in zip(spent(postgres, connection), before, strict=True)
            )
            alone = alone or seconds
            costs = f"{writes / 20:.1f} | {logged / 20e3:.0f} kB"
            print(f"| {workers} | {seconds:.1f} | {alone / seconds:.2f}x | {costs} |")

        for id in [server.submit(dataset, **ENDLESS) for _ in range(2)]:
            wait_for(lambda id=id: server.get(f"/v1/jobs/{id}")["progress"])
        before = spent(postgres, connection)
        time.sleep(WATCHED_SECONDS)
        writes, logged, busy = (
            (end - start) / WATCHED_SECONDS / 2
            for end, start in zip(spent(postgres, connection), before, strict=True)
        )
        clients = "SELECT count(*) FROM pg_stat_activity WHERE datname LIKE 'gabp%'"
        server.stop()
        connections = connection.execute(clients).fetchone()[0] / 2
        print("\n| For each busy worker | Writes a second | Log a second | Share of a core | Connections |")
        print("|---|--:|--:|--:|--:|")
        figures = f"{writes:.1f} | {logged / 1e3:.0f} kB | {busy:.1%} | {connections:.1f}"
        print(f"| 1,000 individuals, with checkpoints | {figures} |")


if __name__ == "__main__":
    main()
