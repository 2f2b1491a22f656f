"""The way from raw values to predictions, said once in operations that every export's language has.

It mirrors `to_features` and `blend`, and leaves out each step that the model does not use.
"""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from gabp.core.arrays import Floats, Indices
from gabp.model.ensemble import SMALLEST_SCORE, Group, Scale
from gabp.model.inputs import UNSEEN, Input

NO_CODE = -2.0  # the position of no category


class Language(Protocol):
    """A value is whatever text stands for a (rows, columns) matrix: an expression, or a tensor's name."""

    def constant(self, name: str, array: Floats) -> str:
        """A number, a row or a matrix. With three axes, one matrix for each member of `mean`."""

    def apply(self, operation: str, *values: str) -> str: ...

    def columns(self, value: str, name: str, positions: Indices) -> str: ...

    def let(self, name: str, value: str) -> str:
        """Gives the value a name, where the language has variables."""

    def mean(self, members: int, member: Callable[[], str]) -> str: ...


def write_features(to: Language, inputs: Sequence[Input], raw: str) -> str:
    """A mark for gaps is like the indicator of a category that never occurs, which a gap fills with 1."""
    owners, fills, codes, unseen = list[int](), list[float](), list[float](), list[float]()
    for position, one in enumerate(inputs):
        is_text, marks = one.type == "text", int(one.flags_gaps)
        owners += [position] * one.width
        fills += [*one.fill, *[1.0] * marks]
        codes += [*(range(len(one.fill)) if is_text else [np.inf]), *[NO_CODE] * marks]
        unseen += [UNSEEN if is_text else np.inf] * len(one.fill) + [np.inf] * marks
    indicators = np.isfinite(codes)
    if len(owners) > len(inputs):
        raw = to.let("raw", to.columns(raw, "feature_input", np.array(owners)))
    absent, present = to.apply("isnan", raw), raw
    if UNSEEN in unseen:
        absent = to.apply("or", absent, to.apply("equal", raw, to.constant("unseen_code", np.array(unseen))))
    if indicators.any():
        matches = to.apply("number", to.apply("equal", raw, to.constant("category_code", np.array(codes))))
        present = to.let("present", to.apply("where", to.constant("is_indicator", indicators), matches, raw))
    return to.let("features", to.apply("where", absent, to.constant("gap_fill", np.array(fills)), present))


class _Scaling:
    """The steps of a `Scale`, in either direction, on the variable `variable`."""

    def __init__(self, to: Language, scale: Scale, prefix: str, variable: str, features: str) -> None:
        self.to, self.scale, self.prefix, self.variable, self.features = to, scale, prefix, variable, features

    def apply(self, value: str) -> str:
        value = self._warp("divide", "asinh", self._anchor("subtract", value))
        centred = self._with("subtract", value, "offset", self.scale.offset)
        return self._clip(
            self.to.let(self.variable, self._with("multiply", centred, "scale", self.scale.scale))
        )

    def undo(self, value: str) -> str:
        spread = self._with("divide", self._clip(value), "scale", self.scale.scale)
        value = self.to.let(self.variable, self._with("add", spread, "offset", self.scale.offset))
        return self._anchor("add", self._warp("sinh", "multiply", value))

    def _with(self, operation: str, value: str, name: str, array: Floats) -> str:
        return self.to.apply(operation, value, self.to.constant(self.prefix + name, array))

    def _anchor(self, operation: str, value: str) -> str:
        if not len(self.scale.anchored):
            return value
        anchors = self.to.columns(self.features, f"{self.prefix}anchor", np.maximum(self.scale.anchor, 0))
        anchors = self._with("multiply", anchors, "anchored", (self.scale.anchor >= 0).astype(np.float64))
        return self.to.let(self.variable, self.to.apply(operation, value, anchors))

    def _warp(self, first: str, second: str, value: str) -> str:
        if not len(self.scale.warped):
            return value
        warps, warped = self.scale.knee > 0, value
        knee = self.to.constant(f"{self.prefix}knee", np.where(warps, self.scale.knee, 1.0))
        for operation in (first, second):
            warped = self.to.apply(operation, warped, *[knee] * (not operation.endswith("sinh")))
        where = self.to.constant(f"{self.prefix}warped", warps)
        return self.to.let(self.variable, self.to.apply("where", where, warped, value))

    def _clip(self, value: str) -> str:
        if not self.scale.clips:
            return value
        raised = self._with("maximum", value, "low", self.scale.low)
        return self.to.let(self.variable, self._with("minimum", raised, "high", self.scale.high))


def _write_network(to: Language, group: Group, prefix: str, scaled: str, features: str) -> str:
    signal, layers = scaled, group.shape.layers(group.weights)
    for depth, layer in enumerate(layers, 1):
        matrix = layer.mT if len(layer) > 1 else layer[0].T  # (inputs + 1, units)
        weighted = to.apply("matmul", signal, to.constant(f"{prefix}weights{depth}", matrix[..., :-1, :]))
        signal = to.apply("add", weighted, to.constant(f"{prefix}biases{depth}", matrix[..., -1:, :]))
        last = depth == len(layers)
        if (activation := group.output_activation if last else group.activation) != "linear":
            signal = to.apply(activation, signal)
        signal = to.let("output" if last else "hidden", signal)
    if group.target_scale:
        return _Scaling(to, group.target_scale, f"{prefix}target_", "output", features).undo(signal)
    if group.output_activation == "softmax":
        return signal
    smallest = to.constant(f"{prefix}smallest_score", np.array(SMALLEST_SCORE))
    signal = to.let("output", to.apply("maximum", signal, smallest))
    return to.let("output", to.apply("divide", signal, to.apply("row_sum", signal)))


def _write_group(to: Language, group: Group, prefix: str, features: str) -> str:
    sources = to.let("scaled", to.columns(features, f"{prefix}input_feature", group.encoding.source))
    scaled = _Scaling(to, group.encoding, f"{prefix}input_", "scaled", features).apply(sources)

    def member() -> str:
        return _write_network(to, group, prefix, scaled, features)

    return member() if len(group.weights) == 1 else to.mean(len(group.weights), member)


def write_blend(to: Language, groups: Sequence[Group], features: str) -> str:
    if len(groups) == 1:
        return _write_group(to, groups[0], "", features)
    total = ""
    for number, group in enumerate(groups, 1):
        prefix = f"group{number}_"
        output = _write_group(to, group, prefix, features)
        part = to.apply("multiply", to.constant(f"{prefix}share", np.array(group.share)), output)
        total = to.let("blend", to.apply("add", total, part) if total else part)
    return total
