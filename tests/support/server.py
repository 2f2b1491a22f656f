"""A real `gabp serve` for a test or a benchmark.

    with Server(tmp_path) as server:                  # SQLite and one local worker
        job = server.train(server.upload(csv_bytes), target="y", method="bp")
        server.post(f"/v1/models/{job['model_id']}/predict", json={"rows": [...]})
        server.url, server.http                       # for a browser; an httpx.Client that raises nothing

Keyword arguments are settings: Server(tmp_path, token="secret", workers=2, max_rows=10).
`with cluster(tmp_path) as server` is the same on PostgreSQL, Redis and a Celery worker.
"""

import os
import re
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from support.backends import Postgres, Redis
from support.processes import Program, wait_for

GABP = [os.environ.get("TEST_PYTHON", sys.executable), "-m", "gabp"]  # `make windows` sets it
ENDED = ("succeeded", "failed", "cancelled")


def environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GABP_")}
    return inherited | {
        f"GABP_{name.upper()}": str(value) for name, value in settings.items() if value is not None
    }


class Worker(Program):
    """`gabp worker`: a Celery worker if the settings have a broker_url."""

    def __init__(self, log_file, **settings):
        super().__init__([*GABP, "worker"], log_file, env=environment(**settings))


class Server(Program):
    def __init__(self, folder, **settings):
        self.folder = Path(folder)
        self.settings = {"data_dir": self.folder / "data", "workers": 1, "port": 0, **settings}
        self.url = self.http = None
        self.workers = []
        super().__init__([*GABP, "serve"], self.folder / "server.log", env=environment(**self.settings))

    def is_ready(self):
        if self.url is None:
            if not (address := re.search(r"Serving on http://\S+:(\d+)", self.log)):
                return False
            self.options["env"]["GABP_PORT"] = address[1]  # A restart keeps the port.
            self.url = f"http://127.0.0.1:{address[1]}"
            headers = {"Authorization": f"Bearer {token}"} if (token := self.settings.get("token")) else {}
            self.http = httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)
        try:
            return self.http.get("/healthz").is_success
        except httpx.TransportError:
            return False

    def add_worker(self, **settings):
        """A separate `gabp worker`, which ends with the server."""
        log_file = self.folder / f"worker-{len(self.workers)}.log"
        self.workers.append(
            Worker(
                log_file, **{**self.settings, "workers": self.settings["workers"] or 1, **settings}
            ).launch()
        )
        return self.workers[-1]

    def close(self):
        for worker in self.workers:
            worker.close()
        if self.http:
            self.http.close()
        super().close()

    def call(self, method, path, **options):
        """The JSON of an answer that must be a success."""
        response = self.http.request(method, path, **options)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def get(self, path, **params):
        return self.call("GET", path, params=params or None)

    def post(self, path, **options):
        return self.call("POST", path, **options)

    def upload(self, data, filename="table.csv", **options):
        """The id of a new dataset. `options` are read options."""
        return self.post("/v1/datasets", files={"file": (filename, data)}, data=options)["id"]

    def submit(self, dataset_id, **job):
        return self.post("/v1/jobs", json={"dataset_id": dataset_id, **job})["id"]

    def wait(self, id, seconds=120):
        """A job or comparison, once it has ended."""
        path = f"/v1/{id.partition('-')[0]}s/{id}"
        return wait_for(lambda: (state := self.get(path))["status"] in ENDED and state, seconds)

    def train(self, dataset_id, **job):
        """A job that has succeeded."""
        ended = self.wait(self.submit(dataset_id, **job))
        assert ended["status"] == "succeeded", f"{ended['error']}\n{self.log}"
        return ended


@contextmanager
def cluster(folder, postgres=None, celery_workers=1, **settings):
    """The server also has `.postgres`, `.redis` and `.workers`. Pass a running `postgres` to share it."""
    with ExitStack() as stack:
        postgres = postgres or stack.enter_context(Postgres())
        redis = stack.enter_context(Redis(folder))
        server = Server(folder, database_url=postgres.new_database(), broker_url=redis.url, **settings)
        server.postgres, server.redis = postgres, redis
        stack.callback(server.close)
        for _ in range(celery_workers):
            server.add_worker()
        yield server.start()
