"""Scaled rows, ready for a network."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from gabp.core.arrays import Floats, Indices

ORDINARY_SQUARE = 9  # of a standardised value
BatchArrays: TypeAlias = tuple[Floats, Floats, Floats, Indices]


@dataclass(frozen=True)
class Batch:
    inputs: Floats  # (rows, inputs + 1): a last column of ones lets the first product add the biases
    targets: Floats  # (rows, outputs)
    rows: Indices | None = None  # (members, count) where each member has its own rows, as folds do
    importance: Floats | None = None  # (rows,): each row's weight in the loss; their mean is 1

    @property
    def count(self) -> int:
        return len(self.inputs) if self.rows is None else self.rows.shape[1]

    def of(self, members: Indices | slice) -> "Batch":
        return self if self.rows is None or len(self.rows) == 1 else replace(self, rows=self.rows[members])

    def picked(self, places: Indices) -> "Batch":
        """Those of each member's rows."""
        return replace(self, rows=self.arrays[3][:, places])

    def astype(self, dtype: DTypeLike) -> "Batch":
        return replace(self, inputs=self.inputs.astype(dtype, copy=False))

    @cached_property
    def arrays(self) -> BatchArrays:
        """For compiled code: inputs, targets and importance in the inputs' precision, and rows."""
        importance = np.ones(len(self.inputs)) if self.importance is None else self.importance
        inputs, targets, importance = (
            np.require(one, self.inputs.dtype, ("C", "W")) for one in (self.inputs, self.targets, importance)
        )
        rows = (
            np.arange(len(inputs))[None] if self.rows is None else np.require(self.rows, np.intp, ("C", "W"))
        )
        return inputs, targets, importance, rows

    @cached_property
    def rarity(self) -> Floats:
        """How far each row stands out in its inputs and targets, in importance too. Ordinary rows have
        about 1.
        """
        rarity = np.ones(len(self.inputs))
        for values in (*self.inputs.T[:-1], *self.targets.T):
            np.maximum(
                rarity, np.square(values - values.mean()) / (ORDINARY_SQUARE * values.var() or 1), out=rarity
            )
        return np.asarray(rarity * self.arrays[2])
