"""Levenberg-Marquardt (trainlm), with optional Bayesian regularisation (trainbr; MacKay, Foresee and Hagan).

It minimises error + sum(ridge * w^2), where ridge is the ratio alpha / beta of the usual notation.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from gabp.core.arrays import Floats, Indices
from gabp.core.network.batch import Batch
from gabp.core.network.evaluation import forward_work, total_errors
from gabp.core.network.jacobian import linearise
from gabp.core.network.passes import loss_divisor
from gabp.core.network.shape import Shape
from gabp.core.parallel import slices
from gabp.core.randomness import Stream
from gabp.core.trainers.loop import Position, Stop
from gabp.core.trainers.normal_equations import ResidualSide, WeightSide

MIN_MU = 1e-20
BLOCK_CELLS = 200_000
# The ridge starts low and moves by a bounded factor in each epoch. Estimated freely from the errors of an
# untrained network, it is so large that it flattens the network before it has learnt anything.
FIRST_RIDGE = 0.5
FIRST_RIDGE_SHARE = 0.02
MAX_RIDGE_FACTOR = 1.3
RIDGE_RANGE = (1e-9, 1e6)
SETTLED_RIDGE = 1e-3  # a relative change below this cannot open a new way down
# The guard against interpolation acts as if there were this many more rows, and grows with this power.
GUARD_ROWS, GUARD_POWER = 10, 2.5


@lru_cache(maxsize=64)
def _groups(shape: Shape, per_input: bool) -> Indices:
    """The prior that each weight falls under: one for all, or one for each input, layer and set of biases."""
    groups = np.zeros((1, shape.length), np.intp)
    if per_input:
        first, *later = shape.layers(groups)
        first[:] = np.arange(first.shape[2])
        for depth, layer in enumerate(later):
            layer[:, :, :-1] = first.shape[2] + 2 * depth
            layer[:, :, -1] = first.shape[2] + 2 * depth + 1
    return np.asarray(groups[0])


def _first_ridge(shape: Shape, samples: Batch, weights: Floats) -> Floats:
    """Small beside the curvature of the error, which is slight with few rows or logistic units."""
    rows, curvatures = slice(0, min(samples.count, 64)), []
    for members in slices(len(weights), 8):
        size = linearise(shape, weights[members], *samples.of(members).block(rows)).squared_size()
        curvatures.append(size / shape.length * samples.count / rows.stop)
    return np.asarray(np.clip(FIRST_RIDGE_SHARE * np.concatenate(curvatures), RIDGE_RANGE[0], FIRST_RIDGE))


@dataclass(frozen=True)
class LevenbergMarquardt:
    bayesian: bool
    prior: str
    mu: float
    mu_decrease: float
    mu_increase: float
    mu_max: float
    min_gradient: float

    dtype: ClassVar[type[np.floating]] = np.float64
    keeps_lowest: ClassVar[bool] = False

    @property
    def _per_input(self) -> bool:
        return self.bayesian and self.prior == "per_input"

    def equations(self, shape: Shape, rows: int) -> int:
        return shape.length if self._per_input else min(shape.length, rows * shape.outputs)

    def epoch_work(self, shape: Shape, rows: int) -> float:
        size, residuals = self.equations(shape, rows), rows * shape.outputs
        on_weights = size == shape.length
        building = residuals * size * (size / 2 + 8) if on_weights else size**2 * sum(shape.sizes)
        solving = size**3 * (1.5 if self.bayesian else 0.7)
        # In double precision, so each counts twice.
        return 2 * (building + solving + (3 + shape.outputs) * forward_work(shape, rows))

    def block_members(self, shape: Shape, rows: int) -> int:
        size = self.equations(shape, rows)
        return max(1, BLOCK_CELLS // (max(size, shape.units) * max(size, rows * shape.outputs)))

    def start(self, shape: Shape, samples: Batch, weights: Floats) -> Position:
        members = len(weights)
        errors = total_errors(shape, weights, samples)
        ridge = np.zeros((members, shape.length if self._per_input else 1))
        if self.bayesian:
            ridge += _first_ridge(shape, samples, weights)[:, None]
        memory = {"mu": np.full(members, self.mu), "ridge": ridge, "error": errors}
        loss = errors / loss_divisor(shape, samples.count)
        return Position(weights, loss, np.zeros(members, np.intp), memory)

    def step(self, shape: Shape, samples: Batch, at: Position, epoch: int, stream: Stream) -> Position:
        weights, errors = at.weights.copy(), at.memory["error"].copy()
        mu, ridge = at.memory["mu"].copy(), at.memory["ridge"]
        side = WeightSide if self.equations(shape, samples.count) == shape.length else ResidualSide
        system = side(shape, at.weights, samples, ridge)
        objective = errors + np.vecdot(ridge * weights, weights)
        divisor = loss_divisor(shape, samples.count)
        flat = 2 * np.linalg.norm(system.gradient, axis=1) / divisor < self.min_gradient
        trying = np.flatnonzero(~flat)
        while len(trying):
            candidates = weights[trying] + system.step(trying, mu[trying])
            new_errors = total_errors(shape, candidates, samples.of(trying))
            better = new_errors + np.vecdot(ridge[trying] * candidates, candidates) < objective[trying]
            weights[trying[better]], errors[trying[better]] = candidates[better], new_errors[better]
            mu[trying] = np.maximum(mu[trying] * np.where(better, self.mu_decrease, self.mu_increase), MIN_MU)
            trying = trying[~better & (mu[trying] <= self.mu_max)]
        stop = np.where(flat, Stop.GRADIENT.value, np.where(mu > self.mu_max, Stop.DAMPING.value, 0))
        if self.bayesian:
            new_ridge = self._reestimate(shape, samples.count, weights, errors, ridge, system.determined())
            # A minimum under one penalty is no end while the penalty is still moving.
            moving = (np.abs(new_ridge - ridge) > SETTLED_RIDGE * ridge).any(axis=1)
            mu[moving & (stop == Stop.DAMPING)] = self.mu
            stop[moving], ridge = Stop.RUNNING, new_ridge
        return Position(weights, errors / divisor, stop, {"mu": mu, "ridge": ridge, "error": errors})

    def _reestimate(
        self, shape: Shape, rows: int, weights: Floats, errors: Floats, ridge: Floats, determined: Floats
    ) -> Floats:
        groups = _groups(shape, self._per_input)
        membership = np.eye(groups.max() + 1)[groups]  # (weights, groups)
        gamma = determined @ membership
        estimate = gamma / np.maximum(np.square(weights) @ membership, 1e-300)  # alpha = gamma / SSW
        if shape.output_activation != "softmax":
            count = rows * shape.outputs
            freedom = np.maximum(count - gamma.sum(axis=1), 1e-3)
            noise = errors / freedom  # 1 / beta = SSE / (n - gamma)
            if len(shape.sizes) > 2:
                # As gamma nears n, a network's estimate of the noise collapses and it interpolates the rows.
                # This factor holds it off. It is near 1 on ample data, and mild on a handful of rows.
                noise *= ((count + GUARD_ROWS) / (freedom + GUARD_ROWS)) ** GUARD_POWER
            estimate *= noise[:, None]
        if self._per_input:
            estimate = estimate[:, groups]
        # NaN says that the ridge was too small to make the system solvable.
        estimate = np.where(np.isnan(estimate), np.inf, estimate)
        bounded = np.clip(estimate, ridge / MAX_RIDGE_FACTOR, ridge * MAX_RIDGE_FACTOR)
        return np.asarray(np.clip(bounded, *RIDGE_RANGE))
