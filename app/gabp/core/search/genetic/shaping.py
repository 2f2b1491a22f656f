"""From losses, which are finite or +inf, to fitness: the non-negative weight that selection works on."""

from collections.abc import Callable

import numpy as np

from gabp.core.arrays import Floats
from gabp.core.search.loop import SMALLEST_LOSS

LOWEST_TEMPERATURE = 1e-12  # cooling would otherwise end in a division by 0


def inverse(losses: Floats, generation: int) -> Floats:
    return 1 / np.maximum(losses, SMALLEST_LOSS)


def rank(losses: Floats, generation: int, *, pressure: float) -> Floats:
    """Linear ranking; ties share the mean of their values, and the sum is the population size."""
    ordered = np.sort(losses)
    ahead = (ordered.searchsorted(losses, "left") + ordered.searchsorted(losses, "right") - 1) / 2
    return np.asarray(pressure - 2 * (pressure - 1) * ahead / (len(losses) - 1))


def annealed(losses: Floats, generation: int, *, temperature: float, cooling: float) -> Floats:
    """p = exp(f / T) / sum, on f relative to the best so that one temperature suits any scale of loss."""
    fitness = inverse(losses, generation)
    if not fitness.any():
        return fitness
    stretched = np.exp(
        (fitness / fitness.max() - 1) / max(temperature * cooling**generation, LOWEST_TEMPERATURE)
    )
    stretched[fitness == 0] = 0
    return np.asarray(stretched / stretched.sum())


SHAPINGS: dict[str, Callable[..., Floats]] = {"inverse": inverse, "rank": rank, "annealed": annealed}
