"""What is measured on a trained model: errors by horizon, intervals, and the importance of its inputs."""

import math
from collections.abc import Sequence

import numpy as np

from gabp.core.arrays import Floats
from gabp.core.randomness import Stream
from gabp.learning.features import Examples
from gabp.learning.metrics import log_loss
from gabp.learning.report import HorizonError, Importance
from gabp.model.ensemble import Group, blend, prediction_work
from gabp.model.forecast import roll
from gabp.model.model import INTERVAL_LEVEL

MIN_CALIBRATION_ROWS = 15
MOST_ROLLED_STEPS = 50_000
IMPORTANCE_SHUFFLES = 4
IMPORTANCE_WORK = 1e10


def errors_ahead(groups: Sequence[Group], examples: Examples, horizon: int) -> list[Floats]:
    """For each step ahead, the (rows, targets) errors on `examples`. A table has only the first step."""
    if examples.steps is None or examples.positions is None:
        return [blend(groups, examples.features) - examples.targets]
    origins = examples.positions[:: -(-len(examples) * horizon // MOST_ROLLED_STEPS)]
    horizon = min(horizon, examples.positions[-1] - origins[0] + 1)
    forecasts = roll(groups, examples.steps, origins, examples.window, horizon)
    errors = []
    for ahead in range(horizon):
        scored = np.isin(origins + ahead, examples.positions)
        errors.append(
            forecasts[scored, ahead] - examples.steps[origins[scored] + ahead, : forecasts.shape[2]]
        )
    return errors


def _rmse(errors: Floats) -> float:
    return float(np.sqrt(np.square(np.nan_to_num(errors, nan=1e150).clip(-1e150, 1e150)).mean()))


def backtest(
    groups: Sequence[Group], last: Group, mean: Group, test: Examples, horizon: int
) -> list[HorizonError]:
    steps = zip(*(errors_ahead(one, test, horizon) for one in (groups, [last], [mean])), strict=True)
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
            f"No intervals: they need at least {MIN_CALIBRATION_ROWS} training rows that can be held out.",
        )
    note = f"Intervals end at step {len(radii)}: too few held-out forecasts reach further."
    # The future grows no clearer with distance, so a narrower later interval is only noise.
    return np.maximum.accumulate(radii), note if len(radii) < horizon else None


def permutation_importance(
    groups: Sequence[Group], examples: Examples, names: Sequence[str], stream: Stream
) -> list[Importance]:
    rng = stream.generator()
    affordable = IMPORTANCE_WORK / (prediction_work(groups, 1) * len(names) * IMPORTANCE_SHUFFLES)
    examples = examples.take(rng.permutation(len(examples))[: int(np.clip(affordable, 100, 2000))])

    def error(predicted: Floats) -> float:
        return (
            log_loss(examples.targets, predicted)
            if examples.classifies
            else _rmse(predicted - examples.targets)
        )

    intact, found = error(blend(groups, examples.features)), []
    for position, name in enumerate(names):
        own = examples.owners == position
        shuffled = np.tile(examples.features, (IMPORTANCE_SHUFFLES, 1))
        orders = np.concatenate([rng.permutation(len(examples)) for _ in range(IMPORTANCE_SHUFFLES)])
        shuffled[:, own] = examples.features[:, own][orders]
        rises = (
            np.array([error(part) for part in np.split(blend(groups, shuffled), IMPORTANCE_SHUFFLES)])
            - intact
        )
        found.append(Importance(input=name, importance=float(rises.mean()), spread=float(rises.std())))
    return sorted(found, key=lambda one: -one.importance)
