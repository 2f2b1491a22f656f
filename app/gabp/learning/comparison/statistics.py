"""Paired tests on a (repeats, test rows or groups) array of differences, whose mean is the difference in
error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gabp.core.arrays import Floats
from gabp.spec.comparison import Design

# Under cross-validation each row also trains the networks that predict the others, which can double the
# variance of the mean. Nadeau and Bengio's correction of one k-fold run is about the same factor.
CROSS_VALIDATION_FACTOR = 2.0


@dataclass(frozen=True)
class Evidence:
    p_value: float
    low: float
    high: float


def _resampled(differences: Floats, training_rows: int) -> tuple[float, float]:
    """Nadeau and Bengio: (1 / repeats + test rows / training rows) times the variance over the repeats."""
    repeats, rows = differences.shape
    variance = (1 / repeats + rows / training_rows) * differences.mean(axis=1).var(ddof=1)
    # Counts of wrong classes can agree between repeats by chance. The table's own rows still vary.
    return max(variance, differences.var(ddof=1) / (rows + training_rows)), repeats - 1


def _over_time(differences: Floats) -> tuple[float, int]:
    """The variance of a series' mean from its slowest cosines, which allows for errors that come in runs."""
    count = len(differences)
    freedom = max(1, round(0.4 * count ** (2 / 3)))
    phases = np.pi * (np.arange(count) + 0.5) / count
    power = [(np.cos(wave * phases) @ differences) ** 2 for wave in range(1, freedom + 1)]
    return 2 * float(np.mean(power)) / count**2, freedom


def _same_rows(differences: Floats, design: Design) -> tuple[float, float]:
    """Seeds and rows are both samples, so their variances add.

    The smaller of their degrees of freedom is used. Satterthwaite's blend exceeds the level if one is small.
    """
    repeats, rows = differences.shape
    each_row = differences.mean(axis=0)
    by_row, freedom = (
        _over_time(each_row)
        if design in ("forecast", "later_rows")
        else (each_row.var(ddof=1) / rows, rows - 1)
    )
    if design == "cross_validated":
        by_row *= CROSS_VALIDATION_FACTOR
    if repeats == 1:
        return by_row, freedom
    return differences.mean(axis=1).var(ddof=1) / repeats + by_row, min(repeats - 1, freedom)


def paired_test(
    differences: Floats, design: Design, training_rows: int, level: float, of_models: bool = False
) -> Evidence | None:
    """None where there are too few repeats or rows to tell how much they vary.

    A test of two given models, and not of their methods, needs no repeats.
    """
    from scipy.special import stdtr, stdtrit

    repeats, rows = differences.shape
    if (repeats < 2 and not of_models) or (rows < 2 and design != "resampled"):
        return None
    if not (scale := float(np.abs(differences).max())):
        return Evidence(1.0, 0.0, 0.0)
    differences = differences / scale  # so that squares neither overflow nor vanish
    if design == "resampled":
        variance, freedom = _resampled(differences, training_rows)
        telling = min(np.count_nonzero(differences), rows + training_rows)
    else:
        variance, freedom = _same_rows(differences, design)
        telling = np.count_nonzero(differences.any(axis=0))
    mean, error = float(differences.mean()), float(np.sqrt(variance))
    p_value = 2 * float(stdtr(freedom, -abs(mean) / error)) if error else 0.0
    # A few rows can all fall one way by luck, however alike their differences are. The interval agrees.
    if (luck := 0.5 ** (int(telling) - 1)) > p_value:
        p_value, error = luck, max(error, abs(mean) / float(stdtrit(freedom, 1 - min(luck, 0.5) / 2)))
    margin = error * float(stdtrit(freedom, 1 - level / 2))
    return Evidence(p_value, scale * (mean - margin), scale * (mean + margin))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them stays within the level."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(float(value), 1.0) for value in adjusted]
