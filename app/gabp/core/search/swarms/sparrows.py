"""The sparrow search algorithm (Xue and Shen, 2020).

All three kinds of move start from the last generation, so that each sparrow is scored once.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from gabp.core.search.swarms.swarm import Swarm, SwarmOptimiser, shares


@dataclass(frozen=True)
class Sparrows(SwarmOptimiser):
    producers: float
    scouts: float
    safety: float

    def move(self, swarm: Swarm, progress: float, rng: Generator) -> Swarm:
        order, (count, length) = swarm.losses.argsort(kind="stable"), swarm.points.shape
        points, losses, ranks = (
            swarm.points[order],
            swarm.losses[order],
            np.arange(1, count + 1, dtype=np.float32)[:, None],
        )
        producers, (luck, alarm), noise = (
            max(1, round(self.producers * count)),
            shares(rng, 2, count, 1),
            rng.standard_normal((count, 1), np.float32),
        )
        first, middle, last = (
            slice(producers),
            slice(producers, max(producers, count // 2)),
            slice(max(producers, count // 2), None),
        )
        new = np.empty_like(points)
        # (3) Producers range widely, or fly off at an alarm.
        calm = alarm[0, 0] < self.safety
        new[first] = (
            points[first] * np.exp(-ranks[first] / (1 - luck[first]) / self.generations)
            if calm
            else points[first] + noise[first]
        )
        # (4) The hungry half flies elsewhere, and the others follow the best producer.
        new[last] = noise[last] * np.exp(np.minimum((points[-1] - points[last]) / ranks[last] ** 2, 50))
        signs = 2 * shares(rng, *points[middle].shape).round() - 1
        new[middle] = new[0] + np.vecdot(np.abs(points[middle] - new[0]), signs)[:, None] / length
        # (5) Those that sense danger move toward the best; the best itself moves off from the worst.
        aware = alarm[:, 0].argsort()[: round(self.scouts * count)]
        new[aware] = points[0] + rng.standard_normal((len(aware), length), np.float32) * np.abs(
            points[aware] - points[0]
        )
        for best in aware[losses[aware] == losses[0]]:
            lead = min(float(np.nan_to_num(losses[0] - losses[-1])), -1e-30)
            new[best] = points[best] + (2 * luck[best] - 1) * np.abs(points[best] - points[-1]) / max(
                lead, -1e30
            )
        return replace(swarm, tried=new[order.argsort()])
