"""What a caller may send with a forecast: a history, and the future of the other columns."""

import numpy as np
import pandas
import pytest
from numpy.testing import assert_allclose

from gabp.errors import InvalidInputError
from support.method_cases import run, table_of

RAIN = np.random.default_rng(0).uniform(0, 10, 100)
TABLE = table_of(year=1901 + np.arange(100), rain=RAIN, y=2 * RAIN)
JOB = {
    "method": "bp",
    "time_column": "year",
    "window": 2,
    "overrides": {"trainer": {"epochs": 40}, "decompose": False},
}


@pytest.fixture(scope="module")
def alone():
    return run(TABLE, **JOB)[0].model


@pytest.fixture(scope="module")
def lagged():
    return run(TABLE, inputs=["rain"], **JOB)[0].model


@pytest.mark.parametrize("form", [list, np.array, pandas.Series])
def test_a_history_may_be_bare_values(alone, form):
    history = form(TABLE.column("y").values.tolist())
    assert_allclose(alone.forecast(3, history).values, alone.forecast(3).values)


def test_a_history_is_sorted_and_its_gaps_are_named(alone):
    forecast = alone.forecast(1, [{"year": 2012, "y": 4}, {"year": 2009, "y": 9}, {"year": 2010, "y": 7}])
    assert forecast.answer()["times"] == [2013]
    assert forecast.warnings == ["The history has no value at 2011; the one before was used."]
    assert_allclose(forecast.values, alone.forecast(1, [7, 4]).values)


def test_empty_values_at_the_end_of_a_history_without_times_are_mentioned(alone):
    assert "ends in empty rows" in alone.forecast(1, [7, 4, None]).warnings[0]


def test_future_rows_go_by_their_times(lagged):
    forecast = lagged.forecast(future=[{"year": 2002, "rain": 7}, {"year": 2001, "rain": 1}])
    assert_allclose(forecast.values[:, 0], [2, 14], atol=0.2)
    assert not forecast.warnings


@pytest.mark.parametrize("years", [(1999, 2000), (2002, 2003), (2001, 2003)])
def test_future_rows_of_other_times_are_refused(lagged, years):
    with pytest.raises(InvalidInputError, match="must be those of 2001, 2002"):
        lagged.forecast(3, future=[{"year": year, "rain": 1} for year in years])


def test_a_gap_or_a_far_value_in_the_future_is_named(lagged):
    gap, far = lagged.forecast(2, future=[{"rain": 50}, {"rain": None}]).warnings
    assert gap == "In `future`, 'rain' has gaps; the value before was used."
    assert far.startswith("In `future`, 'rain' is outside the training range")


def test_a_future_that_the_model_cannot_use_is_mentioned(alone):
    assert "was not used" in alone.forecast(3, future=[{"rain": 1}] * 2).warnings[0]
