"""A later table is read as the training table was, in any form. All the data are simulated."""

import io
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from gabp.errors import InvalidInputError
from gabp.health.evaluation import evaluate
from gabp.learning.fit import fit
from gabp.learning.plan import plan
from gabp.model.file import model_from_bytes, model_to_bytes
from gabp.model.prediction.reading import read_inputs
from gabp.spec.job import JobRequest
from gabp.tables.options import DEFAULT_LIMITS, DEFAULT_OPTIONS, ReadOptions
from gabp.tables.read import read_table
from gabp.tables.storage import table_from_bytes, table_to_bytes
from support.learning import SHORT

FORMS = ("file", "frame", "rows")


def trained(lines, missing=(), **request):
    table = read_table("\n".join(lines).encode(), options=ReadOptions(missing=missing))
    table = table_from_bytes(table_to_bytes(table))
    spec = plan(table, JobRequest(target="y", method="bp", overrides=SHORT, seed=1, **request)).spec
    return model_from_bytes(model_to_bytes(fit(table, spec, threads=1).model))


def sent(model, form, text, labelled=False):
    """Return the text of a later table in one of the forms that a model takes."""
    if form == "file":
        return read_inputs(model, text.encode(), "", DEFAULT_OPTIONS, DEFAULT_LIMITS, labelled)
    frame = pd.read_csv(io.StringIO(text))
    return frame if form == "frame" else frame.to_dict("records")


def daily_lines(month_first=True):
    """Return 1 January to 1 March 2024, with a flag in the pressure `x`."""
    rng = np.random.default_rng(0)
    lines = ["date,x,y"]
    for day in pd.date_range("2024-01-01", "2024-03-01"):
        x = rng.uniform(990, 1010)
        date = f"{day.month}/{day.day}/2024" if month_first else f"{day.day}/{day.month}/2024"
        lines.append(f"{date},{9999 if day.day == 9 else x:.1f},{x / 10 + day.day_of_year / 9:.2f}")
    return lines


@pytest.fixture(scope="module")
def forecaster():
    return trained(daily_lines(), inputs=["x"], horizon=2)


@pytest.fixture(scope="module")
def regressor():
    return trained(daily_lines(month_first=False), missing=["-1", "lost"], inputs=["date", "x"])


@pytest.fixture(scope="module")
def stations():
    rng = np.random.default_rng(0)
    lines = [
        f"{name},{year},{rng.uniform(0, 9):.1f},{level + rng.normal():.2f}"
        for name, level in (("007", 10), ("008", 50), ("009", 90))
        for year in range(1990, 2020)
    ]
    return trained(["station,year,x,y", *lines], inputs=["x"], horizon=1, series_column="station")


@pytest.mark.parametrize("form", FORMS)
def test_future_history_and_actuals_have_the_trainings_date_order_and_flags(forecaster, form):
    future = sent(forecaster, form, "date,x\n3/2/2024,999\n3/3/2024,9999")
    answer = forecaster.forecast(future=future).answer()
    assert answer["times"] == ["2024-03-02", "2024-03-03"]
    assert answer["predictions"] == forecaster.forecast(future=[{"x": 999}, {"x": 999}]).predictions
    assert "9999 was read as a flag" in str(future.notes if form == "file" else answer["warnings"])

    later = "date,x,y\n3/2/2024,999,107\n3/3/2024,1000,{}\n3/4/2024,1001,107"
    flagged, blank = (
        forecaster.forecast(1, sent(forecaster, form, later.format(cell)), [{"x": 1000}])
        for cell in (32766, "")
    )
    assert flagged.predictions == blank.predictions and flagged.answer()["times"] == ["2024-03-05"]
    assert evaluate(forecaster, sent(forecaster, form, later.format(-999), labelled=True)).metrics.rows == 2


def test_a_later_table_may_show_another_order_of_dates(regressor):
    month_first = sent(regressor, "file", "date,x\n1/2/2024,999\n1/13/2024,999")
    assert month_first.column("date").values.astype("M8[D]").astype(str).tolist() == [
        "2024-01-02",
        "2024-01-13",
    ]


