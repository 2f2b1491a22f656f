"""Scaled rows, ready for a network."""

from dataclasses import dataclass

from numpy.typing import DTypeLike

from gabp.core.arrays import Floats, Indices


@dataclass(frozen=True)
class Batch:
    inputs: Floats  # (rows, inputs + 1): a last column of ones lets the first product add the biases
    targets: Floats  # (rows, outputs)
    rows: Indices | None = None  # (members, count) where each member has its own rows, as folds do

    @property
    def count(self) -> int:
        return len(self.inputs) if self.rows is None else self.rows.shape[1]

    def of(self, members: Indices | slice) -> "Batch":
        return self if self.rows is None else Batch(self.inputs, self.targets, self.rows[members])

    def block(self, rows: slice) -> tuple[Floats, Floats]:
        """Inputs (..., inputs + 1, rows) and targets (..., outputs, rows); `rows` adds a member axis."""
        if self.rows is None:
            return self.inputs[rows].T, self.targets[rows].T
        chosen = self.rows[:, rows]
        return self.inputs.take(chosen, axis=0).mT, self.targets.take(chosen, axis=0).mT

    def astype(self, dtype: DTypeLike) -> "Batch":
        return Batch(self.inputs.astype(dtype, copy=False), self.targets.astype(dtype, copy=False), self.rows)
