"""Levenberg-Marquardt training (Hagan and Menhaj, 1994), with optional Bayesian regularisation.

These are MATLAB's trainlm and, with the changes in `regularisation`, trainbr. The objective is
error + sum(ridge * w^2), and mu is the damping.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from gabp.core.arrays import Floats, Indices
from gabp.core.compiling import compiled
from gabp.core.network.batch import Batch
from gabp.core.network.evaluation import total_errors
from gabp.core.network.shape import GRADIENT_PASSES, Shape, forward_work, loss_divisor
from gabp.core.parallel import check_interrupt
from gabp.core.trainers.loop import Training, TrainState
from gabp.core.trainers.normal_equations import ResidualSide, WeightSide, curvature_rows
from gabp.core.trainers.regularisation import first_ridge, next_ridge, ridge_is_due
from gabp.core.trainers.stopping import Stop

MIN_MU = 1e-20  # as in trainlm
BLOCK_CELLS = 200_000  # in the matrices of members that are trained together, which bounds their memory
SETTLED_RIDGE = 1e-3  # A relative change of the ridge below this cannot open a new way down.
# While a re-estimation moves the penalty by more than this share, a steady error is no sign of the end.
# Without that, some small tables of classes ended overfitted; a share of 0.1 did no better.
SETTLED_PENALTY = 0.2
_ACCEPTED = -1  # replaces the index of a member whose step has been taken


def _curvature_subsample(training: Training, samples: Batch, epoch: int) -> Batch | None:
    """Return some of many rows, weighted to stand for all, or None where all rows are used.

    They are drawn anew in each epoch, by stratified importance sampling. A row with a rare input is drawn
    more often: without it, the weights of that input would seem free.
    """
    count = curvature_rows(training.shape, samples.count)
    if count == samples.count:
        return None
    rarity = training.samples.rarity
    cumulative = rarity[samples.arrays.rows].cumsum(axis=1)
    quantiles = (np.arange(count) + training.stream.generator(epoch).random(count)) / count
    drawn = [
        rows[edges.searchsorted(quantiles * edges[-1])]
        for rows, edges in zip(samples.arrays.rows, cumulative, strict=True)
    ]
    importance = samples.arrays.importance * cumulative[:, -1].mean() / count / rarity
    return replace(samples, rows=np.array(drawn), importance=importance)


def _penalties(ridge: Floats, weights: Floats) -> Floats:
    """Return each member's penalty, the sum of ridge * w^2."""
    return np.asarray((ridge * np.square(weights)).sum(axis=1))


@compiled
def _accept_improvements(
    members: Indices,
    trial_weights: Floats,
    trial_errors: Floats,
    ridge: Floats,
    mu_decrease: float,
    mu_increase: float,
    weights: Floats,
    errors: Floats,
    mu: Floats,
) -> None:
    """Take each step that lowers the objective, and mark its member `_ACCEPTED`. Adjust every damping."""
    for trial, member in enumerate(members):
        rise = trial_errors[trial] - errors[member]
        for index in range(weights.shape[1]):
            new = trial_weights[trial, index]
            old = weights[member, index]
            rise += ridge[member, index if ridge.shape[1] > 1 else 0] * (new * new - old * old)
        factor = mu_decrease if rise < 0 else mu_increase
        mu[member] = max(mu[member] * factor, MIN_MU)
        if rise < 0:
            errors[member] = trial_errors[trial]
            members[trial] = _ACCEPTED
            for index in range(weights.shape[1]):
                weights[member, index] = trial_weights[trial, index]