def test_later_rows_may_come_as_a_zip(regressor):
    archive = io.BytesIO()
    with ZipFile(archive, "w") as files:
        files.writestr("a.csv", "date,x\n2024-01-02,9999\n2024-01-03,lost")
        files.writestr("b.csv", "date,x\n2024-01-04,999\n2024-01-05,1001")
    table = read_inputs(regressor, archive.getvalue(), "later.zip", DEFAULT_OPTIONS, DEFAULT_LIMITS)
    np.testing.assert_array_equal(regressor.predict(table).raw[:, 1], [np.nan, np.nan, 999, 1001])


def test_a_frame_may_hold_its_dates_as_text(forecaster):
    future = pd.DataFrame({"date": ["2024-03-02"], "x": [1000]})
    assert forecaster.forecast(future=future).answer()["times"] == ["2024-03-02"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("gap", ["9999", "-1", "lost", "-999"])
def test_rows_to_predict_have_the_trainings_date_order_and_gaps(regressor, form, gap):
    prediction = regressor.predict(sent(regressor, form, f"date,x\n1/2/2024,{gap}\n2/1/2024,999"))
    plain = [{"date": "2024-02-01", "x": None}, {"date": "2024-01-02", "x": 999}]
    assert prediction.predictions == regressor.predict(plain).predictions


def test_plain_numbers_may_hold_a_flag_and_a_positive_one_only_if_training_met_it():
    model = trained(["a,b,y", *(f"{999 if row == 3 else row % 7},{row % 5},{row / 3}" for row in range(40))])
    flagged = model.predict([{"a": 999, "b": 999}])
    assert flagged.predictions == model.predict([{"a": None, "b": 999}]).predictions
    assert "'a', 999 was read as a flag" in flagged.warnings[0]
    assert "'b' is outside the training range" in flagged.warnings[-2]


def test_a_decimal_comma_settles_a_later_file_but_not_json():
    model = trained(["x;y", *(f"{row},5;{row},25" for row in range(30))])
    assert sent(model, "file", "x;z\n1,234;a").column("x").values.tolist() == [1.234]
    assert model.predict([{"x": "1.234"}]).raw.tolist() == [[1.234]]


@pytest.mark.parametrize("form", FORMS)
def test_a_station_that_a_later_table_lacks_is_named(stations, form):
    answer = stations.forecast(future=sent(stations, form, "station,year,x\n007,2020,1\n009,2020,2")).answer()
    assert answer["series"] == ["7", "9"]
    assert "There is no forecast for '8': `future` has no such rows." in answer["warnings"]
    shared = stations.forecast(future=sent(stations, form, "year,x\n2020,1"))
    assert "the same rows were used for every series" in shared.warnings[0]

    actuals = sent(stations, form, "station,year,x,y\n007,2020,1,12\n009,2020,2,70", labelled=True)
    evaluation = evaluate(stations, actuals)
    assert "There are no new rows for '8'." in evaluation.notes
    errors = {name: metrics.bias for name, metrics in evaluation.by_series.items()}
    first, second = (step["y"] for step in answer["predictions"])
    assert errors == pytest.approx({"7": first - 12, "9": second - 70})
    with pytest.raises(InvalidInputError, match="`future` has no rows for '7', '9'"):
        stations.forecast(1, actuals, [{"station": 8, "x": 1}])


@pytest.mark.parametrize("form", FORMS)
def test_dates_written_as_numbers_are_dates_in_every_form(form):
    model = trained(
        ["date,x,y", *(f"202401{day:02},{day % 7},{day / 3}" for day in range(1, 31))], inputs=["date", "x"]
    )
    prediction = model.predict(sent(model, form, "date,x\n20240105,3\n20240220,1"))
    plain = [{"date": "2024-01-05", "x": 3}, {"date": "2024-02-20", "x": 1}]
    assert prediction.predictions == model.predict(plain).predictions
