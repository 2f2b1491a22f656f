"""Runs jobs on both stacks while killing workers, the API and Redis at random, and checks that none is lost.

python benchmarks/soak.py [--jobs 200] [--stack embedded|cluster]

Every job must succeed with the model file and the trace of an undisturbed job of the same seed.
"""

import argparse
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.server import Server, cluster
from support.service_cases import curve_csv, searching

SEEDS = 5
SETTINGS = {"lease_seconds": 2, "checkpoint_seconds": 0, "workers": 2, "threads": 1}
TIME_LIMIT_SECONDS = 900


def result(server, job):
    traces = [server.get(f"/v1/jobs/{job['id']}/{kind}")["items"] for kind in ("generations", "epochs")]
    return server.http.get(f"/v1/models/{job['model_id']}/export").content, traces


def faults(server, chance):
    """Names, and what each does."""
    parent = server.workers[0] if server.workers else server

    def signal_a_runner(number):
        with suppress(ProcessLookupError, IndexError):
            os.kill(chance.choice(parent.children()), number)

    def restart(program):
        program.kill()
        program.start()

    found = {
        "runner killed": lambda: signal_a_runner(signal.SIGKILL),
        "runner terminated": lambda: signal_a_runner(signal.SIGTERM),
        "API killed": lambda: restart(server),
    }
    if server.workers:
        found["Celery worker killed"] = lambda: restart(parent)
        found["Redis killed"] = lambda: restart(server.redis)
        found["PostgreSQL restarted"] = lambda: (server.postgres.stop(), server.postgres.start())
    return found


def soak(name, server, count):
    dataset, chance = server.upload(curve_csv(500)), random.Random(0)
    jobs = [searching(600, population=60, seed=seed, intervals=False) for seed in range(SEEDS)]
    unbroken = [result(server, server.train(dataset, **job)) for job in jobs]
    started, done, choices, order = time.monotonic(), Counter(), faults(server, chance), []
    ids = [server.submit(dataset, **jobs[number % SEEDS]) for number in range(count)]

    def unfinished():
        counts = server.http.get("/readyz").json()["jobs"]
        return count if counts is None else counts.get("queued", 0) + counts.get("running", 0)

    next_fault_at = count
    while (left := unfinished()) and time.monotonic() < started + TIME_LIMIT_SECONDS:
        time.sleep(chance.uniform(0.05, 0.4))
        if left < next_fault_at:
            order = order or chance.sample(sorted(choices), len(choices))
            fault = order.pop()
            choices[fault]()
            done[fault] += 1
            next_fault_at = left - chance.randint(4, 12)
    seconds, ended = time.monotonic() - started, [server.get(f"/v1/jobs/{id}") for id in ids]
    intact = sum(
        job["status"] == "succeeded" and result(server, job) == unbroken[number % SEEDS]
        for number, job in enumerate(ended)
    )
    retried = sum(job["attempts"] > 1 for job in ended)
    listed = ", ".join(f"{fault} {times}x" for fault, times in sorted(done.items()))
    print(f"| {name} | {count} | {listed} | {retried} | {intact} | {seconds:.0f} |", flush=True)
    return intact == count and server.get("/v1/models")["total"] == count + SEEDS


def main():
    stacks = {"embedded": Server, "cluster": cluster}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--stack", choices=stacks)
    options, passed = parser.parse_args(), []
    print(
        "| Stack | Jobs | Faults | Jobs taken up again | Jobs intact | Seconds |\n|---|--:|---|--:|--:|--:|"
    )
    for name in [options.stack] if options.stack else stacks:
        with tempfile.TemporaryDirectory() as folder, stacks[name](folder, **SETTINGS) as server:
            passed.append(soak(name, server, options.jobs))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
