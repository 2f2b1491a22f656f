"""Each fault, on real processes, must end with the model and the trace of an unbroken run."""

import os
import signal
import time
from contextlib import ExitStack

import pytest

from gabp.dispatch.broker import QUEUE, TASK, celery_application
from gabp.settings import ServiceSettings
from gabp.store import records
from gabp.store.database import Database
from gabp.store.schema import jobs
from support.processes import is_running, wait_for
from support.server import Server, cluster
from support.service_cases import ENDLESS, QUICK, QUICK_AUTO, curve_csv, searching

BRISK = {"lease_seconds": 1.5, "checkpoint_seconds": 0.1, "threads": 1}
DATA = curve_csv(1000)
# Each takes about two seconds, so that a fault within its first second finds it running.
SEARCHING = searching(2000, population=1200, intervals=False)
TRAINING = {
    **QUICK,
    "method": "bp",
    "intervals": False,
    "overrides": {
        "network": {"hidden": [32]},
        "trainer": {"kind": "momentum", "epochs": 22_000, "goal": 0, "validation_fraction": 0},
    },
}
AUTO = {**QUICK_AUTO, "overrides": {**QUICK_AUTO["overrides"], "hyper_search": {"generations": 60}}}


def result(server, id):
    job = server.wait(id)
    assert job["status"] == "succeeded", job["error"]
    traces = [
        server.get(f"/v1/jobs/{id}/{kind}", limit=100_000)["items"] for kind in ("generations", "epochs")
    ]
    return server.http.get(f"/v1/models/{job['model_id']}/export").content, job["report"], traces


@pytest.fixture(scope="module")
def unbroken(embedded):
    return result(embedded, embedded.submit(embedded.upload(DATA), **SEARCHING))


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("local"), **BRISK) as running:
        yield running


@pytest.fixture(scope="module")
def celery(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("celery"), **BRISK) as running:
        yield running


@pytest.fixture(params=["local", "celery"])
def stack(request):
    return request.getfixturevalue(request.param)


def stored(server, id):
    database = Database(ServiceSettings(**server.settings))
    try:
        with database.read() as connection:
            return records.get(connection, jobs, id)
    finally:
        database.close()


def midway(server, job=SEARCHING):
    """A job that has a checkpoint, and the process that runs it."""
    id = server.submit(server.upload(DATA), **job)
    wait_for(lambda: stored(server, id)["checkpoint_fraction"] is not None)
    return id, runner_of(server, id)


def runner_of(server, id):
    return int(stored(server, id)["worker"].rpartition(":")[2])


def test_kill_of_the_process_that_runs_the_job(stack, unbroken):
    id, process = midway(stack)
    os.kill(process, signal.SIGKILL)
    assert result(stack, id) == unbroken
    assert stored(stack, id)["token"] >= 2


@pytest.mark.parametrize("job", [TRAINING, AUTO], ids=["training", "auto"])
def test_kill_in_other_stages(local, job):
    id, process = midway(local, job)
    os.kill(process, signal.SIGKILL)
    assert result(local, id) == result(local, local.submit(local.upload(DATA), **job))
    assert stored(local, id)["token"] >= 2


def test_kill_of_the_api(stack, unbroken):
    id, _ = midway(stack)
    children = stack.children()
    stack.kill()
    wait_for(lambda: not any(map(is_running, children)), 10)
    stack.start()
    assert result(stack, id) == unbroken


def test_kill_of_the_celery_worker_leaves_no_child(celery, unbroken):
    id, child = midway(celery)
    celery.workers[0].kill()
    wait_for(lambda: not is_running(child), 10)
    wait_for(lambda: "No worker is alive" in (celery.get(f"/v1/jobs/{id}")["waiting"] or ""))
    assert celery.get("/readyz")["status"] == "degraded"
    celery.workers[0].start()
    assert result(celery, id) == unbroken


