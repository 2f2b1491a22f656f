"""Bayesian ridge regression in closed form, with the penalty that has the most evidence (MacKay, 1992)."""

import numpy as np

from gabp.core.arrays import Floats

PENALTIES = np.logspace(-9, 3, 61)  # as multiples of the number of rows, for standardised inputs


def bayesian_ridge(inputs: Floats, targets: Floats, weights: Floats | None = None) -> Floats:
    """(outputs, inputs + 1), with a penalty for each output. The last column, the intercept, has none."""
    return ridge_and_evidence(inputs, targets, weights)[0]


def ridge_and_evidence(
    inputs: Floats, targets: Floats, weights: Floats | None = None
) -> tuple[Floats, float]:
    """Also the logarithm of the evidence, up to a constant."""
    centre, level = np.average(inputs, 0, weights), np.average(targets, 0, weights)
    roots = 1 if weights is None else np.sqrt(weights)[:, None]
    inputs, targets = (inputs - centre) * roots, (targets - level) * roots
    rows, wide = len(inputs), len(inputs) < inputs.shape[1]
    powers, axes = np.linalg.eigh(inputs @ inputs.T if wide else inputs.T @ inputs)
    kept = powers > 1e-12 * max(powers[-1], 1e-300)
    powers, axes = powers[kept], axes[:, kept]
    if wide:
        axes = inputs.T @ axes / np.sqrt(powers)
    along = axes.T @ (inputs.T @ targets)  # (axes, outputs)
    penalties = rows * PENALTIES[:, None]
    total = np.square(targets).sum(axis=0)
    left = np.maximum(total - (1 / (powers + penalties)) @ np.square(along), 1e-14 * total + 1e-300)
    evidence = -(rows - 1) * np.log(left) - np.log1p(powers / penalties).sum(axis=1, keepdims=True)
    slopes = axes @ (along / (powers[:, None] + penalties[evidence.argmax(axis=0), 0]))
    return np.column_stack([slopes.T, level - centre @ slopes]), float(evidence.max(axis=0).sum() / 2)
