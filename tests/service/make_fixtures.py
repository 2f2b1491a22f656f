"""Writes what this version stores to tests/service/fixtures, for later versions to open.

python tests/service/make_fixtures.py

The data is simulated. Run it for a release that raises a version. Earlier folders never change.
"""

import gzip
import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).parents[1]))

from gabp.examples import EXAMPLES
from gabp.learning.progress import checkpoints
from gabp.model import file as model_file
from gabp.settings import ServiceSettings
from gabp.store import leases
from gabp.store.database import Database
from gabp.store.schema import SCHEMA_VERSION
from gabp_worker import runner
from gabp_worker.recorder import Recorder, StoppedError
from support.server import Server
from support.service_cases import QUICK, QUICK_AUTO, classes_csv, curve_csv, series_csv, wide_csv

FOLDER = (
    Path(__file__).with_name("fixtures")
    / f"schema-{SCHEMA_VERSION}-model-{model_file.FORMAT.version}-checkpoint-{checkpoints.VERSION}"
)
ROWS = {"rows": [{"a": 0.3, "b": -0.2}, {"a": -0.7, "b": 0.5}]}


def fill(server):
    """What the server answers, and the file of its `auto` model."""
    worker, curve = server.add_worker(), server.upload(curve_csv(60))
    plain, auto = (server.train(curve, **job)["model_id"] for job in (QUICK, QUICK_AUTO))
    surface, process = (
        server.train(server.upload(data), target="y", effort="quick", seed=1)["model_id"]
        for data in (curve_csv(60), wide_csv(50, inputs=4))
    )
    classes = server.train(server.upload(classes_csv(60), "类别.csv"), **QUICK)["model_id"]
    series = server.train(server.upload(series_csv(60)), **QUICK, task="forecast", window=4)["model_id"]
    monthly = server.upload(EXAMPLES["monthly-rainfall"].data())
    seasons = server.train(monthly, target="rain_mm", effort="quick", seed=1)["model_id"]
    asked = {"dataset_id": curve, "target": "y", "methods": ["bp"], "repeats": 2, "controls": False}
    server.wait(server.post("/v1/comparisons", json={**asked, "overrides": {"trainer": {"epochs": 5}}})["id"])
    for model_id in (plain, auto):
        server.call("PUT", "/v1/deployments/curve", json={"model_id": model_id})
    server.call("PUT", "/v1/deployments/watched", json={"model_id": auto})
    server.post("/v1/deployments/watched/actuals", files={"file": ("new.csv", curve_csv(30, seed=1))})
    health = server.get("/v1/deployments/watched/health")
    worker.stop()
    server.post(f"/v1/jobs/{server.submit(curve, **QUICK)}/cancel")
    requests = {
        "/v1/deployments/curve/predict": ROWS,
        f"/v1/models/{plain}/predict": ROWS,
        f"/v1/models/{surface}/predict": ROWS,
        f"/v1/models/{process}/predict": {"rows": [{"x1": 0.3, "x2": -0.2, "x3": 1, "x4": 0}]},
        f"/v1/models/{classes}/predict": ROWS,
        f"/v1/models/{series}/forecast": {"horizon": 3},
        f"/v1/models/{seasons}/forecast": {"horizon": 3},
    }
    expected = {
        "keys": [server.post("/v1/keys", json={"name": "caller", "role": "predict"})["key"]],
        "health": {"watched": {part: health[part] for part in ("actuals", "metrics", "promised")}},
        "unfinished": [server.submit(curve, **job) for job in (QUICK, QUICK_AUTO)],
        "totals": {
            kind: server.get(f"/v1/{kind}")["total"]
            for kind in ("datasets", "jobs", "comparisons", "models", "deployments")
        },
        "answers": [
            {"path": path, "request": body, "answer": server.post(path, json=body)}
            for path, body in requests.items()
        ],
    }
    return expected, server.http.get(f"/v1/models/{auto}/export").content


def interrupt_next_job(settings, database):
    stopped = []

    class Interrupted(Recorder):
        def generation(self, row):
            if row.index == 2:
                stopped.append(row)
                raise StoppedError
            super().generation(row)

    with patch.object(runner, "Recorder", Interrupted):
        runner.Runner(settings, database, lambda: bool(stopped)).run_queued_jobs()


def main():
    with tempfile.TemporaryDirectory() as folder:
        with Server(folder, workers=0, token="fixture") as server:
            expected, model = fill(server)
        settings = ServiceSettings(**server.settings)
        with closing(Database(settings)) as database:
            interrupt_next_job(settings, database)
            leases.claim(database, "", seconds=0)  # So the first is left as by a crash, the second by a stop.
            interrupt_next_job(settings, database)
        with closing(sqlite3.connect(settings.sqlite_file, isolation_level=None)) as connection:
            connection.executescript("UPDATE jobs SET worker = 'host:1'; DELETE FROM workers; VACUUM")
        FOLDER.mkdir(parents=True, exist_ok=True)
        (FOLDER / "gabp.db.gz").write_bytes(gzip.compress(settings.sqlite_file.read_bytes()))
    (FOLDER / "model.gabp").write_bytes(model)
    (FOLDER / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
