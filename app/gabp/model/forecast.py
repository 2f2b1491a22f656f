"""Forecasts several steps ahead, by feeding each prediction back as the newest value."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gabp.core.arrays import Floats, Indices
from gabp.errors import InvalidInputError
from gabp.messages.message import Message, named
from gabp.messages.terms import CONTENTS
from gabp.model.binding import Rows, as_table, raw_values, warnings_for
from gabp.model.calendar import Calendar, list_times, sorted_times
from gabp.model.content import ModelContent, Series
from gabp.model.ensemble import blend, write_blend
from gabp.model.members import Member
from gabp.model.operations import NUMPY, Language, Step, Value
from gabp.model.predict import require_finite
from gabp.model.prediction import Prediction
from gabp.spec.job import MAX_HORIZON
from gabp.tables.table import Table, match_name


def carried_forward(raw: Floats) -> Floats:
    """Each gap takes the last value before it, so that no later value reaches back."""
    latest = np.maximum.accumulate(np.where(np.isnan(raw), 0, np.arange(len(raw))[:, None]), axis=0)
    return np.take_along_axis(raw, latest, axis=0)


def windows(steps: Floats, positions: Indices, window: int) -> Floats:
    """The `window` steps before each position, newest first. The first step stands in for earlier ones."""
    earlier = np.maximum(positions[:, None] - np.arange(1, window + 1), 0)
    return np.asarray(steps[earlier].reshape(len(positions), -1))


def recurrence(predict: Callable[[Value], Value], to: Language, targets: int, features: int) -> Step:
    """One step of a forecast. Its prediction and its other inputs become the newest of the window."""

    def step(window: Value, known: Value) -> tuple[Value, Value]:
        values = to.let("predicted", predict(window))
        kept = np.r_[:targets, 2 * targets : targets + features]
        return to.columns(to.let("joined", to.apply("join", values, known, window)), "kept", kept), values

    return step


def roll(members: Sequence[Member], steps: Floats, origins: Indices, window: int, horizon: int) -> Floats:
    """(origins, horizon, targets). From an origin on, `steps` supplies only the other columns."""
    step = recurrence(partial(blend, members), NUMPY, members[0].outputs, window * steps.shape[1])
    ahead = steps[np.minimum(np.arange(horizon)[:, None] + origins, len(steps) - 1)]
    return np.ascontiguousarray(NUMPY.scan(step, windows(steps, origins, window), ahead).swapaxes(0, 1))


def write_forecast(model: ModelContent, window: Value, ahead: Value, to: Language) -> Value:
    """(steps, targets), from the first window as one row and the features of the steps ahead."""
    step = recurrence(lambda own: write_blend(model.members, own, to), to, len(model.targets), model.width)
    return to.scan(step, window, ahead)


def _stored_time(series: Series) -> Any:
    return (
        series.last_time if series.calendar.unit == "number" else np.datetime64(int(series.last_time), "ms")
    )


def _in_time_order(series: Series, table: Table, field: str) -> tuple[Indices, NDArray[Any] | None]:
    """The rows from the oldest on, and their times if the table has them."""
    if not (series.time_column and match_name(series.time_column, table.names)):
        return np.arange(table.rows), None
    order, times = sorted_times(table.column(series.time_column))
    if (times.dtype.kind == "M") == (series.calendar.unit == "number"):
        kind = CONTENTS["number" if series.calendar.unit == "number" else "date"]
        raise InvalidInputError(
            "In `{field}`, {time_column!r} must hold {kind}.",
            field,
            field=field,
            time_column=series.time_column,
            kind=kind,
        )
    return order, times


def _read_history(model: ModelContent, series: Series, history: Rows) -> tuple[Floats, Any, list[str]]:
    """Its last window of raw values, its last time if it has times, and warnings."""
    if getattr(history, "ndim", None) == 1:  # an array, or a pandas Series
        history = np.asarray(history).tolist()
    if isinstance(history, list) and len(model.inputs) == 1:
        history = [row if isinstance(row, dict) else {model.targets[0]: row} for row in history]
    table = as_table(history, model.inputs, series.time_column)
    order, times = _in_time_order(series, table, "history")
    raw = raw_values(model.inputs, table, Message("The history"))[order]
    known, notes = np.asarray(~np.isnan(raw[:, : len(model.targets)]).all(axis=1)), list[str]()
    positions = order if times is None else series.calendar.positions(times)
    if (np.diff(positions) == 0).any():
        raise InvalidInputError("The history's times are closer together than the series' step.", "history")
    end = int(np.flatnonzero(known)[-1]) if known.any() else 0
    wanted = positions[end] - np.arange(series.window)[::-1]
    if not known.any() or wanted[0] < positions[known][0]:
        raise InvalidInputError(
            "The history must cover at least the last {window} steps; it has {count} values.",
            "history",
            window=series.window,
            count=known.sum(),
        )
    rows = positions.searchsorted(wanted, "right") - 1
    absent = np.flatnonzero((positions[rows] != wanted) | ~known[rows]) - (series.window - 1)
    if len(absent):
        where = absent + positions[end] + 1.0 if times is None else series.calendar.after(times[end], absent)
        notes.append(
            Message("The history has no value at {times}; the one before was used.", times=list_times(where))
        )
    if times is None and not known[-1]:
        notes.append(Message("The history ends in empty rows. Step 1 is the one after its last value."))
    return carried_forward(raw)[rows], None if times is None else times[end], notes


def _require_next_steps(calendar: Calendar, last_time: Any, times: NDArray[Any]) -> None:
    places = calendar.positions(np.concatenate([[last_time], times]))
    if times[0] <= last_time or (np.diff(places) != 1).any():
        wanted = calendar.after(last_time, np.arange(1, len(times) + 1))
        raise InvalidInputError(
            "The `future` rows must be those of {times}, but are of {given}.",
            "future",
            times=list_times(wanted),
            given=list_times(times),
        )


def _read_future(
    model: ModelContent, series: Series, steps: int, future: Rows | None, last_time: Any
) -> Floats:
    """Raw values of the next `steps`; the targets' places are left empty."""
    others = model.inputs[len(model.targets) :]
    raw = np.full((steps, len(model.inputs)), np.nan)
    if not (others and steps):
        return raw
    table = None if future is None else as_table(future, others, series.time_column)
    if table is None or table.rows < steps:
        raise InvalidInputError(
            "A forecast {steps} steps ahead needs the next {count} values of {names}. Send them as"
            " `future` rows, or forecast one step.",
            "future",
            steps=steps + 1,
            count=steps,
            names=named(one.name for one in others),
        )
    order, times = _in_time_order(series, table, "future")
    if times is not None and last_time is not None:
        _require_next_steps(series.calendar, last_time, times[:steps])
    raw[:, len(model.targets) :] = raw_values(others, table, "`future`")[order[:steps]]
    return raw


