"""Where the training rows lie. It is a summary: each centre stands for several rows."""

from typing import Self

import numpy as np
from pydantic import model_validator

from gabp.model.encoding import Encoding, squared_distances
from gabp.model.operations import NUMPY, Language, Value
from gabp.model.parts import Array, Part, require


class Region(Part):
    encoding: Encoding
    axes: Array  # (entries, axes): along these the rows are uncorrelated, and equally spread
    centres: Array  # (centres, axes)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(self.centres.ndim == 2 and self.centres.size, "the region has no centre")
        require(self.axes.shape == (self.encoding.width, self.centres.shape[1]), "the region does not fit")
        require(np.isfinite(self.axes).all() and np.isfinite(self.centres).all(), "the region is not finite")
        return self

    def remoteness(self, features: Value, to: Language = NUMPY) -> Value:
        """(rows, 1): the squared distance to the nearest centre. Half the training rows are within 1."""
        points = to.let("points", self.encoding.scaled(features, to) @ to.constant("axes", self.axes))
        return to.apply("row_min", squared_distances(points, self.centres, to))
