"""Solves (J'J + ridge + mu) d = -(J'r + ridge w) for a population, on whichever side of J is smaller."""

import numpy as np
from scipy.linalg import lapack

from gabp.core.arrays import Floats, Indices
from gabp.core.network.batch import Batch
from gabp.core.network.jacobian import linearise
from gabp.core.network.shape import Shape
from gabp.core.parallel import check_interrupt, slices, spread

JACOBIAN_BLOCK_CELLS = 250_000
MIN_BLOCK_RESIDUALS = 512
# Rows are summed in this many fixed parts at most, which bounds both the threads used and the memory.
PARTS = 8


def _shifted(matrices: Floats, members: Indices, diagonal: Floats) -> Floats:
    shifted = matrices[members]
    shifted.reshape(len(members), -1)[:, :: shifted.shape[1] + 1] += diagonal
    return shifted


def _solve(matrices: Floats, vectors: Floats) -> Floats:
    """By Cholesky, overwriting the matrices. NaN for one that is not positive definite."""
    solutions = np.full_like(vectors, np.nan)
    for member, (matrix, vector) in enumerate(zip(matrices, vectors, strict=True)):
        _, solution, failed = lapack.dposv(matrix.T, vector, lower=1, overwrite_a=1)
        if not failed:
            solutions[member] = solution
    return solutions


def _inverse_diagonals(matrices: Floats) -> Floats:
    diagonals = np.full(matrices.shape[:2], np.nan)
    for member, matrix in enumerate(matrices):
        factor, failed = lapack.dpotrf(matrix.T, lower=1, overwrite_a=1)
        if not failed:
            inverse, _ = lapack.dtrtri(factor, lower=1, overwrite_c=1)
            diagonals[member] = np.vecdot(inverse.T, inverse.T)
    return diagonals


class WeightSide:
    """One equation for each weight. `ridge` is (members, weights) or (members, 1)."""

    def __init__(self, shape: Shape, weights: Floats, samples: Batch, ridge: Floats) -> None:
        residuals = max(JACOBIAN_BLOCK_CELLS // (len(weights) * shape.length), MIN_BLOCK_RESIDUALS)
        blocks = slices(samples.count, max(1, residuals // shape.outputs))

        def products(rows: slice) -> tuple[Floats, Floats]:
            jacobian = linearise(shape, weights, *samples.block(rows))
            transposed = jacobian.transposed()
            return transposed @ transposed.mT, np.matvec(transposed, jacobian.residuals)

        def add_up(part: slice) -> tuple[Floats, Floats]:
            curvature, gradient = products(blocks[part.start])
            for rows in blocks[part][1:]:
                check_interrupt()
                more_curvature, more_gradient = products(rows)
                curvature += more_curvature
                gradient += more_gradient
            return curvature, gradient

        work = len(weights) * samples.count * shape.outputs * shape.length**2
        parts = spread(add_up, slices(len(blocks), -(-len(blocks) // PARTS)), work)
        self._curvature, gradient = parts[0]
        for more_curvature, more_gradient in parts[1:]:
            self._curvature += more_curvature
            gradient += more_gradient
        self._ridge = ridge
        self.gradient: Floats = gradient + ridge * weights

    def step(self, members: Indices, mu: Floats) -> Floats:
        damped = _shifted(self._curvature, members, self._ridge[members] + mu[:, None])
        return -_solve(damped, self.gradient[members])

    def determined(self) -> Floats:
        """How far the data rather than the prior fix each weight, from 0 to 1 (MacKay's gamma, in parts)."""
        everyone = np.arange(len(self.gradient))
        shares: Floats = 1 - self._ridge * _inverse_diagonals(
            _shifted(self._curvature, everyone, self._ridge)
        )
        return np.clip(shares, 0, 1)


class ResidualSide:
    """One equation for each residual: the same step by Woodbury's identity. `ridge` is (members, 1)."""

    def __init__(self, shape: Shape, weights: Floats, samples: Batch, ridge: Floats) -> None:
        self._jacobian = linearise(shape, weights, *samples.block(slice(None)))
        self._gram = self._jacobian.gram()
        self._weights, self._ridge = weights, ridge
        self.gradient: Floats = self._jacobian.transposed_times(self._jacobian.residuals) + ridge * weights

    def step(self, members: Indices, mu: Floats) -> Floats:
        jacobian, ridge = self._jacobian.of(members), self._ridge[members]
        damping = ridge + mu[:, None]
        damped = _shifted(self._gram, members, damping)
        if not ridge.any():
            return -jacobian.transposed_times(_solve(damped, jacobian.residuals))
        shrinkage = ridge / damping * self._weights[members]
        coefficients = _solve(damped, jacobian.residuals - jacobian.times(shrinkage))
        return np.asarray(-shrinkage - jacobian.transposed_times(coefficients))

    def determined(self) -> Floats:
        """Only the sum over the weights is known on this side; it is shared out evenly."""
        everyone, length = np.arange(len(self.gradient)), self.gradient.shape[1]
        shares = 1 - self._ridge * _inverse_diagonals(_shifted(self._gram, everyone, self._ridge))
        return np.repeat(np.clip(shares, 0, 1).sum(axis=1, keepdims=True) / length, length, axis=1)
