"""Gaussian processes: a sum of kernels with a length for each input, plus a linear term.

Equations are numbered as in Rasmussen and Williams (2006). Inputs and targets come standardised.
Axes in front of an array's own hold several processes, which are then fitted together.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from scipy.linalg import lapack

from gabp.core.arrays import Floats
from gabp.core.parallel import check_interrupt

# Of a distance r: exp(-r), (1 + r) exp(-r), and exp(-r^2 / 2).
Decay: TypeAlias = Literal["rough", "matern", "smooth"]

# Normal priors on the logarithms, which keep a few rows from being fitted by extreme values.
LENGTH_DEVIATION, SLOPE_DEVIATION, VARIANCE_DEVIATION = 1.2, 1.5, 2.5
SMALLEST_NOISE = 1e-6  # keeps the kernel matrix positive definite
LEVEL_VARIANCE = 0.3
FARTHEST = 60  # an exponent that keeps products clear of denormal numbers
FIRST_STEP, LONGEST_STEP = 0.3, 1.0  # of Rprop, on the logarithms


def _profile(name: Decay, distance: Floats) -> tuple[Floats, Floats]:
    """Its values, and minus twice its slope with respect to the squared distances. It overwrites those."""
    decay = distance * distance / 2 if name == "smooth" else distance.copy()
    np.exp(np.negative(np.minimum(decay, FARTHEST, out=decay), out=decay), out=decay)
    if name == "rough":
        return decay, decay * (distance > 1e-5) / np.maximum(distance, 1e-3)
    if name == "smooth":
        return decay, decay
    distance += 1
    distance *= decay
    return distance, decay


@dataclass(frozen=True)
class Kernel:
    """The sum of signal * profile(|stretch * (x - x')|) over its parts, of slope * x * x' over the inputs,
    of a level, and of noise.

    Its logarithms have a row for each part: the stretches and the signal. A last has the slopes and the
    noise.
    They are `usual` plus `offsets`, whose extra last column is added to all of a row's inputs.
    """

    profiles: Sequence[Decay]
    usual: Floats  # (parts + 1, inputs + 1)
    deviations: Floats  # (parts + 1, inputs + 2), of the offsets' priors
    offsets: Floats
    level: float = 0.0

    @classmethod
    def plain(cls, inputs: int, profile: Decay = "matern", sloped: bool = True) -> "Kernel":
        """One part, and one slope for all inputs."""
        usual = [[0.7 / inputs**0.5] * inputs + [1], [(0.2 if sloped else 1e-4) / inputs] * inputs + [0.1]]
        deviations = [
            [LENGTH_DEVIATION] * inputs + [VARIANCE_DEVIATION, 0],
            [0] * inputs + [VARIANCE_DEVIATION] * 2,
        ]
        return cls((profile,), np.log(usual), np.array(deviations), np.zeros((2, inputs + 2)))

    @classmethod
    def flexible(cls, inputs: int, profiles: Sequence[Decay], count: int) -> "Kernel":
        """So many of them. A second part starts short and faint, for what neighbouring rows have in
        common.
        """
        parts = [(0.7, 1.0)] if len(profiles) == 1 else [(0.4, 1.0), (2.0, 0.2)]
        usual = [[reach / inputs**0.5] * inputs + [signal] for reach, signal in parts]
        deviations = np.array(
            [[LENGTH_DEVIATION] * inputs + [VARIANCE_DEVIATION, SLOPE_DEVIATION]] * len(parts)
            + [[SLOPE_DEVIATION] * inputs + [VARIANCE_DEVIATION] * 2]
        )
        logs = np.log([*usual, [0.2 / inputs] * inputs + [0.1]])
        return cls(profiles, logs, deviations, np.zeros((count, *deviations.shape)), LEVEL_VARIANCE)

    @cached_property
    def _values(self) -> Floats:
        logs = self.usual + self.offsets[..., :-1]
        logs[..., :-1] += self.offsets[..., -1:]
        return np.asarray(np.exp(logs))

    @property
    def stretches(self) -> Floats:
        return self._values[..., :-1, :-1]

    @property
    def signals(self) -> Floats:
        return self._values[..., :-1, -1]

    @property
    def slopes(self) -> Floats:
        return self._values[..., -1, :-1]

    @property
    def noise(self) -> Floats:
        return np.asarray(self._values[..., -1, -1] + SMALLEST_NOISE)

    def parts(self, first: Floats, second: Floats) -> list[tuple[Floats, Floats]]:
        """As `_profile` gives them, without their signals."""
        stretches = np.moveaxis(self.stretches[..., None, :], -3, 0)
        return [
            _profile(name, distances(first * stretch, second * stretch))
            for name, stretch in zip(self.profiles, stretches, strict=True)
        ]

    def curved(self, first: Floats, second: Floats) -> Floats:
        parts = zip(self.signals, self.parts(first, second), strict=True)
        return np.asarray(sum(signal * values for signal, (values, _) in parts))

    def linear(self, first: Floats, second: Floats) -> Floats:
        return np.asarray((first * self.slopes[..., None, :]) @ second.mT + self.level)


def distances(first: Floats, second: Floats) -> Floats:
    squares = first @ (-2 * second.mT)
    squares += np.vecdot(first, first)[..., None]
    squares += np.vecdot(second, second)[..., None, :]
    return np.asarray(np.sqrt(np.maximum(squares, 0, out=squares), out=squares))


def diagonal(matrix: Floats) -> Floats:
    """A view that can be written to."""
    return np.asarray(np.einsum("...ii->...i", matrix))


def inverse(matrix: Floats) -> Floats:
    """Of a positive definite matrix, which it overwrites."""
    for own in matrix.reshape(-1, *matrix.shape[-2:]):
        own.T[:] = lapack.dpotri(lapack.dpotrf(own.T, lower=1, overwrite_a=1)[0], lower=1, overwrite_c=1)[0]
    whole = matrix + matrix.mT
    diagonal(whole)[:] /= 2
    return np.asarray(whole)


@dataclass(frozen=True)
class Evidence:
    """The slopes of the log marginal likelihood (5.9), with those of the prior added to the kernel's."""

    by_offsets: Floats
    by_inputs: Floats
    by_targets: Floats
    precisions: Floats  # of each row's target, given the others (5.12)

    @classmethod
    def of(cls, kernel: Kernel, inputs: Floats, targets: Floats, weights: Floats) -> "Evidence":
        """Noise falls with a row's weight."""
        check_interrupt()
        parts, covariance = kernel.parts(inputs, inputs), kernel.linear(inputs, inputs)
        for at, (values, _) in enumerate(parts):
            covariance += kernel.signals[..., at, None, None] * values
        diagonal(covariance)[:] += kernel.noise[..., None] / weights
        precision = inverse(covariance)
        coefficients, precisions = precision @ targets, diagonal(precision).copy()
        precision *= -targets.shape[-1]
        pull = np.add(precision, coefficients @ np.ascontiguousarray(coefficients.mT), out=precision)
        by_inputs, slopes = pull @ inputs * kernel.slopes[..., None, :], np.empty(kernel.offsets.shape)
        slopes[..., -1, :-2] = (by_inputs * inputs).sum(axis=-2) / 2
        slopes[..., -1, -2] = (kernel.noise - SMALLEST_NOISE) * (diagonal(pull) / weights).sum(axis=-1) / 2
        for at, (values, decay) in enumerate(parts):
            slopes[..., at, -2] = kernel.signals[..., at] * np.vecdot(pull, values).sum(axis=-1) / 2
            decay *= pull
            own = decay @ inputs - decay.sum(axis=-1, keepdims=True) * inputs
            own *= kernel.signals[..., at, None, None] * np.square(kernel.stretches[..., at, None, :])
            slopes[..., at, :-2], by_inputs = (own * inputs).sum(axis=-2), by_inputs + own
        slopes[..., -1] = slopes[..., :-2].sum(axis=-1)
        free = kernel.deviations > 0
        slopes = (slopes - kernel.offsets / np.where(free, kernel.deviations, 1) ** 2) * free
        return cls(slopes, by_inputs, -coefficients, precisions)


class Rprop:
    """Climbs by the signs of the slopes alone (Blum and Riedmiller, 2013)."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.sizes, self.last = np.full(shape, FIRST_STEP), np.zeros(shape)

    def step(self, slopes: Floats) -> Floats:
        signs = np.sign(np.where(np.isnan(slopes), 0, slopes))
        turn = signs * self.last
        self.sizes = np.minimum(self.sizes * np.where(turn < 0, 0.5, 1 + 0.2 * turn), LONGEST_STEP)
        self.last = signs * (turn >= 0)
        return np.asarray(self.sizes * self.last)


def fit_kernel(kernel: Kernel, inputs: Floats, targets: Floats, weights: Floats, steps: int) -> Kernel:
    """Toward the most probable one."""
    rprop = Rprop(kernel.offsets.shape)
    for _ in range(steps):
        slopes = Evidence.of(kernel, inputs, targets, weights).by_offsets
        kernel = replace(kernel, offsets=kernel.offsets + rprop.step(slopes))
    return kernel


@dataclass(frozen=True)
class Posterior:
    """The process after some rows, each with its target."""

    kernel: Kernel
    inputs: Floats
    targets: Floats  # (rows,)

    def _covariance(self, others: Floats) -> Floats:
        return np.asarray(self.kernel.curved(self.inputs, others) + self.kernel.linear(self.inputs, others))

    @cached_property
    def _whitening(self) -> Floats:
        covariance = self._covariance(self.inputs) + self.kernel.noise * np.eye(len(self.inputs))
        return np.asarray(lapack.dtrtri(lapack.dpotrf(covariance, lower=1)[0], lower=1)[0])

    @property
    def log_evidence(self) -> float:
        """Up to a constant (2.30)."""
        return float(
            np.log(self._whitening.diagonal()).sum() - np.square(self._whitening @ self.targets).sum() / 2
        )

    def __call__(self, others: Floats) -> tuple[Floats, Floats]:
        """The mean, and the standard deviation without the noise (2.25, 2.26)."""
        whitened, kernel = self._whitening @ self._covariance(others), self.kernel
        before = kernel.signals.sum() + kernel.level + np.square(others) @ kernel.slopes
        variances = before - np.square(whitened).sum(axis=0)
        return (self._whitening @ self.targets) @ whitened, np.sqrt(np.maximum(variances, 1e-12))

    def believing(self, others: Floats) -> "Posterior":
        """As if these had been measured and had come out as expected (Ginsbourger et al., 2010)."""
        return Posterior(
            self.kernel, np.vstack([self.inputs, others]), np.append(self.targets, self(others)[0])
        )
