import os
import re

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from support.server import Server
from support.service_cases import QUICK, curve_csv

EXAMPLES_PER_ROUTE = int(os.environ.get("FUZZ_EXAMPLES", 6))


def test_the_docs_page_needs_no_other_server(embedded):
    addresses = re.findall(r'(?:src|href)="([^"]+)"', embedded.http.get("/docs").text)
    assert len(addresses) >= 2
    for address in addresses:
        assert address.startswith("/")
        assert embedded.http.get(address).status_code == 200


def test_every_reference_in_the_document_resolves(embedded):
    document = embedded.http.get("/openapi.json")
    names = {reference.rpartition("/")[2] for reference in re.findall(r'"\$ref":"([^"]+)"', document.text)}
    assert names <= document.json()["components"]["schemas"].keys()


@pytest.mark.timeout(60 * EXAMPLES_PER_ROUTE)
@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(database, request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if database == "postgresql" else None
    with Server(tmp_path, database_url=url, workers=0) as server:
        worker, dataset = server.add_worker(), server.upload(curve_csv(60))
        job = server.train(dataset, **QUICK)
        asked = {"dataset_id": dataset, "target": "y", "methods": ["bp"], "repeats": 2}
        comparison = server.wait(server.post("/v1/comparisons", json=asked)["id"])
        worker.stop()  # Generated jobs are planned and queued, and not run.
        server.call("PUT", "/v1/deployments/curve", json={"model_id": job["model_id"]})
        real = {
            "datasets": dataset,
            "jobs": job["id"],
            "comparisons": comparison["id"],
            "models": job["model_id"],
        }
        real |= {"deployments": "curve", "examples": "fuel", "keys": "key-0"}
        fields = {"dataset_id": dataset, "target": "y", "model_id": job["model_id"]}

        def aim(case):
            """At things that exist, since random names would get no further than a 404."""
            for name in list(case.path_parameters or ())[:1]:
                case.path_parameters[name] = real[case.path.split("/")[2]]
            if isinstance(case.body, dict):
                case.body.update({name: fields[name] for name in case.body.keys() & fields.keys()})

        schema = schemathesis.openapi.from_url(f"{server.url}/openapi.json")
        operations = [result.ok() for result in schema.get_all_operations()]
        for operation in sorted(operations, key=lambda operation: operation.method.upper() == "DELETE"):
            modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

            @settings(
                max_examples=EXAMPLES_PER_ROUTE,
                derandomize=True,
                database=None,
                deadline=None,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
            )
            @given(st.one_of(modes), st.booleans())
            def check(case, at_random):
                if not at_random:
                    aim(case)
                case.call_and_validate(checks=[not_a_server_error, response_schema_conformance], timeout=60)

            check()
        assert len(operations) > 40
        assert "Traceback" not in server.log
