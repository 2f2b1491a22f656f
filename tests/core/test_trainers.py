"""The trainers, against their published rules, SciPy and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import least_squares
from sklearn.linear_model import BayesianRidge, LogisticRegression

from gabp.core.network.batch import Batch
from gabp.core.network.evaluation import errors_and_gradients, losses
from gabp.core.network.initial import fan_in_uniform
from gabp.core.network.jacobian import linearise
from gabp.core.network.shape import Shape
from gabp.core.parallel import running
from gabp.core.randomness import Stream
from gabp.core.trainers import normal_equations
from gabp.core.trainers.loop import Limits, Training, epochs, train
from gabp.core.trainers.normal_equations import ResidualSide, WeightSide
from gabp.core.trainers.stopping import Stop
from gabp.learning.methods.architecture import build_trainer
from gabp.spec import trainers
from support.arrays import reference_outputs, transposed, with_ones

SHAPE = Shape((2, 6, 1))
EXACT = [
    trainers.PlainDescent(rate=0.2),
    trainers.MomentumDescent(rate=0.3),
    trainers.AdaptiveDescent(),
    trainers.LevenbergMarquardt(epochs=40),
    trainers.LevenbergMarquardt(epochs=40, prior="shared"),
    trainers.LevenbergMarquardt(epochs=40, bayesian=False),
]
ALL = [*EXACT, trainers.Adam(epochs=400, rate=0.03), trainers.Adam(epochs=400, rate=0.03, dropout=0.03)]


def wave(rows=80, noise=0.0, seed=0):
    """Return rows of a smooth function of two inputs."""
    rng = np.random.default_rng(seed)
    inputs = rng.uniform(-1, 1, (rows, 2))
    return Batch(
        with_ones(inputs), np.sin(2 * inputs[:, :1]) + 0.3 * inputs[:, 1:] + rng.normal(0, noise, (rows, 1))
    )


def setup(spec, samples, shape=SHAPE, members=3, validation=None):
    """Return a training by these settings, and its starting weights."""
    trainer = build_trainer(spec)
    limits = Limits(spec.epochs, spec.goal, spec.patience, spec.min_change_on(samples.count))
    training = Training(shape, trainer, limits, samples.astype(trainer.dtype), validation, Stream(0))
    return training, fan_in_uniform(shape, members, np.random.default_rng(0))


@pytest.mark.parametrize("spec", ALL, ids=lambda spec: spec.kind)
def test_every_trainer_learns_and_stops_at_its_goal(spec):
    state = train(*setup(spec.model_copy(update={"goal": 0.04}), wave()))
    assert (state.stop == Stop.GOAL).all()
    assert (losses(SHAPE, state.best_weights, wave(seed=1)) < 0.08).all()


@pytest.mark.parametrize("spec", EXACT, ids=lambda spec: spec.kind)
def test_a_population_trains_as_its_members_do_alone(spec):
    training, starts = setup(spec.model_copy(update={"epochs": 8, "goal": 0.03}), wave(noise=0.1))
    together = train(training, starts)
    for member in range(3):
        alone = train(training, starts[[member]])
        np.testing.assert_allclose(together.best_weights[member], alone.best_weights[0], atol=1e-7)
        assert together.epochs[member] == alone.epochs[0]


@pytest.mark.parametrize("spec", ALL, ids=lambda spec: spec.kind)
def test_a_state_is_never_changed_by_later_epochs(spec):
    training, starts = setup(spec.model_copy(update={"epochs": 6}), wave(noise=0.1))
    states = list(epochs(training, starts))
    resumed = list(epochs(training, starts, states[2]))
    assert len(resumed) == 4
    assert np.array_equal(resumed[-1].best_weights, states[-1].best_weights)


@pytest.mark.parametrize("shape", [Shape((2, 6, 1)), Shape((2, 3, 3, 2), "tanh", "softmax")], ids=str)
@pytest.mark.parametrize("ridge", [0.0, 0.3])
def test_both_sides_give_the_textbook_step(shape, ridge):
    rng = np.random.default_rng(0)
    samples = Batch(wave(5).inputs, np.eye(shape.outputs)[rng.integers(shape.outputs, size=5)])
    weights = rng.normal(size=(3, shape.length))
    mu = np.array([0.01, 1.0])
    jacobian = linearise(shape, weights, samples)
    members = np.array([0, 2])
    for side in (WeightSide, ResidualSide):
        system = side(shape, weights, samples, np.full((3, 1), ridge))
        for step, member, damping in zip(system.step(members, mu), members, mu, strict=True):
            full = transposed(jacobian)[member]
            matrix = full @ full.T + (ridge + damping) * np.eye(shape.length)
            expected = -np.linalg.solve(matrix, full @ jacobian.residuals[member] + ridge * weights[member])
            np.testing.assert_allclose(step, expected, atol=1e-9)
            if ridge:
                squares = np.linalg.svd(full, compute_uv=False) ** 2
                assert system.determined()[member].sum() == pytest.approx((squares / (squares + ridge)).sum())


@pytest.mark.parametrize("side", [WeightSide, ResidualSide])
def test_both_sides_give_the_step_and_gamma_under_a_ridge_for_each_input(side):
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(2, SHAPE.length))
    ridge = np.empty_like(weights)
    for layer in SHAPE.layers(ridge):
        layer[:] = 10 ** rng.uniform(-3, 1, (2, 1, layer.shape[2]))
    jacobian = linearise(SHAPE, weights, wave(9))
    system = side(SHAPE, weights, wave(9), ridge)
    full = transposed(jacobian)[1]
    curvature = full @ full.T
    damping = 0.02 if side is WeightSide else 0.02 * ridge[1] / ridge[1].min()
    damped = curvature + np.diag(ridge[1] + damping)
    expected = -np.linalg.solve(damped, full @ jacobian.residuals[1] + ridge[1] * weights[1])
    np.testing.assert_allclose(system.step(np.array([1]), np.array([0.02]))[0], expected, atol=1e-9)
    terms = np.linalg.solve(curvature + np.diag(ridge[1]), curvature).diagonal()
    for found, wanted in zip(SHAPE.layers(system.determined()), SHAPE.layers(terms[None]), strict=True):
        np.testing.assert_allclose(found[1].sum(axis=0), wanted[0].sum(axis=0), atol=1e-8)


def test_levenberg_marquardt_ends_at_a_minimum_that_scipy_accepts():
    shape = Shape((2, 2, 1))
    samples = wave(noise=0.1)
    state = train(
        *setup(trainers.LevenbergMarquardt(bayesian=False, epochs=500, min_change=0), samples, shape, 1)
    )
    polished = least_squares(
        lambda w: (reference_outputs(shape, w, samples.inputs) - samples.targets).ravel(),
        state.best_weights[0],
    )
    assert state.loss[0] == pytest.approx(2 * polished.cost / 80, rel=1e-3)


def test_the_bayesian_penalty_is_scikit_learns_on_a_linear_model():
    rng = np.random.default_rng(0)
    inputs = with_ones(rng.normal(size=(500, 4)))
    targets = inputs @ rng.normal(0, 0.1, (5, 1)) + rng.normal(size=(500, 1))
    spec = trainers.LevenbergMarquardt(min_change=0, prior="shared")
    state = train(*setup(spec, Batch(inputs, targets), Shape((4, 1)), 1))
    reference = BayesianRidge(fit_intercept=False, tol=1e-9).fit(inputs, targets[:, 0])
    assert state.memory["ridge"][0, 0] == pytest.approx(reference.lambda_ / reference.alpha_, rel=0.05)
    np.testing.assert_allclose(state.best_weights[0], reference.coef_, atol=1e-3)


def test_a_softmax_layer_is_logistic_regression():
    rng = np.random.default_rng(0)
    shape = Shape((2, 3), "linear", "softmax")
    inputs = rng.normal(size=(200, 2))
    labels = (inputs @ rng.normal(size=(2, 3)) + rng.gumbel(size=(200, 3))).argmax(axis=1)
    samples = Batch(with_ones(inputs), np.eye(3)[labels])
    state = train(*setup(trainers.LevenbergMarquardt(bayesian=False), samples, shape, 1))
    expected = LogisticRegression(C=np.inf, tol=1e-9).fit(inputs, labels).predict_proba(inputs)
    np.testing.assert_allclose(
        reference_outputs(shape, state.best_weights[0], samples.inputs), expected, atol=1e-4
    )


def test_adam_follows_its_published_rule():
    samples = wave(30)
    training, starts = setup(trainers.Adam(epochs=20, warmup=0, weight_decay=0.5), samples, members=1)
    weights = starts.copy()
    first = 0
    second = 0
    for step in range(1, 21):
        gradient = 2 / 30 * errors_and_gradients(SHAPE, weights, samples)[1]
        rate = 0.01 * (21 - step) / 20
        first = 0.9 * first + 0.1 * gradient
        second = 0.99 * second + 0.01 * gradient**2
        weights -= rate * (
            first / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.99**step)) + 1e-7) + 0.5 * weights
        )
    np.testing.assert_allclose(train(training, starts).best_weights, weights, atol=1e-4)


def test_an_orthogonal_step_goes_about_equally_far_along_each_of_the_gradients_directions():
    samples = wave(30)
    spec = trainers.Adam(epochs=1, warmup=0, weight_decay=0, orthogonal=True)
    training, starts = setup(spec, samples, members=1)
    gradient = SHAPE.layers(errors_and_gradients(SHAPE, starts, samples)[1])
    steps = SHAPE.layers((starts - train(training, starts).best_weights) / spec.rate)
    left, sizes, right = np.linalg.svd(gradient[0][0], full_matrices=False)
    along = left.T @ steps[0][0] @ right.T / (0.2 * max(steps[0].shape) ** 0.5)
    assert sizes[0] > 5 * sizes[-1]
    np.testing.assert_allclose(along, np.diag(along.diagonal()), atol=1e-2)
    assert 0.3 < along.diagonal().min() < along.diagonal().max() < 1.7
    np.testing.assert_allclose(steps[-1], np.sign(gradient[-1]), atol=1e-3)  # The last layer's is Adam's.


def test_early_stopping_returns_the_weights_that_validated_best():
    validation = wave(30, 0.3, seed=1)
    training, starts = setup(
        trainers.LevenbergMarquardt(bayesian=False), wave(25, 0.3), validation=validation
    )
    states = list(epochs(training, starts))
    assert (states[-1].stop == Stop.VALIDATION).all()
    best = np.min([state.records["score"] for state in states], axis=0)
    np.testing.assert_allclose(losses(SHAPE, states[-1].best_weights, validation), best)


def test_a_diverging_member_gets_the_worst_score_and_spares_the_others():
    training, starts = setup(trainers.PlainDescent(epochs=200), wave(), members=2)
    with running(1):
        state = train(replace(training, trainer=replace(training.trainer, rate=np.array([50, 0.1]))), starts)
    assert state.stop.tolist() == [Stop.DIVERGED, Stop.EPOCHS]
    assert state.final_scores[0] == np.inf
    assert state.final_scores[1] < 0.1


@pytest.mark.parametrize("spec", ALL, ids=lambda spec: spec.kind)
def test_many_epochs_at_once_are_the_same_as_one_at_a_time(spec):
    training, starts = setup(spec.model_copy(update={"epochs": 9}), wave(300, 0.1), members=1)
    training = replace(training, validation=wave(20, 0.1, 1).astype(training.trainer.dtype))
    assert np.array_equal(
        train(training, starts).best_weights, list(epochs(training, starts))[-1].best_weights
    )


def test_curvature_from_some_of_many_rows_ends_as_well_even_with_a_rare_input(monkeypatch):
    common = wave(40_000, 0.05)
    rare = np.arange(40_000) < 6
    samples = Batch(np.column_stack([rare, common.inputs]), common.targets + 2 * rare[:, None])
    job = setup(trainers.LevenbergMarquardt(epochs=40), samples, Shape((3, 6, 1)), 1)
    some = train(*job)
    monkeypatch.setattr(normal_equations, "FEWEST_RESIDUALS", 10**9)
    assert some.loss[0] < 1.01 * train(*job).loss[0]
