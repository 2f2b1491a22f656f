"""Predictions for rows of inputs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gabp.core.arrays import Floats, Mask
from gabp.core.parallel import running, slices, spread
from gabp.errors import InvalidInputError
from gabp.messages.message import Message
from gabp.model.binding import Rows, RowWarning, raw_values, warnings_for
from gabp.model.content import ModelContent
from gabp.model.ensemble import prediction_work
from gabp.model.prediction import Prediction

THREADS_FROM_ROWS = 256
BLOCK_ROWS = 4096  # stay in the cache


def require_finite(values: Floats, what: str) -> None:
    if not np.abs(values).max() < 1e300:
        position = np.flatnonzero(~(np.abs(values) < 1e300).all(axis=1))[0] + 1
        raise InvalidInputError(
            "{what} is too far outside the training range to predict.", what=Message(what, number=position)
        )


def _warnings(model: ModelContent, raw: Floats, new: Mask) -> list[RowWarning]:
    found = warnings_for(model, raw)
    for warning in found:
        new &= ~warning.rows
    if new.any():
        message = Message("each input is within its range, but training saw no such combination")
        found.append(RowWarning(message, new))
    return found


def _block(model: ModelContent, raw: Floats) -> list[NDArray[Any]]:
    """The values, which rows are new, and any ends of intervals."""
    with np.errstate(all="ignore"):
        features = model.features(raw)
        values = model.outputs(features)
        new = model.region.is_new(features) if model.region else np.zeros(len(raw), np.bool_)
        return [values, new, *(model.bounds(values, features) if model.intervals else ())]


def predict_raw(model: ModelContent, raw: Floats) -> Prediction:
    """For (rows, inputs) raw values."""
    if len(raw) > THREADS_FROM_ROWS:
        with running():
            work = prediction_work(model.members, len(raw))
            blocks = spread(lambda run: _block(model, raw[run]), slices(len(raw), BLOCK_ROWS), work)
        values, new, *ends = map(np.concatenate, zip(*blocks, strict=True))
    else:
        values, new, *ends = _block(model, raw)
    require_finite(values, Message("Row {number}"))
    return Prediction(model, values, (ends[0], ends[1]) if ends else None, _warnings(model, raw, new))


def predict(model: ModelContent, rows: Rows) -> Prediction:
    if model.series:
        raise InvalidInputError(
            "This model forecasts a series. Ask it for a forecast instead of a prediction."
        )
    raw = raw_values(model.inputs, rows)
    return predict_raw(model, raw)
