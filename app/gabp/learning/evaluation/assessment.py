"""What is measured on a forecaster: its errors and intervals by horizon."""

from collections.abc import Sequence

import numpy as np

from gabp.core.arrays import Floats
from gabp.learning.data.features import Dataset
from gabp.learning.evaluation.calibration import conformal_quantile
from gabp.learning.evaluation.report import HorizonError
from gabp.messages.message import Message
from gabp.model.ensemble import blend
from gabp.model.forecast import roll
from gabp.model.members import Member

MIN_CALIBRATION_ROWS = 15
MOST_ROLLED_STEPS = 50_000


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


def conformal_radius(
    folds: Sequence[list[Floats]], horizon: int, level: float
) -> tuple[Floats | None, str | None]:
    """(steps ahead, targets) from each fold's `errors_ahead`, and why it is absent or ends early."""
    radii = []
    for ahead in range(horizon):
        parts = [errors[ahead] for errors in folds if ahead < len(errors)]
        count = sum(map(len, parts))
        if count < MIN_CALIBRATION_ROWS:
            break
        radius = np.array(
            [conformal_quantile(own, np.ones(count), level) for own in np.abs(np.concatenate(parts)).T]
        )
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
