"""Every random number comes from the job's seed and a place in the job, so no generator state is stored."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import numpy as np


@dataclass(frozen=True, slots=True)
class Stream:
    seed: int
    path: tuple[int, ...] = ()

    def child(self, step: str | int) -> "Stream":
        return Stream(self.seed, (*self.path, crc32(step.encode()) if isinstance(step, str) else step))

    def generator(self, *steps: int) -> np.random.Generator:
        sequence = np.random.SeedSequence(self.seed, spawn_key=(*self.path, *steps))
        return np.random.Generator(np.random.SFC64(sequence))

    def generators(self) -> Callable[[int], np.random.Generator]:
        """Gives each step a generator, ten times as fast as `generator`. Each call restarts the same one."""
        rng = self.generator()
        start: Any = rng.bit_generator.state
        words = start["state"]["state"]

        def at(step: int) -> np.random.Generator:
            words[3] = step << 40  # SFC64's counter, which no step runs so far
            rng.bit_generator.state = start
            rng.bit_generator.random_raw(16, output=False)  # mixes it into the other words
            return rng

        return at
