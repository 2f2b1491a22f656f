"""Mutations: where they strike, and the new values. `progress` runs from 0 to 1 over the generations."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from gabp.core.arrays import Floats, Indices
from gabp.core.search.genetic.coding import Coding


@lru_cache(maxsize=8)
def _stretches(length: int, points: int) -> tuple[Indices, Floats, Indices]:
    """The start and width of the whole chromosome and then of each stretch, as columns; and i % length."""
    edges = np.arange(points + 1) * length // points
    starts, widths = np.append(0, edges[:-1]), np.append(float(length), np.diff(edges))
    return starts[:, None], widths[:, None], np.tile(np.arange(length), 2)


def sites_by_individual(rates: Floats, length: int, points: int, rng: np.random.Generator) -> Indices:
    """Flat positions: `points` distinct genes in each individual that mutates.

    One comes from each of `points` stretches of the chromosome, turned by a random offset. Every gene is
    then equally likely, at a cost that does not grow with the length.
    """
    (mutants,) = (rng.random(len(rates)) < rates).nonzero()
    starts, widths, wrapped = _stretches(length, points)
    draws = (rng.random((points + 1, len(mutants))) * widths).astype(np.intp)
    draws += starts
    genes = wrapped.take(draws[1:] + draws[0])
    genes += mutants * length
    return np.asarray(genes).ravel()


def sites_by_gene(rates: Floats, length: int, points: int, rng: np.random.Generator) -> Indices:
    """Flat positions: each gene independently at its individual's rate, with no mask over all genes."""
    highest, cells = rates.max(), len(rates) * length
    sites = rng.choice(cells, rng.binomial(cells, highest), replace=False, shuffle=False)
    return np.asarray(sites[rng.random(len(sites)) * highest < rates[sites // length]])


def uniform(values: Floats, coding: Coding, progress: float, rng: np.random.Generator) -> Floats:
    return rng.uniform(coding.low, coding.high, len(values))


def normal(
    values: Floats, coding: Coding, progress: float, rng: np.random.Generator, *, sigma: float
) -> Floats:
    moved = rng.standard_normal(len(values), np.float32)
    moved *= sigma * coding.span
    moved += values
    return np.minimum(np.maximum(moved, coding.low, out=moved), coding.high, out=moved)


def non_uniform(
    values: Floats, coding: Coding, progress: float, rng: np.random.Generator, *, shape: float
) -> Floats:
    """GAOT's form: toward either bound, by the share (u (1 - progress))^shape of the way."""
    bound = np.where(rng.random(len(values)) < 0.5, coding.low, coding.high)
    return np.asarray(values + (bound - values) * (rng.random(len(values)) * (1 - progress)) ** shape)


def bit_flip(values: Floats, coding: Coding, progress: float, rng: np.random.Generator) -> Floats:
    return values ^ 1


SITES: dict[str, Callable[..., Indices]] = {"individual": sites_by_individual, "gene": sites_by_gene}
MUTATIONS: dict[str, Callable[..., Floats]] = {
    "uniform": uniform,
    "normal": normal,
    "non_uniform": non_uniform,
    "bit_flip": bit_flip,
}
