import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest

from gabp.learning.fit import fit
from gabp.learning.plan import plan
from gabp.learning.progress.monitor import Monitor
from gabp.model.file import model_to_bytes
from gabp.spec.job import MAX_SEED, JobRequest
from gabp.spec.methods import METHODS
from gabp.tables.read import read_table
from support.processes import wait_for
from support.service_cases import ENDLESS, QUICK, curve_csv, searching


def events(server, id, **options):
    with server.http.stream("GET", f"/v1/jobs/{id}/events", **options) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        blocks = response.read().decode().strip().split("\n\n")
    return [dict(line.split(": ", 1) for line in block.split("\n")) for block in blocks]


def test_the_service_gives_the_bits_of_an_in_process_run(server, trained):
    generations, epochs, monitor = [], [], Monitor()
    monitor.generation, monitor.epoch = generations.append, epochs.append
    table = read_table(curve_csv())
    planned = plan(table, JobRequest(**QUICK))
    outcome = fit(table, planned.spec, notes=planned.notes, monitor=monitor, threads=1)
    assert trained["report"] == outcome.report.model_dump(mode="json")
    assert trained["metrics"]["test"]["rmse"] < 0.05
    assert trained["progress"]["fraction"] == 1
    assert server.http.get(f"/v1/models/{trained['model_id']}/export").content == model_to_bytes(
        outcome.model
    )
    assert server.get(f"/v1/jobs/{trained['id']}/generations")["items"] == list(map(asdict, generations))
    assert server.get(f"/v1/jobs/{trained['id']}/epochs")["items"] == list(map(asdict, epochs))


def test_a_stored_spec_repeats_the_run(server):
    dataset = server.upload(curve_csv())
    first = server.train(dataset, **{**QUICK, "seed": None})
    assert server.train(dataset, **first["spec"])["metrics"] == first["metrics"]
    assert server.train(dataset, **{**QUICK, "seed": MAX_SEED})["spec"]["seed"] == MAX_SEED


def test_polling_and_events_give_the_same_rows_and_resume(server):
    id = server.submit(server.upload(curve_csv()), **searching(2500, population=6))
    live = events(server, id)
    rows = [json.loads(event["data"]) for event in live if event["event"] == "generation"]
    assert [row["index"] for row in rows] == list(range(2501))
    assert (live[-1]["event"], json.loads(live[-1]["data"])["status"]) == ("end", "succeeded")
    polled, after = [], -1
    while after is not None:
        page = server.get(f"/v1/jobs/{id}/generations", after=after, limit=700)
        polled, after = polled + page["items"], page["next"]
    assert polled == rows
    resumed = events(server, id, headers={"Last-Event-ID": "2498"}, params={"after": 5})
    assert [event.get("id") for event in resumed] == ["2499", "2500", "2501"]
    assert server.http.get(f"/v1/jobs/{id}/events", headers={"Last-Event-ID": "2501"}).status_code == 204
    assert server.http.get("/v1/jobs/none/events").status_code == 404


def test_rows_come_as_pages_or_a_file(server, trained):
    path = f"/v1/jobs/{trained['id']}/rows"
    test = server.get(path, set="test")
    errors = [(row["actual"] - row["predicted"]) ** 2 for row in test["items"]]
    assert sum(errors) / len(errors) == pytest.approx(trained["metrics"]["test"]["mse"])
    first = server.get(path, limit=150)
    assert first["items"] + server.get(path, after=first["next"])["items"] == server.get(path)["items"]
    assert len(server.http.get(path, params={"format": "csv"}).text.splitlines()) == 201


def test_cancel_frees_the_worker_and_then_the_dataset(server):
    dataset = server.upload(curve_csv())
    running, queued = server.submit(dataset, **ENDLESS), server.submit(dataset, **ENDLESS)
    wait_for(lambda: server.get(f"/v1/jobs/{running}")["progress"])
    assert server.get(f"/v1/jobs/{queued}")["waiting"] == "Waiting for a free worker."
    refused = server.http.delete(f"/v1/datasets/{dataset}")
    assert (refused.status_code, running in refused.json()["detail"]) == (409, True)
    assert server.http.delete(f"/v1/jobs/{running}").status_code == 409
    assert server.http.get(f"/v1/jobs/{running}/rows").status_code == 409
    assert server.post(f"/v1/jobs/{queued}/cancel")["status"] == "cancelled"
    later, asked = server.submit(dataset, **QUICK), time.monotonic()
    assert server.post(f"/v1/jobs/{running}/cancel")["status"] == "cancelled"
    wait_for(lambda: server.get(f"/v1/jobs/{later}")["status"] != "queued")
    assert time.monotonic() - asked < 2
    assert server.wait(later)["status"] == server.post(f"/v1/jobs/{later}/cancel")["status"] == "succeeded"
    assert server.get(f"/v1/jobs/{running}/generations")["items"]
    assert server.get(f"/v1/jobs/{queued}")["attempts"] == 0
    listed = server.get("/v1/jobs", dataset_id=dataset, status="cancelled")["items"]
    assert [job["id"] for job in listed] == [queued, running]


