import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openpyxl
import pytest

from support.service_cases import QUICK, curve_csv, wide_csv
from support.table_forms import FORMS, simulated_sample


def test_upload_describes_the_table_and_keeps_the_bytes(server):
    data = "温度;等级\r\n1,5;高\r\n2,5;低\r\n;高\r\n".encode("gbk")
    response = server.http.post("/v1/datasets", files={"file": ("数据.csv", data)}, data={"encoding": "gbk"})
    dataset = response.json()
    assert (response.status_code, dataset["rows"], dataset["name"]) == (201, 3, "数据.csv")
    assert [(c["name"], c["type"], c["missing"]) for c in dataset["columns"]] == [
        ("温度", "number", 1),
        ("等级", "text", 0),
    ]
    assert list(dataset["preview"][0].items()) == [("温度", 1.5), ("等级", "高")]
    assert server.get(f"/v1/datasets/{dataset['id']}") == dataset
    download = server.http.get(f"/v1/datasets/{dataset['id']}/file")
    assert download.content == data
    assert download.headers["content-disposition"].endswith("UTF-8''%E6%95%B0%E6%8D%AE.csv")


@pytest.mark.parametrize("name", FORMS)
def test_each_form_uploads_as_the_clean_table(embedded, name):
    sample = simulated_sample()
    form = FORMS[name](sample)
    fields = {key: json.dumps(one) if isinstance(one, dict) else one for key, one in form.options.items()}
    dataset = embedded.post("/v1/datasets", files={"file": (form.filename, form.data)}, data=fields)
    assert (dataset["rows"], dataset["preview"]) == (len(sample.cells), form.rows(sample)[:10])


def test_damaged_files_get_a_table_or_a_reason(server):
    random, statuses = np.random.default_rng(0), set()
    for name in ("semicolons", "utf-16", "xlsx-clean", "xls", "mat", "json"):
        whole = np.frombuffer(FORMS[name](simulated_sample()).data, np.uint8)
        for changed in (1, 2, 4, 8, 50, len(whole)):
            data = whole.copy()
            data[random.integers(len(data), size=changed)] = random.integers(256, size=changed)
            statuses.add(server.http.post("/v1/datasets", files={"file": data.tobytes()}).status_code)
    assert statuses - {413} == {201, 422}


def test_json_rows_keep_their_column_order(server):
    dataset = server.post("/v1/datasets", json={"rows": [{"zebra": 1, "a": "x"}, {"zebra": 2, "a": None}]})
    assert list(server.get(f"/v1/datasets/{dataset['id']}")["preview"][1].items()) == [
        ("zebra", 2),
        ("a", None),
    ]
    again = server.post(f"/v1/datasets/{dataset['id']}/reread", json={})
    assert again["columns"] == dataset["columns"]


def test_options_are_form_fields(server):
    options = {"missing": ["-999", "-1"], "types": json.dumps({"code": "text"}), "sheet": "", "name": "wells"}
    dataset = server.post("/v1/datasets", files={"file": b"depth,code\n-999,1\n-1,2\n3,1\n"}, data=options)
    assert [(c["type"], c["missing"]) for c in dataset["columns"]] == [("number", 2), ("text", 0)]
    assert dataset["name"] == "wells"


def test_targets_come_in_a_second_file(server):
    files = {"file": ("x.txt", b"1 2\n3 4\n5 7\n"), "targets": ("y.txt", b"10\n20\n30\n")}
    dataset = server.post("/v1/datasets", files=files)
    assert list(dataset["preview"][2].values()) == [5, 7, 30]
    assert server.http.get(f"/v1/datasets/{dataset['id']}/file?targets=true").content == b"10\n20\n30\n"
    typed = server.post(
        f"/v1/datasets/{dataset['id']}/reread", json={"types": {"column_1": "text", "column_3": "text"}}
    )
    assert [column["type"] for column in typed["columns"]] == ["text", "number", "text"]