def _future_warnings(model: ModelContent, ahead: Floats) -> list[str]:
    first = len(model.targets)
    if first == len(model.inputs):
        return [Message("`future` was not used: this model reads only the past of what it forecasts.")]
    gaps = np.flatnonzero(np.isnan(ahead[:, first:]).any(axis=0))
    notes = [
        Message(
            "In `future`, {name!r} has gaps; the value before was used.", name=model.inputs[first + at].name
        )
        for at in gaps
    ]
    # What was not given is replaced by a value that draws no warning.
    given = np.where(np.isnan(ahead), model.ranges[0], ahead)
    return notes + [f"In `future`, {warning.message}." for warning in warnings_for(model, given)]


def forecast(
    model: ModelContent, horizon: int | None = None, history: Rows | None = None, future: Rows | None = None
) -> Prediction:
    """From the end of the series that the model was made from, or of `history`.

    Without times, a history's rows are taken oldest first and the forecast is labelled 1, 2, 3.
    """
    series = model.series
    if series is None:
        raise InvalidInputError("This model does not forecast a series. Ask it for a prediction instead.")
    if horizon is None:
        horizon = series.horizon if future is not None or len(model.inputs) == len(model.targets) else 1
    if not 1 <= horizon <= MAX_HORIZON:
        raise InvalidInputError("The horizon must be between 1 and {limit}.", "horizon", limit=MAX_HORIZON)
    past, last_time, notes = series.history, _stored_time(series), list[str]()
    if history is not None:
        past, last_time, notes = _read_history(model, series, history)
    coming = _read_future(model, series, horizon - 1, future, last_time)
    raw = carried_forward(np.concatenate([past, coming]))
    notes += [
        Message("In the history, {message}.", message=warning.message)
        for warning in warnings_for(model, past)
    ]
    if future is not None:
        notes += _future_warnings(model, coming)
    with np.errstate(all="ignore"):
        steps = model.features(raw)
        values = roll(model.members, steps, np.array([series.window]), series.window, horizon)[0]
    require_finite(values, Message("Step {number}"))
    bounds = None
    if intervals := model.intervals:
        below, above = (
            np.vstack([end, np.full_like(values, np.nan)])[:horizon]
            for end in (intervals.below, intervals.above)
        )
        bounds = values - below, values + above
    ahead = np.arange(1, horizon + 1)
    times = ahead.astype(np.float64) if last_time is None else series.calendar.after(last_time, ahead)
    return Prediction(model, values, bounds, [], tuple(notes), times)
