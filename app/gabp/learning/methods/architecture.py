"""Builds the core's searches, trainers and training runs from their settings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gabp.core.arrays import Floats
from gabp.core.network.batch import Batch
from gabp.core.network.shape import Shape, loss_divisor
from gabp.core.randomness import Stream
from gabp.core.search.catalogue import build_search
from gabp.core.search.loop import Search
from gabp.core.search.space import Box
from gabp.core.trainers.adam import Adam
from gabp.core.trainers.descent import Descent
from gabp.core.trainers.levenberg_marquardt import LevenbergMarquardt
from gabp.core.trainers.loop import Limits, Trainer, Training, TrainState
from gabp.learning.data.features import Dataset
from gabp.learning.methods.record import TrainerName
from gabp.model.networks.encoding import Encoding
from gabp.model.networks.members import Networks
from gabp.model.networks.scale import Scale
from gabp.spec import trainers
from gabp.spec.searches import SearchSpec

_TRAINERS: dict[str, Callable[..., Trainer]] = {
    "gd": Descent,
    "momentum": Descent,
    "adaptive": Descent,
    "lm": LevenbergMarquardt,
    "adam": Adam,
}


def search_of(spec: SearchSpec, box: Box) -> Search:
    """Return the search that the settings describe, over the given box."""
    return build_search(box, spec.model_dump())


def build_trainer(spec: trainers.Trainer, **replacements: Any) -> Trainer:
    """Return the core's trainer with those of the settings that it takes, and then the replacements."""
    trainer_type = _TRAINERS[spec.kind]
    parameters = {name: value for name, value in spec if name in trainer_type.__annotations__}
    return trainer_type(**parameters | replacements)


def work_per_epoch(spec: trainers.Trainer, shape: Shape, rows: int) -> float:
    """Return the multiply-adds of one epoch of one network."""
    return build_trainer(spec).epoch_work(shape, rows)


def work_spent(training: Training, state: TrainState) -> float:
    """Return the multiply-adds that all the networks of a training run have taken so far."""
    return float(state.epochs.sum()) * training.epoch_work


def default_output_activation(classifies: bool) -> str:
    """Return softmax for classes, and the linear activation for numbers."""
    return "softmax" if classifies else "linear"


@dataclass(frozen=True)
class Architecture:
    """A network before it has weights: its scaling, its layers and its trainer."""

    encoding: Encoding
    target_scale: Scale | None
    shape: Shape
    trainer: trainers.Trainer

    @property
    def has_hidden_layer(self) -> bool:
        """Whether it is more than a linear or logistic regression."""
        return len(self.shape.sizes) > 2

    @property
    def trainer_name(self) -> TrainerName:
        """The algorithm that trains this network. Muon needs a hidden layer to act on."""
        if not isinstance(self.trainer, trainers.Adam):
            return self.trainer.kind
        return "muon" if self.trainer.orthogonal and self.has_hidden_layer else "adamw"

    def with_epochs(self, epochs: int) -> "Architecture":
        """Return the same network with another limit on its epochs."""
        trainer = self.trainer.model_copy(update={"epochs": epochs})
        return Architecture(self.encoding, self.target_scale, self.shape, trainer)

    def samples(self, data: Dataset) -> Batch:
        """Return the rows encoded and scaled, in the precision that the trainer works in."""
        targets = data.targets
        if self.target_scale:
            targets = self.target_scale.apply(targets.copy(), data.features)
        inputs = self.encoding.encode(data.features, build_trainer(self.trainer).dtype)
        return Batch(inputs, targets, importance=data.weights)

    def training(
        self, samples: Batch, stream: Stream, validation: Batch | None = None, **replacements: Any
    ) -> Training:
        """Return a training run on the samples. `replacements` override the trainer's parameters."""
        spec = self.trainer
        goal = spec.goal
        if isinstance(spec, trainers.PlainDescent) and spec.error == "sse":
            # The user's goal is a sum of squares, and the core's loss is a mean.
            goal /= loss_divisor(self.shape, samples.count)
        limits = Limits(spec.epochs, goal, spec.patience, spec.min_change_on(samples.count))
        return Training(self.shape, build_trainer(spec, **replacements), limits, samples, validation, stream)

    def member(self, weights: Floats, share: float = 1.0) -> Networks:
        """Return a member of a model, with one network for each row of weights."""
        activations: dict[str, Any] = {
            "activation": self.shape.activation,
            "output_activation": self.shape.output_activation,
        }
        return Networks(
            encoding=self.encoding,
            target_scale=self.target_scale,
            sizes=self.shape.sizes,
            weights=np.atleast_2d(weights),
            share=share,
            **activations,
        )
