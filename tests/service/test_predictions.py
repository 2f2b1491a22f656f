import csv
import io
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openpyxl
import pytest

from gabp.model.exports import EXPORTS
from support.server import Server
from support.service_cases import QUICK, classes_csv, curve_csv, series_csv

ROWS = [{"a": 0.3, "b": -0.2}, {"a": 1, "b": 9}]


@pytest.fixture(scope="module")
def models(embedded):
    jobs = {
        "curve": (curve_csv(), {}),
        "classes": (classes_csv(), {}),
        "series": (series_csv(), {"task": "forecast", "window": 4, "time_column": "year"}),
    }
    return {
        name: embedded.train(embedded.upload(data), **QUICK, **more)["model_id"]
        for name, (data, more) in jobs.items()
    }


def table_of(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def copy_of(server, model_id):
    return server.post(
        "/v1/models", files={"file": server.http.get(f"/v1/models/{model_id}/export").content}
    )["id"]


def test_inputs_bind_by_name_and_a_far_value_is_flagged(embedded, models):
    path = f"/v1/models/{models['curve']}/predict"
    answer = embedded.post(path, json={"rows": ROWS})
    assert answer == embedded.post(
        path, json={"rows": [{"B": -0.2, "a": 0.3, "other": "x"}, {"b": 9.0, "a": 1.0}]}
    )
    assert answer["model_id"] == models["curve"]
    assert (
        answer["intervals"][0]["y"]["lower"]
        < answer["predictions"][0]["y"]
        < answer["intervals"][0]["y"]["upper"]
    )
    assert any("'b' is outside" in warning for warning in answer["warnings"])
    refused = embedded.http.post(path, json={"rows": [{"a": 1}]})
    assert (refused.status_code, refused.json()["field"]) == (422, "b")


def test_a_file_gives_the_numbers_of_json_rows_and_its_text_stays_text(embedded, models):
    path, data = f"/v1/models/{models['curve']}/predict", b"note,a,b\n=1+1,0.3,-0.2\nx,1,9\n"
    expected = embedded.post(path, json={"rows": ROWS})
    numbers = [row["y"] for row in expected["predictions"]]
    as_csv = embedded.http.post(path, files={"file": ("new.csv", data)})
    assert as_csv.headers["gabp-model-id"] == models["curve"]
    assert [float(row["y_predicted"]) for row in table_of(as_csv)] == numbers
    assert table_of(as_csv)[0]["note"] == "'=1+1"
    assert embedded.post(path, files={"file": data}, params={"format": "json"}) == expected
    workbook = embedded.http.post(path, files={"file": data}, data={"format": "xlsx"}).content
    first = openpyxl.load_workbook(io.BytesIO(workbook)).active[2]
    assert (first[0].value, first[0].data_type, first[3].value) == ("=1+1", "s", pytest.approx(numbers[0]))
    assert embedded.http.post(path, files={"file": ("new.xlsx", workbook)}).content.startswith(b"PK")
    from_rows = embedded.http.post(path, json={"rows": ROWS}, params={"format": "csv"})
    assert [float(row["y_predicted"]) for row in table_of(from_rows)] == numbers


def test_what_the_reader_left_out_or_mended_is_a_warning(embedded, models):
    path, data = f"/v1/models/{models['curve']}/predict", b"a,b\n0.1,0.2\n0.3,oops\n\n0.5,0.1\n0.2,0.2\n"
    warnings = embedded.post(path, files={"file": data}, params={"format": "json"})["warnings"]
    in_file = table_of(embedded.http.post(path, files={"file": data}))[0]["warnings"]
    for said in ("'oops'", "Left out blank row 4"):
        assert said in " ".join(warnings) and said in in_file


def test_forecasts_go_on_from_the_series_or_a_history(embedded, models):
    path = f"/v1/models/{models['series']}/forecast"
    answer = embedded.post(path, json={"horizon": 3})
    assert answer["times"] == [2020, 2021, 2022]
    assert [step["y"] for step in answer["predictions"]] == pytest.approx(
        10 + np.sin(np.arange(90, 93) / 2), abs=0.1
    )
    assert len(embedded.post(path)["predictions"]) == 5
    from_file = table_of(embedded.http.post(path, files={"file": series_csv(40)}, data={"horizon": 2}))
    history = [{"year": 1930 + step, "y": round(10 + np.sin(step / 2), 4)} for step in range(40)]
    from_rows = embedded.post(path, json={"horizon": 2, "history": history})
    assert [row["year"] for row in from_file] == ["1970", "1971"]
    assert [float(row["y_predicted"]) for row in from_file] == [
        step["y"] for step in from_rows["predictions"]
    ]
    assert embedded.http.post(f"/v1/models/{models['curve']}/forecast").status_code == 422


def test_optimize_finds_the_known_minimum(embedded, models):
    best = embedded.post(f"/v1/models/{models['curve']}/optimize", json={"goal": "minimize"})
    assert best["inputs"] == pytest.approx({"a": 0.3, "b": -0.2}, abs=0.1)


@pytest.mark.parametrize("format", EXPORTS)
def test_each_export_downloads(embedded, models, format):
    response = embedded.http.get(f"/v1/models/{models['curve']}/export", params={"format": format})
    assert (response.status_code, response.headers["content-disposition"][:10]) == (200, "attachment")


def test_a_model_moves_to_another_server(embedded, server, models):
    file = embedded.http.get(f"/v1/models/{models['classes']}/export").content
    imported = server.post("/v1/models", files={"file": file})
    here, there = (
        host.post(f"/v1/models/{id}/predict", json={"rows": ROWS})
        for host, id in ((embedded, models["classes"]), (server, imported["id"]))
    )
    assert here["probabilities"] == there["probabilities"]
    newer = server.http.post("/v1/models", files={"file": file.replace(b'"version":', b'"version":99')})
    assert (newer.status_code, "Upgrade" in newer.json()["detail"]) == (422, True)


def test_deployments_switch_and_roll_back_like_undo(server, trained):
    first, second, third = (copy_of(server, trained["model_id"]) for _ in range(3))
    path = "/v1/deployments/油量-1"

    def serving():
        return server.post(f"{path}/predict", json={"rows": ROWS})["model_id"]

    for model_id in (first, second, second, third):
        server.call("PUT", path, json={"model_id": model_id})
        assert serving() == model_id
    refused = server.http.delete(f"/v1/models/{third}")
    assert (refused.status_code, "油量-1" in refused.json()["detail"]) == (409, True)
    for model_id in (second, first):
        assert server.post(f"{path}/rollback")["model_id"] == serving() == model_id
    assert server.http.post(f"{path}/rollback").status_code == 409
    history = server.post(f"{path}/rollback", json={"version": 3})["history"]
    assert [switch["model_id"] for switch in history] == [third, first, second, third, second, first]
    assert "A rollback of" in server.http.delete(f"/v1/models/{second}").json()["detail"]
    server.call("DELETE", f"/v1/models/{second}?force=true")
    assert "has been deleted" in server.http.post(f"{path}/rollback").json()["detail"]
    assert server.get("/v1/deployments")["items"][0]["name"] == "油量-1"
    server.call("DELETE", path)
    assert server.http.post(f"{path}/predict", json={"rows": ROWS}).status_code == 404
    assert server.http.put("/v1/deployments/a b", json={"model_id": first}).status_code == 422


def test_switching_under_load_fails_no_request_and_reaches_another_process(server, trained, tmp_path):
    ids, path = [copy_of(server, trained["model_id"]) for _ in range(2)], "/v1/deployments/busy"
    server.call("PUT", path, json={"model_id": ids[0]})
    done = threading.Event()

    def serving(host):
        return host.post(f"{path}/predict", json={"rows": ROWS})["model_id"]

    def load(host):
        return {serving(host) for _ in range(5000) if not done.is_set()}

    with Server(tmp_path, **{**server.settings, "workers": 0}) as other, ThreadPoolExecutor() as pool:
        loads = [pool.submit(load, host) for host in (server, server, other, other)]
        try:
            for model_id in (ids * 5)[2:]:
                server.call("PUT", path, json={"model_id": model_id})
                assert serving(server) == model_id
            time.sleep(1)
            assert serving(other) == ids[1]
        finally:
            done.set()
        assert set().union(*(one.result() for one in loads)) == set(ids)


def test_an_open_inference_protocol_client(embedded, models):
    triton = pytest.importorskip("tritonclient.http")
    embedded.call("PUT", "/v1/deployments/curve", json={"model_id": models["curve"]})
    client = triton.InferenceServerClient(embedded.url.removeprefix("http://"))

    def tensor(name, values, binary=False):
        values = np.array(values, float)
        return triton.InferInput(name, values.shape, "FP64").set_data_from_numpy(values, binary_data=binary)

    assert client.is_server_live() and client.is_server_ready() and client.is_model_ready("curve")
    assert not client.is_model_ready("other")
    assert client.get_server_metadata()["name"] == "gabp"
    assert [one["name"] for one in client.get_model_metadata("curve")["inputs"]] == ["a", "b"]
    expected = embedded.post("/v1/deployments/curve/predict", json={"rows": ROWS})
    for inputs in ([tensor("x", [[0.3, -0.2], [1, 9]])], [tensor("b", [-0.2, 9]), tensor("a", [[0.3], [1]])]):
        result = client.infer("curve", inputs)
        assert result.as_numpy("y").tolist() == [row["y"] for row in expected["predictions"]]
        assert result.as_numpy("y_upper").tolist() == [row["y"]["upper"] for row in expected["intervals"]]
    classes = client.infer(models["classes"], [tensor("x", [[0.9, 0.9], [-0.9, -0.9]])])
    assert (classes.as_numpy("y").tolist(), classes.as_numpy("y_probabilities").shape) == (
        ["high", "low"],
        (2, 2),
    )
    assert client.infer(models["series"], [tensor("y", np.linspace(10, 11, 30))]).as_numpy("y").shape == (5,)
    with pytest.raises(triton.InferenceServerException, match="binary_data=False"):
        client.infer("curve", [tensor("x", [[0, 0]], binary=True)])
    with pytest.raises(triton.InferenceServerException, match=r"shape \[rows, 2\]"):
        client.infer("curve", [tensor("x", [[0, 0, 0]])])
    client.close()
