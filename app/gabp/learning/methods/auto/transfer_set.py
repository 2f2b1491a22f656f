"""The points on which an ensemble teaches one network: many, and all in the region of the training rows.

They are made from pairs of rows, much as in MUNGE (Bucilă, Caruana and Niculescu-Mizil, 2006). The shares
below are judgements, chosen on other tables than those of `benchmarks/single_network.py`.
"""

from collections.abc import Sequence

import numpy as np

from gabp.core.arrays import TINY, Floats, Indices, Mask
from gabp.core.matrices import distances
from gabp.learning.data.features import Dataset, joined
from gabp.model.networks.ensemble import blend
from gabp.model.networks.members import Member

NEIGHBOURS = 12  # among which a row's partner is drawn
MAX_PARTNERS = 1000  # rows among which the neighbours are sought, which bounds the matrix of distances
MAX_ORIGINS = 10_000  # rows from which points start, likewise
# This share of the partners is any row. On a grid, all of a row's neighbours may lie along one input.
FAR_SHARE = 0.25
# A point may lie this share of the way beyond either row, since new rows also fall outside the old ones.
OVERSHOOT = 0.4
# So many inputs of a point, on average, come from another point. That shows what each does by itself.
SWAPPED_INPUTS = 0.7
LEAST_DEVIATION = 1e-6  # of standardised rows along any axis; less is rounding, under an exact relation


def _indicators(data: Dataset) -> Mask:
    """Return which features mark a category or a gap. A gap in a category fills them with its shares."""
    features = data.features
    is_binary = ((features == 0) | (features == 1)).all(axis=0)
    is_one_of_several = np.bincount(data.owners)[data.owners] > 1
    spans_unit = (features.min(axis=0) == 0) & (features.max(axis=0) == 1)
    return np.asarray(is_binary | (is_one_of_several & spans_unit))


def _pairs(data: Dataset, indicators: Mask, count: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Return the row from which each point starts, and the row towards which it moves."""
    origins = rng.permutation(len(data))[: min(count, MAX_ORIGINS)]
    partners = origins[:MAX_PARTNERS]
    features = data.features[origins]
    spreads = features.std(axis=0)
    scaled = (features - features.mean(axis=0)) / np.where(indicators | (spreads == 0), 1, spreads)
    choices = min(NEIGHBOURS + 1, len(partners))  # A row is its own nearest.
    nearest = distances(scaled, scaled[:MAX_PARTNERS]).argpartition(choices - 1, axis=1)
    places = np.arange(count) % len(origins)
    near = nearest[places, rng.integers(choices, size=count)]
    far = rng.integers(len(partners), size=count)
    return origins[places], partners[np.where(rng.random(count) < FAR_SHARE, far, near)]


def _strays(rows: Floats, points: Floats) -> Mask:
    """Return which points lie much further from the rows' centre than any row, by Mahalanobis's distance."""
    centre = rows.mean(axis=0)
    spreads = rows.std(axis=0) + TINY
    _, deviations, axes = np.linalg.svd((rows - centre) / spreads, full_matrices=False)
    whitening = axes.T / (deviations + LEAST_DEVIATION) / spreads[:, None]
    row_distances, point_distances = (
        np.linalg.norm((values - centre) @ whitening, axis=1) for values in (rows, points)
    )
    return np.asarray(point_distances > (1 + 2 * OVERSHOOT) * row_distances.max())


def _points(data: Dataset, count: int, rng: np.random.Generator) -> tuple[Floats, Indices]:
    """Return the points' features, and the row from which each started. An input's features move together."""
    indicators = _indicators(data)
    origins, partners = _pairs(data, indicators, count, rng)
    steps = data.features[partners] - data.features[origins]
    inputs = data.owners.max() + 1

    # Half of the points lie on the line through their rows, and the others anywhere in the rows' box.
    shares = rng.uniform(-OVERSHOOT, 1 + OVERSHOOT, (count, inputs))
    on_line = rng.random(count) < 0.5
    line_shares = shares[:, :1].copy()
    shares[on_line] = line_shares[on_line]
    # Nothing lies between two categories, or between a gap and a value.
    jumps = (steps[:, indicators] != 0) @ (data.owners[indicators, None] == np.arange(inputs))
    shares = np.where(jumps, shares > 0.5, shares)
    points = data.features[origins] + shares[:, data.owners] * steps

    swapped = rng.random((count, inputs)) < SWAPPED_INPUTS / inputs
    points = np.where(swapped[:, data.owners], points[rng.permutation(count)], points)
    # Where inputs move together, as a spectrum's do, only the line through two rows stays among the rows.
    strays = _strays(data.features[:, ~indicators], points[:, ~indicators])
    line_shares = np.where(jumps, line_shares > 0.5, line_shares)
    points[strays] = (data.features[origins] + line_shares[:, data.owners] * steps)[strays]
    return points.clip(data.features.min(axis=0), data.features.max(axis=0)), origins


def transfer_set(data: Dataset, teacher: Sequence[Member], count: int, rng: np.random.Generator) -> Dataset:
    """Return `count` points with the teacher's predictions, and then the rows with their own targets."""
    points, origins = _points(data, count, rng)
    weights = None if data.weights is None else data.weights[origins]
    taught = Dataset(points, blend(teacher, points), data.classifies, data.owners, weights=weights)
    return joined([taught, data])
