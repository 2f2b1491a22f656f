"""Errors, in the target's own units."""

from collections.abc import Sequence

import numpy as np

from gabp.core.arrays import Floats
from gabp.core.network.passes import SMALLEST_PROBABILITY
from gabp.learning.evaluation.report import ClassMetrics, ConfusionMatrix, NumberMetrics


def number_metrics(
    actual: Floats, predicted: Floats, names: Sequence[str], radius: Floats | None = None
) -> NumberMetrics:
    """For (rows, targets) arrays."""
    errors, sizes = np.abs(predicted - actual), np.abs(actual)
    squared, variance = np.square(errors).mean(axis=0), actual.var(axis=0)
    each = None
    if len(names) > 1:
        each = {
            name: number_metrics(
                actual[:, [at]], predicted[:, [at]], [name], None if radius is None else radius[[at]]
            )
            for at, name in enumerate(names)
        }
    mape = float(100 * (errors / sizes).mean()) if sizes.all() else np.inf
    return NumberMetrics(
        rows=len(actual),
        rmse=float(np.sqrt(squared.mean())),
        mse=float(squared.mean()),
        mae=float(errors.mean()),
        r2=float(1 - (squared / variance).mean())
        if np.ptp(actual, axis=0).all() and variance.all()
        else None,
        mape=mape if np.isfinite(mape) else None,
        within_1_percent=float((errors <= 0.01 * sizes).mean()),
        within_2_percent=float((errors <= 0.02 * sizes).mean()),
        within_3_percent=float((errors <= 0.03 * sizes).mean()),
        coverage=None if radius is None else float((errors <= radius).mean()),
        targets=each,
    )


def log_loss(actual: Floats, probabilities: Floats) -> float:
    return float(-np.log(np.maximum((actual * probabilities).sum(axis=1), SMALLEST_PROBABILITY)).mean())


def class_metrics(actual: Floats, probabilities: Floats, labels: Sequence[str]) -> ClassMetrics:
    """For one-hot `actual`. Macro F1 is over the classes that occur or are predicted."""
    pairs = actual.argmax(axis=1) * len(labels) + probabilities.argmax(axis=1)
    counts = np.bincount(pairs, minlength=len(labels) ** 2).reshape(len(labels), -1)
    mentions = counts.sum(axis=0) + counts.sum(axis=1)
    return ClassMetrics(
        rows=len(actual),
        accuracy=float(counts.trace() / len(actual)),
        macro_f1=float((2 * counts.diagonal()[mentions > 0] / mentions[mentions > 0]).mean()),
        log_loss=log_loss(actual, probabilities),
        confusion_matrix=ConfusionMatrix(labels=list(labels), counts=counts.tolist()),
    )
