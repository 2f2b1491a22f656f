"""Chooses the ensemble from predictions for rows that each network did not train on."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gabp.core.arrays import Floats

ROUNDS, RESAMPLES = 24, 32
# The ridge on the shares falls as the standard error of a loss does, with the root of the rows.
MOST_RIDGE, RIDGE_AT_ONE_ROW = 0.15, 2.5
# Weights that follow each recipe's own loss scatter less than a fitted blend does, and on few rows that wins.
HALF_FITTED_ROWS, MOST_FITTED = 150, 0.85
SHARPNESS, CLEARNESS = 0.5, 4.0  # how a weight falls with a small excess of error, and with a large one


def maturity(rows: int) -> float:
    """From 0 to 1: how well so many held-out rows can judge what was fitted or searched on them."""
    return rows**2 / (rows**2 + HALF_FITTED_ROWS**2)


@dataclass(frozen=True)
class Scorer:
    """The loss is squared error: on standardised targets, or on probabilities (the Brier score)."""

    targets: Floats
    spread: Floats
    weights: Floats | None = None
    classifies: bool = False

    def errors(self, predictions: Floats) -> Floats:
        """Predictions may cover only the first folds."""
        errors = (predictions - self.targets[: len(predictions)]) / self.spread
        return np.asarray(
            errors if self.weights is None else errors * np.sqrt(self.weights[: len(errors), None])
        )

    def row_losses(self, predictions: Floats) -> Floats:
        return np.asarray(np.square(self.errors(predictions)).mean(axis=1))

    def loss(self, predictions: Floats) -> float:
        return float(self.row_losses(predictions).mean())

    def lead(self, first: Floats, second: Floats) -> float:
        """By how many standard errors the first predictions are the better."""
        gains = self.row_losses(second) - self.row_losses(first)
        return float(gains.mean() * np.sqrt(len(gains) - 1) / max(gains.std(), 1e-300))

    def shares(self, predictions: Mapping[str, Floats], most: int) -> dict[str, float]:
        """Greedy selection with replacement (Caruana et al., 2004), of at most `most` recipes.

        It is averaged over resamples of the rows, so that a few of them cannot decide it.
        """
        errors = np.array([self.errors(one) for one in predictions.values()])  # (recipes, rows, outputs)
        by_row = errors.swapaxes(0, 1) @ errors.transpose(1, 2, 0)
        draws = np.random.default_rng(0).exponential(size=(RESAMPLES, len(by_row)))
        products = np.tensordot(draws, by_row, 1)  # (resamples, recipes, recipes)
        # A ridge spreads the shares over recipes that the rows cannot tell apart.
        products *= 1 + np.eye(len(errors)) * min(MOST_RIDGE, RIDGE_AT_ONE_ROW / np.sqrt(len(self.targets)))
        counts, own = np.zeros((RESAMPLES, len(errors))), products.diagonal(axis1=1, axis2=2)
        for _ in range(ROUNDS if most > 1 else 1):
            counts[np.arange(RESAMPLES), (2 * np.matvec(products, counts) + own).argmin(axis=1)] += 1
        totals = counts.sum(axis=0)
        totals[totals.argsort(kind="stable")[:-most]] = 0
        return {
            name: float(share)
            for name, share in zip(predictions, totals / totals.sum(), strict=True)
            if share
        }

    def hedged_shares(
        self, predictions: Mapping[str, Floats], priors: Mapping[str, float]
    ) -> dict[str, float]:
        """Partly `shares`, and partly the priors, lowered by each recipe's error: the more rows, the further.

        For numbers that error is the mean absolute one, which a single far row cannot decide.
        """
        rows, fitted = len(self.targets), self.shares(predictions, len(predictions))
        losses = np.array([self.row_losses(one) for one in predictions.values()])
        errors = np.sqrt(losses.mean(axis=1)) if self.classifies else np.sqrt(losses).mean(axis=1)
        excess = np.log((errors + 1e-12) / (errors.min() + 1e-12))
        weights = np.exp(-np.sqrt(rows) * excess * (SHARPNESS + CLEARNESS * excess))
        weights *= [priors[name] for name in predictions]
        own = MOST_FITTED * maturity(rows)
        return {
            name: own * fitted.get(name, 0) + (1 - own) * float(weight)
            for name, weight in zip(predictions, weights / weights.sum(), strict=True)
        }


def mix(predictions: Mapping[str, Floats], shares: Mapping[str, float]) -> Floats:
    return np.asarray(sum(share * predictions[name] for name, share in shares.items()))
