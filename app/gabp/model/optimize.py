"""Finds the inputs that minimise, maximise or hit a model's prediction, with the same GA engine."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil, floor, isfinite
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from gabp.core.arrays import Floats
from gabp.core.genetic import crossover, mutation, rates, selection, shaping
from gabp.core.genetic.coding import RealCoding
from gabp.core.genetic.engine import Operators, evolve
from gabp.core.parallel import running
from gabp.core.randomness import Stream
from gabp.errors import InvalidInputError, TooLargeError, unknown
from gabp.model.binding import raw_values, warnings_for
from gabp.model.ensemble import blend, prediction_work
from gabp.model.inputs import UNSEEN, Input, to_features
from gabp.model.model import Model, raw_label
from gabp.model.predict import require_finite
from gabp.model.prediction import Prediction
from gabp.spec.optimize import OptimizeRequest
from gabp.tables.table import match_name, number_label

MOST_WORK = 2e11  # multiply-adds: some tens of seconds
NEAR_ENOUGH = 1e-3  # of the spread of the predictions that the search saw
SMALL_EXCESS = 0.05  # of the target's range: a true optimum is a little better than the best training row


class Optimum(BaseModel):
    inputs: dict[str, int | float | str] = Field(
        description="The best inputs found, the fixed ones included."
    )
    target: str = Field(description="The target, or the class, that was optimised.")
    value: float = Field(description="Its prediction, or its probability, at these inputs.")
    prediction: dict[str, int | float | str] = Field(description="Every target at these inputs.")
    interval: dict[str, dict[str, float]] | None = Field(description="Each target's 90 % interval.")
    interval_note: str | None
    probabilities: dict[str, float] | None
    evaluations: int = Field(description="Candidates tried.")
    warnings: list[str]


@dataclass(frozen=True)
class _Range:
    """The raw values that one input may take."""

    low: float
    high: float
    whole: bool = False
    choices: Floats | None = None

    def decode(self, genes: Floats) -> Floats:
        """Genes run from 0 to 1, and each whole number or category has an equal part of that."""
        if not self.whole:
            return np.asarray(np.clip(self.low * (1 - genes) + self.high * genes, self.low, self.high))
        levels = np.minimum(self.low + np.floor(genes * (self.high - self.low + 1)), self.high)
        return np.asarray(levels if self.choices is None else self.choices[levels.astype(np.intp)])


def _by_input(model: Model, given: Mapping[str, Any], field: str) -> dict[str, Any]:
    named = {}
    for name, value in given.items():
        if (found := match_name(name, model.input_names)) is None:
            raise unknown("input", name, model.input_names, field)
        named[found] = value
    return named


def _raw(one: Input, value: float | str, field: str) -> float:
    if one.type == "text":
        label = value if isinstance(value, str) else number_label(float(value))
        if (position := one.position(label)) == UNSEEN:
            raise unknown(f"category of {one.name!r}:", label, one.categories, field)
        return position
    raw = float(raw_values([one], [{one.name: value}])[0, 0])
    if not isfinite(raw):
        raise InvalidInputError(f"{one.name!r} needs a {one.type}, not {str(value)[:50]!r}.", field)
    return raw


def _range(one: Input, fixed: float | str | None, bounds: Sequence[float | str] | None) -> _Range:
    if fixed is not None:
        if bounds:
            raise InvalidInputError(f"{one.name!r} is both fixed and bounded. Choose one.", "bounds")
        value = _raw(one, fixed, "fixed")
        return _Range(value, value)
    if not bounds:
        return _Range(one.low, one.high, one.whole or one.type == "text")
    values = [_raw(one, bound, "bounds") for bound in bounds]
    if one.type == "text":
        return _Range(0, len(values) - 1, True, np.array(values))
    if len(values) != 2 or values[0] > values[1]:
        raise InvalidInputError(
            f"The bounds of {one.name!r} must be its lowest and its highest value.", "bounds"
        )
    # A bound with a fraction shows that the input is not a count, whatever the training rows suggest.
    whole = one.whole and ceil(values[0]) == values[0] and floor(values[1]) == values[1]
    return _Range(values[0], values[1], whole)


def _output(model: Model, name: str | None) -> tuple[str, int]:
    names, what = model.classes or model.targets, "class" if model.classes else "target"
    if name is None and len(names) > 1:
        listed = ", ".join(map(repr, names[:40]))
        raise InvalidInputError(
            f"Say which {what} to optimise, by setting target to one of {listed}.", "target"
        )
    if (found := names[0] if name is None else match_name(name, names)) is None:
        raise unknown(what, name or "", names, "target")
    return found, names.index(found)


def _operators(request: OptimizeRequest, genes: int) -> Operators:
    """Normal steps are clipped, so they reach a bound exactly; the shrinking ones polish the result."""
    return Operators(
        coding=RealCoding(genes, 0.0, 1.0),
        population=request.population,
        generations=request.generations,
        survivors=2,
        shaping=partial(shaping.rank, pressure=2.0),
        selection=partial(selection.tournament, size=3),
        crossovers=[partial(crossover.arithmetic, weight=None), crossover.uniform],
        sites=mutation.sites_by_gene,
        mutations=[
            mutation.uniform,
            partial(mutation.normal, sigma=0.1),
            partial(mutation.normal, sigma=0.01),
            partial(mutation.non_uniform, shape=3.0),
        ],
        points=1,
        rates=partial(rates.fixed, crossover=0.8, mutation=min(0.5, 1 / genes)),
    )


def _label(one: Input, value: float) -> Any:
    return int(value) if one.type == "number" and one.whole and value.is_integer() else raw_label(one, value)


def _corner_warnings(ranges: Sequence[_Range], inputs: Sequence[Input], raw: Floats) -> list[str]:
    """Each input can be within its range while no training row is near all of them at once."""
    at_ends = [
        min(value - span.low, span.high - value) <= NEAR_ENOUGH * (span.high - span.low)
        for span, one, value in zip(ranges, inputs, raw.tolist(), strict=True)
        if span.low < span.high and one.type != "text"
    ]
    if sum(at_ends) < max(2, len(at_ends) / 2):
        return []
    return [
        f"{sum(at_ends)} of the {len(at_ends)} free inputs are at an end of their range. "
        "Few training rows may lie near there, so confirm this result by a trial."
    ]


def _range_warnings(model: Model, output: int, value: float) -> list[str]:
    if model.target_range is None:
        return []
    low, high = model.target_range[:, output]
    if max(low - value, value - high) <= SMALL_EXCESS * (high - low):
        return []
    return [
        f"The prediction is outside the training range of {model.targets[output]!r}, "
        f"{low:.6g} to {high:.6g}, where its interval does not hold."
    ]


def optimize(model: Model, request: OptimizeRequest) -> Optimum:
    if model.series:
        raise InvalidInputError("This model forecasts a series, so it has no inputs to choose.")
    if prediction_work(model.groups, request.population * request.generations) > MOST_WORK:
        raise TooLargeError("This search is too long for so large a model. Lower generations or population.")
    name, output = _output(model, request.target)
    fixed, bounds = _by_input(model, request.fixed, "fixed"), _by_input(model, request.bounds, "bounds")
    ranges = [_range(one, fixed.get(one.name), bounds.get(one.name)) for one in model.inputs]
    free = [position for position, span in enumerate(ranges) if span.low < span.high]
    if not free:
        raise InvalidInputError("Every input is held at one value. Free at least one.", "fixed")
    spreads = []

    def decode(genes: Floats) -> Floats:
        every = np.zeros((len(genes), len(ranges)))
        every[:, free] = genes
        return np.column_stack([span.decode(own) for span, own in zip(ranges, every.T, strict=True)])

    def loss(genes: Floats) -> Floats:
        values = blend(model.groups, to_features(model.inputs, decode(genes)))[:, output]
        spreads.append(np.ptp(values))
        if request.value is not None:
            return np.asarray(np.abs(values - request.value))
        return values if request.goal == "minimize" else -values

    with running(threads=1):
        state = deque(evolve(_operators(request, len(free)), loss, Stream(request.seed)), maxlen=1)[0]
        raw = decode(state.best_genes[None])
        values = blend(model.groups, to_features(model.inputs, raw))
    require_finite(values, "Result")
    best, value = Prediction(model, values, model.radius, []), float(values[0, output])
    warnings = [f"{warning.message}." for warning in warnings_for(model, raw)]
    warnings += _corner_warnings(ranges, model.inputs, raw[0]) + _range_warnings(model, output, value)
    if request.value is not None and state.best_loss > NEAR_ENOUGH * max(spreads):
        warnings.append(f"No inputs within the bounds reach {request.value:.6g}; {value:.6g} is the nearest.")
    return Optimum(
        inputs={one.name: _label(one, own) for one, own in zip(model.inputs, raw[0].tolist(), strict=True)},
        target=name,
        value=value,
        prediction=best.predictions[0],
        interval=best.intervals[0] if best.intervals else None,
        interval_note=model.interval_note,
        probabilities=best.probabilities[0] if best.probabilities else None,
        evaluations=state.evaluations,
        warnings=warnings,
    )
