"""The width of a forecast's bands: what its models expect, corrected by the errors from rolling origins."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from gabp.core.arrays import Floats
from gabp.spec.job import MAX_HORIZON

PRIOR_ERRORS = 12  # independent errors that count as much as the models' own expectation


def _extended(deviations: Floats) -> Floats:
    """To every step, by the power at which they grew over their second half."""
    count, deviations = len(deviations), np.maximum(deviations, 1e-9)
    growth = np.clip(np.log(deviations[-1] / deviations[count // 2 - 1]) / np.log(count / (count // 2)), 0, 1)
    return np.append(deviations, deviations[-1] * (np.arange(count + 1, MAX_HORIZON + 1) / count) ** growth)


def radii(deviations: Sequence[Floats], errors: Sequence[Floats], level: float) -> list[Floats]:
    """For each track. Its (origins, steps) errors are scaled, and NaN where there is nothing to compare."""
    expected, usual = [_extended(own) for own in deviations], NormalDist().inv_cdf((1 + level) / 2)
    ratios = np.vstack(
        [np.abs(own) / wanted[: own.shape[1]] for own, wanted in zip(errors, expected, strict=True)]
    )
    counts, factors = np.isfinite(ratios).sum(axis=0), np.full(MAX_HORIZON, usual)
    if len(steps := np.flatnonzero(counts)):
        # Errors of overlapping forecasts are much alike, the more so the further they reach.
        worth = counts[steps] / np.sqrt(steps + 1)
        shares = np.minimum(level * (1 + 1 / worth), 1)
        logs = np.log(
            [
                max(np.nanquantile(ratios[:, step], share), 1e-3) / usual
                for step, share in zip(steps, shares, strict=True)
            ]
        )
        places = np.log(np.minimum(np.arange(MAX_HORIZON), steps[-1]) + 1.0)
        nearness = np.exp(-np.square(places[:, None] - places[steps]) / 0.5) / (steps + 1)
        nearness /= nearness.sum(axis=1, keepdims=True)
        factors *= np.exp(nearness @ (worth * logs) / (nearness @ worth + PRIOR_ERRORS))
    return [(own * factors)[:, None].astype(np.float32) for own in expected]
