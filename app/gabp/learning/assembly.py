"""Turns settings into the core's objects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from gabp.core.arrays import Floats
from gabp.core.genetic.coding import BinaryCoding, Coding, RealCoding
from gabp.core.genetic.crossover import CROSSOVERS
from gabp.core.genetic.engine import Operators
from gabp.core.genetic.mutation import MUTATIONS, SITES
from gabp.core.genetic.rates import RATES
from gabp.core.genetic.selection import SELECTIONS
from gabp.core.genetic.shaping import SHAPINGS
from gabp.core.genetic.stopping import STOPS
from gabp.core.network.passes import loss_divisor
from gabp.core.network.samples import Samples
from gabp.core.network.shape import Shape
from gabp.core.randomness import Stream
from gabp.core.trainers.adam import Adam
from gabp.core.trainers.descent import Descent
from gabp.core.trainers.levenberg_marquardt import LevenbergMarquardt
from gabp.core.trainers.loop import Limits, Trainer, Training, TrainState
from gabp.learning.features import Examples
from gabp.model.ensemble import Encoding, Group, Scale
from gabp.spec import operators, trainers
from gabp.spec.base import Settings
from gabp.spec.searches import GeneticSpec

Result = TypeVar("Result")

_TRAINERS: dict[str, Callable[..., Trainer]] = {
    "gd": Descent,
    "momentum": Descent,
    "adaptive": Descent,
    "lm": LevenbergMarquardt,
    "adam": Adam,
}


def _bound(functions: Mapping[str, Callable[..., Result]], settings: Settings) -> Callable[..., Result]:
    arguments = dict(settings)
    return partial(functions[arguments.pop("kind")], **arguments)


def build_operators(spec: GeneticSpec, length: int, low: float, high: float) -> Operators:
    coding: Coding = RealCoding(length, low, high)
    if isinstance(spec.coding, operators.BinaryCoding):
        coding, length = (
            BinaryCoding(length, low, high, spec.coding.bits, spec.coding.gray),
            length * spec.coding.bits,
        )
    children = max(int(spec.population * spec.generation_gap + 0.5), 2)
    return Operators(
        coding=coding,
        population=spec.population,
        generations=spec.generations,
        survivors=max(spec.elites, spec.population - children),
        shaping=_bound(SHAPINGS, spec.shaping),
        selection=_bound(SELECTIONS, spec.selection),
        crossovers=[_bound(CROSSOVERS, one) for one in spec.crossover],
        sites=SITES[spec.mutation_unit],
        mutations=[_bound(MUTATIONS, one) for one in spec.mutation],
        points=min(spec.mutation_points or -(-length // 10), length),
        rates=_bound(RATES, spec.rates),
        stop=_bound(STOPS, spec.stop) if spec.stop else None,
        history=spec.stop.window if spec.stop else 1,
    )


def build_trainer(spec: trainers.Trainer, **replacements: Any) -> Trainer:
    kind = _TRAINERS[spec.kind]
    own = {name: value for name, value in spec if name in kind.__annotations__}
    return kind(**own | replacements)


def spent(training: Training, state: TrainState) -> float:
    return float(state.epochs.sum()) * training.trainer.epoch_work(training.shape, training.samples.count)


@dataclass(frozen=True)
class Design:
    """A network before it has weights."""

    encoding: Encoding
    target_scale: Scale | None
    shape: Shape
    trainer: trainers.Trainer

    def samples(self, examples: Examples) -> Samples:
        dtype, targets = build_trainer(self.trainer).dtype, examples.targets
        if self.target_scale:
            targets = self.target_scale.apply(targets.copy(), examples.features)
        return Samples(self.encoding.encode(examples.features, dtype), targets.astype(dtype))

    def training(
        self, samples: Samples, stream: Stream, validation: Samples | None = None, **replacements: Any
    ) -> Training:
        spec = self.trainer
        summed = isinstance(spec, trainers.PlainDescent) and spec.error == "sse"
        goal = spec.goal / loss_divisor(self.shape, samples.count) if summed else spec.goal
        limits = Limits(spec.epochs, goal, spec.patience, spec.min_change)
        return Training(self.shape, build_trainer(spec, **replacements), limits, samples, validation, stream)

    def group(self, weights: Floats, share: float = 1.0) -> Group:
        activations: dict[str, Any] = {
            "activation": self.shape.activation,
            "output_activation": self.shape.output_activation,
        }
        return Group(
            encoding=self.encoding,
            target_scale=self.target_scale,
            sizes=self.shape.sizes,
            weights=np.atleast_2d(weights),
            share=share,
            **activations,
        )
