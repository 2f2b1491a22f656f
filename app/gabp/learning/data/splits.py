"""Dividing rows: at random, in proportion to their classes, or by time."""

from dataclasses import dataclass

import numpy as np

from gabp.core.arrays import Indices


@dataclass(frozen=True)
class Splitter:
    """Divides rows 0 to count - 1. Rows in time order are divided into runs, the latest first."""

    count: int
    labels: Indices | None = None
    in_time_order: bool = False

    def _shuffled(self, rng: np.random.Generator) -> Indices:
        """In random order within each class, one class after another."""
        order = rng.permutation(self.count)
        return order if self.labels is None else order[self.labels[order].argsort(kind="stable")]

    def hold_out(self, size: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
        """The rows kept, and about `size` rows held out. Every class keeps a row."""
        held = np.arange(self.count - size, self.count)
        if not self.in_time_order and size:
            order = self._shuffled(rng)
            if self.labels is not None:
                order = np.delete(order, np.unique(self.labels[order], return_index=True)[1])
            size = min(size, len(order))
            held = np.sort(order[((np.arange(size) + 0.5) * len(order) / max(size, 1)).astype(np.intp)])
        return self.others(held), held

    def folds(self, count: int, rng: np.random.Generator) -> list[Indices]:
        count = min(count, self.count)
        if self.in_time_order:
            return np.array_split(np.arange(self.count), count)[::-1]
        order = self._shuffled(rng)
        return [np.sort(order[fold::count]) for fold in range(count)]

    def others(self, rows: Indices) -> Indices:
        return np.delete(np.arange(self.count), rows)

    def complements(self, folds: list[Indices]) -> Indices:
        """(folds, rows): what each fold trains on. To stack, some do without one row."""
        size = self.count - max(map(len, folds))
        return np.array([self.others(fold)[-size:] for fold in folds])
