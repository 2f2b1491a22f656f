"""The reported error is the error on new data: repeats, groups, time, outliers, rare classes, designs."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as reference

from gabp.errors import InvalidInputError
from gabp.learning.evaluation.findings import findings
from gabp.learning.methods import network
from gabp.learning.plan import plan
from gabp.spec.job import JobRequest
from gabp.tables.options import ReadOptions
from gabp.tables.read import read_table
from gabp.tables.records import table_to_rows
from support.learning import curve, planned, run

QUICK = {"method": "auto", "effort": "quick"}


def error_on(outcome, new):
    """Return the model's RMSE on new rows."""
    return np.sqrt(np.mean((outcome.model.predict(new).values[:, 0] - new["y"]) ** 2))


def said(columns, **request):
    """Run a job, and return its findings as a list of sentences."""
    found = findings(planned(columns, **request).spec, run(columns, **request).report)
    return [found.headline, *found.sentences]


def specimens(count, seed, name="specimen", first=0):
    """Return six readings of each specimen. Each has a level of its own, which its size gives away."""
    rng = np.random.default_rng(seed)
    size, level = rng.normal(size=(2, count)).repeat(6, axis=1)
    load = rng.uniform(0, 3, 6 * count)
    names = np.array([f"S{number}" for number in range(first, first + count)]).repeat(6)
    return {
        name: names,
        "size": size,
        "load": load,
        "y": 20 + load + 2 * level + rng.normal(0, 0.1, len(load)),
    }


@pytest.mark.parametrize("method", [{"method": "bp"}, QUICK])
def test_repeats_of_pure_noise_explain_nothing(method):
    rng = np.random.default_rng(0)
    a, b, c, y = rng.normal(size=(4, 30)).repeat(3, axis=1)
    columns = {"rep": np.tile([1, 2, 3], 30), "a": a, "b": b, "c": c, "y": y + rng.normal(0, 0.02, 90)}
    report = run(columns, **method).report
    assert (report.measurements[0].by, report.measurements[0].groups) == ("inputs", 30)
    assert -0.6 < report.metrics.test.r2 < 0.15


def test_inputs_so_coarse_that_new_rows_repeat_them_are_split_by_row():
    a, b, c = np.random.default_rng(0).poisson(1, (3, 400))
    assert planned({"a": a, "b": b, "c": c, "y": np.arange(400) / 7}).spec.split.by == "rows"
    a, b = np.array([*itertools.product(range(4), repeat=2)] * 3).T
    assert planned({"a": 4 * a + b, "y": np.arange(48) / 7}).spec.split.by == "inputs"


def test_a_column_of_groups_is_measured_both_ways_and_the_cautious_one_leads():
    outcome = run(specimens(30, 0), overrides={"network": {"hidden": [3]}})
    new, known = outcome.report.measurements
    assert (new.by, new.groups, known.by) == ("group", 30, "rows")
    assert known.metrics.rmse < new.metrics.rmse / 3
    assert outcome.report.metrics.test == new.metrics
    fresh = specimens(200, 1, first=30)
    assert 0.7 < error_on(outcome, fresh) / new.metrics.rmse < 1.4
    lower, upper = outcome.model.predict(fresh).bounds
    assert np.mean((lower[:, 0] <= fresh["y"]) & (fresh["y"] <= upper[:, 0])) > 0.78
    assert outcome.report.importance[0].input != "specimen"


@pytest.mark.parametrize("numbers", [np.delete(np.arange(2, 40), [3, 9, 20]), 4600 + np.arange(35) ** 2])
def test_groups_are_found_by_their_numbers_under_any_name(numbers):
    columns = specimens(35, 0, name="pig") | {"pig": numbers.repeat(6)}
    assert planned(columns).spec.group == "pig"


def test_a_named_group_is_no_input_and_never_on_both_sides():
    columns = specimens(120, 0, name="what")
    assert "what" not in planned(columns, group="what").spec.inputs
    rows = table_to_rows(run(columns, group="what").rows)
    test, train = ({row["group"] for row in rows if row["set"] == side} for side in ("test", "train"))
    assert (len(test), len(train), test & train) == (24, 96, set())


def test_the_earlier_split_can_be_asked_for():
    spec = planned(specimens(30, 0), split={"by": "rows"}).spec
    assert (spec.group, spec.split.by, spec.split.also_by, spec.split.test_fraction) == (
        None,
        "rows",
        None,
        0.2,
    )


def test_chosen_test_rows_of_a_known_group_are_pointed_out():
    assert any(
        "share their 'specimen'" in note for note in planned(specimens(30, 0), split={"last": 3}).notes
    )


