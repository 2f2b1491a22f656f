from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from gabp.core.gaussian_process import Evidence, Kernel, Posterior
from gabp.core.radial_basis import Basis, Mixtures
from gabp.core.warped_process import COFACTOR_DEVIATION, Warps, fit_warped

RNG = np.random.default_rng(0)
INPUTS, TARGETS, WEIGHTS = RNG.normal(size=(25, 3)), RNG.normal(size=(25, 2)), RNG.uniform(0.5, 2, 25)


def drawn(*profiles):
    kernel = Kernel.flexible(3, profiles, 1)
    return replace(kernel, offsets=np.random.default_rng(1).normal(0, 0.3, kernel.deviations.shape))


def log_posterior(kernel, inputs, targets):
    covariance = (
        kernel.curved(inputs, inputs) + kernel.linear(inputs, inputs) + np.diag(kernel.noise / WEIGHTS)
    )
    prior = np.square(kernel.offsets / kernel.deviations).sum() / 2
    return np.sum(multivariate_normal(cov=covariance).logpdf(targets.T)) - prior


def differences(function, at, step=1e-3):
    nudges = np.eye(at.size).reshape(-1, *at.shape) * step
    return np.reshape([(function(at + one) - function(at - one)) / (2 * step) for one in nudges], at.shape)


@pytest.mark.parametrize("profiles", [("matern",), ("smooth", "rough")])
def test_the_slopes_of_the_evidence_are_its_differences(profiles):
    kernel = drawn(*profiles)
    found = Evidence.of(kernel, INPUTS, TARGETS, WEIGHTS)
    for slopes, function, at in (
        (
            found.by_offsets,
            lambda own: log_posterior(replace(kernel, offsets=own), INPUTS, TARGETS),
            kernel.offsets,
        ),
        (found.by_inputs, lambda own: log_posterior(kernel, own, TARGETS), INPUTS),
        (found.by_targets, lambda own: log_posterior(kernel, INPUTS, own), TARGETS),
    ):
        np.testing.assert_allclose(slopes, differences(function, at), atol=5e-3, rtol=1e-3)


def test_a_targets_cofactor_climbs_the_density_of_its_own_values(monkeypatch):
    kernel, values, shares = drawn("matern"), np.exp(TARGETS), np.full((1, 1, 25), 1 / 25)
    warps, seen = Warps(values, np.ones(2, bool), 1), []
    monkeypatch.setattr(warps.rprop, "step", lambda slopes: seen.append(slopes) or 0)
    warps.climb(Evidence.of(kernel, INPUTS, warps(np.arange(25), shares)[0], WEIGHTS).by_targets[None], 25)

    def density(logs):
        cofactors = values.mean(axis=0) * np.exp(logs)
        warped = np.arcsinh(values / cofactors)
        stretching = -np.log(np.hypot(values, cofactors) * warped.std(axis=0)).sum()
        own = log_posterior(kernel, INPUTS, (warped - warped.mean(axis=0)) / warped.std(axis=0))
        return own + stretching - np.square(logs / COFACTOR_DEVIATION).sum() / 2

    np.testing.assert_allclose(seen[0].ravel(), differences(density, np.zeros(2)), rtol=1e-3)


def test_the_posterior_is_scikit_learns():
    kernel, others = Kernel.plain(3), RNG.normal(size=(9, 3))
    same = kernels.Matern(3**0.5 / kernel.stretches[0], nu=1.5) + kernel.slopes[0] * kernels.DotProduct(1e-9)
    peer = GaussianProcessRegressor(same, alpha=float(kernel.noise), optimizer=None).fit(
        INPUTS, TARGETS[:, 0]
    )
    np.testing.assert_allclose(
        Posterior(kernel, INPUTS, TARGETS[:, 0])(others), peer.predict(others, return_std=True), atol=1e-6
    )


@pytest.mark.parametrize("copies", [1, 3], ids=["by_rows", "by_terms"])
def test_regression_on_the_basis_is_the_process_where_the_rows_are_its_centres(copies):
    kernel, others, fold = drawn("smooth", "matern"), RNG.normal(size=(9, 3)), np.arange(5)
    inputs, targets = np.tile(INPUTS, (copies, 1)), np.random.default_rng(2).normal(size=(25 * copies, 1))
    found = Basis(kernel, INPUTS).regressions(inputs, targets, np.ones(len(inputs)), [fold])
    terms = np.column_stack([others, kernel.curved(others, INPUTS), np.ones(9)])
    for slopes, rows in zip(found, (slice(5, None), slice(None)), strict=True):
        expected = Posterior(kernel, inputs[rows], targets[rows, 0])(others)[0]
        np.testing.assert_allclose(terms @ slopes[:, 0], expected, atol=1e-3)


def test_no_centre_is_a_row():
    centres = Mixtures.among(INPUTS, 50, np.random.default_rng(0))(INPUTS)
    assert np.abs(centres[:, None] - INPUTS).max(axis=2).min() > 0.01


def test_it_doubts_a_far_row_and_does_not_see_one_that_is_held_out():
    inputs = np.linspace(-1.7, 1.7, 40)[:, None]
    weights, plain = np.ones((2, 40)), np.zeros(1, bool)
    weights[1, 7] = 0

    def fitted(slip):
        targets = np.sin(2 * inputs) + np.random.default_rng(0).normal(0, 0.05, (40, 1))
        targets[7] += slip
        warps = Warps(inputs, plain, 2), Warps(targets, plain, 2)
        return fit_warped(Kernel.flexible(1, ["smooth"], 2), *warps, weights, 4, [np.arange(40)] * 27)

    slipped, clean = fitted(1), fitted(0)
    assert slipped.beliefs[0, 7] < 0.05 < 0.2 < np.delete(slipped.beliefs[0], 7).min()
    np.testing.assert_allclose(slipped.kernel.offsets[1], clean.kernel.offsets[1], atol=1e-6)
