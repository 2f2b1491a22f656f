"""A network's shape, and the layout of its weights."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gabp.core.arrays import Floats

SMALLEST_PROBABILITY = 1e-15
ACTIVATIONS = ("linear", "tanh", "logistic", "relu", "softmax")
LINEAR, TANH, LOGISTIC, RELU, SOFTMAX = range(len(ACTIVATIONS))
# An activation costs about as much as this many multiply-adds.
ACTIVATION_WORK = 16
# A layer, for compiled code. Its inputs count the bias. Signals are rows: each layer's units, then ones.
_LAYER = np.dtype(
    [(name, np.intp) for name in ("inputs", "units", "activation", "first_weight", "first_row")]
)


@dataclass(frozen=True)
class Shape:
    """A network is one flat vector: layer by layer, unit by unit, each unit's weights and then its bias.

    A softmax output is trained on cross-entropy, any other on squared error.
    """

    sizes: tuple[int, ...]  # inputs, each hidden layer, outputs
    activation: str = "tanh"
    output_activation: str = "linear"

    @cached_property
    def length(self) -> int:
        return sum(units * (inputs + 1) for inputs, units in pairwise(self.sizes))

    @cached_property
    def units(self) -> int:
        return sum(self.sizes[1:])

    @property
    def outputs(self) -> int:
        return self.sizes[-1]

    @cached_property
    def table(self) -> NDArray[Any]:
        names = [self.activation] * (len(self.sizes) - 2) + [self.output_activation]
        layers, weight, row = [], 0, 0
        for (inputs, units), name in zip(pairwise(self.sizes), names, strict=True):
            layers.append((inputs + 1, units, ACTIVATIONS.index(name), weight, row))
            weight, row = weight + units * (inputs + 1), row + units + 1
        return np.array(layers, _LAYER)

    def layers(self, weights: Floats) -> list[Floats]:
        """Views of (members, length) as one (members, units, inputs + 1) array for each layer."""
        layers, start = [], 0
        for inputs, units in pairwise(self.sizes):
            stop = start + units * (inputs + 1)
            layers.append(weights[:, start:stop].reshape(len(weights), units, inputs + 1))
            start = stop
        return layers


def forward_work(shape: Shape, rows: int) -> float:
    return float(rows * (shape.length + ACTIVATION_WORK * shape.units))


def loss_divisor(shape: Shape, rows: int) -> int:
    """Turns a total error into the loss: the mean squared error, or the mean cross-entropy."""
    return rows * (2 if shape.output_activation == "softmax" else shape.outputs)