def hourly(hours, seed=0):
    """Return a load with a daily and a weekly cycle, at these hours."""
    rng = np.random.default_rng(seed)
    times = np.datetime64("2024-01-01", "ms") + hours * np.timedelta64(1, "h")
    heat = rng.normal(size=len(hours))
    load = 50 + 10 * np.sin(hours * np.pi / 12) - 8 * (hours // 24 % 7 > 4) + heat
    return {"when": times, "heat": heat, "y": load + rng.normal(0, 0.5, len(hours))}


def test_rows_in_time_are_tested_on_the_latest_and_a_date_gives_its_cycles():
    hours = np.random.default_rng(1).permutation(600)
    outcome = run(hourly(hours), overrides={"network": {"hidden": [4]}})
    rows = table_to_rows(outcome.rows)
    assert sorted(hours[[int(row["row"]) for row in rows if row["set"] == "test"]]) == list(range(480, 600))
    assert outcome.report.metrics.train.rows == 600
    assert outcome.report.metrics.test.rmse < 0.7
    assert error_on(outcome, hourly(np.arange(2000, 2400), 2)) < 0.7


def test_a_short_table_in_time_never_trains_on_its_future():
    columns = {
        "year": np.arange(1990, 2020),
        "a": np.random.default_rng(0).normal(size=30),
        "y": np.arange(30.0) ** 2,
    }
    rows = [row for row in table_to_rows(run(columns).rows) if row["set"] == "test"]
    assert [row["time"] for row in rows] == list(range(2008, 2020))
    assert all(row["mean"] == pytest.approx(columns["y"][: int(row["row"])].mean(), rel=0.2) for row in rows)


@pytest.mark.parametrize("factor", [0, 10])
def test_outliers_are_all_listed_and_auto_withstands_them(factor):
    columns = curve(200, noise=0.3)
    outliers = [3, 50, 77, 120, 160, 199]
    everything = {"split": {"test_fraction": 0}}
    clean = run(columns, **QUICK, **everything)
    columns["y"][outliers] *= factor
    for method in ({"method": "bp"}, QUICK):
        outcome = run(columns, **method, **everything)
        assert [outlier.row for outlier in outcome.report.suspects] == outliers
        assert any("in data row 200 (expected" in note for note in outcome.report.notes)
    new = curve(2000, seed=1, noise=0.3)
    assert not clean.report.suspects
    assert error_on(outcome, new) < 1.15 * error_on(clean, new)


def skewed(rows, seed):
    """Return a table with a log-normal target."""
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(-1.5, 1.5, (2, rows))
    return {"a": a, "b": b, "y": np.exp(3 + a + 0.5 * b + rng.normal(0, 0.4, rows))}


@pytest.mark.parametrize(
    ("method", "level"), [({"method": "ga-bp"}, 0.9), (QUICK, 0.9), ({"method": "bp"}, 0.6)]
)
def test_intervals_follow_a_skewed_target(method, level):
    outcome = run(skewed(1500, 0), interval_level=level, **method)
    new = skewed(8000, 1)
    assert not outcome.report.suspects
    prediction = outcome.model.predict(new)
    values, lower, upper = (part[:, 0] for part in (prediction.values, *prediction.bounds))
    inside = (lower <= new["y"]) & (new["y"] <= upper)
    for quarter in np.array_split(values.argsort(), 4):
        assert inside[quarter].mean() == pytest.approx(level, abs=0.05 if level > 0.8 else 0.08)
    assert lower.min() >= 0
    assert outcome.report.metrics.test.coverage == pytest.approx(level, abs=0.07)
    if level > 0.8:
        assert np.mean(upper - lower) < 2 * np.quantile(np.abs(values - new["y"]), level)


def test_intervals_are_wider_where_the_rows_are_thin():
    rng = np.random.default_rng(0)
    a = rng.normal(size=300)
    model = run({"a": a, "b": a + rng.normal(0, 0.2, 300), "y": a + rng.normal(0, 0.3, 300)}).model
    lower, upper = model.predict([{"a": 1, "b": 1}, {"a": 1, "b": -1}]).bounds
    assert (upper - lower)[1] > 1.25 * (upper - lower)[0]


def test_several_targets_each_get_a_finding_and_are_pooled_in_standard_units():
    columns = curve(200)
    columns["loud"] = np.random.default_rng(5).normal(0, 1e4, 200)
    report = run(columns, target=["y", "loud"]).report
    each = np.array([target.rmse for target in report.metrics.test.targets.values()])
    scales = [columns[name].std() for name in ("y", "loud")]
    assert report.metrics.test.rmse == pytest.approx(np.sqrt(np.mean((each / scales) ** 2)))
    assert report.importance[0].input == "a"
    headline, first, second, *_ = said(columns, target=["y", "loud"])
    assert "1 of the 2" in headline and "less error" in first and "less error" not in second


def rare(rows=900):
    """Return a table in which few rows are faults."""
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, rows))
    return {"a": a, "b": b, "y": np.where(a + rng.normal(0, 0.8, rows) > 2, "fault", "sound")}


