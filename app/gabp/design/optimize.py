"""Finds the inputs that minimise, maximise or hit a model's prediction."""

from collections import deque
from collections.abc import Mapping, Sequence
from math import ceil, floor, isfinite
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from gabp.core.arrays import Floats
from gabp.core.parallel import running
from gabp.core.randomness import Stream
from gabp.core.search.catalogue import build_search
from gabp.core.search.loop import Search
from gabp.core.search.space import Box, Dimension
from gabp.errors import InvalidInputError, TooLargeError, unknown
from gabp.messages.fields import Text
from gabp.messages.message import Message, named
from gabp.messages.terms import ONE_VALUE
from gabp.model.binding import raw_values, warnings_for
from gabp.model.content import raw_label
from gabp.model.ensemble import prediction_work
from gabp.model.inputs import UNSEEN, Input
from gabp.model.model import Model
from gabp.model.predict import predict_raw
from gabp.spec.optimize import OptimizeRequest
from gabp.spec.searches import GeneticSpec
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
    interval: dict[str, dict[str, float]] | None = Field(description="Each target's interval.")
    interval_note: Text | None
    probabilities: dict[str, float] | None
    evaluations: int = Field(description="Candidates tried.")
    warnings: list[Text]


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
            raise unknown(Message("category of {name!r}:", name=one.name), label, one.categories, field)
        return position
    raw = float(raw_values([one], [{one.name: value}])[0, 0])
    if not isfinite(raw):
        raise InvalidInputError(
            "{name!r} needs {wanted}, not {value!r}.",
            field,
            name=one.name,
            wanted=ONE_VALUE[one.type],
            value=str(value)[:50],
        )
    return raw


def _range(one: Input, fixed: float | str | None, bounds: Sequence[float | str] | None) -> Dimension:
    if fixed is not None:
        if bounds:
            raise InvalidInputError(
                "{name!r} is both fixed and bounded. Choose one.", "bounds", name=one.name
            )
        value = _raw(one, fixed, "fixed")
        return Dimension(value, value)
    if not bounds:
        return Dimension(one.low, one.high, whole=one.whole or one.type == "text")
    values = [_raw(one, bound, "bounds") for bound in bounds]
    if one.type == "text":
        return Dimension.among(*values)
    if len(values) != 2 or values[0] > values[1]:
        raise InvalidInputError(
            "The bounds of {name!r} must be its lowest and its highest value.", "bounds", name=one.name
        )
    # A bound with a fraction shows that the input is not a count, whatever the training rows suggest.
    whole = one.whole and ceil(values[0]) == values[0] and floor(values[1]) == values[1]
    return Dimension(values[0], values[1], whole=whole)


def _output(model: Model, name: str | None) -> tuple[str, int]:
    names, what = model.classes or model.targets, Message("class") if model.classes else Message("target")
    if name is None and len(names) > 1:
        raise InvalidInputError(
            "Say which {what} to optimise, by setting target to one of {names}.",
            "target",
            what=what,
            names=named(names),
        )
    if (found := names[0] if name is None else match_name(name, names)) is None:
        raise unknown(what, name or "", names, "target")
    return found, names.index(found)


def _search(request: OptimizeRequest, genes: int) -> Search:
    """Normal steps are clipped, so they reach a bound exactly; the shrinking ones polish the result."""
    steps = [{"kind": "normal", "sigma": sigma} for sigma in (0.1, 0.01)]
    settings = request.model_dump(include={"population", "generations"}) | {
        "elites": 2,
        "shaping": {"kind": "rank"},
        "crossover": ["arithmetic", "uniform"],
        "mutation": ["uniform", *steps, "non_uniform"],
        "mutation_unit": "gene",
        "rates": {"kind": "fixed", "mutation": min(0.5, 1 / genes)},
    }
    return build_search(Box(genes), GeneticSpec.model_validate(settings).model_dump())


def _label(one: Input, value: float) -> Any:
    return int(value) if one.type == "number" and one.whole and value.is_integer() else raw_label(one, value)


def _corner_warnings(ranges: Sequence[Dimension], inputs: Sequence[Input], raw: Floats) -> list[str]:
    """Each input can be within its range while no training row is near all of them at once."""
    at_ends = [
        min(value - span.low, span.high - value) <= NEAR_ENOUGH * (span.high - span.low)
        for span, one, value in zip(ranges, inputs, raw.tolist(), strict=True)
        if span.low < span.high and one.type != "text"
    ]
    if sum(at_ends) < max(2, len(at_ends) / 2):
        return []
    return [
        Message(
            "{count} of the {free} free inputs are at an end of their range. Few training rows may "
            "lie near there, so confirm this result by a trial.",
            count=sum(at_ends),
            free=len(at_ends),
        )
    ]


def _range_warnings(model: Model, output: int, value: float) -> list[str]:
    if model.target_range is None:
        return []
    low, high = model.target_range[:, output]
    if max(low - value, value - high) <= SMALL_EXCESS * (high - low):
        return []
    return [
        Message(
            "The prediction is outside the training range of {target!r}, {low:.6g} to {high:.6g}, where "
            "its interval does not hold.",
            target=model.targets[output],
            low=low,
            high=high,
        )
    ]


def optimize(model: Model, request: OptimizeRequest) -> Optimum:
    if model.series:
        raise InvalidInputError("This model forecasts a series, so it has no inputs to choose.")
    if prediction_work(model.members, request.population * request.generations) > MOST_WORK:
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
        return np.column_stack([span.values(own) for span, own in zip(ranges, every.T, strict=True)])

    def loss(genes: Floats) -> Floats:
        values = model.outputs(model.features(decode(genes)))[:, output]
        spreads.append(np.ptp(values))
        if request.value is not None:
            return np.asarray(np.abs(values - request.value))
        return values if request.goal == "minimize" else -values

    with running(threads=1):
        state = deque(_search(request, len(free)).run(loss, Stream(request.seed)), maxlen=1)[0]
        raw = decode(state.best_point[None])
    best = predict_raw(model, raw)
    value = float(best.values[0, output])
    warnings: list[str] = [
        Message("{warning}.", warning=warning.message) for warning in warnings_for(model, raw)
    ]
    warnings += _corner_warnings(ranges, model.inputs, raw[0]) + _range_warnings(model, output, value)
    if request.value is not None and state.best_loss > NEAR_ENOUGH * max(spreads):
        warnings.append(
            Message(
                "No inputs within the bounds reach {value:.6g}; {nearest:.6g} is the nearest.",
                value=request.value,
                nearest=value,
            )
        )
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
