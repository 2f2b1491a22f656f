"""Errors, in the target's own units."""

from collections.abc import Sequence

import numpy as np

from gabp.core.arrays import Floats, Mask
from gabp.core.network.shape import SMALLEST_PROBABILITY
from gabp.learning.evaluation.report import ClassMetrics, ClassScore, ConfusionMatrix, NumberMetrics

# Beyond this, a few targets near 0 make most of a mean of relative errors.
MOST_RELATIVE_WEIGHT = 10


def _mape(actual: Floats, errors: Floats) -> float | None:
    sizes = np.abs(actual)
    if not ((actual > 0).all(axis=0) | (actual < 0).all(axis=0)).all():
        return None
    if ((np.median(sizes, axis=0) / sizes).mean(axis=0) > MOST_RELATIVE_WEIGHT).any():
        return None
    return float(100 * (errors / sizes).mean())


def number_metrics(
    actual: Floats,
    predicted: Floats,
    names: Sequence[str],
    scales: Floats | None = None,
    inside: Mask | None = None,
) -> NumberMetrics:
    """For (rows, targets) arrays. Several targets are pooled in units of `scales`."""
    errors, sizes = np.abs(predicted - actual), np.abs(actual)
    pooled, variance = errors if scales is None else errors / scales, actual.var(axis=0)
    each = None
    if len(names) > 1:
        each = {
            name: number_metrics(
                actual[:, [at]], predicted[:, [at]], [name], None, None if inside is None else inside[:, [at]]
            )
            for at, name in enumerate(names)
        }
    varies = np.ptp(actual, axis=0).all() and variance.all()
    return NumberMetrics(
        rows=len(actual),
        rmse=float(np.sqrt(np.square(pooled).mean())),
        mse=float(np.square(pooled).mean()),
        mae=float(pooled.mean()),
        r2=float(1 - (np.square(errors).mean(axis=0) / variance).mean()) if varies else None,
        mape=_mape(actual, errors),
        within_1_percent=float((errors <= 0.01 * sizes).mean()),
        within_2_percent=float((errors <= 0.02 * sizes).mean()),
        within_3_percent=float((errors <= 0.03 * sizes).mean()),
        coverage=None if inside is None else float(inside.mean()),
        targets=each,
    )


def log_losses(actual: Floats, probabilities: Floats) -> Floats:
    return np.asarray(-np.log(np.maximum((actual * probabilities).sum(axis=1), SMALLEST_PROBABILITY)))


def operating_points(is_own: Mask, scores: Floats) -> tuple[Floats, Floats, Floats]:
    """The false positive rate, recall and precision at each threshold, from the highest down."""
    order = np.argsort(-scores, kind="stable")
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)
    caught = is_own[order].cumsum()[ends]
    return (ends + 1 - caught) / (~is_own).sum(), caught / is_own.sum(), caught / (ends + 1)


def _class_score(label: str, is_own: Mask, chosen: Mask, scores: Floats) -> ClassScore:
    area = average = None
    if is_own.any() and not is_own.all():
        false, recall, precision = operating_points(is_own, scores)
        area = float(np.trapezoid(np.append(0, recall), np.append(0, false)))
        average = float(np.diff(recall, prepend=0) @ precision)
    return ClassScore(
        label=label,
        rows=int(is_own.sum()),
        recall=float(chosen[is_own].mean()) if is_own.any() else None,
        precision=float(is_own[chosen].mean()) if chosen.any() else None,
        roc_auc=area,
        average_precision=average,
    )


def class_metrics(actual: Floats, probabilities: Floats, labels: Sequence[str]) -> ClassMetrics:
    """For one-hot `actual`. Macro F1 is over the classes that occur or are predicted."""
    truth, chosen = actual.argmax(axis=1), probabilities.argmax(axis=1)
    pairs = truth * len(labels) + chosen
    classes = [
        _class_score(label, truth == at, chosen == at, probabilities[:, at])
        for at, label in enumerate(labels)
    ]
    counts = np.bincount(pairs, minlength=len(labels) ** 2).reshape(len(labels), -1)
    mentions = counts.sum(axis=0) + counts.sum(axis=1)
    return ClassMetrics(
        rows=len(actual),
        accuracy=float(counts.trace() / len(actual)),
        macro_f1=float((2 * counts.diagonal()[mentions > 0] / mentions[mentions > 0]).mean()),
        balanced_accuracy=float(np.mean([one.recall for one in classes if one.recall is not None])),
        classes=classes,
        log_loss=float(log_losses(actual, probabilities).mean()),
        confusion_matrix=ConfusionMatrix(labels=list(labels), counts=counts.tolist()),
    )
