"""Every random number comes from the job's seed and a place in the job, so no generator state is stored."""

from dataclasses import dataclass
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
