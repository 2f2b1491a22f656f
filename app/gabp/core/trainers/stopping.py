"""After each epoch: whether a member has done its best so far, and whether it stops."""

from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np

from gabp.core.arrays import Floats, Indices
from gabp.core.compiling import compiled, inner

DIVERGED_LOSS = 1e12
CALM_EPOCHS = 10
# One for each member. Its score is the validation loss, or the training loss where there are no such rows.
RECORD = np.dtype(
    [(name, np.float64) for name in ("loss", "score", "best_score")]
    + [(name, np.intp) for name in ("failures", "calm", "epochs", "stop")]
)
Record: TypeAlias = Any
# Epochs, goal, patience and least change; whether there are validation rows; whether the lowest score is
# the best.
Rules: TypeAlias = tuple[int, float, int, float, bool, bool]


class Stop(IntEnum):
    RUNNING = 0
    GOAL = 1
    EPOCHS = 2
    VALIDATION = 3
    GRADIENT = 4
    DAMPING = 5
    NO_CHANGE = 6
    DIVERGED = 7


@inner
def assess(
    record: Record, rules: Rules, loss: float, score: float, weights: Floats, best_weights: Floats
) -> None:
    """Counts an epoch. The trainer may have set a reason of its own to stop."""
    epochs, goal, patience, min_change, validates, keeps_lowest = rules
    record.epochs += 1
    if validates:
        record.failures = 0 if score < record.best_score else record.failures + (score > record.best_score)
        if record.failures >= patience:
            record.stop = Stop.VALIDATION.value
    if score < record.best_score if validates or keeps_lowest else loss < DIVERGED_LOSS:
        record.best_score = score
        for place in range(len(weights)):
            best_weights[place] = weights[place]
    record.calm = record.calm + 1 if abs(loss - record.loss) < min_change * loss else 0
    record.loss, record.score = loss, score
    if not loss < DIVERGED_LOSS:
        record.stop = Stop.DIVERGED.value
    elif loss <= goal:
        record.stop = Stop.GOAL.value
    elif record.calm >= CALM_EPOCHS:
        record.stop = Stop.NO_CHANGE.value
    elif record.epochs >= epochs and not record.stop:
        record.stop = Stop.EPOCHS.value


@compiled
def assess_all(
    records: Record,
    rules: Rules,
    members: Indices,
    losses: Floats,
    scores: Floats,
    weights: Floats,
    best_weights: Floats,
) -> None:
    for place, member in enumerate(members):
        assess(records[member], rules, losses[place], scores[place], weights[member], best_weights[member])
