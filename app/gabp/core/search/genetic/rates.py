"""Crossover and mutation rates for each individual. A pair crosses at the rate of its fitter parent."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gabp.core.arrays import Floats


class Rates(NamedTuple):
    crossover: Floats
    mutation: Floats
    points: int  # genes changed in a mutating individual


def _all_equal(fitness: Floats) -> bool:
    return bool(fitness.max() - fitness.mean() <= 1e-12 * fitness.max())


@lru_cache(maxsize=8)
def _same(count: int, rate: float) -> Floats:
    return np.full(count, float(rate))


def fixed(
    fitness: Floats, generation: int, generations: int, points: int, *, crossover: float, mutation: float
) -> Rates:
    return Rates(_same(len(fitness), crossover), _same(len(fitness), mutation), points)


def adaptive(
    fitness: Floats,
    generation: int,
    generations: int,
    points: int,
    *,
    k1: float,
    k2: float,
    k3: float,
    k4: float,
    floor: float,
) -> Rates:
    """Srinivas and Patnaik: k (fmax - f) / (fmax - favg) at or above the mean fitness, a constant below."""
    if _all_equal(fitness):
        return fixed(fitness, generation, generations, points, crossover=0.0, mutation=floor)
    best, mean = fitness.max(), fitness.mean()
    behind, above = (best - fitness) / (best - mean), fitness >= mean
    return Rates(
        np.where(above, k1 * behind, k3), np.maximum(np.where(above, k2 * behind, k4), floor), points
    )


def staged(
    fitness: Floats,
    generation: int,
    generations: int,
    points: int,
    *,
    stages: int,
    crossover_high: float,
    crossover_low: float,
    mutation_high: float,
    mutation_low: float,
) -> Rates:
    """Wu and Wang, as reconstructed: w (low + (high - low) r), where w steps down from 1 to 1 / stages.

    r = (fmax - f) / (fmax - fmin) at or above the mean of the better-than-average, and 1 below it.
    """
    left = stages - min(generation * stages // generations, stages - 1)
    behind = np.ones(len(fitness))
    if not _all_equal(fitness):
        best = fitness.max()
        superior = min(fitness[fitness > fitness.mean()].mean(), best)
        behind = np.where(fitness >= superior, (best - fitness) / (best - fitness.min()), 1.0)
    return Rates(
        left / stages * (crossover_low + (crossover_high - crossover_low) * behind),
        left / stages * (mutation_low + (mutation_high - mutation_low) * behind),
        max(1, points * left // stages),
    )


RATES: dict[str, Callable[..., Rates]] = {"fixed": fixed, "adaptive": adaptive, "staged": staged}
