"""k-means, started as k-means++ starts (Arthur and Vassilvitskii, 2007)."""

import numpy as np

from gabp.core.arrays import Floats, Indices
from gabp.core.gaussian_process import distances

ROUNDS = 10


def k_means(points: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Indices]:
    """Up to `count` centres, and each point's own."""
    centres, nearest = points[:0], np.ones(len(points))
    while len(centres) < count and nearest.any():
        new = points[[rng.choice(len(points), p=nearest / nearest.sum())]]
        squares = np.square(points - new).sum(axis=1)
        centres, nearest = (
            np.concatenate([centres, new]),
            np.minimum(nearest, squares) if len(centres) else squares,
        )
    for _ in range(ROUNDS):
        _, owners, sizes = np.unique(
            distances(points, centres).argmin(axis=1), return_inverse=True, return_counts=True
        )
        centres = np.eye(len(sizes))[owners].T @ points / sizes[:, None]
    return centres, owners
