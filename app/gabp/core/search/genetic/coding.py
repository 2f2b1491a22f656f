"""How a chromosome stands for numbers between `low` and `high`."""

from dataclasses import dataclass

import numpy as np

from gabp.core.arrays import Floats
from gabp.core.search.space import Box


class RealCoding(Box):
    def decode(self, genes: Floats) -> Floats:
        return genes


@dataclass(frozen=True)
class BinaryCoding(Box):
    """`bits` for each number, the most significant first; both bounds can be reached (Sheffield's bs2rv)."""

    bits: int = 10
    gray: bool = True

    @property
    def span(self) -> float:
        return 1.0

    def random(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.integers(0, 2, (count, self.length * self.bits), np.uint8)

    def decode(self, genes: Floats) -> Floats:
        places = 2 ** np.arange(self.bits - 1, -1, -1, dtype=np.float32)
        levels = (genes.reshape(-1, self.bits).astype(np.float32) @ places).astype(np.int32)
        if self.gray:
            for shift in (1, 2, 4, 8, 16):  # each bit becomes the XOR of all bits above it
                levels ^= levels >> shift
        step = (self.high - self.low) / (2**self.bits - 1)
        return np.asarray(self.low + step * levels.reshape(len(genes), self.length))


Coding = RealCoding | BinaryCoding
