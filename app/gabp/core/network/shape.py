"""A network's shape, and the layout of its weights."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from gabp.core.arrays import Floats

SMALLEST_PROBABILITY = 1e-15  # near the rounding error of a float64 at 1; it keeps a logarithm finite
ACTIVATIONS = ("linear", "tanh", "logistic", "relu", "softmax")
LINEAR, TANH, LOGISTIC, RELU, SOFTMAX = range(len(ACTIVATIONS))
# An activation costs about as much as this many multiply-adds.
ACTIVATION_WORK = 16
# A gradient costs three forward passes: that pass, the one back, and the products of signals and deltas.
GRADIENT_PASSES = 3

_LAYER = np.dtype(
    [
        ("inputs", np.intp),  # including the 1 that the bias multiplies
        ("units", np.intp),
        ("activation", np.intp),  # an index into ACTIVATIONS
        ("first_weight", np.intp),  # in the network's flat vector
        ("first_line", np.intp),  # among the signals and deltas, where a layer has its units and a spare line
    ]
)
Layers: TypeAlias = Any  # an array of `_LAYER` records, whose fields compiled code reads as attributes


@dataclass(frozen=True)
class Shape:
    """The sizes and activations of a feed-forward network.

    Its weights are one flat vector: layer by layer, unit by unit, each unit's weights and then its bias.
    A softmax output is trained on cross-entropy, any other on squared error.
    """

    sizes: tuple[int, ...]  # inputs, each hidden layer, outputs
    activation: str = "tanh"
    output_activation: str = "linear"

    @cached_property
    def length(self) -> int:
        """The number of weights, including the biases."""
        return sum(units * (inputs + 1) for inputs, units in pairwise(self.sizes))

    @cached_property
    def units(self) -> int:
        """The number of hidden and output units."""
        return sum(self.sizes[1:])

    @property
    def outputs(self) -> int:
        """The number of output units."""
        return self.sizes[-1]

    @property
    def free_outputs(self) -> int:
        """The number of residuals in a row. Probabilities add up to 1, so under a softmax it is one fewer."""
        return self.outputs - 1 if self.output_activation == "softmax" else self.outputs

    @property
    def activations(self) -> list[str]:
        """The activation of each layer."""
        hidden_layers = len(self.sizes) - 2
        return [self.activation] * hidden_layers + [self.output_activation]

    @cached_property
    def layer_table(self) -> Layers:
        """The layers as compiled code takes them."""
        layers = []
        first_weight = 0
        first_line = 0
        for (inputs, units), activation in zip(pairwise(self.sizes), self.activations, strict=True):
            layers.append((inputs + 1, units, ACTIVATIONS.index(activation), first_weight, first_line))
            first_weight += units * (inputs + 1)
            first_line += units + 1
        return np.array(layers, _LAYER)

    def layers(self, weights: Floats) -> list[Floats]:
        """Return a view of (members, length) weights for each layer, as (members, units, inputs + 1)."""
        layers = []
        start = 0
        for inputs, units in pairwise(self.sizes):
            stop = start + units * (inputs + 1)
            layers.append(weights[:, start:stop].reshape(len(weights), units, inputs + 1))
            start = stop
        return layers


def forward_work(shape: Shape, rows: int) -> float:
    """Return the multiply-adds of a forward pass over so many rows."""
    return float(rows * (shape.length + ACTIVATION_WORK * shape.units))


def loss_divisor(shape: Shape, rows: int) -> int:
    """Return what turns a total error into the loss: the mean squared error, or the mean cross-entropy."""
    return rows * (2 if shape.output_activation == "softmax" else shape.outputs)
