"""What the rivals share: each generation moves every individual, and scores it once."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from gabp.core.arrays import Floats
from gabp.core.search.loop import Survey
from gabp.core.search.space import Box, mean_variance

LEADERS = 3


@dataclass(frozen=True)
class Swarm:
    # (population, length): where each is or, if the optimiser is greedy, the best that it has been
    points: Floats
    losses: Floats
    tried: Floats  # where each was last scored
    leaders: Floats  # the best points ever seen, the best first
    leader_losses: Floats
    velocities: Floats | None = None


def shares(rng: Generator, *shape: int) -> Floats:
    return rng.random(shape, np.float32)


@dataclass(frozen=True)
class SwarmOptimiser(ABC):
    box: Box
    population: int
    generations: int

    state_type = Swarm
    greedy: ClassVar[bool] = True

    @abstractmethod
    def move(self, swarm: Swarm, progress: float, rng: Generator) -> Swarm:
        """Sets `tried`. `progress` runs from 0 toward 1."""

    def start(self, rng: Generator) -> tuple[Swarm, Floats]:
        points = self.box.random(self.population, rng)
        return Swarm(points, np.full(len(points), np.inf), points, points[:0], np.zeros(0)), points

    def ask(self, state: Swarm, generation: int, rng: Generator) -> tuple[Swarm, Floats]:
        moved = self.move(state, generation / self.generations, rng)
        return moved, np.minimum(
            np.maximum(moved.tried, self.box.low, out=moved.tried), self.box.high, out=moved.tried
        )

    def tell(self, state: Swarm, losses: Floats) -> Swarm:
        every = np.concatenate([state.leader_losses, losses])
        best = np.resize(every.argsort(kind="stable"), LEADERS)
        leaders, points = np.concatenate([state.leaders, state.tried])[best], state.tried
        if self.greedy:
            points, worse = points.copy(), losses > state.losses
            points[worse], losses = state.points[worse], np.minimum(losses, state.losses)
        return Swarm(points, losses, state.tried, leaders, every[best], state.velocities)

    def points(self, state: Swarm) -> Floats:
        return state.points

    def survey(self, state: Swarm) -> Survey:
        return Survey(mean_variance(state.tried) ** 0.5 / self.box.span)
