"""The trainers, step by step against plain transcriptions of MATLAB's rules with numerical derivatives."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gabp.core.network.batch import Batch
from gabp.core.network.shape import Shape
from gabp.core.randomness import Stream
from gabp.core.trainers import descent, levenberg_marquardt, loop, normal_equations, regularisation
from gabp.core.trainers.stopping import Stop
from gabp.errors import TrainingError
from gabp.learning.methods.architecture import Architecture
from gabp.spec.overrides import resolve
from support.arrays import with_ones
from support.method_cases import curved_table, run

SHAPE = Shape((3, 4, 2), "tanh", "logistic")
START = np.random.default_rng(1).uniform(-1, 1, SHAPE.length)
FEW_AND_MANY_ROWS = pytest.mark.parametrize("rows", [5, 30])  # either side of the 26 weights


def samples_of(rows, seed=0):
    rng = np.random.default_rng(seed)
    inputs = rng.uniform(-1, 1, (rows, 3))
    targets = 0.5 + 0.3 * np.sin(2 * inputs[:, :2] + inputs[:, 2:]) + rng.normal(0, 0.05, (rows, 2))
    return Batch(with_ones(inputs), targets)


def errors(weights, samples):
    hidden = np.tanh(samples.inputs @ weights[:16].reshape(4, 4).T)
    output = weights[16:].reshape(2, 5)
    return (samples.targets - 1 / (1 + np.exp(-hidden @ output[:, :4].T - output[:, 4]))).ravel()


def jacobian(weights, samples):
    """By complex steps, which are exact to rounding."""
    return np.array([errors(weights + 1e-30j * unit, samples).imag for unit in np.eye(len(weights))]).T * 1e30


def squared(weights, samples):
    return np.square(errors(weights, samples)).sum()


def training_of(samples, validation=None, **trainer):
    spec = resolve("bp", {"trainer": trainer}).trainer
    return Architecture(None, None, SHAPE, spec).training(samples, Stream(0), validation)


def states_of(samples, validation=None, **trainer):
    return list(loop.epochs(training_of(samples, validation, **trainer), START[None]))


def test_matlabs_defaults():
    adaptive = resolve("bp", {"trainer": "adaptive"}).trainer
    lm = resolve("bp", {"trainer": {"bayesian": False}}).trainer
    assert (adaptive.rate, adaptive.rate_increase, adaptive.rate_decrease) == (0.01, 1.05, 0.7)
    assert (adaptive.momentum, adaptive.max_error_ratio, adaptive.epochs) == (0.9, 1.04, 1000)
    assert (lm.mu, lm.mu_decrease, lm.mu_increase, lm.mu_max) == (0.001, 0.1, 10, 1e10)
    assert (adaptive.min_gradient, lm.min_gradient, lm.patience) == (1e-5, 1e-7, 6)


def test_trainbpx_step_for_step():
    samples = samples_of(12)
    weights = START
    rate = 3.0
    step = None
    seen = set()
    states = states_of(samples, kind="adaptive", error="sse", rate=rate, epochs=80)
    for state in states[1:]:
        gradient = jacobian(weights, samples).T @ errors(weights, samples)
        step = -rate * gradient if step is None else 0.9 * step - 0.1 * rate * gradient
        ratio = squared(weights + step, samples) / squared(weights, samples)
        if ratio > 1.04:
            rate = rate * 0.7
            step = None
        else:
            weights = weights + step
            rate = rate * (1.05 if ratio < 1 else 1)
        seen.add("rejected" if ratio > 1.04 else "fell" if ratio < 1 else "rose")
        assert_allclose(state.weights[0], weights, rtol=1e-6)
        assert state.memory["paces"][0, descent.RATE] == pytest.approx(rate)
    assert seen == {"rejected", "fell", "rose"} and len(states) == 81


@pytest.mark.parametrize("kind", ["gd", "momentum", "adaptive"])
def test_a_rate_on_mse_is_the_rate_on_sse_times_half_the_residuals(kind):
    samples = samples_of(12)
    summed = states_of(samples, kind=kind, error="sse", rate=0.02, epochs=15)[-1]
    mean = states_of(samples, kind=kind, error="mse", rate=0.02 * 12 * 2 / 2, epochs=15)[-1]
    assert_allclose(summed.weights, mean.weights)
    assert summed.loss < squared(START, samples) / 24


@pytest.mark.parametrize(("error", "goal"), [("sse", 0.5), ("mse", 0.5 / 24)])
def test_the_goal_is_a_sum_or_a_mean(error, goal):
    samples = samples_of(12)
    *_, before, last = states_of(samples, kind="adaptive", error=error, goal=goal)
    assert squared(last.weights[0], samples) <= 0.5 < squared(before.weights[0], samples)
    assert last.stop == Stop.GOAL


def test_a_step_to_no_finite_error_is_rejected():
    training = training_of(samples_of(12), kind="adaptive", epochs=1)
    training = replace(training, trainer=replace(training.trainer, rate=np.inf))
    with np.errstate(all="ignore"):
        assert_array_equal(loop.train(training, START[None]).weights[0], START)


@FEW_AND_MANY_ROWS
def test_trainlm_step_for_step(rows):
    samples = samples_of(rows)
    weights = START
    mu = 0.001
    retries = 0
    states = states_of(samples, bayesian=False, epochs=5)
    for state in states[1:]:
        slopes = jacobian(weights, samples)
        residuals = errors(weights, samples)
        while True:
            step = np.linalg.solve(slopes.T @ slopes + mu * np.eye(26), -slopes.T @ residuals)
            if squared(weights + step, samples) < squared(weights, samples):
                break
            mu = mu * 10
            retries = retries + 1
        weights = weights + step
        mu = mu * 0.1
        assert_allclose(state.weights[0], weights, atol=1e-6)
        assert state.memory["mu"][0] == pytest.approx(mu)
    assert retries and len(states) == 6


def test_few_rows_solve_the_small_system():
    assert training_of(samples_of(5)).trainer.equations(Shape((15, 31, 3)), 9) == 27


def test_a_failed_solve_is_a_rejected_step(monkeypatch):
    monkeypatch.setattr(levenberg_marquardt.ResidualSide, "step", lambda *_: np.full((1, 26), np.nan))
    last = states_of(samples_of(5), bayesian=False)[-1]
    assert (last.epoch, last.stop[0]) == (1, Stop.DAMPING)
    assert_array_equal(last.weights[0], START)


def test_a_system_that_is_not_positive_definite_has_no_step():
    system = normal_equations.WeightSide(SHAPE, START[None], samples_of(5), np.array([[-1.0]]))
    assert np.isnan(system.step(np.array([0]), np.array([0.1]))).all() and np.isnan(system.determined()).all()


@pytest.mark.parametrize(
    ("trainer", "stop"),
    [
        ({"goal": 0.001}, Stop.GOAL),
        ({"epochs": 2}, Stop.EPOCHS),
        ({}, Stop.GRADIENT),
        ({"min_gradient": 0, "mu_max": 1e-3}, Stop.DAMPING),
    ],
)
def test_trainlm_stops(trainer, stop):
    assert states_of(samples_of(5), bayesian=False, **trainer)[-1].stop == stop


def test_validation_counts_rises_above_the_best_ignores_ties_and_returns_the_best(monkeypatch):
    scores = iter([5.0, 6, 6, 3, 3, 4, 3, 7, 3.5])
    monkeypatch.setattr(loop, "losses", lambda *_: np.array([next(scores)], float))
    states = states_of(samples_of(30), samples_of(5, 1), bayesian=False, patience=3)
    assert [state.records["failures"][0] for state in states] == [0, 1, 2, 0, 0, 1, 1, 2, 3]
    assert states[-1].stop == Stop.VALIDATION
    assert_array_equal(states[-1].best_weights, states[3].weights)


@FEW_AND_MANY_ROWS
def test_the_bayesian_step_and_penalty(rows):
    """Foresee and Hagan's rule, with alpha / beta as one ridge, raised on few rows and slow to move."""
    samples = samples_of(rows)
    count = 2 * rows
    most = regularisation.MAX_RIDGE_FACTOR
    states = states_of(samples, epochs=25, prior="shared", min_change=0)
    for before, after in pairwise(states):
        weights = before.weights[0]
        ridge = before.memory["ridge"].item()
        moved = after.weights[0]
        slopes = jacobian(weights, samples)
        mu = after.memory["mu"][0] * 2
        if (moved != weights).any():
            gradient = slopes.T @ errors(weights, samples) + ridge * weights
            step = np.linalg.solve(slopes.T @ slopes + (mu + ridge) * np.eye(26), -gradient)
            assert_allclose(moved, weights + step, atol=1e-8)
            assert squared(moved, samples) + ridge * moved @ moved <= (
                squared(weights, samples) + ridge * weights @ weights + 1e-12
            )
        singular = np.linalg.svd(slopes, compute_uv=False)
        gamma = (singular**2 / (singular**2 + ridge)).sum()
        estimate = gamma / (moved @ moved) * squared(moved, samples) / (count - gamma)
        raised = estimate * ((count + 30) / (count - gamma + 30)) ** 2.5
        estimate = np.clip(raised, ridge / most, ridge * most)
        is_due = after.epoch % regularisation.RIDGE_EPOCHS == 0
        assert after.memory["ridge"].item() == pytest.approx(estimate if is_due else ridge, rel=1e-6)
    assert len(states) > 10


