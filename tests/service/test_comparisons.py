from contextlib import closing

from sqlalchemy import update

from gabp.learning.comparison.running import compare
from gabp.settings import ServiceSettings
from gabp.spec.comparison import ComparisonRequest
from gabp.store.database import Database
from gabp.store.schema import comparisons, jobs
from gabp.tables.read import read_table
from support.service_cases import ENDLESS, QUICK, curve_csv

REQUEST = {
    "target": "y",
    "methods": ["ga-bp", "bp"],
    "repeats": 3,
    "seed": 1,
    "controls": False,
    "overrides": QUICK["overrides"],
}


def test_a_comparison_runs_as_jobs_and_equals_the_local_one(server):
    body = {"dataset_id": server.upload(curve_csv()), **REQUEST}
    first, again = (
        server.post("/v1/comparisons", json=body, headers={"Idempotency-Key": "pair"}) for _ in "12"
    )
    assert first["id"] == again["id"]
    comparison = server.wait(first["id"])
    local = compare(read_table(curve_csv()), ComparisonRequest(**REQUEST), threads=1).model_dump(mode="json")
    for part in ("label", "values", "convergence"):
        assert [arm[part] for arm in comparison["results"]["arms"]] == [arm[part] for arm in local["arms"]]
    assert comparison["results"]["pairs"] == local["pairs"]
    assert server.get(f"/v1/comparisons/{first['id']}") == comparison
    assert server.get("/v1/comparisons")["items"][0]["progress"] == {"jobs": 6, "finished": 6, "fraction": 1}
    assert server.get("/v1/jobs", comparison_id=first["id"])["total"] == 6
    assert server.get("/v1/jobs", dataset_id=body["dataset_id"], standalone=True)["total"] == 0
    job = comparison["jobs"][0]
    assert first["id"] in server.http.delete(f"/v1/jobs/{job['id']}").json()["detail"]
    server.call("DELETE", f"/v1/comparisons/{first['id']}")
    assert server.http.get(f"/v1/jobs/{job['id']}").status_code == 404
    assert server.get(f"/v1/models/{job['model_id']}")["comparison_id"] == first["id"]


def test_a_failed_run_is_named_and_left_out(embedded):
    id = embedded.post("/v1/comparisons", json={"dataset_id": embedded.upload(curve_csv()), **REQUEST})["id"]
    failed = embedded.wait(id)["jobs"][1]["id"]
    with closing(Database(ServiceSettings(**embedded.settings))) as database, database.write() as connection:
        connection.execute(
            update(jobs).where(jobs.c.id == failed).values(status="failed", error="It diverged.")
        )
        connection.execute(update(comparisons).where(comparisons.c.id == id).values(results=None))
    comparison = embedded.get(f"/v1/comparisons/{id}")
    assert (comparison["status"], failed in comparison["error"]) == ("succeeded", True)
    assert sum(arm["values"].count(None) for arm in comparison["results"]["arms"]) == 1


def test_cancel_ends_all_its_jobs(server):
    body = {
        "dataset_id": server.upload(curve_csv()),
        **REQUEST,
        "methods": ["ga-bp"],
        "overrides": ENDLESS["overrides"],
    }
    path = f"/v1/comparisons/{server.post('/v1/comparisons', json=body)['id']}"
    assert server.http.delete(path).status_code == 409
    cancelled = server.post(f"{path}/cancel")
    assert {cancelled["status"], *(job["status"] for job in cancelled["jobs"])} == {"cancelled"}
    server.call("DELETE", path)
