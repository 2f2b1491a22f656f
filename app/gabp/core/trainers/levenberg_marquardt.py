"""Levenberg-Marquardt (trainlm), with optional Bayesian regularisation (trainbr; MacKay, Foresee and Hagan).

It minimises error + sum(ridge * w^2), where ridge is the ratio alpha / beta of the usual notation.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import ClassVar

import numpy as np

from gabp.core.arrays import Floats, Indices
from gabp.core.compiling import compiled
from gabp.core.network.batch import Batch
from gabp.core.network.evaluation import total_errors
from gabp.core.network.jacobian import linearise
from gabp.core.network.shape import Shape, forward_work, loss_divisor
from gabp.core.parallel import check_interrupt, slices
from gabp.core.trainers.loop import Training, TrainState
from gabp.core.trainers.normal_equations import ResidualSide, WeightSide, curved_rows
from gabp.core.trainers.stopping import Stop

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
def _groups(shape: Shape, per_input: bool) -> tuple[Indices, Floats]:
    """The prior that each weight falls under: one for all, or one for each input, layer and set of biases."""
    groups = np.zeros((1, shape.length), np.intp)
    if per_input:
        first, *later = shape.layers(groups)
        first[:] = np.arange(first.shape[2])
        for depth, layer in enumerate(later):
            layer[:, :, :-1] = first.shape[2] + 2 * depth
            layer[:, :, -1] = first.shape[2] + 2 * depth + 1
    return groups[0], np.eye(groups.max() + 1)[groups[0]]  # also as (weights, groups)


def _first_ridge(shape: Shape, samples: Batch, weights: Floats) -> Floats:
    """Small beside the curvature of the error, which is slight with few rows or logistic units."""
    few, curvatures = samples.picked(np.arange(min(samples.count, 64))), []
    for members in slices(len(weights), 8):
        size = linearise(shape, weights[members], few.of(members)).squared_size()
        curvatures.append(size / shape.length * samples.count / few.count)
    return np.asarray(np.clip(FIRST_RIDGE_SHARE * np.concatenate(curvatures), RIDGE_RANGE[0], FIRST_RIDGE))


def _telling_rows(training: Training, samples: Batch, epoch: int) -> Batch | None:
    """Some of many rows, drawn anew in each epoch and weighted to stand for all.

    A row with a rare input is drawn more often: without it, the weights of that input would seem free.
    """
    if (count := curved_rows(training.shape, samples.count)) == samples.count:
        return None
    rarity = training.samples.rarity
    edges = rarity[samples.arrays[3]].cumsum(axis=1)
    pointers = (np.arange(count) + training.stream.generator(epoch).random(count)) / count
    rows = np.array(
        [
            own[ends.searchsorted(pointers * ends[-1])]
            for own, ends in zip(samples.arrays[3], edges, strict=True)
        ]
    )
    return replace(samples, rows=rows, importance=samples.arrays[2] * edges[:, -1].mean() / count / rarity)


@compiled
def _accept(
    members: Indices,
    candidates: Floats,
    tried_errors: Floats,
    ridge: Floats,
    settings: tuple[float, float],
    weights: Floats,
    errors: Floats,
    mu: Floats,
) -> None:
    """Takes each step that lowers the objective, and moves the damping. Marks those members with -1."""
    for place, member in enumerate(members):
        rise = tried_errors[place] - errors[member]
        for at in range(weights.shape[1]):
            tried, own = candidates[place, at], weights[member, at]
            rise += ridge[member, at if ridge.shape[1] > 1 else 0] * (tried * tried - own * own)
        mu[member] = max(mu[member] * settings[0 if rise < 0 else 1], MIN_MU)
        if rise < 0:
            errors[member], members[place] = tried_errors[place], -1
            for at in range(weights.shape[1]):
                weights[member, at] = candidates[place, at]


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
        size, residuals = self.equations(shape, rows), curved_rows(shape, rows) * shape.outputs
        on_weights = size == shape.length
        building = residuals * size * (size / 2 + 8) if on_weights else size**2 * sum(shape.sizes)
        solving = size**3 * (1.5 if self.bayesian else 0.7)
        # In double precision, so each counts twice.
        return 2 * (building + solving + (3 + shape.outputs) * forward_work(shape, rows))

    def block_members(self, shape: Shape, rows: int) -> int:
        size = self.equations(shape, rows)
        return max(1, BLOCK_CELLS // (size * max(size, shape.units)))

    def start(self, training: Training, weights: Floats) -> tuple[Floats, dict[str, Floats]]:
        shape, samples = training.shape, training.samples
        errors, ridge = (
            total_errors(shape, weights, samples),
            np.zeros((len(weights), shape.length if self._per_input else 1)),
        )
        if self.bayesian:
            ridge += _first_ridge(shape, samples, weights)[:, None]
        return errors / loss_divisor(shape, samples.count), {
            "mu": np.full(len(weights), float(self.mu)),
            "ridge": ridge,
            "error": errors,
        }

    def run(self, training: Training, state: TrainState, members: Indices, until: int) -> None:
        for epoch in range(state.epochs[members[0]], until):
            check_interrupt()
            training.assess(state, members, self._step(training, state, members, epoch))
            if not len(members := members[state.stop[members] == 0]):
                break

    def _step(self, training: Training, state: TrainState, members: Indices, epoch: int) -> Floats:
        shape, samples, memory = training.shape, training.samples.of(members), state.memory
        weights, errors, mu, ridge = (
            state.weights[members],
            memory["error"][members],
            memory["mu"][members],
            memory["ridge"][members],
        )
        system = (
            WeightSide(shape, weights, samples, ridge, _telling_rows(training, samples, epoch))
            if self.equations(shape, samples.count) == shape.length
            else ResidualSide(shape, weights.copy(), samples, ridge)
        )
        divisor, factors = (
            loss_divisor(shape, samples.count),
            (float(self.mu_decrease), float(self.mu_increase)),
        )
        flat = np.vecdot(system.gradient, system.gradient) < (self.min_gradient * divisor / 2) ** 2
        (trying,) = (~flat).nonzero()
        while len(trying):
            candidates = weights[trying] + system.step(trying, mu[trying])
            _accept(
                trying,
                candidates,
                total_errors(shape, candidates, samples.of(trying)),
                ridge,
                factors,
                weights,
                errors,
                mu,
            )
            trying = trying[(trying >= 0) & (mu[trying] <= self.mu_max)]
        stop = np.where(flat, Stop.GRADIENT.value, (mu > self.mu_max) * Stop.DAMPING.value)
        if self.bayesian:
            memory["ridge"][members] = new_ridge = self._reestimate(
                shape, samples.count, weights, errors, ridge, system.determined()
            )
            if stop.any():  # A minimum under one penalty is no end while the penalty is still moving.
                moving = (np.abs(new_ridge - ridge) > SETTLED_RIDGE * ridge).any(axis=1)
                mu[moving & (stop == Stop.DAMPING)], stop[moving] = self.mu, Stop.RUNNING
        state.weights[members], state.stop[members], memory["error"][members], memory["mu"][members] = (
            weights,
            stop,
            errors,
            mu,
        )
        return np.asarray(errors / divisor)

    def _reestimate(
        self, shape: Shape, rows: int, weights: Floats, errors: Floats, ridge: Floats, determined: Floats
    ) -> Floats:
        groups, membership = _groups(shape, self._per_input)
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
        bounded = np.maximum(np.fmin(estimate, ridge * MAX_RIDGE_FACTOR), ridge / MAX_RIDGE_FACTOR)
        return np.asarray(np.minimum(np.maximum(bounded, RIDGE_RANGE[0]), RIDGE_RANGE[1]))
