"""The damped normal equations, (J'J + ridge + mu) d = -(J'r + ridge w), solved for a population.

They can be set up on either side of J, and the caller takes the smaller. Under a single ridge or none, both
sides give the same step.
"""

import numpy as np

from gabp.core import blas
from gabp.core.arrays import Floats, Indices
from gabp.core.compiling import compiled, inner
from gabp.core.matrices import diagonal, inverse
from gabp.core.network.batch import Batch
from gabp.core.network.evaluation import errors_and_gradients
from gabp.core.network.jacobian import curvature, linearise
from gabp.core.network.shape import Shape
from gabp.core.simd import pointer

# So many residuals for each weight show the curvature well enough. The gradient is always that of all rows.
RESIDUALS_PER_WEIGHT = 10
FEWEST_RESIDUALS = 5000  # Up to so many rows, sampling them would save too little to be worth its noise.


@inner
def _add_diagonal(matrix: Floats, addend: Floats, result: Floats) -> None:
    """Copy the upper triangle of `matrix` to `result`, and add a vector or one number to its diagonal."""
    for row in range(len(matrix)):
        source = pointer(matrix) + row * len(matrix)
        target = pointer(result) + row * len(matrix)
        for column in range(row, len(matrix)):
            target[column] = source[column]
        target[row] += addend[row if len(addend) > 1 else 0]


@compiled
def _cholesky(
    matrices: Floats, members: Indices, diagonals: Floats, vectors: Floats, solve: bool, space: Floats
) -> None:
    """Factorise each member's matrix plus its diagonal, and overwrite its vector with a result.

    With `solve` that is the solution for the vector, and otherwise the diagonal of the inverse. It is NaN
    for a matrix that is not positive definite.
    """
    size = len(space)
    factor = pointer(space)
    for index, member in enumerate(members):
        _add_diagonal(matrices[member], diagonals[index], space)
        vector = pointer(vectors) + index * size
        if solve:
            failed = blas.posv((blas.LOWER, size, 1, factor, size, vector, size, 0))
        else:
            failed = blas.potrf((blas.LOWER, size, factor, size, 0))
            blas.trtri((blas.LOWER, blas.PLAIN, size, factor, size, 0))
            for row in range(size):
                squares = 0.0
                for column in range(row, size):
                    squares += factor[row * size + column] * factor[row * size + column]
                vector[row] = squares
        if failed:
            for row in range(size):
                vector[row] = np.nan


def _solve(matrices: Floats, members: Indices, diagonals: Floats, vectors: Floats) -> Floats:
    """Return the solution x of (matrix + diagonal) x = vector, for each of `members`."""
    solutions = np.array(vectors, matrices.dtype, order="C")
    _cholesky(matrices, members, diagonals, solutions, True, np.empty_like(matrices[0]))
    return solutions


def _determined(matrices: Floats, ridge: Floats) -> Floats:
    """Return the terms of MacKay's gamma: 1 - ridge * diag((matrix + ridge)^-1), held to [0, 1]."""
    inverse_diagonals = np.empty(matrices.shape[:2], matrices.dtype)
    _cholesky(matrices, np.arange(len(matrices)), ridge, inverse_diagonals, False, np.empty_like(matrices[0]))
    return np.asarray(np.minimum(np.maximum(1 - ridge * inverse_diagonals, 0), 1))


def curvature_rows(shape: Shape, rows: int) -> int:
    """Return how many of the rows the curvature is taken from."""
    return min(rows, max(RESIDUALS_PER_WEIGHT * shape.length // shape.free_outputs, FEWEST_RESIDUALS))


class WeightSide:
    """The system with one equation for each weight.

    `ridge` is (members, weights) or (members, 1). The curvature is taken from `subsample`, if there is one.
    """

    def __init__(
        self, shape: Shape, weights: Floats, samples: Batch, ridge: Floats, subsample: Batch | None = None
    ) -> None:
        self._curvature = curvature(shape, weights, subsample or samples)
        self._ridge = ridge
        _, error_gradient = errors_and_gradients(shape, weights, samples)
        self.gradient: Floats = error_gradient + ridge * weights

    def step(self, members: Indices, mu: Floats) -> Floats:
        """Return the step d of each of `members` under its damping `mu`, or NaN if there is none."""
        return -_solve(self._curvature, members, self._ridge[members] + mu[:, None], self.gradient[members])

    def determined(self) -> Floats:
        """Return how far the data rather than the prior fix each weight, from 0 to 1. The sum is gamma."""
        return _determined(self._curvature, self._ridge)


class ResidualSide:
    """The system with one equation for each residual, by Woodbury's identity.

    `ridge` is (members, 1), or (members, weights) with one value for all weights that leave a unit or input.
    Each weight is damped by mu times its ridge over the lowest, so that one matrix serves every mu.
    """

    def __init__(self, shape: Shape, weights: Floats, samples: Batch, ridge: Floats) -> None:
        self._jacobian = linearise(shape, weights, samples)
        self._is_shared = ridge.shape[1] == 1
        self._lowest_ridge = ridge.min(axis=1, keepdims=True)
        self._variances = np.ones_like(ridge) if self._is_shared else self._lowest_ridge / ridge
        self._gram = self._jacobian.gram(None if self._is_shared else self._variances)
        self._weights = weights
        self.gradient: Floats = self._jacobian.transposed_times(self._jacobian.residuals) + ridge * weights

    def step(self, members: Indices, mu: Floats) -> Floats:
        """Return the step d of each of `members` under its damping `mu`, or NaN if there is none."""
        jacobian = self._jacobian.for_members(members)
        lowest = self._lowest_ridge[members]
        damping = lowest + mu[:, None]
        if not lowest.any():  # d = -J'(J J' + mu)^-1 r
            return -jacobian.transposed_times(_solve(self._gram, members, damping, jacobian.residuals))
        # d = -s - V J'(J V J' + lowest + mu)^-1 (r - J s),
        # where V = lowest / ridge and s = lowest w / (lowest + mu)
        shrinkage = lowest / damping * self._weights[members]
        coefficients = _solve(self._gram, members, damping, jacobian.residuals - jacobian.times(shrinkage))
        return np.asarray(-shrinkage - self._variances[members] * jacobian.transposed_times(coefficients))

    def determined(self) -> Floats:
        """Return the terms of gamma, evened out among weights that share a ridge."""
        if self._is_shared:
            length = self.gradient.shape[1]
            gamma = _determined(self._gram, self._lowest_ridge).sum(axis=1, keepdims=True)
            return np.repeat(gamma / length, length, axis=1)
        matrices = self._gram.copy()
        diagonal(matrices)[:] += self._lowest_ridge
        terms = self._variances * self._jacobian.pooled_diagonal(inverse(matrices))
        return np.asarray(terms.clip(0, 1))
