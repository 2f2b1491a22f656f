"""Gaussian processes: a Matérn 3/2 or Gaussian kernel with a length for each input, plus a linear term.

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
FARTHEST = 60  # an exponent that keeps products clear of denormal numbers
NEIGHBOURS, BLUR = 8, 0.03
FIRST_STEP, LONGEST_STEP = 0.3, 1.0  # of Rprop, on the logarithms


@dataclass(frozen=True)
class Kernel:
    """With z = stretch * x and r = |z - z'|: signal (1 + r) exp(-r) + slope x.x' + noise.

    If it is smooth, exp(-r^2 / 2) takes the place of (1 + r) exp(-r).
    """

    logs: Floats  # of each input's stretch, then of the three variances
    smooth: bool = False

    @classmethod
    def usual(cls, inputs: int, smooth: bool = False, sloped: bool = True) -> "Kernel":
        return cls(
            np.log([*[0.7 / inputs**0.5] * inputs, 1.0, (0.2 if sloped else 1e-4) / inputs, 0.1]), smooth
        )

    @property
    def stretch(self) -> Floats:
        return np.exp(self.logs[:-3])

    @property
    def variances(self) -> Floats:
        """Signal, slope and noise."""
        return np.asarray(np.exp(self.logs[-3:]) + np.array([0, 0, SMALLEST_NOISE]))

    def profile(self, distance: Floats) -> tuple[Floats, Floats]:
        """The curved part at these distances, and minus twice its slope with respect to their squares."""
        decay = np.exp(
            self.logs[-3] - (np.minimum(distance * distance / 2, FARTHEST) if self.smooth else distance)
        )
        return decay if self.smooth else decay * (1 + distance), decay

    def curved(self, first: Floats, second: Floats) -> Floats:
        return self.profile(distances(first * self.stretch, second * self.stretch))[0]


def distances(first: Floats, second: Floats) -> Floats:
    squares = first @ (-2 * second.T)
    squares += np.vecdot(first, first)[:, None]
    squares += np.vecdot(second, second)
    return np.asarray(np.sqrt(np.maximum(squares, 0, out=squares), out=squares))


def inverse(matrix: Floats) -> Floats:
    """Of a positive definite matrix, which it overwrites."""
    lower = lapack.dpotri(lapack.dpotrf(matrix.T, lower=1, overwrite_a=1)[0], lower=1, overwrite_c=1)[0]
    whole = lower + lower.T
    whole.flat[:: len(whole) + 1] /= 2
    return np.asarray(whole)


def evidence_gradient(kernel: Kernel, inputs: Floats, targets: Floats, weights: Floats) -> Floats:
    """Of the log marginal likelihood, with respect to `kernel.logs` (5.9). Noise falls with a row's
    weight."""
    _, slope, noise = kernel.variances
    stretched, linear = inputs * kernel.stretch, slope * inputs @ inputs.T
    curved, decay = kernel.profile(distances(stretched, stretched))
    covariance = curved + linear
    covariance.flat[:: len(inputs) + 1] += noise / weights
    precision = inverse(covariance)
    coefficients = precision @ targets
    pull = (coefficients @ coefficients.T - targets.shape[1] * precision) / 2
    decay = decay * pull
    by_input = 2 * (np.vecdot(stretched.T, (decay @ stretched).T) - decay.sum(axis=1) @ np.square(stretched))
    by_noise = (noise - SMALLEST_NOISE) * (pull.diagonal() / weights).sum()
    return np.append(by_input, [np.vdot(pull, curved), np.vdot(pull, linear), by_noise])


def fit_kernel(
    inputs: Floats, targets: Floats, weights: Floats, steps: int, usual: Kernel, start: Kernel | None = None
) -> Kernel:
    """The most probable one under a prior around `usual`, by Rprop (Blum and Riedmiller, 2013)."""
    deviations = np.array([LENGTH_DEVIATION] * inputs.shape[1] + [VARIANCE_DEVIATION] * 3)
    logs, last = (start or usual).logs, np.zeros(len(deviations))
    sizes = np.full(len(logs), FIRST_STEP)
    for _ in range(steps):
        check_interrupt()
        gradient = (
            evidence_gradient(Kernel(logs, usual.smooth), inputs, targets, weights)
            - (logs - usual.logs) / deviations**2
        )
        turn = np.sign(gradient) * last
        sizes = np.minimum(sizes * np.where(turn > 0, 1.2, np.where(turn < 0, 0.5, 1)), LONGEST_STEP)
        last = np.where(turn < 0, 0, np.sign(np.nan_to_num(gradient)))
        logs = logs + sizes * last
    return Kernel(logs, usual.smooth)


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

    def coefficients(self, slopes: Floats) -> Floats:
        """From slopes on these functions to slopes on the inputs and on bumps of height 1."""
        (signal, slope, _), inputs = self.kernel.variances, self.centres.shape[1]
        return np.vstack([slopes[:inputs] * np.sqrt(slope), signal * (self.whitening @ slopes[inputs:])])


def centres_among(inputs: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Random mixtures of three rows that lie near each other. They cover the rows, and give none away."""
    rows = rng.permutation(np.unique(inputs[rng.permutation(len(inputs))[: 4 * count]], axis=0))
    own = rows[np.arange(count) % len(rows)]
    near = distances(own, rows).argpartition(min(NEIGHBOURS, len(rows) - 1), axis=1)[:, : NEIGHBOURS + 1]
    others = rows[np.take_along_axis(near, rng.integers(near.shape[1], size=(count, 2)), axis=1)]
    mixed = own + np.vecmat(rng.uniform(0.05, 0.35, (count, 2)), others - own[:, None])
    return np.asarray(mixed + rng.normal(0, BLUR, mixed.shape))


@dataclass(frozen=True)
class Posterior:
    """The process after some rows, each with its target."""

    kernel: Kernel
    inputs: Floats
    targets: Floats  # (rows,)

    def _covariance(self, others: Floats) -> Floats:
        return np.asarray(
            self.kernel.curved(self.inputs, others) + self.kernel.variances[1] * self.inputs @ others.T
        )

    @cached_property
    def _whitening(self) -> Floats:
        covariance = self._covariance(self.inputs) + self.kernel.variances[2] * np.eye(len(self.inputs))
        return np.asarray(lapack.dtrtri(lapack.dpotrf(covariance, lower=1)[0], lower=1)[0])

    @property
    def log_evidence(self) -> float:
        """Up to a constant (2.30)."""
        return float(
            np.log(self._whitening.diagonal()).sum() - np.square(self._whitening @ self.targets).sum() / 2
        )

    def __call__(self, others: Floats) -> tuple[Floats, Floats]:
        """The mean, and the standard deviation without the noise (2.25, 2.26)."""
        whitened, (signal, slope, _) = self._whitening @ self._covariance(others), self.kernel.variances
        variances = signal + slope * np.vecdot(others, others) - np.square(whitened).sum(axis=0)
        return (self._whitening @ self.targets) @ whitened, np.sqrt(np.maximum(variances, 1e-12))

    def believing(self, others: Floats) -> "Posterior":
        """As if these had been measured and had come out as expected (Ginsbourger et al., 2010)."""
        return Posterior(
            self.kernel, np.vstack([self.inputs, others]), np.append(self.targets, self(others)[0])
        )
