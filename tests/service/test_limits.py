"""Past each limit the refusal comes within a second, and the server stays under 1 GB."""

import http.client
import itertools
import json
import time

import psutil
import pytest

from gabp.api.bodies import parse_json
from gabp.errors import InvalidInputError
from gabp.services.json_limits import MAX_DEPTH
from support.server import Server
from support.service_cases import QUICK, curve_csv, searching, wide_csv

MEGABYTE = 2**20


@pytest.fixture(scope="module")
def capped(tmp_path_factory, embedded):
    """Default limits but for the queue, and no worker."""
    with Server(tmp_path_factory.mktemp("capped"), workers=0, max_queued_jobs=3) as server:
        if hasattr(psutil, "RLIMIT_DATA"):
            psutil.Process(server.process.pid).rlimit(psutil.RLIMIT_DATA, (1024 * MEGABYTE,) * 2)
        model_id = embedded.train(embedded.upload(curve_csv()), **QUICK)["model_id"]
        file = embedded.http.get(f"/v1/models/{model_id}/export").content
        server.predict = f"/v1/models/{server.post('/v1/models', files={'file': file})['id']}/predict"
        server.dataset = server.upload(curve_csv())
        yield server


def refused(server, path, **request):
    """Counts the server's own time, which other tests that run beside it do not stretch."""
    process = psutil.Process(server.process.pid)
    before = sum(process.cpu_times()[:2])
    response = server.http.post(path, **request)
    assert sum(process.cpu_times()[:2]) - before < 1
    assert response.headers["content-type"] == "application/problem+json"
    return response.status_code, response.json()["detail"]


@pytest.mark.parametrize(
    ("kind", "limit"),
    [("multipart/form-data; boundary=x", "max_bytes"), ("application/json", "max_json_bytes")],
)
def test_a_large_body_is_refused_before_it_is_sent(capped, kind, limit):
    connection = http.client.HTTPConnection(capped.url.removeprefix("http://"))
    asked = time.monotonic()
    connection.request("POST", "/v1/datasets", headers={"Content-Type": kind, "Content-Length": str(10**10)})
    response = connection.getresponse()
    assert (response.status, limit in json.load(response)["detail"]) == (413, True)
    assert time.monotonic() - asked < 1
    connection.close()


def test_a_body_of_unstated_length_is_cut_off(capped):
    status, detail = refused(capped, "/v1/jobs", content=itertools.repeat(b" " * MEGABYTE, 40))
    assert (status, "max_json_bytes" in detail) == (413, True)


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        (lambda: b'{"rows":' + b"[" * 10**7, 422, "nested"),
        (lambda: b'{"rows":[' + b"[]," * 10**7 + b"[]]}", 413, "objects and lists"),
        (lambda: b'{"rows":[' + b'{"a":1,"b":2},' * 100_000 + b"{}]}", 413, "max_prediction_rows"),
        (lambda: b'{"rows":[' + b"1," * 15_000_000 + b"1]}", 413, "values"),
        (lambda: b'{"rows":[' + b"1," * 2_900_000 + b"1]}", 422, "rows.0"),
        (lambda: b'{"rows":[{' + b",".join(b'"%d":0' % n for n in range(500_000)) + b"}]}", 422, "lacks"),
    ],
)
def test_json_past_its_limits(capped, body, status, said):
    answer = refused(capped, capped.predict, content=body())
    assert (answer[0], said in answer[1]) == (status, True), answer


def test_a_setting_with_very_many_wrong_values(capped):
    for count, status in ((49_000, 422), (2_000_000, 413)):
        job = {"dataset_id": capped.dataset, "target": "y", "inputs": [0] * count}
        assert refused(capped, "/v1/jobs", json=job)[0] == status


def test_a_table_past_its_limits(capped):
    for data, limit in ((b"1,2\n" * 2_100_000, "max_rows"), (wide_csv(5, 3000), "max_columns")):
        status, detail = refused(capped, "/v1/datasets", files={"file": data})
        assert (status, limit in detail) == (413, True), detail


def test_a_job_that_needs_too_much_memory(capped):
    job = searching(10, population=10_000)
    job["overrides"] |= {"network": {"hidden": [1000, 1000]}, "trainer": {"kind": "adam"}}
    status, detail = refused(capped, "/v1/jobs", json={"dataset_id": capped.dataset, **job})
    assert (status, "max_job_bytes" in detail) == (422, True), detail


def test_a_full_queue(capped):
    job = {"dataset_id": capped.dataset, **QUICK}
    waiting = [capped.post("/v1/jobs", json=job) for _ in range(3)]
    assert "No worker is alive" in waiting[0]["waiting"]
    assert refused(capped, "/v1/jobs", json=job)[0] == 429
    capped.post(f"/v1/jobs/{waiting[0]['id']}/cancel")
    comparison = {"dataset_id": capped.dataset, "target": "y", "methods": ["bp"]}
    assert refused(capped, "/v1/comparisons", json=comparison)[0] == 429
    assert capped.get("/v1/comparisons")["total"] == 0
    state = capped.get("/readyz")
    assert (state["status"], state["jobs"]["queued"], state["oldest_queued_seconds"] > 0) == (
        "degraded",
        2,
        True,
    )
    metrics = capped.http.get("/metrics").text
    assert 'gabp_jobs{status="queued"} 2.0' in metrics
    assert 'route="/v1/jobs/{id}/cancel",status="200"' in metrics


@pytest.mark.parametrize(
    "body",
    [
        b'{"seed": NaN}',
        b'{"seed": 1e999}',
        b'{"target": "\\ud800"}',
        b'{"target": "\xff"}',
        b"[]",
        b"null",
        b"{",
        b"",
    ],
)
def test_what_json_cannot_hold_gets_a_422(capped, body):
    for path in ("/v1/jobs", "/v1/datasets", capped.predict):
        assert refused(capped, path, content=body)[0] == 422


def test_a_file_sent_as_the_body_is_pointed_to_the_form(capped):
    for path in ("/v1/datasets", capped.predict):
        assert "-F file=@" in refused(capped, path, content=curve_csv())[1]


def test_curl_needs_no_content_type(capped):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert capped.post(capped.predict, content=b'{"rows": [{"a": 0, "b": 0}]}', headers=form)["predictions"]
    assert 'route="/v1/models/{id}/predict",status="200"' in capped.http.get("/metrics").text
    assert (
        capped.post(f"/v1/datasets/{capped.dataset}/reread", content=b'{"last_row": 11}', headers=form)[
            "rows"
        ]
        == 10
    )


def test_brackets_within_text_are_not_nesting():
    text = ['[{"' * 50 + "\\", "[" * 50]
    assert parse_json(json.dumps(text).encode()) == text
    assert parse_json(b"[" * MAX_DEPTH + b"]" * MAX_DEPTH)
    with pytest.raises(InvalidInputError, match="nested"):
        parse_json(b'["\\\\",' + b"[" * MAX_DEPTH + b"]" * MAX_DEPTH + b"]")
