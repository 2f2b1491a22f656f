"""The kinds of member that a model blends. Each predicts, and writes itself for an export."""

from abc import abstractmethod
from functools import cached_property
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from gabp.core.arrays import Floats
from gabp.core.network.evaluation import forward_work
from gabp.core.network.passes import forward
from gabp.core.network.shape import Shape
from gabp.model.encoding import Encoding
from gabp.model.operations import NUMPY, Export, Language, Value
from gabp.model.parts import Array, Part, require
from gabp.model.scale import Scale

# Keeps the outputs of a classifier without softmax positive, so that they can be made to sum to 1.
SMALLEST_SCORE = 1e-9


class BaseMember(Part):
    """From (rows, features) to (rows, outputs): targets in their own units, or classes' probabilities."""

    encoding: Encoding
    target_scale: Scale | None  # None for classes
    share: float = Field(1.0, gt=0)

    def reads_within(self, features: int) -> bool:
        anchored = self.target_scale.anchor.max() if self.target_scale else -1
        return self.encoding.reads_within(features) and bool(anchored < features)

    @property
    @abstractmethod
    def outputs(self) -> int: ...

    @property
    @abstractmethod
    def work(self) -> float:
        """Multiply-adds for a row."""

    @property
    @abstractmethod
    def cells(self) -> int:
        """Intermediate values for a row."""

    @abstractmethod
    def predict(self, features: Floats) -> Floats: ...

    @abstractmethod
    def write(self, features: Value, to: Export) -> Value: ...


class Networks(BaseMember):
    """Networks of one shape. Their outputs are unscaled, or made into probabilities, and then averaged."""

    kind: Literal["networks"] = "networks"
    sizes: tuple[PositiveInt, ...] = Field(min_length=2)
    activation: Literal["tanh", "logistic", "relu", "linear"]
    output_activation: Literal["linear", "logistic", "tanh", "softmax"]
    weights: Array  # (networks, length), laid out as `Shape` says

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(self.encoding.width == self.sizes[0], "the encoding does not fit the network")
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
        """In float64: (networks, units, inputs + 1) for each layer, the bias last."""
        return [np.array(layer, np.float64) for layer in self.shape.layers(self.weights)]

    @property
    def outputs(self) -> int:
        return self.sizes[-1]

    @property
    def work(self) -> float:
        return len(self.weights) * forward_work(self.shape, 1)

    @property
    def cells(self) -> int:
        return len(self.weights) * self.shape.units + self.sizes[0]

    def finish(self, outputs: Value, features: Value, to: Language) -> Value:
        if self.target_scale:
            return self.target_scale.undo(outputs, features, to)
        if self.output_activation == "softmax":
            return outputs
        scores = to.let(
            "scores", to.apply("maximum", outputs, to.constant("smallest", np.array(SMALLEST_SCORE)))
        )
        return scores / to.apply("row_sum", scores)

    def predict(self, features: Floats) -> Floats:
        outputs = forward(self.shape, self.layers, self.encoding.encode(features).T)[0][-1].mT
        outputs = self.finish(outputs, features, NUMPY)
        return np.asarray(outputs[0] if len(outputs) == 1 else outputs.sum(axis=0) / len(outputs))

    def write(self, features: Value, to: Export) -> Value:
        scaled, layers = self.encoding.scaled(features, to), self.shape.layers(self.weights)

        def network() -> Value:
            signal = scaled
            for depth, layer in enumerate(layers, 1):
                matrix = layer.mT if len(layer) > 1 else layer[0].T  # (inputs + 1, units)
                signal = signal @ to.constant("weights", matrix[..., :-1, :]) + to.constant(
                    "biases", matrix[..., -1:, :]
                )
                activation = self.output_activation if depth == len(layers) else self.activation
                signal = to.let("layer", signal if activation == "linear" else to.apply(activation, signal))
            return self.finish(signal, features, to)

        return network() if len(self.weights) == 1 else to.mean(len(self.weights), network)


Member: TypeAlias = Annotated[Networks, Field(discriminator="kind")]
