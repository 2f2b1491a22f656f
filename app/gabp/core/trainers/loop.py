"""The epoch loop that every trainer runs in."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar, Protocol

import numpy as np

from gabp.core.arrays import Floats, Indices
from gabp.core.network.batch import Batch
from gabp.core.network.evaluation import losses
from gabp.core.network.shape import Shape
from gabp.core.parallel import slices, spread
from gabp.core.randomness import Stream

DIVERGED_LOSS = 1e12
CALM_EPOCHS = 10


class Stop(IntEnum):
    RUNNING = 0
    GOAL = 1
    EPOCHS = 2
    VALIDATION = 3
    GRADIENT = 4
    DAMPING = 5
    NO_CHANGE = 6
    DIVERGED = 7


@dataclass(frozen=True)
class Position:
    """Where some members stand. Every array, those in `memory` too, has one row for each member."""

    weights: Floats
    loss: Floats
    stop: Indices
    memory: dict[str, Floats]

    def of(self, members: Indices) -> "Position":
        if len(members) == len(self.loss):
            return self
        memory = {name: values[members] for name, values in self.memory.items()}
        return Position(self.weights[members], self.loss[members], self.stop[members], memory)

    def replaced(self, blocks: list[Indices], parts: list["Position"]) -> "Position":
        if len(blocks[0]) == len(self.loss):
            return parts[0]
        memory = {name: values.copy() for name, values in self.memory.items()}
        new = Position(self.weights.copy(), self.loss.copy(), self.stop.copy(), memory)
        for members, part in zip(blocks, parts, strict=True):
            new.weights[members], new.loss[members], new.stop[members] = part.weights, part.loss, part.stop
            for name, values in part.memory.items():
                memory[name][members] = values
        return new


class Trainer(Protocol):
    dtype: ClassVar[type[np.floating]]
    # Whether the lowest training loss marks the best weights. It does not under a penalty or noise.
    keeps_lowest: ClassVar[bool]

    def epoch_work(self, shape: Shape, rows: int) -> float:
        """Multiply-adds for one member."""

    def block_members(self, shape: Shape, rows: int) -> int:
        """How many members to step at once."""

    def start(self, shape: Shape, samples: Batch, weights: Floats) -> Position: ...

    def step(self, shape: Shape, samples: Batch, at: Position, epoch: int, stream: Stream) -> Position:
        """One epoch, counted from 0. Leaves `at` as it is."""


@dataclass(frozen=True)
class Limits:
    epochs: int
    goal: float
    patience: int
    min_change: float


@dataclass(frozen=True)
class Training:
    shape: Shape
    trainer: Trainer
    limits: Limits
    samples: Batch
    validation: Batch | None
    stream: Stream
    most_members: int = 1_000_000  # in one block; fewer gives more threads something to do


@dataclass(frozen=True)
class TrainState:
    epoch: int
    at: Position
    score: Floats  # the validation loss, or the training loss where there are no validation rows
    best_weights: Floats
    best_score: Floats
    failures: Indices
    calm: Indices
    epochs: Indices  # how many each member has run

    @property
    def finished(self) -> bool:
        return bool(self.at.stop.all())

    @property
    def final_scores(self) -> Floats:
        return np.where(self.at.stop == Stop.DIVERGED, np.inf, self.best_score)


def _assess(training: Training, last: TrainState, at: Position, epoch: int) -> TrainState:
    limits, running = training.limits, last.at.stop == Stop.RUNNING
    score, failures, calm, stop = at.loss, last.failures, last.calm, at.stop.copy()
    if training.validation is not None:
        active = np.flatnonzero(running)
        score = last.score.copy()
        score[active] = losses(training.shape, at.weights[active], training.validation.of(active))
        failures = np.where(score < last.best_score, 0, failures + (score > last.best_score))
        stop[failures >= limits.patience] = Stop.VALIDATION
    sound = at.loss < DIVERGED_LOSS
    better = score < last.best_score if training.validation or training.trainer.keeps_lowest else sound
    if limits.min_change and epoch:
        calm = np.where(np.abs(at.loss - last.at.loss) < limits.min_change * at.loss, calm + 1, 0)
        stop[calm >= CALM_EPOCHS] = Stop.NO_CHANGE
    if epoch >= limits.epochs:
        stop[stop == Stop.RUNNING] = Stop.EPOCHS
    stop[at.loss <= limits.goal] = Stop.GOAL
    stop[~sound] = Stop.DIVERGED
    return TrainState(
        epoch,
        Position(at.weights, at.loss, np.where(running, stop, last.at.stop), at.memory),
        score,
        at.weights if better.all() else np.where(better[:, None], at.weights, last.best_weights),
        np.where(better, score, last.best_score),
        failures,
        calm,
        np.where(running, epoch, last.epochs),
    )


def begin(training: Training, weights: Floats) -> TrainState:
    at = training.trainer.start(training.shape, training.samples, weights.astype(training.trainer.dtype))
    worst, none = np.full(len(weights), np.inf), np.zeros(len(weights), np.intp)
    return _assess(training, TrainState(0, at, worst, at.weights, worst, none, none, none), at, 0)


def advance(training: Training, state: TrainState) -> TrainState:
    shape, trainer, samples = training.shape, training.trainer, training.samples
    active = np.flatnonzero(state.at.stop == Stop.RUNNING)
    most = min(trainer.block_members(shape, samples.count), training.most_members)
    blocks = [active[run] for run in slices(len(active), most)]

    def step(members: Indices) -> Position:
        stream = training.stream.child(int(members[0]))
        return trainer.step(shape, samples.of(members), state.at.of(members), state.epoch, stream)

    parts = spread(step, blocks, len(active) * trainer.epoch_work(shape, samples.count))
    return _assess(training, state, state.at.replaced(blocks, parts), state.epoch + 1)


def epochs(training: Training, weights: Floats, state: TrainState | None = None) -> Iterator[TrainState]:
    """The state before training and after each epoch; or those that follow `state`."""
    if state is None:
        yield (state := begin(training, weights))
    while not state.finished:
        yield (state := advance(training, state))


def train(training: Training, weights: Floats) -> TrainState:
    state = begin(training, weights)
    while not state.finished:
        state = advance(training, state)
    return state
