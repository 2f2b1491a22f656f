"""Finds the few telling features among many, which a network with few rows cannot do by itself."""

from dataclasses import replace

import numpy as np
from scipy.special import fdtrc

from gabp.core.arrays import Floats, Mask
from gabp.learning.data.features import Dataset
from gabp.learning.methods.auto.blending import Scorer
from gabp.learning.methods.auto.recipes import Recipe
from gabp.learning.methods.auto.trials import Trials

MANY_FEATURES = 40
AMPLE_ROWS = 20  # for each feature
MOST_CELLS = 10_000_000
GROUPS = 6
ROUNDS = 3
# The chance of keeping any useless feature. It is low because the folds that judge the choice also made it.
LEVEL = 0.05
CLEAR_LEAD, CLEAR_RATIO = 2.0, 0.9


def _terms(values: Floats) -> list[Floats]:
    """A line, and a level for each group of neighbouring values."""
    groups = np.quantile(values, np.arange(1, GROUPS) / GROUPS).searchsorted(values)
    both = (values[:, None], groups[:, None] == np.unique(groups)[1:])
    return [np.linalg.qr(terms - terms.mean(axis=0))[0] for terms in both if terms.size and np.ptp(values)]


def _chance(terms: Floats, targets: Floats) -> float:
    """The F test's p-value for the target, of length 1, that these orthonormal terms explain best."""
    rows, used = terms.shape
    explained = min(np.square(terms.T @ targets).sum(axis=0).max(), 1 - 1e-12)
    return float(fdtrc(used, rows - used - 1, explained / used * (rows - used - 1) / (1 - explained)))


def telling(data: Dataset) -> Mask:
    """Features that some target follows. A strong one hides weak ones, so each round removes those found."""
    terms = [_terms(values) for values in data.features.T]
    kept, left = np.zeros(len(terms), np.bool_), data.targets - data.targets.mean(axis=0)
    for _ in range(ROUNDS):
        left = left / np.maximum(np.linalg.norm(left, axis=0), 1e-300)
        chances = np.array([min((_chance(one, left) for one in own), default=1.0) for own in terms])
        found = (chances < LEVEL / (2 * len(terms) * left.shape[1])) & ~kept
        kept |= found
        if not found.any() or kept.sum() * GROUPS > len(left) / 2:
            break
        known = np.hstack([one for feature in np.flatnonzero(kept) for one in terms[feature]])
        left = left - known @ np.linalg.lstsq(known, left)[0]
    return kept


def screened(trials: Trials, scorer: Scorer) -> Trials:
    """Only the telling features, where a linear model is clearly the better for it."""
    data = trials.data
    count = data.features.shape[1]
    crowded = count >= MANY_FEATURES and len(data) <= min(AMPLE_ROWS * count, MOST_CELLS // count)
    if not crowded:
        return trials
    kept = np.isin(data.owners, data.owners[telling(data)])
    if not 0 < kept.sum() <= count / 2:
        return trials
    narrow, linear = replace(trials, kept=kept), Recipe(trainer="linear", activation="linear")
    few, many = (one.run(linear, trials.stream, None, lambda: True)[0] for one in (narrow, trials))
    if few is None or many is None:
        return trials
    lower = scorer.loss(few.predictions) < CLEAR_RATIO * scorer.loss(many.predictions)
    return narrow if lower and scorer.lead(few.predictions, many.predictions) > CLEAR_LEAD else trials
