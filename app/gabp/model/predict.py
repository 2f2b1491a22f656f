"""Predictions for rows of inputs."""

import numpy as np

from gabp.core.arrays import Floats
from gabp.core.parallel import running
from gabp.errors import InvalidInputError
from gabp.messages.message import Message
from gabp.model.binding import Rows, RowWarning, raw_values, warnings_for
from gabp.model.content import ModelContent
from gabp.model.prediction import Prediction

THREADS_FROM_ROWS = 256


def require_finite(values: Floats, what: str) -> None:
    if not np.abs(values).max() < 1e300:
        position = np.flatnonzero(~(np.abs(values) < 1e300).all(axis=1))[0] + 1
        raise InvalidInputError(
            "{what} is too far outside the training range to predict.", what=Message(what, number=position)
        )


def _warnings(model: ModelContent, raw: Floats, features: Floats) -> list[RowWarning]:
    found = warnings_for(model, raw)
    if model.region and (new := model.region.is_new(features)).any():
        for warning in found:
            new &= ~warning.rows
        found += [
            RowWarning(Message("each input is within its range, but training saw no such combination"), new)
        ] * bool(new.any())
    return found


def predict_raw(model: ModelContent, raw: Floats) -> Prediction:
    """For (rows, inputs) raw values."""
    with running() if len(raw) > THREADS_FROM_ROWS else np.errstate(all="ignore"):
        features = model.features(raw)
        values = model.outputs(features)
        require_finite(values, Message("Row {number}"))
        return Prediction(
            model,
            values,
            model.bounds(values, features) if model.intervals else None,
            _warnings(model, raw, features),
        )


def predict(model: ModelContent, rows: Rows) -> Prediction:
    if model.series:
        raise InvalidInputError(
            "This model forecasts a series. Ask it for a forecast instead of a prediction."
        )
    raw = raw_values(model.inputs, rows)
    return predict_raw(model, raw)
