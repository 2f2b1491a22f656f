"""The client, against a real server."""

import io
from decimal import Decimal

import httpx
import numpy as np
import pandas as pd
import pytest

from gabp import Client
from gabp.client import ServerError
from gabp.errors import InvalidInputError, TrainingError
from support.processes import free_port
from support.server import Server

TOKEN = "a-token-for-tests"
QUICK = {"method": "ga-bp", "seed": 1, "overrides": {"weight_search": {"generations": 6}}}
ENDLESS = {"method": "ga-bp", "overrides": {"weight_search": {"generations": 100_000, "stop": None}}}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), token=TOKEN) as server:
        yield server


@pytest.fixture
def client(server):
    with Client(server.url, TOKEN) as client:
        yield client


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    speed, batch = rng.uniform(1, 3, 60), np.resize(["007", "7", "NA"], 60)
    day = pd.date_range("2024-01-01", periods=60)
    frame = pd.DataFrame(
        {"转速\n(rpm)": speed, "batch": batch, "day": day, "wear": speed**2 + 3 * (batch == "7")}
    )
    frame.iloc[5, 0], frame.iloc[6, 2] = np.nan, pd.NaT
    return frame


@pytest.fixture(scope="module")
def job(server, frame):
    with Client(server.url, TOKEN) as client:
        return client.fit(frame, "wear", **QUICK)


def test_a_frame_keeps_its_types(client, frame):
    columns = client.upload(frame).columns
    assert [(one.type, one.missing) for one in columns] == [
        ("number", 1),
        ("text", 0),
        ("date", 1),
        ("number", 0),
    ]
    assert columns[1].categories == ["007", "7", "NA"]


def test_files_take_the_readers_options(client, tmp_path):
    (tmp_path / "x.txt").write_text("1 2 -9 4\n5 6 7 9\n")
    (tmp_path / "y.txt").write_text("3 1 4 1\n")
    dataset = client.upload(tmp_path / "x.txt", targets=tmp_path / "y.txt", transpose=True, missing=["-9"])
    assert dataset.preview[2] == {"column_1": None, "column_2": 7, "column_3": 4}
    with pytest.raises(InvalidInputError, match="no names"):
        client.upload(np.eye(3))


def test_a_job_has_typed_results_and_a_trace(client, job):
    assert job.metrics.test.mae < job.report.baselines["mean"].mae / 4
    assert [row.generation for row in client.generations(job)] == list(range(7))
    assert [row.index for row in client.generations(job.id, after=4)] == [5, 6]
    assert len(list(client.epochs(job))) > 1
    assert pd.read_csv(io.BytesIO(client.download(job, "rows")))["row"].nunique() == 60


def test_every_form_of_rows_gets_the_models_numbers(client, job, frame, tmp_path):
    wanted = client.download_model(job).predict(frame).values[:, 0]
    frame.to_excel(tmp_path / "rows.xlsx", index=False)
    records = frame.convert_dtypes().to_dict("records")
    exact = {**records[0], "转速\n(rpm)": Decimal(frame.iloc[0, 0])}
    for rows in (frame, records, tmp_path / "rows.xlsx", frame.to_dict("list"), frame.iloc[0], exact):
        found = [row["wear"] for row in client.predict(job, rows).predictions]
        assert len(found) == (1 if isinstance(rows, pd.Series) or rows is exact else 60)
        np.testing.assert_allclose(found, wanted[: len(found)])
    written = frame.assign(day=frame["day"].dt.strftime("%Y-%m-%d"))
    returned = pd.read_excel(
        io.BytesIO(client.predict_file(job.model_id, written, "xlsx")), engine="openpyxl"
    )
    np.testing.assert_allclose(returned["wear_predicted"], wanted)


def test_a_deployment_is_switched_and_rolled_back(client, job, frame):
    copy = client.upload_model(client.download_model(job))
    client.deploy("model-1", job)
    assert client.predict(client.deploy("model-1", copy), frame[:1]).model_id == copy
    client.rollback("model-1")
    assert client.predict("model-1", frame[:1]).model_id == job.model_id
    assert client.optimize("model-1", goal="maximize").inputs["batch"] == "7"
    assert b"def predict" in client.export("model-1", "python")
    client.delete("model-1")
    with pytest.raises(ServerError) as refusal:
        client.predict("model-1", frame[:1])
    assert refusal.value.status == 404


def test_a_series_is_forecast(client):
    wave = np.sin(np.arange(80) / 2)
    series = pd.DataFrame({"year": 1900 + np.arange(70), "level": wave[:70]})
    job = client.fit(series, "level", method="bp", window=3, season=1, seed=1, overrides={"decompose": False})
    ahead = client.forecast(job, 3)
    assert ahead.times == [1970, 1971, 1972]
    np.testing.assert_allclose([row["level"] for row in ahead.predictions], wave[70:73], atol=0.02)
    for history in (series[:20], wave[:20], series["level"][:20]):
        assert client.forecast(job, 1, history).predictions[0]["level"] == pytest.approx(wave[20], abs=0.02)


def test_methods_are_compared(client, frame):
    comparison = client.compare(frame, "wear", methods=["bp"], repeats=2, seed=1)
    assert {"mean", "linear"} <= {arm.label for arm in comparison.results.arms[2:]}


def test_a_running_job_is_watched_and_cancelled(client, frame, capsys):
    job = client.submit(client.upload(frame), "wear", **ENDLESS)
    assert next(client.generations(job)).index == 0
    with pytest.raises(TimeoutError, match="still running"):
        client.wait(job, progress=True, timeout=0.3)
    assert "% |" in capsys.readouterr().err
    with pytest.raises(TrainingError, match="cancelled"):
        client.wait(client.cancel(job))


def test_errors_carry_the_servers_message(server, client, job):
    with pytest.raises(ServerError, match="Did you mean 'wear'") as refusal:
        client.submit(job.dataset_id, "waer")
    assert (refusal.value.status, refusal.value.field) == (422, "target")
    with pytest.raises(ServerError) as refusal:
        Client(server.url, "wrong").job(job.id)
    assert refusal.value.status == 401
    with pytest.raises(ServerError, match="Is gabp serve running"):
        Client(f"127.0.0.1:{free_port()}", retries=1).job(job.id)


@pytest.fixture
def lose_an_answer(monkeypatch):
    """The next request reaches the server, and its answer does not come back."""
    send, losses = httpx.HTTPTransport.handle_request, []

    def lossy(transport, request):
        response = send(transport, request)
        if losses:
            response.close()
            raise losses.pop()
        return response

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", lossy)
    return lambda: losses.append(httpx.ReadError("lost"))


def test_a_repeated_request_makes_one_dataset_and_one_job(server, client, frame, lose_an_answer):
    before = [server.get(f"/v1/{kind}")["total"] for kind in ("datasets", "jobs")]
    lose_an_answer()
    dataset = client.upload(frame)
    lose_an_answer()
    client.submit(dataset, "wear", method="bp")
    assert [server.get(f"/v1/{kind}")["total"] - 1 for kind in ("datasets", "jobs")] == before


def test_a_rollback_is_not_repeated(server, client, job, lose_an_answer):
    models = [client.upload_model(client.download_model(job)) for _ in range(3)]
    for model in models:
        client.deploy("wear", model)
    lose_an_answer()
    with pytest.raises(ServerError, match="No answer"):
        client.rollback("wear")
    assert server.get("/v1/deployments/wear")["model_id"] == models[1]
