"""The one small network that the ensemble teaches, on simulated tables."""

import numpy as np
import pytest

from gabp.learning.data.features import Dataset
from gabp.learning.methods.auto.transfer_set import transfer_set
from gabp.learning.methods.simple import constant
from gabp.model.file import model_to_bytes
from support.learning import Recorder, curve, rings, run, seasons

SINGLE = {"method": "auto", "effort": "quick", "single_network": True}
NO_SEARCH = {"hyper_search": {"generations": 0}}
BRIEF = NO_SEARCH | {"trainer": {"epochs": 5}}


def test_it_nears_the_noise_and_its_error_and_intervals_hold_on_new_rows():
    outcome = run(curve(100), overrides=NO_SEARCH, **SINGLE)
    report = outcome.report
    (network,) = report.networks
    (chosen,) = (size for size in report.hidden_sizes if size.chosen)
    assert (network.members, network.layers[1:]) == (1, [chosen.units, 1])
    assert chosen.weights == outcome.model.members[0].weights.size
    assert report.hidden_sizes[0].units == 0
    assert report.hidden_sizes[0].error > 5 * chosen.error

    new = curve(2000, seed=1)
    prediction = outcome.model.predict(new)
    error = np.sqrt(np.mean((prediction.values[:, 0] - new["y"]) ** 2))
    assert error < 0.17  # The noise is 0.1.
    assert 0.8 * error < chosen.error < 2 * error
    lower, upper = prediction.bounds
    assert 0.85 < np.mean((lower[:, 0] <= new["y"]) & (new["y"] <= upper[:, 0])) < 0.995


def test_it_classifies():
    report = run(rings(80), overrides=NO_SEARCH, **SINGLE).report
    assert [network.members for network in report.networks] == [1]
    assert report.metrics.test.accuracy > 0.8


@pytest.mark.parametrize("hidden", [[5], [3, 2]])
def test_the_user_may_fix_its_size(hidden):
    pins = {"network": {"hidden": hidden, "activation": "logistic"}}
    report = run(curve(70), overrides=BRIEF | pins, **SINGLE).report
    (network,) = report.networks
    assert (network.layers[1:-1], network.activation) == (hidden, "logistic")
    assert report.hidden_sizes[-1].chosen


def test_a_forecaster_gets_one_network():
    report = run(seasons(72), overrides=BRIEF, **SINGLE).report
    assert [network.members for network in report.networks] == [1]


def test_a_job_resumed_while_the_network_grows_is_the_unbroken_one():
    whole = Recorder()
    outcome = run(curve(70), monitor=whole, overrides=BRIEF, **SINGLE)
    fractions = [progress.fraction for progress, _ in whole.steps]
    assert fractions == sorted(fractions)
    growing = [checkpoint for progress, checkpoint in whole.steps if progress.stage == "hidden_size"]
    checkpoint = growing[-3]()
    resumed = run(curve(70), resume=checkpoint.data, threads=2, overrides=BRIEF, **SINGLE)
    assert model_to_bytes(resumed.model) == model_to_bytes(outcome.model)
    assert resumed.report == outcome.report


def test_points_fill_a_grid_between_its_levels_and_keep_categories_whole():
    level, tilt, kind = np.reshape(np.meshgrid(np.arange(30.0), [-4.0, 4.0], [0, 1, 2]), (3, -1))
    features = np.column_stack([level, tilt, np.eye(3)[kind.astype(int)]])
    data = Dataset(features, level[:, None], False, np.array([0, 1, 2, 2, 2]))
    taught = transfer_set(data, [constant(data)], 2000, np.random.default_rng(0))
    points = taught.features[:2000]
    assert (points.min(axis=0) >= features.min(axis=0)).all()
    assert (points.max(axis=0) <= features.max(axis=0)).all()
    assert np.mean(np.abs(points[:, 1]) < 3) > 0.03
    assert (np.sort(points[:, 2:], axis=1) == [0, 0, 1]).all()
    np.testing.assert_allclose(taught.targets[:, 0], [level.mean()] * 2000 + level.tolist())


def test_points_keep_to_inputs_that_move_together():
    rng = np.random.default_rng(0)
    spectra = rng.normal(size=(80, 2)) @ rng.normal(size=(2, 20)) + rng.normal(0, 1e-3, (80, 20))
    data = Dataset(spectra, spectra[:, :1], False, np.arange(20))
    points = transfer_set(data, [constant(data)], 2000, rng).features
    plane = np.linalg.svd(spectra)[2][:2]
    off_plane = np.abs(points - points @ plane.T @ plane).max(axis=1)
    assert np.quantile(off_plane, 0.9) < 0.01  # A few are clipped to the rows' range.
