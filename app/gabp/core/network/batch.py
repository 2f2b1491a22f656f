"""Scaled rows, ready for a network."""

from dataclasses import dataclass, replace

from gabp.core.arrays import Floats, Indices


@dataclass(frozen=True)
class Batch:
    inputs: Floats  # (rows, inputs + 1): a last column of ones lets the first product add the biases
    targets: Floats  # (rows, outputs)
    rows: Indices | None = None  # (members, count) where each member has its own rows, as folds do
    importance: Floats | None = None  # (rows, 1): each row's weight in the loss; their mean is 1

    @property
    def count(self) -> int:
        return len(self.inputs) if self.rows is None else self.rows.shape[1]

    def of(self, members: Indices | slice) -> "Batch":
        return self if self.rows is None else replace(self, rows=self.rows[members])

    def block(self, rows: slice) -> tuple[Floats, Floats, Floats | None]:
        """Inputs, targets and importance as (..., columns, rows); `rows` adds a member axis."""

        def part(values: Floats) -> Floats:
            return values[rows].T if self.rows is None else values.take(self.rows[:, rows], axis=0).mT

        return (
            part(self.inputs),
            part(self.targets),
            None if self.importance is None else part(self.importance),
        )
