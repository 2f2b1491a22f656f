"""What is measured on a trained model: errors by horizon, intervals, and the importance of its inputs."""

import math
from collections.abc import Sequence

import numpy as np

from gabp.core.arrays import Floats
from gabp.core.randomness import Stream
from gabp.learning.data.features import Dataset
from gabp.learning.evaluation.metrics import log_loss
from gabp.learning.evaluation.report import HorizonError, Importance
from gabp.messages.message import Message
from gabp.model.content import INTERVAL_LEVEL
from gabp.model.ensemble import blend, prediction_work
from gabp.model.forecast import roll
from gabp.model.members import Member

MIN_CALIBRATION_ROWS = 15
MOST_ROLLED_STEPS = 50_000
IMPORTANCE_SHUFFLES = 4
IMPORTANCE_WORK = 1e10


def errors_ahead(members: Sequence[Member], data: Dataset, horizon: int) -> list[Floats]:
    """For each step ahead, the (rows, targets) errors on `data`. A table has only the first step."""
    if data.steps is None or data.positions is None:
        return [blend(members, data.features) - data.targets]
    origins = data.positions[:: -(-len(data) * horizon // MOST_ROLLED_STEPS)]
    horizon = min(horizon, data.positions[-1] - origins[0] + 1)
    forecasts = roll(members, data.steps, origins, data.window, horizon)
    errors = []
    for ahead in range(horizon):
        scored = np.isin(origins + ahead, data.positions)
        errors.append(forecasts[scored, ahead] - data.steps[origins[scored] + ahead, : forecasts.shape[2]])
    return errors


def _rmse(errors: Floats) -> float:
    return float(np.sqrt(np.square(np.nan_to_num(errors, nan=1e150).clip(-1e150, 1e150)).mean()))


def backtest(
    members: Sequence[Member], last: Member, mean: Member, test: Dataset, horizon: int
) -> list[HorizonError]:
    steps = zip(*(errors_ahead(one, test, horizon) for one in (members, [last], [mean])), strict=True)
    return [
        HorizonError(
            horizon=ahead,
            origins=len(own),
            rmse=_rmse(own),
            last_value_rmse=_rmse(naive),
            mean_rmse=_rmse(flat),
        )
        for ahead, (own, naive, flat) in enumerate(steps, 1)
        if len(own)
    ]


def conformal_radius(folds: Sequence[list[Floats]], horizon: int) -> tuple[Floats | None, str | None]:
    """(steps ahead, targets) from each fold's `errors_ahead`, and why it is absent or ends early."""
    radii = []
    for ahead in range(horizon):
        parts = [errors[ahead] for errors in folds if ahead < len(errors)]
        count = sum(map(len, parts))
        if count < MIN_CALIBRATION_ROWS:
            break
        radius = np.sort(np.abs(np.concatenate(parts)), axis=0)[math.ceil((count + 1) * INTERVAL_LEVEL) - 1]
        if not np.isfinite(radius).all():
            break
        radii.append(radius)
    if not radii:
        return (
            None,
            Message(
                "No intervals: they need at least {limit} training rows that can be held out.",
                limit=MIN_CALIBRATION_ROWS,
            ),
        )
    note = Message(
        "Intervals end at step {count}: too few held-out forecasts reach further.", count=len(radii)
    )
    # The future grows no clearer with distance, so a narrower later interval is only noise.
    return np.maximum.accumulate(radii), note if len(radii) < horizon else None


def permutation_importance(
    members: Sequence[Member], data: Dataset, names: Sequence[str], stream: Stream
) -> list[Importance]:
    rng = stream.generator()
    affordable = IMPORTANCE_WORK / (prediction_work(members, 1) * len(names) * IMPORTANCE_SHUFFLES)
    data = data.take(rng.permutation(len(data))[: int(np.clip(affordable, 100, 2000))])

    def error(predicted: Floats) -> float:
        return log_loss(data.targets, predicted) if data.classifies else _rmse(predicted - data.targets)

    intact, found = error(blend(members, data.features)), []
    for position, name in enumerate(names):
        own = data.owners == position
        shuffled = np.tile(data.features, (IMPORTANCE_SHUFFLES, 1))
        orders = np.concatenate([rng.permutation(len(data)) for _ in range(IMPORTANCE_SHUFFLES)])
        shuffled[:, own] = data.features[:, own][orders]
        rises = (
            np.array([error(part) for part in np.split(blend(members, shuffled), IMPORTANCE_SHUFFLES)])
            - intact
        )
        found.append(Importance(input=name, importance=float(rises.mean()), spread=float(rises.std())))
    return sorted(found, key=lambda one: -one.importance)
