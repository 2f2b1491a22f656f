"""Recipes that are solved rather than trained: ridge regressions, and Gaussian processes.

Each is a network with no hidden layer, on inputs that its encoding expands.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack
from scipy.special import log_softmax

from gabp.core.arrays import Floats, Indices
from gabp.core.gaussian_process import Basis, Kernel, centres_among, fit_kernel
from gabp.core.network.batch import BatchArrays
from gabp.core.parallel import check_interrupt, slices
from gabp.core.randomness import Stream
from gabp.core.ridge import bayesian_ridge
from gabp.learning.data.features import Dataset
from gabp.learning.methods.architecture import Architecture
from gabp.model.encoding import Radial
from gabp.model.members import Networks

# Up to so many rows a kernel could be fitted to their noise, so each fold has one of its own.
OWN_KERNEL_ROWS = 250
KERNEL_STEPS, FOLD_KERNEL_STEPS = 24, 12
CENTRES_PER_ROW, BLOCK_ROWS = 2, 2000
SHARPNESSES = np.geomspace(0.5, 60, 24)  # tried on a classifier's scores before their softmax


@dataclass(frozen=True)
class Ridge:
    architecture: Architecture
    data: Dataset

    def solve(self, folds: list[Indices]) -> tuple[Floats, float]:
        """Weights without each fold and then with all rows, and the work."""
        inputs, targets, importance, _ = self.architecture.samples(self.data).arrays
        kept = [*map(self.data.splitter.others, folds), np.arange(len(inputs))]
        weights = [
            bayesian_ridge(inputs[rows, :-1], targets[rows], importance[rows]).ravel() for rows in kept
        ]
        return np.array(weights), 4 * len(kept) * inputs.size * min(inputs.shape)

    def member(self, weights: Floats, share: float = 1.0) -> Networks:
        return self.architecture.member(weights, share)


@dataclass(frozen=True)
class Process:
    """Its weights are the kernel's logarithms, and then the layer. Classes are regressed as 0 and 1."""

    architecture: Architecture
    data: Dataset
    smooth: bool
    most_rows: int  # that choose the kernel; there are twice as many centres at most
    stream: Stream

    @cached_property
    def _arrays(self) -> BatchArrays:
        return self.architecture.samples(self.data).arrays

    @cached_property
    def _centres(self) -> Floats:
        count = CENTRES_PER_ROW * min(len(self.data), self.most_rows)
        return centres_among(self._arrays[0][:, :-1], count, self.stream.generator(0))

    def _layers(self, rows: Indices, folds: list[Indices], steps: int) -> tuple[list[Floats], float]:
        """Under the kernel that these rows choose: the weights without each fold, and with all of the
        rows.
        """
        inputs, targets, importance = self._arrays[0][:, :-1], self._arrays[1], self._arrays[2]
        level, unit = np.average(targets[rows], 0, importance[rows]), np.sqrt(targets.var(axis=0).mean()) or 1
        targets, few = (targets - level) / unit, self.stream.generator(1).permutation(rows)[: self.most_rows]
        kernel = fit_kernel(
            inputs[few], targets[few], importance[few], steps, Kernel.usual(inputs.shape[1], self.smooth)
        )
        basis, size = Basis(kernel, self._centres), inputs.shape[1] + len(self._centres)

        def products(own: Indices) -> Floats:
            """Of the terms with themselves, and with the targets."""
            whole = np.zeros((size + targets.shape[1],) * 2)
            for block in (own[run] for run in slices(len(own), BLOCK_ROWS) if len(own)):
                check_interrupt()
                terms = np.hstack([basis(inputs[block]), targets[block]]) * np.sqrt(importance[block, None])
                whole += terms.T @ terms
            return whole[:size]

        parts = [products(fold) for fold in folds]
        whole = sum(parts, products(np.setdiff1d(rows, np.concatenate([rows[:0], *folds]))))
        whole[np.arange(size), np.arange(size)] += kernel.variances[2]
        layers = []
        for own in (*(whole - part for part in parts), whole):
            slopes = unit * basis.coefficients(lapack.dposv(own[:, :size], own[:, size:])[1])
            layers.append(np.append(kernel.logs, np.column_stack([slopes.T, level])))
        work = steps * len(few) ** 2 * (len(few) + 2000) + size**2 * (5 * len(rows) + size * len(layers))
        return layers, work

    def solve(self, folds: list[Indices]) -> tuple[Floats, float]:
        shares_kernel = len(self.data) > OWN_KERNEL_ROWS
        parts = [
            self._layers(self.data.splitter.others(fold), [], FOLD_KERNEL_STEPS)
            for fold in folds
            if not shares_kernel
        ]
        parts.append(self._layers(np.arange(len(self.data)), folds if shares_kernel else [], KERNEL_STEPS))
        weights = np.nan_to_num(np.vstack([layers for layers, _ in parts]))
        if self.data.classifies:
            self._sharpen(weights, folds)
        return weights, sum(work for _, work in parts)

    def _sharpen(self, weights: Floats, folds: list[Indices]) -> None:
        members = map(self.member, weights)
        scores = np.vstack(
            [
                one.encoding.encode(self.data.features[fold]) @ one.layers[0][0].T
                for one, fold in zip(members, folds, strict=False)
            ]
        )
        held = self.data.take(np.concatenate(folds))
        actual = held.targets * (1 if held.weights is None else held.weights[:, None])
        best = max(
            SHARPNESSES, key=lambda sharpness: np.vdot(actual, log_softmax(sharpness * scores, axis=1))
        )
        weights[:, self.architecture.encoding.width + 3 :] *= best

    def member(self, weights: Floats, share: float = 1.0) -> Networks:
        plain, outputs = self.architecture, self.architecture.shape.outputs
        logs, layer = np.split(weights, [plain.encoding.width + 3])
        stretch = Kernel(logs).stretch
        bumps = Radial(smooth=self.smooth, stretch=stretch, centres=self._centres * stretch)
        encoding = plain.encoding.model_copy(update={"expansion": bumps})
        return replace(
            plain, encoding=encoding, shape=replace(plain.shape, sizes=(encoding.width, outputs))
        ).member(layer, share)