def test_a_worker_frozen_past_its_lease_writes_nothing_when_woken(stack, unbroken):
    with ExitStack() as cleanup:
        id, process = midway(stack)
        os.kill(process, signal.SIGSTOP)
        cleanup.callback(lambda: is_running(process) and os.kill(process, signal.SIGCONT))
        cleanup.callback(stack.add_worker().stop)
        wait_for(lambda: stored(stack, id)["token"] >= 2)
        if is_running(process):  # It is killed if it froze while it held SQLite's write lock.
            os.kill(process, signal.SIGCONT)
        assert result(stack, id) == unbroken
    assert [model["job_id"] for model in stack.get("/v1/models")["items"]].count(id) == 1


@pytest.mark.parametrize("whole_group", [False, True])
def test_sigterm_checkpoints_and_hands_the_job_back(stack, unbroken, whole_group):
    id, process = midway(stack)
    program = stack.workers[0] if "broker_url" in stack.settings else stack
    with stack.http.stream("GET", f"/v1/jobs/{id}/events"):  # An open stream must not hold it up.
        (program.signal_group if whole_group else program.process.send_signal)(signal.SIGTERM)
        assert program.process.wait(20) == 0
    job = stored(stack, id)
    program.start()
    assert (job["status"], job["crashes"], is_running(process)) == ("queued", 0, False)
    assert job["checkpoint_generations"] == job["progress"]["step"] + 1
    assert result(stack, id) == unbroken


def test_duplicate_messages(celery, unbroken):
    second = celery.add_worker()
    wait_for(lambda: celery.get("/readyz")["workers"] == 2)
    id, _ = midway(celery)
    with celery_application(ServiceSettings(**celery.settings)) as application:
        for _ in range(10):
            application.send_task(TASK)
    assert result(celery, id) == unbroken
    with celery.redis.client() as client:
        wait_for(lambda: client.llen(QUEUE) == 0)
    second.stop()
    assert [model["job_id"] for model in celery.get("/v1/models")["items"]].count(id) == 1


@pytest.mark.parametrize("fault", ["restarted empty", "frozen"])
def test_a_job_is_accepted_without_redis_and_runs_when_it_is_back(celery, unbroken, fault):
    dataset = celery.upload(DATA)
    celery.redis.signal_group(signal.SIGSTOP) if fault == "frozen" else celery.redis.kill()
    try:
        asked = time.monotonic()
        id = celery.submit(dataset, **SEARCHING)
        assert time.monotonic() - asked < 1
        wait_for(lambda: celery.get("/readyz")["broker"] == "down", 10)
        assert "broker is unreachable" in celery.get(f"/v1/jobs/{id}")["waiting"]
    finally:
        celery.redis.signal_group(signal.SIGCONT) if fault == "frozen" else celery.redis.start()
    assert result(celery, id) == unbroken


def test_messages_do_not_pile_up_and_lost_ones_are_sent_again(celery):
    celery.workers[0].stop()
    try:
        id = celery.submit(celery.upload(DATA), **QUICK)
        with celery.redis.client() as client:
            wait_for(lambda: client.llen(QUEUE))
            client.flushall()
            wait_for(lambda: client.llen(QUEUE))
            time.sleep(1.2)
            assert client.llen(QUEUE) == 1
    finally:
        celery.workers[0].start()
    assert celery.wait(id)["status"] == "succeeded"


def test_postgresql_restarted(celery, unbroken):
    id, _ = midway(celery)
    celery.postgres.stop()
    try:
        refused = celery.http.get(f"/v1/jobs/{id}")
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "2")
        assert [celery.http.get(path).status_code for path in ("/readyz", "/healthz")] == [503, 200]
        assert "gabp_database_up 0.0" in celery.http.get("/metrics").text
        time.sleep(BRISK["lease_seconds"])
    finally:
        celery.postgres.start()
    assert result(celery, id) == unbroken


def test_a_job_that_keeps_killing_its_worker_fails_after_three_tries(tmp_path):
    with Server(tmp_path, checkpoint_seconds=3600) as server:
        dataset = server.upload(DATA)
        id = server.submit(dataset, **ENDLESS)
        for attempt in (1, 2, 3):
            wait_for(lambda attempt=attempt: stored(server, id)["token"] == attempt)
            os.kill(runner_of(server, id), signal.SIGKILL)
        job = server.wait(id)
        assert (job["status"], "3 times" in job["error"]) == ("failed", True)
        server.train(dataset, **QUICK)
