"""The epoch loop that every trainer runs in."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np

from gabp.core.arrays import Floats, Indices
from gabp.core.network.batch import Batch, BatchArrays
from gabp.core.network.evaluation import losses
from gabp.core.network.passes import Layers
from gabp.core.network.shape import Shape, loss_divisor
from gabp.core.parallel import slices, spread
from gabp.core.randomness import Stream
from gabp.core.trainers.stopping import RECORD, Record, Rules, Stop, assess_all

STRETCH_WORK = 2e9  # between two states, unless each epoch is wanted
BLOCK_WORK = 1e7


@dataclass(frozen=True)
class TrainState:
    """Every array, those in the trainer's `memory` too, has one row for each member."""

    weights: Floats
    best_weights: Floats
    records: Record
    memory: dict[str, Floats]

    @property
    def epochs(self) -> Indices:
        """How many each member has run."""
        return np.asarray(self.records["epochs"])

    @property
    def epoch(self) -> int:
        return int(self.epochs.max())

    @property
    def loss(self) -> Floats:
        return np.asarray(self.records["loss"])

    @property
    def stop(self) -> Indices:
        return np.asarray(self.records["stop"])

    @property
    def final_scores(self) -> Floats:
        return np.where(self.stop == Stop.DIVERGED, np.inf, self.records["best_score"])


class Trainer(Protocol):
    dtype: ClassVar[type[np.floating]]
    # Whether the lowest training loss marks the best weights. It does not under a penalty or noise.
    keeps_lowest: ClassVar[bool]

    def epoch_work(self, shape: Shape, rows: int) -> float:
        """Multiply-adds for one member."""

    def block_members(self, shape: Shape, rows: int) -> int:
        """The most members to run at once."""

    def start(self, training: "Training", weights: Floats) -> tuple[Floats, dict[str, Floats]]:
        """The losses before training, and the memory."""

    def run(self, training: "Training", state: TrainState, members: Indices, until: int) -> None:
        """Moves these members on, in place, until they stop or have run so many epochs. Each is assessed."""


@dataclass(frozen=True)
class Limits:
    epochs: int
    goal: float
    patience: int
    min_change: float


@dataclass(frozen=True)
class Training:
    """It runs in the precision of `samples`."""

    shape: Shape
    trainer: Trainer
    limits: Limits
    samples: Batch
    validation: Batch | None
    stream: Stream

    @cached_property
    def rules(self) -> Rules:
        own = self.limits
        return (
            own.epochs,
            float(own.goal),
            own.patience,
            float(own.min_change),
            bool(self.validation),
            self.trainer.keeps_lowest,
        )

    @cached_property
    def epoch_work(self) -> float:
        return self.trainer.epoch_work(self.shape, self.samples.count)

    @cached_property
    def problem(self) -> tuple[Layers, Rules, BatchArrays, int, BatchArrays, int]:
        """For compiled trainers. Each batch comes with the divisor of its error."""
        own, other = self.samples, self.validation or self.samples
        divisors = loss_divisor(self.shape, own.count), loss_divisor(self.shape, other.count)
        return self.shape.table, self.rules, own.arrays, divisors[0], other.arrays, divisors[1]

    def assess(self, state: TrainState, members: Indices, loss: Floats) -> None:
        scores = (
            losses(self.shape, state.weights[members], self.validation.of(members))
            if self.validation
            else loss
        )
        assess_all(state.records, self.rules, members, loss, scores, state.weights, state.best_weights)


def begin(training: Training, weights: Floats) -> TrainState:
    weights, records = (
        weights.astype(training.samples.inputs.dtype, order="C"),
        np.zeros(len(weights), RECORD),
    )
    records["loss"], records["best_score"], records["epochs"] = np.inf, np.inf, -1
    loss, memory = training.trainer.start(training, weights)
    training.assess(
        state := TrainState(weights, weights.copy(), records, memory), np.arange(len(weights)), loss
    )
    return state


def advance(training: Training, last: TrainState, stretch: float) -> TrainState:
    """By at least one epoch, and by as many as `stretch` multiply-adds pay for."""
    memory = {name: values.copy() for name, values in last.memory.items()}
    state = TrainState(last.weights.copy(), last.best_weights.copy(), last.records.copy(), memory)
    (active,) = (state.stop == 0).nonzero()
    count = max(1, min(int(stretch / training.epoch_work / len(active)), training.limits.epochs))
    work, until = count * training.epoch_work, last.epoch + count
    most = min(
        training.trainer.block_members(training.shape, training.samples.count),
        max(1, int(BLOCK_WORK / training.epoch_work)),
    )
    blocks = [active[run] for run in slices(len(active), most)]
    spread(lambda members: training.trainer.run(training, state, members, until), blocks, work * len(active))
    return state


def epochs(
    training: Training, weights: Floats, state: TrainState | None = None, stretch: float = 0
) -> Iterator[TrainState]:
    """The state before training and after each `advance`; or those that follow `state`."""
    if state is None:
        yield (state := begin(training, weights))
    while not state.stop.all():
        yield (state := advance(training, state, stretch))


def train(training: Training, weights: Floats) -> TrainState:
    return deque(epochs(training, weights, None, STRETCH_WORK), 1).pop()
