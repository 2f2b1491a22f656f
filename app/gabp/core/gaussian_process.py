"""Gaussian-process regression: a Matérn 3/2 kernel with a length for each input, plus a linear term.

Equations are numbered as in Rasmussen and Williams (2006). Inputs and targets come standardised.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from gabp.core.arrays import Floats
from gabp.core.parallel import check_interrupt

# Normal priors on the logarithms, which keep a few rows from being fitted by extreme values.
LENGTH_DEVIATION, VARIANCE_DEVIATION = 1.2, 2.5
SMALLEST_NOISE = 1e-6  # keeps the kernel matrix positive definite
FIRST_STEP, LONGEST_STEP = 0.3, 1.0  # of Rprop, on the logarithms


@dataclass(frozen=True)
class Kernel:
    """With z = stretch * x and r = |z - z'|: signal (1 + r) exp(-r) + slope x.x' + noise."""

    logs: Floats  # of each input's stretch, then of the three variances

    @classmethod
    def usual(cls, inputs: int) -> "Kernel":
        return cls(np.log([*[0.7 / inputs**0.5] * inputs, 1.0, 0.2 / inputs, 0.1]))

    @property
    def stretch(self) -> Floats:
        return np.exp(self.logs[:-3])

    @property
    def variances(self) -> Floats:
        """Signal, slope and noise."""
        return np.asarray(np.exp(self.logs[-3:]) + np.array([0, 0, SMALLEST_NOISE]))

    def curved(self, first: Floats, second: Floats) -> Floats:
        distance = distances(first * self.stretch, second * self.stretch)
        return np.asarray(self.variances[0] * (1 + distance) * np.exp(-distance))


def distances(first: Floats, second: Floats) -> Floats:
    squares = first @ (-2 * second.T)
    squares += np.vecdot(first, first)[:, None]
    squares += np.vecdot(second, second)
    return np.asarray(np.sqrt(np.maximum(squares, 0, out=squares), out=squares))


def inverse(matrix: Floats) -> Floats:
    """Of a positive definite matrix, which it overwrites."""
    lower = lapack.dpotri(lapack.dpotrf(matrix.T, lower=1, overwrite_a=1)[0], lower=1, overwrite_c=1)[0]
    return np.asarray(lower + np.tril(lower, -1).T)


def evidence_gradient(kernel: Kernel, inputs: Floats, targets: Floats, weights: Floats) -> Floats:
    """Of the log marginal likelihood, with respect to `kernel.logs` (5.9). Noise falls with a row's
    weight."""
    signal, slope, noise = kernel.variances
    stretched = inputs * kernel.stretch
    distance = distances(stretched, stretched)
    decay = signal * np.exp(-distance)
    curved, linear = decay * (1 + distance), slope * inputs @ inputs.T
    precision = inverse(curved + linear + np.diag(noise / weights))
    coefficients = precision @ targets
    pull = (coefficients @ coefficients.T - targets.shape[1] * precision) / 2
    decay *= pull
    by_input = 2 * (np.vecdot(stretched.T, (decay @ stretched).T) - decay.sum(axis=1) @ np.square(stretched))
    by_noise = (noise - SMALLEST_NOISE) * (pull.diagonal() / weights).sum()
    return np.append(by_input, [np.vdot(pull, curved), np.vdot(pull, linear), by_noise])


def fit_kernel(
    inputs: Floats, targets: Floats, weights: Floats, steps: int, start: Kernel | None = None
) -> Kernel:
    """The most probable one, by Rprop (Blum and Riedmiller, 2013)."""
    usual = Kernel.usual(inputs.shape[1])
    deviations = np.array([LENGTH_DEVIATION] * inputs.shape[1] + [VARIANCE_DEVIATION] * 3)
    logs, last = (start or usual).logs, np.zeros(len(deviations))
    sizes = np.full(len(logs), FIRST_STEP)
    for _ in range(steps):
        check_interrupt()
        gradient = (
            evidence_gradient(Kernel(logs), inputs, targets, weights) - (logs - usual.logs) / deviations**2
        )
        turn = np.sign(gradient) * last
        sizes = np.minimum(sizes * np.where(turn > 0, 1.2, np.where(turn < 0, 0.5, 1)), LONGEST_STEP)
        last = np.where(turn < 0, 0, np.sign(np.nan_to_num(gradient)))
        logs = logs + sizes * last
    return Kernel(logs)


@dataclass(frozen=True)
class Basis:
    """Functions whose ridge regression, under the penalty `noise`, is the process confined to `centres`
    (8.14)."""

    kernel: Kernel
    centres: Floats

    @cached_property
    def whitening(self) -> Floats:
        covariance = self.kernel.curved(self.centres, self.centres)
        covariance[np.diag_indices(len(covariance))] *= 1 + SMALLEST_NOISE
        return np.asarray(lapack.dtrtri(lapack.dpotrf(covariance.T, lower=1, overwrite_a=1)[0], lower=1)[0].T)

    def __call__(self, inputs: Floats) -> Floats:
        curved = self.kernel.curved(inputs, self.centres) @ self.whitening
        return np.column_stack([inputs * np.sqrt(self.kernel.variances[1]), curved])
