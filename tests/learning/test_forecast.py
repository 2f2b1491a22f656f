import numpy as np
import pytest

from gabp.errors import InvalidInputError
from gabp.tables.records import table_to_rows
from support.learning import SHORT, planned, run, seasons


@pytest.fixture(scope="module")
def outcome():
    return run(seasons(240), horizon=6)


def test_it_continues_the_season_from_the_end_of_the_whole_series(outcome):
    forecast = outcome.model.forecast(12)
    np.testing.assert_allclose(forecast.values[:, 0], seasons(252, noise=0)["y"][240:], atol=0.4)
    answer = forecast.answer()
    assert answer["times"][::11] == ["2030-01-01", "2030-12-01"]
    assert [interval is not None for interval in answer["intervals"]] == [True] * 6 + [False] * 6


def test_several_steps_are_single_steps_fed_back(outcome):
    history = seasons(240)["y"].tolist()
    for _ in range(3):
        history.append(outcome.model.forecast(1, history).values[0, 0])
    np.testing.assert_allclose(outcome.model.forecast(3).values[:, 0], history[-3:])


def test_the_backtest_is_what_forecasts_from_each_origin_give(outcome):
    values, third = seasons(240)["y"], outcome.report.backtest[2]
    origins = np.arange(192, 238)
    errors = [outcome.model.forecast(3, values[:at].tolist()).values[2, 0] - values[at + 2] for at in origins]
    assert (third.horizon, third.origins) == (3, 46)
    assert third.rmse == pytest.approx(np.sqrt(np.mean(np.square(errors))))
    assert third.last_value_rmse == pytest.approx(
        np.sqrt(np.mean((values[origins - 1] - values[origins + 2]) ** 2))
    )
    assert outcome.report.backtest[0].rmse == pytest.approx(outcome.report.metrics.test.rmse)
    assert [row["row"] for row in table_to_rows(outcome.rows) if row["set"] == "test"] == list(
        range(192, 240)
    )


def test_the_order_of_the_rows_does_not_matter(outcome):
    newest_first = {name: values[::-1] for name, values in seasons(240).items()}
    assert run(newest_first, horizon=6).model.forecast().answer() == outcome.model.forecast().answer()
    assert outcome.model.forecast(history=newest_first).answer() == outcome.model.forecast().answer()


def test_a_short_history_is_refused(outcome):
    with pytest.raises(InvalidInputError, match="last 12 steps"):
        outcome.model.forecast(1, [20.0] * 11)


def days(first, count, step=1):
    return (np.datetime64(first) + step * np.arange(count)).astype("datetime64[ms]")


@pytest.mark.parametrize(
    ("times", "following"),
    [
        (np.arange(1981, 2021), [2021, 2022]),
        (np.arange(40) / 10, [4, 4.1]),
        (
            [year * 100 + month for year in range(2020, 2024) for month in range(1, 13)],
            ["2024-01-01", "2024-02-01"],
        ),
        (days("2020-02", 48) - np.timedelta64(1, "D"), ["2024-01-31", "2024-02-29"]),
        (days("2010-01", 40, 3), ["2020-01-01", "2020-04-01"]),
        (days("1981", 40), ["2021-01-01", "2022-01-01"]),
        (days("2024-01-01", 40, 7), ["2024-10-07", "2024-10-14"]),
        (days("2024-01-01T00", 40), ["2024-01-02T16:00:00", "2024-01-02T17:00:00"]),
        (np.busday_offset("2024-01-01", np.delete(np.arange(40), [7, 20])), ["2024-02-26", "2024-02-27"]),
    ],
)
def test_each_step_is_labelled_with_its_time(times, following):
    outcome = run({"time": np.array(times), "y": seasons(len(times))["y"]}, overrides=SHORT)
    assert outcome.model.forecast(2).answer()["times"] == following
    assert not any("no value" in note or "uneven" in note for note in outcome.report.notes)


def test_a_gap_is_named_and_never_closed_up():
    columns = seasons()
    absent = run({name: np.delete(values, 30) for name, values in columns.items()}, overrides=SHORT)
    empty = run({**columns, "y": np.where(np.arange(120) == 30, np.nan, columns["y"])}, overrides=SHORT)
    assert absent.report == empty.report
    assert any("no value at 2012-07-01" in note for note in absent.report.notes)


def test_a_repeated_time_is_named():
    columns = seasons()
    columns["month"][5] = columns["month"][4]
    with pytest.raises(InvalidInputError, match="repeats 2010-05-01"):
        planned(columns)


def test_a_forecast_is_only_split_by_time():
    with pytest.raises(InvalidInputError, match="end of its series"):
        planned(seasons(), split={"test_rows": [50]})


def test_other_columns_are_lagged_and_their_future_is_asked_for():
    rain = np.random.default_rng(0).uniform(0, 10, 200)
    model = run({"rain": rain, "y": 2 * np.roll(rain, 1)}, inputs=["rain"], window=2).model
    with pytest.raises(InvalidInputError, match="next 2 values of 'rain'"):
        model.forecast(3)
    forecast = model.forecast(3, future=[{"rain": 1}, {"rain": 7}])
    np.testing.assert_allclose(forecast.values[:, 0], [2 * rain[-1], 2, 14], atol=0.1)


def test_a_long_break_in_trading_days_is_named_and_a_holiday_is_not():
    days = np.busday_offset("2020-01-06", np.arange(200)).astype("datetime64[ms]")

    def notes(kept):
        return " ".join(planned({"day": days[kept], "y": np.sin(np.arange(200.0))[kept]}).notes)

    assert "breaks off for weeks after 2020-03-13" in notes(np.r_[:50, 90:200])
    assert "breaks off" not in notes(np.r_[:50, 55:200])