@dataclass(frozen=True)
class LevenbergMarquardt:
    """Levenberg-Marquardt, as a `Trainer`."""

    bayesian: bool
    prior: str  # "per_input" gives each input a ridge of its own: automatic relevance determination
    mu: float
    mu_decrease: float
    mu_increase: float
    mu_max: float
    min_gradient: float

    dtype: ClassVar[type[np.floating]] = np.float64
    keeps_lowest: ClassVar[bool] = False

    def equations(self, shape: Shape, rows: int) -> int:
        """Return the size of the system: the fewer of the weights and the residuals."""
        return min(shape.length, rows * shape.free_outputs)

    def epoch_work(self, shape: Shape, rows: int) -> float:
        """Return an estimate of the multiply-adds that build one system, solve it and try its step."""
        size = self.equations(shape, rows)
        if size == shape.length:
            residuals = curvature_rows(shape, rows) * shape.free_outputs
            building = residuals * size * (size / 2 + 8)  # a triangle of J'J, and J itself
        else:
            building = size**2 * sum(shape.sizes)
        solving = size**3 * (1.5 if self.bayesian else 0.7)  # Gamma needs an inverse too.
        passes = (GRADIENT_PASSES + shape.free_outputs) * forward_work(shape, rows)
        return 2 * (building + solving + passes)  # In double precision each counts twice.

    def block_members(self, shape: Shape, rows: int) -> int:
        """Return how many members' matrices fit into `BLOCK_CELLS`, and at least 1."""
        size = self.equations(shape, rows)
        return max(1, BLOCK_CELLS // (size * max(size, shape.units)))

    def start(self, training: Training, weights: Floats) -> tuple[Floats, dict[str, Floats]]:
        """Return the first losses, and a memory of each member's damping, ridge and total error."""
        shape = training.shape
        samples = training.samples
        errors = total_errors(shape, weights, samples)
        first = first_ridge(shape, self.prior == "per_input") if self.bayesian else np.zeros(1)
        ridge = np.tile(first, (len(weights), 1))
        memory = {"mu": np.full(len(weights), float(self.mu)), "ridge": ridge, "error": errors}
        return errors / loss_divisor(shape, samples.count), memory

    def run(self, training: Training, state: TrainState, members: Indices, until: int) -> None:
        """Train these members together, in place, until they stop or reach epoch `until`."""
        for epoch in range(state.epochs[members[0]], until):
            check_interrupt()
            losses = self._epoch(training, state, members, epoch)
            training.assess(state, members, losses)
            members = members[state.stop[members] == Stop.RUNNING.value]
            if not len(members):
                break

    def _epoch(self, training: Training, state: TrainState, members: Indices, epoch: int) -> Floats:
        """Take one step for each of these members, and return their losses."""
        shape = training.shape
        samples = training.samples.for_members(members)
        divisor = loss_divisor(shape, samples.count)
        weights = state.weights[members]
        errors = state.memory["error"][members]
        mu = state.memory["mu"][members]
        ridge = state.memory["ridge"][members]

        system: WeightSide | ResidualSide
        if self.equations(shape, samples.count) == shape.length:
            system = WeightSide(
                shape, weights, samples, ridge, _curvature_subsample(training, samples, epoch)
            )
        else:
            system = ResidualSide(shape, weights.copy(), samples, ridge)
        flat = np.vecdot(system.gradient, system.gradient) < (self.min_gradient * divisor / 2) ** 2

        objective_before = errors + _penalties(ridge, weights)

        # Each member retries with more damping until its step lowers the objective, or mu passes its limit.
        mu_decrease = float(self.mu_decrease)
        mu_increase = float(self.mu_increase)
        (trying,) = (~flat).nonzero()
        while len(trying):
            trial_weights = weights[trying] + system.step(trying, mu[trying])
            trial_errors = total_errors(shape, trial_weights, samples.for_members(trying))
            _accept_improvements(
                trying, trial_weights, trial_errors, ridge, mu_decrease, mu_increase, weights, errors, mu
            )
            trying = trying[(trying != _ACCEPTED) & (mu[trying] <= self.mu_max)]
        stop = np.where(mu > self.mu_max, Stop.DAMPING.value, Stop.RUNNING.value)
        stop[flat] = Stop.GRADIENT.value

        if self.bayesian:
            # A network that fits its rows keeps a steady error while the penalty is still smoothing it.
            objective = errors + _penalties(ridge, weights)
            smoothing = objective_before - objective > training.limits.min_change * objective
            state.records["calm"][members[smoothing]] = 0
        if self.bayesian and (ridge_is_due(shape, epoch) or stop.any()):
            estimate = next_ridge(shape, samples.count, weights, errors, ridge, system.determined())
            # Another member's stop must not move this one's ridge.
            is_due = ridge_is_due(shape, epoch) | (stop != Stop.RUNNING.value)
            new_ridge = np.where(is_due[:, None], estimate, ridge)
            state.memory["ridge"][members] = new_ridge
            shift = np.abs(_penalties(new_ridge - ridge, weights))
            state.records["calm"][members[shift > SETTLED_PENALTY * _penalties(ridge, weights)]] = 0
            if stop.any():  # A minimum under one penalty is no end while the penalty is still moving.
                moving = (np.abs(new_ridge - ridge) > SETTLED_RIDGE * ridge).any(axis=1)
                mu[moving & (stop == Stop.DAMPING)] = self.mu
                stop[moving] = Stop.RUNNING

        state.weights[members] = weights
        state.stop[members] = stop
        state.memory["error"][members] = errors
        state.memory["mu"][members] = mu
        return np.asarray(errors / divisor)
