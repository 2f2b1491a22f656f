import asyncio
import json
import re
import socket
import subprocess
import sys

import httpx
import pytest
from fastapi import Request, Response

from gabp.api.access import SIGN_IN_PATH, sign_in
from gabp.api.app import create_app
from gabp.settings import ServiceSettings
from support.server import GABP, Server, environment
from support.service_cases import QUICK, curve_csv

TOKEN, PREDICT_TOKEN = "full;access=secret", "predicting-secret"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with Server(
        tmp_path_factory.mktemp("guarded"), token=TOKEN, predict_token=PREDICT_TOKEN, access_log=1
    ) as server:
        yield server


def ask(server, method, path, token=None, headers=(), **options):
    headers = dict(headers) | ({"Authorization": f"Bearer {token}"} if token else {})
    return httpx.request(method, server.url + path, headers=headers, trust_env=False, **options)


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:1", 200),
        ("[::1]:8000", 200),
        ("127.0.0.1", 200),
        ("other.test", 400),
        ("localhost.other.test", 400),
        ("", 400),
    ],
)
def test_loopback_refuses_a_foreign_host(embedded, host, status):
    assert embedded.http.get("/v1/jobs", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_cross_origin_writes_are_refused(embedded, guarded, headers):
    for server in (embedded, guarded):
        assert (
            server.http.post("/v1/datasets", files={"file": curve_csv()}, headers=headers).status_code == 403
        )
        assert server.http.post("/v1/jobs/any/cancel", headers=headers).status_code == 403


def test_the_servers_own_page_may_write(embedded):
    for headers in ({"Origin": embedded.url}, {"Sec-Fetch-Site": "same-origin"}):
        assert (
            embedded.http.post("/v1/datasets", files={"file": curve_csv()}, headers=headers).status_code
            == 201
        )


def test_every_route_but_health_needs_the_token(guarded):
    document, open_paths = ask(guarded, "GET", "/openapi.json").json(), set()
    with httpx.Client(
        base_url=guarded.url, headers={"Authorization": "Bearer wrong"}, trust_env=False
    ) as client:
        for path, operations in document["paths"].items():
            for method in operations:
                if client.request(method, re.sub(r"{\w+}", "x", path)).status_code != 401:
                    open_paths.add(path)
    assert open_paths == {"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"}
    assert ask(guarded, "GET", "/v1/jobs").headers["www-authenticate"] == "Bearer"
    assert ask(guarded, "GET", "/v1/jobs", TOKEN, {"Host": "gabp.test"}).status_code == 200


def test_the_second_token_only_predicts_and_neither_is_logged(guarded):
    model = f"/v1/models/{guarded.train(guarded.upload(curve_csv()), **QUICK)['model_id']}"
    rows = {"rows": [{"a": 0, "b": 0}]}
    assert ask(guarded, "POST", f"{model}/predict", PREDICT_TOKEN, json=rows).status_code == 200
    for method, path in (
        ("GET", f"{model}/export"),
        ("DELETE", model),
        ("POST", "/v1/jobs"),
        ("GET", "/metrics"),
    ):
        assert ask(guarded, method, path, PREDICT_TOKEN).status_code == 403
    assert "/predict" in guarded.log
    assert "secret" not in guarded.log
    assert any(json.loads(line).get("job_id") for line in guarded.log.splitlines())


def test_a_browser_signs_in_with_a_cookie(tmp_path):
    app = create_app(ServiceSettings(data_dir=tmp_path, token=TOKEN))

    @app.post(SIGN_IN_PATH)
    async def form(request: Request, response: Response):
        return sign_in(request, response, (await request.form())["token"])

    async def browse():
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(app), base_url="http://gabp.test"
        ) as browser:
            page = await browser.get("/jobs/1", headers={"Accept": "text/html"})
            assert page.headers["location"] == "/sign-in?next=/jobs/1"
            assert (await browser.post(SIGN_IN_PATH, data={"token": "错"})).json() is False
            assert (await browser.get("/v1/jobs")).status_code == 401
            cookie = (await browser.post(SIGN_IN_PATH, data={"token": TOKEN})).headers["set-cookie"]
            assert {"httponly", "samesite=strict"} <= set(cookie.lower().split("; "))
            assert (await browser.get("/v1/jobs")).status_code == 200

    asyncio.run(browse())


def refusal(tmp_path, *arguments, command=GABP, **settings):
    settings = environment(**{"data_dir": tmp_path, "port": 0, **settings})
    ended = subprocess.run([*command, *arguments], env=settings, capture_output=True, text=True, timeout=60)
    assert ended.returncode != 0
    assert "Traceback" not in ended.stderr
    return ended.stderr


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"host": "0.0.0.0", "token": ""}, "Set GABP_TOKEN"),
        ({"predict_token": "secret"}, "needs a different GABP_TOKEN"),
        ({"token": "a secret"}, "GABP_TOKEN: use only"),
        ({"database_url": "mysql://user:secret@127.0.0.1:1/x"}, "must be postgresql://"),
    ],
)
def test_unsafe_or_wrong_settings_stop_the_start(tmp_path, settings, said):
    message = refusal(tmp_path, "serve", **settings)
    assert said in message
    assert "secret" not in message.replace("random secret", "")


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Try another --port" in refusal(tmp_path, "serve", port=taken.getsockname()[1])


@pytest.mark.parametrize(
    ("module", "settings"),
    [
        ("celery", {"broker_url": "redis://127.0.0.1:1"}),
        ("psycopg", {"database_url": "postgresql://127.0.0.1:1/x"}),
    ],
)
def test_a_missing_extra_gives_the_install_command(tmp_path, module, settings):
    script = f"import sys; sys.modules[{module!r}] = None; from gabp.cli import main; sys.exit(main())"
    message = refusal(tmp_path, "worker", command=[sys.executable, "-c", script], **settings)
    assert "pip install '.[cluster]'" in message
