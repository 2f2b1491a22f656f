"""The database stopped, frozen, full, or behind other software."""

import signal
import sqlite3
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from gabp.errors import GabpError
from gabp.settings import ServiceSettings
from gabp.store.database import Database
from support.backends import PgBouncer, Postgres
from support.processes import wait_for
from support.server import Server
from support.service_cases import QUICK, curve_csv, searching, wide_csv

ROWS = {"rows": [{"a": 0.3, "b": -0.2}]}


def timed(call, *arguments, **options):
    asked = time.monotonic()
    return call(*arguments, **options).status_code, time.monotonic() - asked


def test_deployed_models_answer_while_postgresql_is_frozen_or_stopped(tmp_path):
    with (
        Postgres() as postgres,
        Server(tmp_path, database_url=postgres.new_database(), token="owner") as server,
    ):
        model_id = server.train(server.upload(curve_csv()), **QUICK)["model_id"]
        server.call("PUT", "/v1/deployments/curve", json={"model_id": model_id})
        key = {
            "Authorization": f"Bearer {server.post('/v1/keys', json={'name': 'a', 'role': 'predict'})['key']}"
        }

        def predict():
            return timed(server.http.post, "/v1/deployments/curve/predict", json=ROWS, headers=key)

        def check_outage():
            answers = [time.sleep(0.1) or predict() for _ in range(20)]
            assert {status for status, _ in answers} == {200} and max(seconds for _, seconds in answers) < 2
            status, seconds = timed(server.http.get, "/readyz")
            assert status == 503 and seconds < 8
            assert "gabp_database_up 0.0" in server.http.get("/metrics").text

        predict()
        postgres.stop()
        check_outage()
        postgres.start()
        wait_for(lambda: server.http.get("/v1/deployments/curve/health").json().get("asked") == 21)
        postgres.signal_all(signal.SIGSTOP)
        try:
            check_outage()
            server.process.terminate()
            assert server.process.wait(10) == 0
        finally:
            postgres.signal_all(signal.SIGCONT)


def test_through_pgbouncer_to_a_database_without_an_encoding(postgres, tmp_path):
    url = postgres.new_database("ENCODING 'SQL_ASCII' TEMPLATE template0")
    with PgBouncer(postgres) as bouncer, Server(tmp_path, database_url=bouncer.through(url)) as server:
        jobs = [server.train(server.upload(curve_csv(), "油量.csv"), **QUICK) for _ in range(3)]
        assert server.post(f"/v1/models/{jobs[0]['model_id']}/predict", json=ROWS)["predictions"]
        assert server.get("/v1/jobs", search="油量")["total"] == 3
        assert "Traceback" not in server.log


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(GabpError, match=r"3\.35 or later"):
        Database(ServiceSettings(data_dir=tmp_path))


def test_a_full_disk_is_named_deleting_works_and_no_job_is_lost(tmp_path):
    """The server runs where only it sees a disk of 64 MB."""
    if subprocess.run("unshare -Urm true", shell=True, capture_output=True).returncode:
        pytest.skip("unshare cannot make a small disk here")
    (data := tmp_path / "data").mkdir()
    server = Server(tmp_path, lease_seconds=1, checkpoint_seconds=0.1)
    server.command = [
        "unshare",
        "-Urm",
        "sh",
        "-c",
        'mount -t tmpfs -o size=64m none "$0" && exec "$@"',
        str(data),
        *server.command,
    ]
    with server:
        disk = Path(f"/proc/{server.process.pid}/root{data}")
        wait_for((disk / "gabp.db.spare").exists)
        large, small = server.upload(wide_csv(60_000)), server.upload(curve_csv(1000))
        too_large = server.http.post("/v1/datasets", files={"file": wide_csv(100_000) * 5})
        assert (too_large.status_code, "disk is full" in too_large.text) == (507, True)
        # Just after a refusal a deletion empties the write-ahead log, whose room would hold the job's writes.
        server.call("DELETE", f"/v1/datasets/{server.upload(wide_csv(20_000))}")
        wait_for(lambda: (disk / "gabp.db-wal").stat().st_size < 2**18)
        id = server.submit(small, **searching(2000, population=1200, intervals=False))
        wait_for(lambda: server.get(f"/v1/jobs/{id}")["progress"])

        def fill():
            with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
                while True:
                    filler.write(bytes(4096))

        for _ in range(40):  # For several leases, during which the job's arithmetic ends.
            fill()
            time.sleep(0.1)
        assert "disk is full" in server.get(f"/v1/jobs/{id}")["waiting"]
        assert server.get("/readyz").items() >= {"status": "degraded", "disk": "full"}.items()
        assert server.http.post("/v1/datasets", files={"file": wide_csv(20_000)}).status_code == 507
        assert "disk is full" in server.log
        server.call("DELETE", f"/v1/datasets/{large}")
        assert server.wait(id)["status"] == "succeeded"
        assert server.get("/v1/datasets")["total"] == 1
        assert "Traceback" not in server.log