def test_reading_again_makes_a_new_dataset(server):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for sheet, name in ((workbook.active, "first"), (workbook.create_sheet("other"), "second")):
        for row in ([name, "y"], [1, 2], [3, 4]):
            sheet.append(row)
    workbook.save(file)
    old = server.upload(file.getvalue(), "book.xlsx")
    new = server.post(f"/v1/datasets/{old}/reread", json={"sheet": "other"})
    assert new["columns"][0]["name"] == "second"
    assert server.get(f"/v1/datasets/{old}")["columns"][0]["name"] == "first"


@pytest.mark.parametrize(
    ("request_", "named"),
    [
        ({"files": {"file": b"a\n1\n"}, "data": {"delimeter": ";"}}, "Did you mean 'delimiter'"),
        ({"files": {"file": b"a\n1\n"}, "data": {"header_row": "x"}}, "header_row"),
        ({"files": {"file": b"a\n1\n"}, "data": {"types": "{"}}, "types is not valid JSON"),
        ({"files": {"data": b"a\n1\n"}}, "no `file`"),
        ({"files": {"file": (None, "table.csv")}}, "file=@"),
        ({"files": {"file": ("empty.csv", b"")}}, "empty"),
        ({"json": {"row": []}}, "Did you mean 'rows'"),
    ],
)
def test_a_bad_upload_names_its_cause(embedded, request_, named):
    response = embedded.http.post("/v1/datasets", **request_)
    assert (response.status_code, named in response.json()["detail"]) == (422, True), response.text


def test_nul_and_odd_names_are_stored(server):
    dataset = server.post("/v1/datasets", json={"name": "a\0b", "rows": [{"x\0": "\0y"}, {"x\0": "z"}]})
    assert dataset["name"] == "a\ufffdb"
    assert server.http.get("/v1/datasets/a%00b").status_code == 404
    assert server.get("/v1/jobs", dataset_id="\0")["items"] == []


def test_lists_page_without_gaps_while_items_come_and_go(server):
    made = [server.upload(b"a,b\n1,2\n3,4\n") for _ in range(5)]
    first = server.get("/v1/datasets", limit=2)
    server.call("DELETE", f"/v1/datasets/{made[-1]}")
    server.call("DELETE", f"/v1/datasets/{made[-2]}")
    server.upload(b"a,b\n1,2\n3,4\n")
    second = server.get("/v1/datasets", limit=3, after=first["next"])
    assert [item["id"] for item in first["items"] + second["items"]] == made[::-1]
    assert second["total"] == first["total"] - 1


def test_an_upload_is_safe_to_repeat(server):
    def upload(data):
        return server.http.post("/v1/datasets", files={"file": data}, headers={"Idempotency-Key": "upload"})

    before = server.get("/v1/datasets")["total"]
    assert upload(curve_csv()).json() == upload(curve_csv()).json()
    assert upload(curve_csv(seed=1)).status_code == 422
    assert server.get("/v1/datasets")["total"] == before + 1


def test_a_file_of_several_pieces_does_not_hold_up_other_requests(server):
    header, _, rows = wide_csv(2000, 19).partition(b"\n")
    data = header + b"\n" + rows * 60
    small, answered = server.upload(curve_csv()), 0
    with ThreadPoolExecutor() as pool:
        upload = pool.submit(server.upload, data)
        while not upload.done():
            server.get(f"/v1/datasets/{small}")
            answered += 1
    assert answered > 5
    assert server.http.get(f"/v1/datasets/{upload.result()}/file").content == data
    server.call("DELETE", f"/v1/datasets/{upload.result()}")


def test_a_separate_test_dataset(server):
    split = {"test_dataset_id": server.upload(curve_csv(30, seed=5))}
    job = server.train(server.upload(curve_csv()), **QUICK, split=split)
    assert job["metrics"]["test"]["rows"] == 30
