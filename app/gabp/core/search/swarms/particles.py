"""Particle swarm optimisation (Kennedy and Eberhart, 1995), with a falling inertia (Shi and Eberhart,
1998).
"""

from dataclasses import dataclass, replace

from numpy.random import Generator

from gabp.core.search.swarms.swarm import Swarm, SwarmOptimiser, shares


@dataclass(frozen=True)
class ParticleSwarm(SwarmOptimiser):
    first_inertia: float
    last_inertia: float
    own_pull: float
    shared_pull: float
    top_speed: float

    def move(self, swarm: Swarm, progress: float, rng: Generator) -> Swarm:
        """v = w v + c1 r1 (own best - x) + c2 r2 (best - x), and x = x + v."""
        here, (own, shared) = swarm.tried, shares(rng, 2, *swarm.tried.shape)
        velocities = self.own_pull * own * (swarm.points - here) + self.shared_pull * shared * (
            swarm.leaders[0] - here
        )
        if swarm.velocities is not None:
            velocities += (
                self.first_inertia + (self.last_inertia - self.first_inertia) * progress
            ) * swarm.velocities
        velocities = velocities.clip(-self.top_speed * self.box.span, self.top_speed * self.box.span)
        return replace(swarm, tried=here + velocities, velocities=velocities)
