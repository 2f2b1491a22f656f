"""The whale optimisation algorithm (Mirjalili and Lewis, 2016)."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from gabp.core.search.swarms.swarm import Swarm, SwarmOptimiser, shares


@dataclass(frozen=True)
class Whales(SwarmOptimiser):
    spiral: float
    greedy = False

    def move(self, swarm: Swarm, progress: float, rng: Generator) -> Swarm:
        """Half spiral in: |best - x| exp(b l) cos(2 pi l) + best. The others go to L - A |C L - x|,
        where L is the best if |A| < 1, and else any whale.
        """
        points, best, (first, second, coin, turn, other) = (
            swarm.points,
            swarm.leaders[0],
            shares(rng, 5, len(swarm.points), 1),
        )
        reach, turn, spirals = 2 * (1 - progress) * (2 * first - 1), 2 * turn - 1, coin >= 0.5
        leaders = points[(other[:, 0] * len(points)).astype(np.intp) % len(points)]
        leaders[(spirals | (np.abs(reach) < 1))[:, 0]] = best
        factors = np.where(spirals, np.exp(self.spiral * turn) * np.cos(2 * np.pi * turn), -reach)
        return replace(
            swarm, tried=leaders + factors * np.abs(np.where(spirals, 1, 2 * second) * leaders - points)
        )
