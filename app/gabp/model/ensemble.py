"""From features to predictions: groups of networks, each with its own scaling, averaged by their shares."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import DTypeLike
from pydantic import Field, PositiveInt, model_validator

from gabp.core.arrays import Floats
from gabp.core.network.evaluation import forward_work
from gabp.core.network.passes import forward
from gabp.core.network.shape import Shape
from gabp.core.parallel import slices, spread
from gabp.model.parts import Array, Part, require

BLOCK_CELLS = 100_000
# Keeps the outputs of a classifier without softmax positive, so that they can be made to sum to 1.
SMALLEST_SCORE = 1e-9


class Scale(Part):
    """Between a quantity v and the scaled z that a network sees, entry by entry:

        v = quantity - feature[anchor]     where anchor >= 0: a forecast's change from the last value
        v = asinh(v / knee)                where knee > 0: logarithmic well above the knee, linear below it
        z = clip((v - offset) * scale, low, high)

    Clipping to [0, 1] on neighbouring intervals makes a piecewise-linear encoding of one input.
    """

    anchor: Array
    knee: Array
    offset: Array
    scale: Array
    low: Array
    high: Array

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        arrays = [getattr(self, name) for name in type(self).model_fields]
        require(self.scale.ndim == 1, "a scale must be a list")
        require(
            all(array.shape == self.scale.shape for array in arrays), "the lists of a scale differ in length"
        )
        require(self.anchor.dtype.kind == "i", "anchors must be whole numbers")
        require(np.isfinite([self.knee, self.offset, self.scale]).all(), "a scale is not finite")
        return self

    @cached_property
    def anchored(self) -> Floats:
        return np.flatnonzero(self.anchor >= 0)

    @cached_property
    def warped(self) -> Floats:
        return np.flatnonzero(self.knee > 0)

    @cached_property
    def clips(self) -> bool:
        return bool(np.isfinite([self.low, self.high]).any())

    def apply(self, quantities: Floats, features: Floats) -> Floats:
        """Overwrites the (rows, entries) `quantities`."""
        if len(self.anchored):
            quantities[:, self.anchored] -= features[:, self.anchor[self.anchored]]
        if len(self.warped):
            quantities[:, self.warped] = np.arcsinh(quantities[:, self.warped] / self.knee[self.warped])
        quantities -= self.offset
        quantities *= self.scale
        return self._clip(quantities)

    def undo(self, scaled: Floats, features: Floats) -> Floats:
        """Overwrites the (..., rows, entries) `scaled`."""
        quantities = self._clip(scaled)
        quantities /= self.scale
        quantities += self.offset
        if len(self.warped):
            quantities[..., self.warped] = np.sinh(quantities[..., self.warped]) * self.knee[self.warped]
        if len(self.anchored):
            quantities[..., self.anchored] += features[:, self.anchor[self.anchored]]
        return quantities

    def _clip(self, values: Floats) -> Floats:
        if self.clips:
            np.minimum(np.maximum(values, self.low, out=values), self.high, out=values)
        return values


class Encoding(Scale):
    """A network's inputs: entry j scales feature[source[j]]."""

    source: Array

    def encode(self, features: Floats, dtype: DTypeLike = np.float64) -> Floats:
        """(rows, entries + 1), with the last column of ones that the core expects."""
        inputs = np.empty((len(features), len(self.source) + 1), dtype)
        inputs[:, -1] = 1
        for rows in slices(len(features), BLOCK_CELLS // inputs.shape[1]):
            inputs[rows, :-1] = self.apply(features[rows].take(self.source, axis=1), features[rows])
        return inputs


class Group(Part):
    """Networks of one shape. Their outputs are unscaled, or made into probabilities, and then averaged."""

    encoding: Encoding
    target_scale: Scale | None  # None for classes
    sizes: tuple[PositiveInt, ...] = Field(min_length=2)
    activation: Literal["tanh", "logistic", "relu", "linear"]
    output_activation: Literal["linear", "logistic", "tanh", "softmax"]
    weights: Array  # (members, length), laid out as `Shape` says
    share: float = Field(1.0, gt=0)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(self.encoding.source.dtype.kind == "i", "sources must be whole numbers")
        require(len(self.encoding.source) == self.sizes[0], "the encoding does not fit the network")
        require(self.weights.ndim == 2 and len(self.weights), "there are no weights")
        require(self.weights.shape[1] == self.shape.length, "the weights do not fit the network")
        require(np.isfinite(self.weights).all(), "a weight is not finite")
        if self.target_scale:
            require(
                len(self.target_scale.scale) == self.sizes[-1], "the target scale does not fit the network"
            )
            require(self.target_scale.scale.all(), "a target's scale is 0")
        return self

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.sizes, self.activation, self.output_activation)

    @cached_property
    def layers(self) -> list[Floats]:
        """In float64: (members, units, inputs + 1) for each layer, the bias last."""
        return [np.array(layer, np.float64) for layer in self.shape.layers(self.weights)]

    def predict(self, features: Floats) -> Floats:
        outputs = forward(self.shape, self.layers, self.encoding.encode(features).T)[0][-1].mT
        if self.target_scale:
            outputs = self.target_scale.undo(outputs, features)
        elif self.output_activation != "softmax":
            outputs = np.maximum(outputs, SMALLEST_SCORE)
            outputs /= outputs.sum(axis=2, keepdims=True)
        return np.asarray(outputs[0] if len(outputs) == 1 else outputs.sum(axis=0) / len(outputs))


def prediction_work(groups: Sequence[Group], rows: int) -> float:
    return sum(len(group.weights) * forward_work(group.shape, rows) for group in groups)


def blend(groups: Sequence[Group], features: Floats) -> Floats:
    """(rows, outputs): the targets in their own units, or the classes' probabilities. The shares sum to 1."""

    def block(rows: slice) -> Floats:
        own = features[rows]
        total = groups[0].predict(own)
        total *= groups[0].share
        for group in groups[1:]:
            total += group.share * group.predict(own)
        return total

    if len(features) <= 256:
        return block(slice(None))
    widest = max(len(group.weights) * group.shape.units + group.sizes[0] for group in groups)
    blocks = slices(len(features), max(256, BLOCK_CELLS // widest))
    return np.concatenate(spread(block, blocks, prediction_work(groups, len(features))))