def test_rare_classes_lead_and_their_figures_are_scikit_learns():
    outcome = run(rare())
    rows = [row for row in table_to_rows(outcome.rows) if row["set"] == "test"]
    test = outcome.report.metrics.test
    actual, predicted, chances = (
        [row[name] for row in rows] for name in ("actual", "predicted", "probability_fault")
    )
    [fault] = test.rare
    is_fault = np.array(actual) == "fault"
    assert test.balanced_accuracy == pytest.approx(reference.balanced_accuracy_score(actual, predicted))
    assert fault.recall == pytest.approx(reference.recall_score(actual, predicted, pos_label="fault"))
    assert fault.precision == pytest.approx(reference.precision_score(actual, predicted, pos_label="fault"))
    assert fault.roc_auc == pytest.approx(reference.roc_auc_score(is_fault, chances))
    assert fault.average_precision == pytest.approx(reference.average_precision_score(is_fault, chances))
    assert "rare class 'fault'" in said(rare())[0]


@pytest.mark.parametrize("method", [{"method": "bp"}, QUICK])
def test_balanced_weights_catch_more_of_a_rare_class(method):
    plain, balanced = (
        run(rare(), weights=weights, **method).report.metrics.test for weights in (None, "balanced")
    )
    assert balanced.rare[0].recall > plain.rare[0].recall + 0.3


@pytest.mark.parametrize("method", [{"method": "ga-bp"}, {"overrides": {"trainer": "adam"}}, QUICK])
def test_a_column_of_weights_moves_the_fit_toward_the_heavy_rows(method):
    a = np.random.default_rng(0).normal(size=200)
    heavy = np.arange(200) % 2
    columns = {"a": a, "w": 1 + 8.0 * heavy, "y": a + heavy}
    model = run(columns, weights="w", split={"test_fraction": 0}, **method).model
    assert np.mean(model.predict({"a": a}).values[:, 0] - a) == pytest.approx(0.9, abs=0.05)
    with pytest.raises(InvalidInputError, match="data rows 1, 3"):
        planned(columns | {"w": heavy - 0.5}, weights="w")


def test_a_small_design_is_left_out_a_run_at_a_time_beside_a_response_surface():
    design = np.vstack([[*itertools.product((-1, 1), repeat=3)], np.eye(3), -np.eye(3), np.zeros((6, 3))])
    a, b, c = design.T
    surface = 80 + a + 4 * b + 6 * c + 11 * a * c - 4 * b * c - 2 * a * a - 5 * c * c
    errors = []
    for noise in np.random.default_rng(0).normal(0, 1, (3, 20)):  # One draw of 20 is largely luck.
        columns = {"a": a, "b": b, "c": c, "y": surface + noise}
        report = run(columns, **QUICK).report
        errors.append(
            [report.metrics.test.rmse, *(report.baselines[name].rmse for name in ("quadratic", "linear"))]
        )
    auto, quadratic, linear = np.mean(errors, axis=0)
    assert quadratic < 0.5 * linear and auto < 1.3 * quadratic
    assert "They were left out one at a time." in said(columns)
    assert "They were left out in 10 folds." in said(curve(40))


@pytest.mark.parametrize(
    ("name", "values", "task"),
    [
        ("T", 20 + 5.0 * np.arange(30), "regression"),
        ("T", 1500 + 10.0 * np.arange(30), "regression"),
        ("t", np.linspace(0.5, 3, 30), "regression"),
        ("t", np.arange(1, 31), "forecast"),
        ("T", np.arange(1990, 2020), "forecast"),
    ],
)
def test_t_is_a_quantity_unless_it_is_a_clock_or_a_calendar(name, values, task):
    assert planned({name: values, "y": np.sqrt(np.arange(30))}).spec.task == task


def test_counts_and_columns_set_to_number_are_quantities():
    rng = np.random.default_rng(0)
    a = rng.normal(size=200)
    codes = rng.integers(1, 5, 200)
    assert planned({"a": a, "y": rng.poisson(2, 200)}).spec.task == "regression"
    assert planned({"a": a, "y": codes}).spec.task == "classification"
    text = "a,y\n" + "".join(f"{value},{code}\n" for value, code in zip(a, codes, strict=True))
    table = read_table(text.encode(), "a.csv", ReadOptions(types={"y": "number"}))
    assert plan(table, JobRequest(target="y")).spec.task == "regression"


def test_mape_is_left_out_near_0_and_numbers_too_small_to_square_are_refused():
    columns = curve(60)
    assert run(columns).report.metrics.test.mape > 0
    assert run(columns | {"y": columns["y"] - 10}).report.metrics.test.mape is None
    assert run(columns | {"y": np.append(columns["y"][1:], 1e-9)}).report.metrics.train.mape is None
    with pytest.raises(InvalidInputError, match="Rescale"):
        planned(columns | {"y": columns["y"] * 1e-170})


def test_intervals_hold_for_a_network_that_ended_worse_than_those_of_its_folds(monkeypatch):
    train_from_starts = network._train_from_starts

    def cut_short(training, *others):
        return train_from_starts(replace(training, limits=replace(training.limits, epochs=2)), *others)

    monkeypatch.setattr(network, "_train_from_starts", cut_short)
    x = np.random.default_rng(0).uniform(-2, 2, (2, 500))
    report = run({"a": x[0], "b": x[1], "y": np.sin(x[0]) * x[1]}, method="bp").report
    assert 0.8 < report.metrics.test.coverage < 0.98
