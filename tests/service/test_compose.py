"""The commands and settings of docker-compose.yml and the Dockerfile, run without a container engine."""

import json
import re
import secrets
import subprocess
import sys
from pathlib import Path

import yaml

from support.backends import Redis
from support.server import GABP, Server, Worker
from support.service_cases import QUICK, curve_csv

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_only_the_api_is_published_and_no_secret_has_a_default():
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["api"]
    for service in SERVICES.values():
        for name, value in service.get("environment", {}).items():
            if "TOKEN" in name or "PASSWORD" in name:
                assert re.fullmatch(r"\$\{\w+:(\?.+|-)}", value)


def test_the_services_run_a_job_and_pass_the_health_check(tmp_path, postgres):
    with Redis(tmp_path) as redis:
        given = {"GABP_TOKEN": secrets.token_hex(), "POSTGRES_PASSWORD": "unused", "GABP_WORKERS": "1"}
        stores = {"postgresql://gabp@postgres/gabp": postgres.new_database(), "redis://redis/0": redis.url}

        def become(program, service):
            assert service["command"][0] == "gabp"
            program.command = [*GABP, *service["command"][1:]]
            for name, value in service["environment"].items():
                value = re.sub(r"\$\{(\w+).*}", lambda match: given.get(match[1], ""), value)
                program.options["env"][name] = stores.get(value, value)
            return program

        api = Server(tmp_path, token=given["GABP_TOKEN"])
        worker = Worker(tmp_path / "worker.log", data_dir=tmp_path / "worker")
        with become(worker, SERVICES["worker"]), become(api, SERVICES["api"]):
            api.train(api.upload(curve_csv()), **QUICK)
            assert "Job started" in worker.log
            assert api.get("/readyz")["broker"] == "ok"
            check = json.loads(
                re.search(r"HEALTHCHECK.*?CMD (\[.*?])\n", (ROOT / "Dockerfile").read_text(), re.S)[1]
            )
            subprocess.run([sys.executable, *check[1:]], env=api.options["env"], check=True)
