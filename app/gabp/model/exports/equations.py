"""A single network in symbols: features x, scaled inputs z, hidden units h, outputs o and results y."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from gabp.core.arrays import Floats
from gabp.errors import InvalidInputError
from gabp.model.ensemble import SMALLEST_SCORE, Group, Scale
from gabp.model.inputs import Input
from gabp.model.model import Model

MOST_WEIGHTS = 10_000
DEFINITIONS = {
    "tanh": "tanh is MATLAB's tansig.",
    "logistic": "logistic(v) is 1 / (1 + exp(-v)), MATLAB's logsig.",
    "relu": "relu(v) is max(v, 0), MATLAB's poslin.",
}


def is_single(model: Model) -> bool:
    weights = model.groups[0].weights
    return len(model.groups) == len(weights) == 1 and weights.size <= MOST_WEIGHTS


def single_network(model: Model) -> Group:
    if not is_single(model):
        summary = model.summary()
        raise InvalidInputError(
            f"Weight tables and formulas are for one network of up to {MOST_WEIGHTS:,} weights, and this "
            f"model has {summary.networks} network{'s' * (summary.networks > 1)} with {summary.weights:,}. "
            "To get one, train again with the option single_network (--single-network), "
            "or with a method such as 'ga-bp'.",
            "format",
        )
    return model.groups[0]


def _meanings(one: Input) -> list[str]:
    if one.type == "text":
        meanings = [
            f"1 if {one.name!r} is {category!r}, else 0; {fill!r} if it is empty or new"
            for category, fill in zip(one.categories, one.fill, strict=True)
        ]
    else:
        meanings = [
            f"{one.name!r}{' in days since 1970' * (one.type == 'date')}; {one.fill[0]!r} if it is empty"
        ]
    return meanings + [f"1 if {one.name!r} is empty, else 0"] * one.flags_gaps


def features(model: Model) -> dict[str, str]:
    meanings = [meaning for one in model.inputs for meaning in _meanings(one)]
    if model.series:
        lags = product(range(1, model.series.window + 1), meanings)
        meanings = [f"{lag} step{'s' * (lag > 1)} back: {meaning}" for lag, meaning in lags]
    return dict(zip(_numbered("x", len(meanings)), meanings, strict=True))


def results(model: Model) -> dict[str, str]:
    meanings = [f"the probability that {model.targets[0]!r} is {label!r}" for label in model.classes]
    meanings = meanings or [repr(target) for target in model.targets]
    return dict(zip(_numbered("y", len(meanings)), meanings, strict=True))


def _numbered(letter: str, count: int) -> list[str]:
    return [f"{letter}{number}" for number in range(1, count + 1)]


def layers(group: Group) -> Iterator[tuple[list[str], list[str], str, Floats]]:
    """Each layer's inputs, units, activation and (units, inputs + 1) weights, short of any softmax."""
    inputs = _numbered("z", group.sizes[0])
    for depth, layer in enumerate(group.layers, 1):
        last = depth == len(group.layers)
        units = _numbered("o" if last else "h" if len(group.layers) == 2 else f"h{depth}_", layer.shape[1])
        activation = group.output_activation if last else group.activation
        yield inputs, units, activation.replace("softmax", "linear"), layer[0]
        inputs = units


def _plus(expression: str, number: float) -> str:
    return f"{expression} {'-' if number < 0 else '+'} {abs(float(number))!r}"


def _clipped(expression: str, scale: Scale, at: int) -> str:
    for function, limit in (("max", scale.low[at]), ("min", scale.high[at])):
        if np.isfinite(limit):
            expression = f"{function}({expression}, {float(limit)!r})"
    return expression


def input_equations(group: Group) -> dict[str, str]:
    scale, equations = group.encoding, {}
    for at, source in enumerate(scale.source):
        value = f"x{source + 1}" if scale.anchor[at] < 0 else f"(x{source + 1} - x{scale.anchor[at] + 1})"
        if scale.knee[at] > 0:
            value = f"asinh({value} / {float(scale.knee[at])!r})"
        equations[f"z{at + 1}"] = _clipped(
            f"({_plus(value, -scale.offset[at])}) * {float(scale.scale[at])!r}", scale, at
        )
    return equations


def result_equations(group: Group) -> dict[str, str]:
    outputs, scale = _numbered("o", group.sizes[-1]), group.target_scale
    if scale is None:
        score = "exp({})" if group.output_activation == "softmax" else f"max({{}}, {SMALLEST_SCORE})"
        scores = [score.format(output) for output in outputs]
        return {"total": " + ".join(scores)} | {
            f"y{at}": f"{own} / total" for at, own in enumerate(scores, 1)
        }
    equations = {}
    for at, output in enumerate(outputs):
        value = _plus(f"{_clipped(output, scale, at)} / {float(scale.scale[at])!r}", scale.offset[at])
        if scale.knee[at] > 0:
            value = f"sinh({value}) * {float(scale.knee[at])!r}"
        equations[f"y{at + 1}"] = value if scale.anchor[at] < 0 else f"{value} + x{scale.anchor[at] + 1}"
    return equations
