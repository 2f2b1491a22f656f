"""Random starting weights."""

import numpy as np

from gabp.core.arrays import Floats
from gabp.core.network.shape import Shape

# Half the interval in which an activation is far from flat, and the range of its output.
_ACTIVE = {"tanh": (2.0, -1.0, 1.0), "logistic": (4.0, 0.0, 1.0)}


def fan_in_uniform(shape: Shape, members: int, rng: np.random.Generator) -> Floats:
    """Uniform within 1/sqrt(inputs) of zero: small enough for wide and deep networks."""
    weights = rng.uniform(-1, 1, (members, shape.length))
    for layer in shape.layers(weights):
        layer /= np.sqrt(max(layer.shape[2] - 1, 1))
    return weights


def nguyen_widrow(shape: Shape, members: int, low: Floats, high: Floats, rng: np.random.Generator) -> Floats:
    """MATLAB's variant, which spreads the units' active regions over inputs that run from `low` to `high`.

    Linear and softmax layers after a sigmoid are uniform on [-1, 1].
    """
    if shape.activation not in _ACTIVE:
        return fan_in_uniform(shape, members, rng)
    weights = rng.uniform(-1, 1, (members, shape.length))
    layers = shape.layers(weights)
    names = [shape.activation] * (len(layers) - 1) + [shape.output_activation]
    for layer, name in zip(layers, names, strict=True):
        if name not in _ACTIVE:
            break
        half_width, floor, ceiling = _ACTIVE[name]
        units, varies = layer.shape[1], high > low
        length = half_width * 0.7 * units ** (1 / max(varies.sum(), 1))
        direction = layer[:, :, :-1] * varies
        direction /= np.maximum(np.linalg.norm(direction, axis=2, keepdims=True), 1e-300)
        spacing = np.linspace(-1, 1, units) if units > 1 else np.zeros(1)
        bias = length * spacing * np.sign(direction[:, :, varies.argmax()])
        stretch = 2 / np.where(varies, high - low, 2)  # x' = stretch * x + shift runs from -1 to 1
        shift = -1 - stretch * low
        layer[:, :, -1] = bias + length * direction @ shift
        layer[:, :, :-1] = length * direction * stretch
        low, high = np.full(units, floor), np.full(units, ceiling)
    return weights
