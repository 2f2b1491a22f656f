"""From features to a network's inputs: each is scaled, and further ones may be made from those."""

from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import DTypeLike
from pydantic import Field, model_validator

from gabp.core.arrays import Floats
from gabp.core.parallel import slices
from gabp.model.operations import NUMPY, Language, Value
from gabp.model.parts import Array, Part, require
from gabp.model.scale import Scale

BLOCK_CELLS = 100_000  # of an intermediate array, which then stays in the cache


class Products(Part):
    """The squares and interactions of a response surface."""

    kind: Literal["products"] = "products"
    pairs: Array  # (products, 2): positions among the scaled entries

    @property
    def width(self) -> int:
        return len(self.pairs)

    def fits(self, entries: int) -> bool:
        pairs = self.pairs
        return (
            pairs.dtype.kind == "i" and pairs.shape[1:] == (2,) and 0 <= pairs.min() <= pairs.max() < entries
        )

    def __call__(self, scaled: Value, to: Language) -> Value:
        return to.columns(scaled, "first", self.pairs[:, 0]) * to.columns(scaled, "second", self.pairs[:, 1])


def squared_distances(points: Value, centres: Floats, to: Language) -> Value:
    """(rows, centres). Rounding may leave one just below 0."""
    squares = points @ to.constant("centres", -2 * centres.T)
    squares += to.constant("centre_squares", np.vecdot(centres, centres))
    squares += to.apply("row_sum", points * points)
    return squares


class Radial(Part):
    """A bump at each centre: the Gaussian, or Matérn's 3/2. With a linear layer it is a Gaussian process."""

    kind: Literal["radial"] = "radial"
    smooth: bool
    stretch: Array  # (entries,)
    centres: Array  # (bumps, entries), stretched

    @property
    def width(self) -> int:
        return len(self.centres)

    def fits(self, entries: int) -> bool:
        finite = np.isfinite(self.centres).all() and np.isfinite(self.stretch).all()
        return bool(
            finite and self.centres.size and self.stretch.shape == self.centres.shape[1:] == (entries,)
        )

    def __call__(self, scaled: Value, to: Language) -> Value:
        squares = squared_distances(
            to.let("points", scaled * to.constant("stretch", self.stretch)), self.centres, to
        )
        if self.smooth:
            return to.apply("exp", squares * -0.5)
        distance = to.let(
            "distance", to.apply("sqrt", to.apply("maximum", squares, to.constant("zero", np.array(0.0))))
        )
        return (distance + 1.0) * to.apply("exp", distance * -1.0)


class Encoding(Scale):
    """Entry j scales feature[source[j]]. The inputs are those entries, and then their `expansion`."""

    source: Array
    expansion: Annotated[Products | Radial, Field(discriminator="kind")] | None = None

    @model_validator(mode="after")
    def _fits(self) -> Self:
        require(self.source.dtype.kind == "i" and len(self.source), "sources must be whole numbers")
        require(not self.expansion or self.expansion.fits(len(self.source)), "an expansion does not fit")
        return self

    @property
    def width(self) -> int:
        return len(self.source) + (self.expansion.width if self.expansion else 0)

    def reads_within(self, features: int) -> bool:
        return bool(self.source.min() >= 0 and max(self.source.max(), self.anchor.max()) < features)

    def scaled(self, features: Value, to: Language = NUMPY) -> Value:
        scaled = self.apply(to.columns(features, "source", self.source), features, to)
        return (
            to.let("expanded", to.apply("join", scaled, self.expansion(scaled, to)))
            if self.expansion
            else scaled
        )

    def encode(self, features: Floats, dtype: DTypeLike = np.float64) -> Floats:
        """(rows, width + 1), with the last column of ones that the core expects."""
        inputs = np.empty((len(features), self.width + 1), dtype)
        inputs[:, -1] = 1
        for rows in slices(len(features), BLOCK_CELLS // inputs.shape[1]):
            inputs[rows, :-1] = self.scaled(features[rows])
        return inputs
