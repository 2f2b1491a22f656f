"""Choosing parents. `crossing` has an entry for each parent wanted: whether its pair is due to cross.

Fitness is non-negative and not all zero. Neighbours in the result are mates.
"""

from collections.abc import Callable

import numpy as np

from gabp.core.arrays import Floats, Indices, Mask


def _spin(fitness: Floats, pointers: Floats) -> Indices:
    """Who owns each point of [0, 1) on a wheel whose intervals are closed on the left."""
    edges = fitness.cumsum()
    return np.asarray(edges[:-1].searchsorted(pointers * edges[-1], "right"))


def roulette(fitness: Floats, crossing: Mask, rng: np.random.Generator) -> Indices:
    return _spin(fitness, rng.random(len(crossing)))


def universal_sampling(fitness: Floats, crossing: Mask, rng: np.random.Generator) -> Indices:
    return rng.permutation(_spin(fitness, (rng.random() + np.arange(len(crossing))) / len(crossing)))


def tournament(fitness: Floats, crossing: Mask, rng: np.random.Generator, *, size: int) -> Indices:
    entrants = (rng.random((len(crossing), size)) * len(fitness)).astype(np.intp)
    return np.asarray(entrants[np.arange(len(crossing)), fitness[entrants].argmax(axis=1)])


def expected_value(fitness: Floats, crossing: Mask, rng: np.random.Generator) -> Indices:
    """Each starts with the quota N f / sum(f); a draw costs 0.5 for crossing and 1 for copying."""
    quota = len(fitness) * fitness / fitness.sum()
    parents = []
    for crosses, pointer in zip(crossing.tolist(), rng.random(len(crossing)).tolist(), strict=True):
        edges = quota.cumsum()
        parent = edges[:-1].searchsorted(pointer * edges[-1], "right")
        quota[parent] = max(quota[parent] - (0.5 if crosses else 1.0), 0.0)
        parents.append(parent)
    return np.array(parents)


SELECTIONS: dict[str, Callable[..., Indices]] = {
    "roulette": roulette,
    "sus": universal_sampling,
    "tournament": tournament,
    "expected_value": expected_value,
}
