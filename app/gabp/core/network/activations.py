"""Activations. Each works in place on (members, units, rows); its slope is written in terms of its output."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gabp.core.arrays import Floats


@dataclass(frozen=True)
class Activation:
    apply: Callable[[Floats], object]
    slope: Callable[[Floats], Floats] | None  # None where the slope is 1, or is folded into the loss


def _logistic(signal: Floats) -> None:
    # By way of tanh, which cannot overflow and is the faster function.
    signal *= 0.5
    np.tanh(signal, out=signal)
    signal *= 0.5
    signal += 0.5


def _softmax(signal: Floats) -> None:
    signal -= signal.max(axis=-2, keepdims=True)
    np.exp(signal, out=signal)
    signal /= signal.sum(axis=-2, keepdims=True)


def _tanh_slope(output: Floats) -> Floats:
    slope: Floats = np.square(output)
    np.subtract(1, slope, out=slope)
    return slope


ACTIVATIONS: dict[str, Activation] = {
    "linear": Activation(lambda signal: None, None),
    "tanh": Activation(lambda signal: np.tanh(signal, out=signal), _tanh_slope),
    "logistic": Activation(_logistic, lambda output: output * (1 - output)),
    "relu": Activation(lambda signal: np.maximum(signal, 0, out=signal), lambda output: output > 0),
    "softmax": Activation(_softmax, None),
}
