"""A Gaussian process that also learns how far its inputs and targets are logarithmic (Snelson et al., 2004),
and which rows to believe: its noise is Student's t, fitted by expectation-maximisation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gabp.core.arrays import Floats, Indices, Mask
from gabp.core.gaussian_process import Evidence, Kernel, Rprop

COFACTOR_DEVIATION = 2.0  # of its logarithm, around the column's mean
BELIEVED_STEPS = 6  # before any row is doubted
ABSENT = 1e-12  # the weight of a row that a process is not to see


class Warps:
    """asinh(value / cofactor), standardised, for the chosen columns. Each process has its own cofactors."""

    def __init__(self, values: Floats, chosen: Mask, count: int) -> None:
        self.values, self.chosen, own = values, chosen, values[:, chosen]
        self.usual, self.logs = own.mean(axis=0), np.zeros((count, 1, chosen.sum()))
        # Repeated zeros would be made ever more likely by pulling them ever further from the other values.
        self.least = np.where(own > 0, own, np.inf).min(axis=0) * (own == 0).any(axis=0)
        self.rprop = Rprop(self.logs.shape)

    @property
    def cofactors(self) -> Floats:
        """(processes, 1, chosen)."""
        return np.asarray(self.least + self.usual * np.exp(self.logs))

    def __call__(self, rows: Indices, shares: Floats) -> Floats:
        """(processes, rows, columns). `shares` (processes, 1, rows) sum to 1."""
        self.shares, self.warped = shares, np.arcsinh(self.values[rows][:, self.chosen] / self.cofactors)
        centred = self.warped - shares @ self.warped
        self.spread = np.sqrt(shares @ np.square(centred)) + 1e-9
        self.standard, whole = centred / self.spread, np.tile(self.values[rows], (len(self.logs), 1, 1))
        whole[..., self.chosen] = self.standard
        return whole

    def climb(self, slopes: Floats, densities: Floats | int = 0) -> None:
        """By the evidence's slopes at the last values. A target's `densities` count its rows."""
        moves = -np.tanh(self.warped)
        widening = self.shares @ (moves * self.standard)
        changes = (moves - self.shares @ moves - self.standard * widening) / self.spread
        own = (slopes[..., self.chosen] * changes).sum(axis=1, keepdims=True)
        own -= densities * (self.shares @ (1 - moves * moves) + widening / self.spread)
        own *= 1 - self.least / self.cofactors
        self.logs = self.logs + self.rprop.step(own - self.logs / COFACTOR_DEVIATION**2)

    def mean_shift(self, errors: Floats) -> Floats:
        """What brings the mean of the predictions to that of the values, as far as it is beyond chance.

        A process predicts the middle of a warped or heavy-tailed target. `errors` are standardised.
        """
        predicted = self.warped - errors[..., self.chosen] * self.spread
        errors, rates = errors.copy(), np.ones_like(errors)
        errors[..., self.chosen] = np.sinh(self.warped) - np.sinh(predicted)
        rates[..., self.chosen] = np.cosh(predicted) * self.spread
        mean = self.shares @ errors
        chance = np.square(self.shares) @ np.square(errors - mean)
        return np.asarray(mean * np.maximum(1 - chance / (mean**2 + 1e-300), 0) / (self.shares @ rates))


@dataclass(frozen=True)
class Warped:
    kernel: Kernel
    beliefs: Floats  # (processes, rows): factors of the rows' weights
    shifts: Floats  # (processes, 1, targets), to be added to the standardised predictions


def fit_warped(
    kernel: Kernel,
    inputs: Warps,
    targets: Warps,
    weights: Floats,
    freedom: float,
    schedule: Sequence[Indices],
) -> Warped:
    """One step on each of the schedule's sets of rows. It changes the warps' cofactors.

    `weights` are (processes, rows), and 0 for a row that is held out. `freedom` is Student's, or infinite.
    """
    rprop, beliefs = Rprop(kernel.offsets.shape), np.ones_like(weights)
    for step, rows in enumerate(schedule, 1):
        present = (weights[:, None, rows] > 0) * 1.0
        counts, own = present.sum(axis=2, keepdims=True), np.maximum((weights * beliefs)[:, rows], ABSENT)
        evidence = Evidence.of(
            kernel, inputs(rows, np.full_like(present, 1 / len(rows))), targets(rows, present / counts), own
        )
        if step > BELIEVED_STEPS and np.isfinite(freedom):
            # The expected square of each row's noise, in units of its usual variance.
            noise = kernel.noise[:, None] / own
            squares = (1 + noise * (np.square(evidence.by_targets).mean(axis=2) - evidence.precisions)).clip(
                0
            )
            beliefs[:, rows] = (freedom + 1) / (freedom + squares / beliefs[:, rows])
        if step < len(schedule):
            kernel = replace(kernel, offsets=kernel.offsets + rprop.step(evidence.by_offsets))
            inputs.climb(evidence.by_inputs)
            targets.climb(evidence.by_targets, counts)
    errors = -evidence.by_targets / evidence.precisions[..., None]  # of each row, predicted from the others
    return Warped(kernel, beliefs, targets.mean_shift(errors * present.mT))