@FEW_AND_MANY_ROWS
@pytest.mark.parametrize("side", [normal_equations.WeightSide, normal_equations.ResidualSide])
@pytest.mark.parametrize("ridge", [1e-7, 0.1, 1e5])
def test_gamma_is_the_sum_over_singular_values_and_within_its_bounds(rows, side, ridge):
    samples = samples_of(rows)
    gamma = side(SHAPE, START[None], samples, np.array([[ridge]])).determined().sum()
    singular = np.linalg.svd(jacobian(START, samples), compute_uv=False)
    assert gamma == pytest.approx((singular**2 / (singular**2 + ridge)).sum(), abs=1e-5)
    assert 0 <= gamma <= min(26, 2 * rows)


@pytest.mark.parametrize("trainer", [{"kind": "adaptive"}, {"bayesian": False}, {"bayesian": True}])
def test_a_population_trains_as_its_members_would_alone(trainer):
    training = training_of(samples_of(5), epochs=12, goal=1e-3, **trainer)
    starts = np.random.default_rng(0).uniform(-1, 1, (6, 26))
    alone = [loop.train(training, start[None]).best_weights[0] for start in starts]
    assert_allclose(loop.train(training, starts).best_weights, alone, atol=1e-7)


def test_a_diverged_training_is_an_error_that_names_the_cause():
    with pytest.raises(TrainingError, match="rate"):
        run(curved_table(), method="bp", overrides={"trainer": {"kind": "gd", "rate": 50}})
