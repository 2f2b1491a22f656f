"""The Jacobian J of a population's residuals, held as the factors that back-propagation gives.

The slope of residual r with respect to the weight from input i to unit u is delta[u, r] * signal[i, r], so
products with J need never build it. Under a softmax the residuals are those whose J'J is the Gauss-Newton
matrix of the cross-entropy and whose J'r is its gradient.
"""

from dataclasses import dataclass

import numpy as np

from gabp.core.arrays import Floats, Indices
from gabp.core.network.activations import ACTIVATIONS
from gabp.core.network.passes import SMALLEST_PROBABILITY, backward, forward, gather_gradient, weigh
from gabp.core.network.shape import Shape


@dataclass(frozen=True)
class Jacobian:
    shape: Shape
    signals: list[Floats]  # what each layer receives: (..., inputs, residuals)
    deltas: list[Floats]  # (members, units, residuals)
    residuals: Floats  # (members, outputs * rows): output minus target, output by output

    def of(self, members: Indices) -> "Jacobian":
        if len(members) == len(self.residuals):
            return self
        signals = [signal if signal.ndim == 2 else signal[members] for signal in self.signals]
        return Jacobian(
            self.shape, signals, [delta[members] for delta in self.deltas], self.residuals[members]
        )

    def transposed(self) -> Floats:
        """J' in full: (members, weights, residuals)."""
        members, count = self.residuals.shape
        full = np.empty((members, self.shape.length, count), self.residuals.dtype)
        start = 0
        for signal, delta, inputs in zip(self.signals, self.deltas, self.shape.sizes, strict=False):
            stop = start + delta.shape[1] * (inputs + 1)
            layer = full[:, start:stop].reshape(members, -1, inputs + 1, count)
            received = np.ascontiguousarray(signal[..., None, :inputs, :])
            np.multiply(delta[:, :, None], received, out=layer[:, :, :-1])
            layer[:, :, -1] = delta
            start = stop
        return full

    def gram(self) -> Floats:
        """J J': (members, residuals, residuals)."""
        gram = self.deltas[0].mT @ self.deltas[0]
        gram *= self.signals[0].mT @ self.signals[0]
        for signal, delta in zip(self.signals[1:], self.deltas[1:], strict=True):
            gram += (delta.mT @ delta) * (signal.mT @ signal + 1)
        return gram

    def squared_size(self) -> Floats:
        """The sum of J's squared entries, for each member."""
        parts = zip(self.signals, self.deltas, self.shape.sizes, strict=False)
        return np.asarray(
            sum(
                np.vecdot(np.square(delta).sum(axis=1), np.square(signal[..., :inputs, :]).sum(axis=-2) + 1)
                for signal, delta, inputs in parts
            )
        )

    def times(self, direction: Floats) -> Floats:
        """J v for a (members, weights) direction."""
        parts = zip(self.shape.layers(direction), self.signals, self.deltas, strict=True)
        return np.asarray(sum((weigh(layer, signal) * delta).sum(axis=1) for layer, signal, delta in parts))

    def transposed_times(self, coefficients: Floats) -> Floats:
        """J'c for (members, residuals) coefficients."""
        product = np.empty((len(coefficients), self.shape.length), self.residuals.dtype)
        deltas = [delta * coefficients[:, None] for delta in self.deltas]
        gather_gradient(self.signals, deltas, self.shape.layers(product))
        return product


def linearise(
    shape: Shape, weights: Floats, inputs: Floats, targets: Floats, importance: Floats | None = None
) -> Jacobian:
    layers = shape.layers(weights)
    signals, _ = forward(shape, layers, inputs)
    outputs = signals.pop()
    members, width, _ = outputs.shape
    residuals = outputs - targets
    # seed[m, u, o, row] is the slope of residual (o, row) with respect to output unit u's net input.
    identity = np.eye(width, dtype=outputs.dtype)[None, :, :, None]
    if shape.output_activation == "softmax":
        root = np.sqrt(np.maximum(outputs, SMALLEST_PROBABILITY))
        seed = (identity - outputs[:, :, None]) * root[:, None]
        residuals /= root
    else:
        slope = ACTIVATIONS[shape.output_activation].slope
        seed = identity * (slope(outputs) if slope else np.ones_like(outputs))[:, None]
    if importance is not None:
        residuals *= np.sqrt(importance)
        seed = seed * np.sqrt(importance)[..., None, :, :]
    if width > 1:
        signals = [np.tile(signal, width) for signal in signals]
    deltas = backward(shape, layers, signals[1:], seed.reshape(members, width, -1))
    return Jacobian(shape, signals, deltas, residuals.reshape(members, -1))
