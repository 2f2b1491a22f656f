"""The shell examples of docs/api.md and docs/operations.md."""

import pytest

from support.manual import ROOT, examples, run
from support.server import Server
from support.service_cases import QUICK, curve_csv


def test_the_api_examples_run_in_order(embedded, tmp_path):
    (tmp_path / "app").symlink_to(ROOT / "app")
    run("".join(examples("api.md")), tmp_path, ["curl", "jq"], GABP=embedded.url)
    assert "volume_l_predicted" in (tmp_path / "predicted.csv").read_text()
    embedded.call("DELETE", "/v1/deployments/fuel-volume")


@pytest.mark.parametrize("program", ["sqlite3", "pg_dump"])
def test_a_running_server_is_backed_up_and_restored(program, request, tmp_path):
    [script] = [example for example in examples("operations.md") if program in example]
    if program == "sqlite3":
        server, restored, variables = request.getfixturevalue("embedded"), None, {}
        (tmp_path / "gabp-data").symlink_to(server.settings["data_dir"])
    else:
        server = request.getfixturevalue("clustered")
        restored = server.postgres.new_database()
        variables = {"GABP_DATABASE_URL": server.settings["database_url"], "EMPTY_DATABASE_URL": restored}
    job = server.train(server.upload(curve_csv()), **QUICK)
    run(script, tmp_path, [program], **variables)
    with Server(tmp_path, data_dir=tmp_path / "restored", database_url=restored, workers=0) as copy:
        assert copy.get(f"/v1/jobs/{job['id']}") == job
        file = f"/v1/models/{job['model_id']}/export"
        assert copy.http.get(file).content == server.http.get(file).content
        copy.upload(curve_csv())
