"""How a chromosome stands for numbers between `low` and `high`."""

from dataclasses import dataclass

import numpy as np

from gabp.core.arrays import Floats


@dataclass(frozen=True)
class RealCoding:
    length: int
    low: float
    high: float

    @property
    def span(self) -> float:
        return self.high - self.low

    def random(self, count: int, rng: np.random.Generator) -> Floats:
        """Drawn row by row, so a smaller population from the same generator is the start of a larger one."""
        return self.low + self.span * rng.random((count, self.length), np.float32)

    def decode(self, genes: Floats) -> Floats:
        return genes

    def variance(self, genes: Floats) -> float:
        """The mean over the genes. Offsets from one individual keep a small one from being rounded off."""
        offsets = np.subtract(genes, genes[0], dtype=np.float32)
        centre = np.full(len(offsets), 1 / len(offsets), np.float32) @ offsets
        squares = float(np.vdot(offsets, offsets)) / offsets.size
        return max(squares - float(centre @ centre) / len(centre), 0.0)


@dataclass(frozen=True)
class BinaryCoding:
    """`bits` for each number, the most significant first; both bounds can be reached (Sheffield's bs2rv)."""

    length: int
    low: float
    high: float
    bits: int
    gray: bool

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
        return np.asarray(self.low + step * levels.reshape(len(genes), -1))

    def variance(self, genes: Floats) -> float:
        ones = genes.sum(axis=0, dtype=np.min_scalar_type(len(genes))) / len(genes)
        return float(ones @ (1 - ones)) / len(ones)


Coding = RealCoding | BinaryCoding
