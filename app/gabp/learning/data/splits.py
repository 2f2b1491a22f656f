"""Dividing rows: at random, in proportion to their classes, by group, or by time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gabp.core.arrays import Indices


@dataclass(frozen=True)
class Splitter:
    """Divides rows 0 to count - 1, and keeps those of one group together.

    In time order they are divided into runs, the latest first. Groups are then numbered in that order.
    """

    count: int
    labels: Indices | None = None
    in_time_order: bool = False
    groups: Indices | None = None

    @cached_property
    def _units(self) -> Indices:
        """Each row's group, counted from 0. One group alone cannot be divided, so its rows are."""
        units = None if self.groups is None else np.unique(self.groups, return_inverse=True)[1]
        return units if units is not None and units.any() else np.arange(self.count)

    @cached_property
    def unit_count(self) -> int:
        return int(self._units.max()) + 1

    @cached_property
    def _unit_labels(self) -> Indices:
        """The rarest class in each group, so that the rare ones are spread over the sides."""
        labels = np.zeros(self.unit_count, np.intp)
        if self.labels is not None:
            rarest_first = np.bincount(self.labels)[self.labels].argsort(kind="stable")
            labels = self.labels[rarest_first[np.unique(self._units[rarest_first], return_index=True)[1]]]
        return labels

    def _shuffled(self, rng: np.random.Generator) -> Indices:
        """In random order within each class, one class after another."""
        order = rng.permutation(self.unit_count)
        return order[self._unit_labels[order].argsort(kind="stable")]

    def _rows(self, units: Indices) -> Indices:
        return np.flatnonzero(np.isin(self._units, units))

    def _latest(self, size: int) -> Indices:
        held = np.flatnonzero(self._units >= max(np.sort(self._units)[-size], 1))
        if self.labels is None or np.isin(self.labels, self.labels[self.others(held)]).all():
            return held
        # The classes were recorded one after another, so each is tested on its own latest rows.
        order = self._units.argsort(kind="stable")
        classes = [order[self.labels[order] == label] for label in np.unique(self.labels)]
        return np.sort(
            np.concatenate([own[max(1, round(len(own) * (1 - size / self.count))) :] for own in classes])
        )

    def hold_out(self, size: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
        """The rows kept, and about `size` rows held out. Every class keeps a row."""
        held = np.arange(0)
        if size and self.in_time_order:
            held = self._latest(size)
        elif size:
            order = self._shuffled(rng)
            if self.labels is not None:
                order = np.delete(order, np.unique(self._unit_labels[order], return_index=True)[1])
            size = min(max(round(size * self.unit_count / self.count), 1), len(order), self.unit_count - 1)
            held = self._rows(order[((np.arange(size) + 0.5) * len(order) / max(size, 1)).astype(np.intp)])
        return self.others(held), held

    def folds(self, count: int, rng: np.random.Generator) -> list[Indices]:
        count = min(count, self.unit_count)
        if self.in_time_order and self.labels is None:
            return [self._rows(run) for run in np.array_split(np.arange(self.unit_count), count)[::-1]]
        if self.in_time_order:  # A run of each class, so that no fold takes a whole class away.
            order = self._unit_labels.argsort(kind="stable")
            own = self._unit_labels[order]
            places = (np.arange(len(own)) - own.searchsorted(own) + 0.5) / np.bincount(own)[own]
            return [
                self._rows(run) for run in np.array_split(order[places.argsort(kind="stable")], count)[::-1]
            ]
        order = self._shuffled(rng)
        return [self._rows(order[fold::count]) for fold in range(count)]

    def later_folds(self, count: int, share: float) -> list[tuple[Indices, Indices]]:
        """The latest `share` of the times as runs, each with the rows before it."""
        latest = np.arange(max(1, int(self.unit_count * (1 - share))), self.unit_count)
        runs = np.array_split(latest, min(count, len(latest)))
        return [(np.flatnonzero(self._units < run[0]), self._rows(run)) for run in runs]

    def others(self, rows: Indices) -> Indices:
        return np.delete(np.arange(self.count), rows)

    def complements(self, folds: list[Indices]) -> Indices:
        """(folds, rows): what each fold trains on. To stack, some do without a few rows, or repeat a few."""
        size = self.count - sum(map(len, folds)) // len(folds)
        places = (np.arange(size) + 0.5) / size
        return np.array(
            [self.others(fold)[(places * (self.count - len(fold))).astype(np.intp)] for fold in folds]
        )
