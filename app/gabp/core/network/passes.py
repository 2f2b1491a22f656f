"""The forward and backward pass over one block of members and rows. Signals are (members, units, rows)."""

from collections.abc import Sequence

import numpy as np

from gabp.core.arrays import Floats
from gabp.core.network.activations import ACTIVATIONS
from gabp.core.network.shape import Shape

SMALLEST_PROBABILITY = 1e-15


def weigh(layer: Floats, signal: Floats) -> Floats:
    """A layer's net input. The network's own inputs end in a row of ones; a hidden signal does not."""
    if signal.shape[-2] < layer.shape[2]:
        net: Floats = layer[:, :, :-1] @ signal
        net += layer[:, :, -1:]
    elif signal.ndim == 2:
        # Shared inputs make it one large product for the whole population.
        net = (layer.reshape(-1, layer.shape[2]) @ signal).reshape(*layer.shape[:2], -1)
    else:
        net = layer @ signal
    return net


def forward(
    shape: Shape, layers: Sequence[Floats], inputs: Floats, dropout: Sequence[Floats] = ()
) -> tuple[list[Floats], list[Floats]]:
    """What each layer receives, then the output; and each hidden layer's activation before `dropout`."""
    signals, activations = [inputs], []
    activate = ACTIVATIONS[shape.activation].apply
    for depth, layer in enumerate(layers[:-1]):
        net = weigh(layer, signals[-1])
        activate(net)
        activations.append(net)
        signals.append(net * dropout[depth] if dropout else net)
    net = weigh(layers[-1], signals[-1])
    ACTIVATIONS[shape.output_activation].apply(net)
    signals.append(net)
    return signals, activations


def total_error(shape: Shape, outputs: Floats, targets: Floats, importance: Floats | None = None) -> Floats:
    """Each member's sum of squared errors, or twice its cross-entropy: both have the slope 2(y - t)."""
    if shape.output_activation == "softmax":
        surprise = np.log(np.maximum(outputs, SMALLEST_PROBABILITY))
        surprise *= targets if importance is None else targets * importance
        return np.asarray(-2 * surprise.sum(axis=(1, 2)))
    errors = outputs - targets if importance is None else (outputs - targets) * np.sqrt(importance)
    errors = errors.reshape(len(outputs), -1)
    return np.asarray(np.vecdot(errors, errors))


def loss_divisor(shape: Shape, rows: int) -> int:
    """Turns a total error into the loss: the mean squared error, or the mean cross-entropy."""
    return rows * (2 if shape.output_activation == "softmax" else shape.outputs)


def output_delta(shape: Shape, outputs: Floats, targets: Floats, importance: Floats | None = None) -> Floats:
    """The slope of half the total error with respect to the last layer's net input."""
    delta: Floats = outputs - targets if importance is None else (outputs - targets) * importance
    if slope := ACTIVATIONS[shape.output_activation].slope:
        delta *= slope(outputs)
    return delta


def backward(
    shape: Shape,
    layers: Sequence[Floats],
    activations: Sequence[Floats],
    delta: Floats,
    dropout: Sequence[Floats] = (),
) -> list[Floats]:
    """Carries a slope with respect to the last net input back to that of every layer, first layer first."""
    deltas = [delta]
    slope = ACTIVATIONS[shape.activation].slope
    for depth in reversed(range(len(activations))):
        outgoing = layers[depth + 1][:, :, :-1].mT
        # NumPy does not hand a product over one unit to BLAS, and einsum beats its fallback.
        single = outgoing.shape[2] == 1
        delta = np.einsum("mu,mr->mur", outgoing[:, :, 0], delta[:, 0]) if single else outgoing @ delta
        if slope:
            delta *= slope(activations[depth])
        if dropout:
            delta *= dropout[depth]
        deltas.append(delta)
    return deltas[::-1]


def gather_gradient(signals: Sequence[Floats], deltas: Sequence[Floats], into: Sequence[Floats]) -> None:
    """Writes each weight's slope, summed over the rows, into arrays shaped like the layers."""
    np.matmul(deltas[0], signals[0].mT, out=into[0])
    ones = np.ones(deltas[0].shape[2], deltas[0].dtype)
    for signal, delta, layer in zip(signals[1:], deltas[1:], into[1:], strict=False):
        np.matmul(delta, signal.mT, out=layer[:, :, :-1])
        layer[:, :, -1] = delta @ ones
