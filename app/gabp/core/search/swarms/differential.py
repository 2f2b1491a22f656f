"""Differential evolution, DE/rand/1/bin (Storn and Price, 1997)."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from gabp.core.search.swarms.swarm import Swarm, SwarmOptimiser, shares


@dataclass(frozen=True)
class DifferentialEvolution(SwarmOptimiser):
    weight: float
    crossover_rate: float

    def move(self, swarm: Swarm, progress: float, rng: Generator) -> Swarm:
        """v = x1 + F (x2 - x3), from three others. Each number comes from v by the chance CR, and one
        always does.
        """
        points, (count, length) = swarm.points, swarm.points.shape
        own = np.arange(count)
        first, second, third = points[
            (own + 1 + shares(rng, count - 1, count).argpartition(2, axis=0)[:3]) % count
        ]
        taken = shares(rng, count, length) < self.crossover_rate
        taken[own, (shares(rng, count) * length).astype(np.intp) % length] = True
        return replace(swarm, tried=points + taken * (first + self.weight * (second - third) - points))
