"""The grey wolf optimiser (Mirjalili, Mirjalili and Lewis, 2014)."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from gabp.core.search.swarms.swarm import Swarm, SwarmOptimiser, shares


@dataclass(frozen=True)
class GreyWolves(SwarmOptimiser):
    greedy = False

    def move(self, swarm: Swarm, progress: float, rng: Generator) -> Swarm:
        """The mean, over three leaders L, of L - A |C L - x|, where A = a (2 r1 - 1), C = 2 r2 and a
        falls from 2.
        """
        leaders, (first, second) = swarm.leaders[:, None], shares(rng, 2, 3, *swarm.points.shape)
        steps = (first - 0.5) * np.abs(second * (2 * leaders) - swarm.points)
        return replace(swarm, tried=(leaders.sum(axis=0) - 4 * (1 - progress) * steps.sum(axis=0)) / 3)