def test_a_model_outlives_its_job_and_dataset(server):
    job = server.train(server.upload(curve_csv()), **QUICK)
    server.call("DELETE", f"/v1/datasets/{job['dataset_id']}")
    assert server.get(f"/v1/jobs/{job['id']}") == {**job, "dataset_id": None, "dataset_name": None}
    server.call("DELETE", f"/v1/jobs/{job['id']}")
    assert server.http.get(f"/v1/jobs/{job['id']}").status_code == 404
    model, row = f"/v1/models/{job['model_id']}", {"rows": [{"a": 0.3, "b": -0.2}]}
    assert server.post(f"{model}/predict", json=row)["predictions"] == [{"y": pytest.approx(1, abs=0.1)}]
    assert server.get(model)["metrics"] == job["metrics"]
    server.call("DELETE", model)
    assert server.http.post(f"{model}/predict", json=row).status_code == 404


def test_retried_submissions_make_one_job(server):
    body = {"dataset_id": server.upload(curve_csv()), **QUICK, "seed": None}

    def submit(changes):
        return server.http.post("/v1/jobs", json=body | changes, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(submit, [{}] * 8))
    assert len({(answer.status_code, answer.json()["id"]) for answer in answers}) == 1
    assert server.wait(answers[0].json()["id"])["status"] == "succeeded"
    assert "different request" in submit({"seed": 2}).json()["detail"]


@pytest.mark.parametrize(
    ("changes", "field", "said"),
    [
        ({"target": "yy"}, "target", "'a', 'b', 'y'"),
        ({"method": "gabp"}, "method", "Did you mean 'ga-bp'"),
        ({"metod": "bp"}, None, "Did you mean 'method'"),
        ({"overrides": {"trainer": {"epochs": -1}}}, "overrides.trainer.epochs", "at least"),
        ({"overrides": {"trainer": {"kind": "sgd"}}}, "overrides.trainer.kind", "'lm'"),
        ({"split": {"test_fraction": 2}}, "split.test_fraction", "0.9"),
        ({"split": {"test_dataset_id": "none"}}, "split.test_dataset_id", "no dataset 'none'"),
        ({"dataset_id": "none"}, "dataset_id", "no dataset 'none'"),
        ({"seed": 2**53}, "seed", "at most"),
    ],
)
def test_a_bad_job_is_refused_at_submission(embedded, changes, field, said):
    response = embedded.http.post(
        "/v1/jobs", json={"dataset_id": embedded.upload(curve_csv()), **QUICK, **changes}
    )
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    assert (response.json()["field"], said in response.json()["detail"]) == (field, True), response.text


def test_methods_are_described(embedded):
    methods = embedded.get("/v1/methods")
    assert [method["name"] for method in methods["items"]] == list(METHODS)
    assert "Tournament" in methods["settings_schema"]["$defs"]


def test_an_example_runs_in_one_call_and_reuses_its_dataset(server):
    example = next(item for item in server.get("/v1/examples")["items"] if "fuel" in item["name"])
    jobs = [server.post(f"/v1/examples/{example['name']}/run", json={"method": "bp"}) for _ in range(2)]
    assert jobs[0]["dataset_id"] == jobs[1]["dataset_id"]
    assert [server.wait(job["id"])["status"] for job in jobs] == ["succeeded"] * 2
    as_shipped = server.post(f"/v1/examples/{example['name']}/run")
    server.post(f"/v1/jobs/{as_shipped['id']}/cancel")
    assert as_shipped["method"] == example["job"]["method"]
    assert server.http.post("/v1/examples/none/run").status_code == 404
