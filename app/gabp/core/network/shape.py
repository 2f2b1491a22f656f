"""A network's shape, and the layout of its weights."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from gabp.core.arrays import Floats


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

    def layers(self, weights: Floats) -> list[Floats]:
        """Views of (members, length) as one (members, units, inputs + 1) array for each layer."""
        layers, start = [], 0
        for inputs, units in pairwise(self.sizes):
            stop = start + units * (inputs + 1)
            layers.append(weights[:, start:stop].reshape(len(weights), units, inputs + 1))
            start = stop
        return layers
