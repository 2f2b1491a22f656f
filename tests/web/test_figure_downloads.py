"""Figures through the API."""

import csv
import io

import pytest

from support.service_cases import ENDLESS


def test_every_listed_figure_has_its_numbers(site, job):
    address = f"/v1/jobs/{job['id']}/figures"
    tables = {
        figure["name"]: site.http.get(f"{address}/{figure['name']}?format=csv").raise_for_status().content
        for figure in site.get(address)["items"]
    }
    assert len(tables) == 7
    rows = list(csv.DictReader(io.StringIO(tables["predicted"].decode("utf-8-sig"))))
    errors = [abs(float(row["actual"]) - float(row["predicted"])) for row in rows]
    assert sum(errors) / len(errors) == pytest.approx(job["metrics"]["test"]["mae"])


def test_a_picture_in_chinese(site, job):
    answer = site.http.get(f"/v1/jobs/{job['id']}/figures/fitness?language=zh")
    assert answer.headers["content-type"] == "image/svg+xml"
    assert "进化代数" in answer.text


def test_an_unknown_figure_and_an_unfinished_job_are_refused(site, job):
    assert "Did you mean 'scatter'?" in site.http.get(f"/v1/jobs/{job['id']}/figures/scater").json()["detail"]
    id = site.submit(job["dataset_id"], **ENDLESS)
    site.post(f"/v1/jobs/{id}/cancel")
    assert site.http.get(f"/v1/jobs/{id}/report").status_code == 409
