"""A Gaussian process as a regression on bumps, whose centres are not its rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from gabp.core.arrays import Floats, Indices
from gabp.core.gaussian_process import SMALLEST_NOISE, Kernel, diagonal, distances
from gabp.core.parallel import check_interrupt, slices

NEIGHBOURS, BLUR = 8, 0.03
BLOCK_ROWS = 2000


@dataclass(frozen=True)
class Basis:
    """Functions whose ridge regression, under the penalty `noise`, is the process confined to `centres`
    (Rasmussen and Williams, 2006, equation 8.14)."""

    kernel: Kernel
    centres: Floats

    @cached_property
    def _root(self) -> Floats:
        covariance = self.kernel.curved(self.centres, self.centres)
        diagonal(covariance)[:] *= 1 + SMALLEST_NOISE
        return np.asarray(lapack.dpotrf(covariance.T, lower=1, overwrite_a=1)[0])

    def __call__(self, inputs: Floats) -> Floats:
        curved = lapack.dtrtrs(self._root, self.kernel.curved(inputs, self.centres).T, lower=1)[0].T
        level = np.full(len(inputs), np.sqrt(self.kernel.level))
        return np.column_stack([inputs * np.sqrt(self.kernel.slopes), curved, level])

    def _coefficients(self, slopes: Floats) -> Floats:
        """From slopes on these functions to slopes on the inputs, on the kernel at each centre, and on 1."""
        linear, curved, level = np.split(slopes, [self.centres.shape[1], -1])
        roots = np.sqrt(self.kernel.slopes)[:, None]
        return np.vstack(
            [
                linear * roots,
                lapack.dtrtrs(self._root, curved, lower=1, trans=1)[0],
                level * np.sqrt(self.kernel.level),
            ]
        )

    def regressions(
        self, inputs: Floats, targets: Floats, weights: Floats, folds: list[Indices]
    ) -> list[Floats]:
        """The coefficients without each fold, and then with all rows. The smaller system is solved."""
        size, every, roots = sum(self.centres.shape) + 1, np.arange(len(inputs)), np.sqrt(weights)[:, None]

        def solved(matrix: Floats, sides: Floats) -> Floats:
            diagonal(matrix)[:] += self.kernel.noise
            return np.asarray(lapack.dposv(matrix.T, sides, overwrite_a=1)[1])

        def products(own: Indices) -> Floats:
            """Of the terms with themselves, and with the targets."""
            whole = np.zeros((size + targets.shape[1],) * 2)
            for block in (own[run] for run in slices(len(own), BLOCK_ROWS) if len(own)):
                check_interrupt()
                terms = np.hstack([self(inputs[block]), targets[block]]) * roots[block]
                whole += terms.T @ terms
            return whole[:size]

        if len(inputs) <= size:
            terms = self(inputs) * roots
            gram, kept = terms @ terms.T, [*(np.delete(every, fold) for fold in folds), every]
            slopes = [terms[own].T @ solved(gram[own][:, own], (targets * roots)[own]) for own in kept]
        else:
            parts = [products(fold) for fold in folds]
            whole = sum(parts, products(np.delete(every, np.concatenate([every[:0], *folds]))))
            slopes = [solved(*np.split(whole - part, [size], axis=1)) for part in (*parts, 0)]
        return [self._coefficients(one) for one in slopes]


@dataclass(frozen=True)
class Mixtures:
    """Blurred mixtures of three rows that lie near each other. They cover the rows, and give none away."""

    rows: Indices  # (mixtures, 3)
    shares: Floats
    blur: Floats

    @classmethod
    def among(cls, inputs: Floats, count: int, rng: np.random.Generator) -> "Mixtures":
        some = rng.permutation(len(inputs))[: 4 * count]
        rows = rng.permutation(some[np.unique(inputs[some], axis=0, return_index=True)[1]])
        own, last = np.resize(rows, count), min(NEIGHBOURS, len(rows) - 1)
        near = distances(inputs[rows[:count]], inputs[rows]).argpartition(last, axis=1)
        others = rows[near[np.arange(count)[:, None] % len(near), rng.integers(last + 1, size=(count, 2))]]
        shares = rng.uniform(0.05, 0.35, (count, 2))
        return cls(
            np.column_stack([own, others]),
            np.column_stack([1 - shares.sum(axis=1), shares]),
            rng.normal(0, BLUR, (count, inputs.shape[1])),
        )

    def __call__(self, inputs: Floats) -> Floats:
        return np.asarray(np.vecmat(self.shares, inputs[self.rows]) + self.blur)
