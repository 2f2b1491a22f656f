"""Chooses the ensemble from predictions for rows that each network did not train on."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gabp.core.arrays import Floats

ROUNDS, RESAMPLES = 24, 32
# The ridge on the shares falls as the standard error of a loss does, with the root of the rows.
MOST_RIDGE, RIDGE_AT_ONE_ROW = 0.15, 2.5
# Trust runs from none to full over this many standard errors of the lead.
TRUST_RANGE = 1.5
# It begins at the lead that the best of many useless recipes has by luck, which is larger on few rows.
LUCKY_LEAD, LUCKY_ROWS = 0.75, 6
LUCKY_FALL = 1.5  # the same for the logarithm of the loss, whose standard error is about 2 / sqrt(rows)


@dataclass(frozen=True)
class Scorer:
    """The loss is squared error: on standardised targets, or on probabilities (the Brier score)."""

    targets: Floats
    spread: Floats
    weights: Floats | None = None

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

    def trust(self, searched: Floats, simple: Floats) -> float:
        """From 0 to 1: how far to prefer the search's blend to the simple predictors.

        The best of many recipes looks better than it is, so a small lead within the noise earns nothing.
        """
        own, other, rows = self.loss(searched), self.loss(simple), len(simple)
        if not own < other:
            return 0.0
        # Where a few rows make most of the lead its standard error is large, however far the loss has fallen.
        fall = np.log(other / max(own, 1e-300)) * np.sqrt(rows) / 2
        lead = self.lead(searched, simple) - LUCKY_LEAD - LUCKY_ROWS / rows
        return float(np.clip(max(lead, fall - LUCKY_FALL) / TRUST_RANGE, 0, 1))


def mix(predictions: Mapping[str, Floats], shares: Mapping[str, float]) -> Floats:
    return np.asarray(sum(share * predictions[name] for name, share in shares.items()))
