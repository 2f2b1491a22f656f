"""From the user's columns to features: a raw number for each, then gaps filled and categories spread."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import model_validator

from gabp.core.arrays import Floats
from gabp.errors import InvalidInputError
from gabp.model.parts import Part, require
from gabp.tables.table import Column, ColumnType, number_label

UNSEEN = -1.0
MILLISECONDS_PER_DAY = 86_400_000


class Input(Part):
    """One input column. Its raw value is the number, a date's days since 1970, or a category's position.

    Its features are the value, or an indicator for each category; then, with `flags_gaps`, 1 for a gap.
    `fill` stands in for those features at a gap or an unseen category: the median, or the categories' shares.
    """

    name: str
    type: ColumnType
    fill: tuple[float, ...]
    flags_gaps: bool = False
    categories: tuple[str, ...] = ()
    low: float = 0.0  # the range of the raw value in the training rows
    high: float = 0.0
    whole: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        wanted = len(self.categories) if self.type == "text" else 1
        require(
            wanted and len(self.fill) == wanted, f"input {self.name!r} has the wrong number of fill values"
        )
        return self

    @property
    def width(self) -> int:
        return len(self.fill) + self.flags_gaps

    @cached_property
    def positions(self) -> dict[str, float]:
        """Categories by name, and also despite case and outer spaces where that is unambiguous."""
        folded = [fold(category) for category in self.categories]
        lenient = {name: float(at) for at, name in enumerate(folded) if folded.count(name) == 1}
        return lenient | {category: float(at) for at, category in enumerate(self.categories)}

    def position(self, label: str) -> float:
        return self.positions.get(label, self.positions.get(fold(label), UNSEEN))

    def raw(self, column: Column) -> Floats:
        """NaN for a gap, UNSEEN for a category that training did not see."""
        if column.gaps.all():
            return np.full(len(column.values), np.nan)
        if self.type == "text" and column.type != "date":
            labels, codes = labels_and_codes(column)
            return np.asarray(np.array([*map(self.position, labels), np.nan])[codes])
        if column.type != self.type:
            row = int(np.flatnonzero(~column.gaps)[0])
            example = column.labels[column.values[row]] if column.type == "text" else str(column.values[row])
            raise InvalidInputError(
                f"Column {self.name!r} must hold a {self.type} in each row, but holds {column.type} values "
                f"such as {example[:50]!r}.",
                self.name,
            )
        return as_numbers(column)


def fold(label: str) -> str:
    return label.strip().casefold()


def as_numbers(column: Column) -> Floats:
    """A column of numbers or dates as raw values."""
    if column.type == "number":
        return column.values
    return np.where(column.gaps, np.nan, column.values.astype(np.int64) / MILLISECONDS_PER_DAY)


def labels_and_codes(column: Column) -> tuple[Sequence[str], Floats]:
    """A column of text or numbers as labels, and each row's position among them; -1 for a gap."""
    if column.type == "text":
        return column.labels, column.values
    numbers = np.unique(column.values[~column.gaps])
    return [number_label(number) for number in numbers.tolist()], np.where(
        column.gaps, -1, numbers.searchsorted(column.values)
    )


def to_features(inputs: Sequence[Input], raw: Floats) -> Floats:
    """(rows, inputs) to (rows, features)."""
    if all(one.type != "text" and not one.flags_gaps for one in inputs):
        gaps = np.isnan(raw)
        return np.where(gaps, [one.fill[0] for one in inputs], raw) if gaps.any() else raw
    features = np.empty((len(raw), sum(one.width for one in inputs)))
    start = 0
    for one, values in zip(inputs, raw.T, strict=True):
        own, gaps = features[:, start : start + len(one.fill)], np.isnan(values)
        if one.type == "text":
            own[:] = values[:, None] == np.arange(len(one.fill))
            own[values == UNSEEN] = one.fill
        else:
            own[:, 0] = values
        own[gaps] = one.fill
        if one.flags_gaps:
            features[:, start + len(one.fill)] = gaps
        start += one.width
    return features
