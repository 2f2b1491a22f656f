"""Full-batch gradient descent: plain, with momentum, and with an adaptive rate (traingdx, trainbpx)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gabp.core.arrays import Floats
from gabp.core.network.batch import Batch
from gabp.core.network.evaluation import errors_and_gradients, forward_work
from gabp.core.network.passes import loss_divisor
from gabp.core.network.shape import Shape
from gabp.core.randomness import Stream
from gabp.core.trainers.loop import Position, Stop


@dataclass(frozen=True)
class Descent:
    """`rate` and `momentum` may hold one value for each member. The defaults switch a feature off."""

    rate: float | Floats
    error: str
    min_gradient: float
    momentum: float | Floats = 0.0
    rate_increase: float = 1.0
    rate_decrease: float = 1.0
    max_error_ratio: float | None = None

    dtype: ClassVar[type[np.floating]] = np.float64
    keeps_lowest: ClassVar[bool] = True

    def epoch_work(self, shape: Shape, rows: int) -> float:
        return 3 * forward_work(shape, rows)

    def block_members(self, shape: Shape, rows: int) -> int:
        return max(1, 200_000 // shape.length)

    def _measure(self, shape: Shape, samples: Batch, weights: Floats) -> tuple[Floats, Floats]:
        errors, gradient = errors_and_gradients(shape, weights, samples)
        divisor = loss_divisor(shape, samples.count)
        if self.error == "mse":
            gradient *= 2 / divisor
        return errors / divisor, gradient

    def start(self, shape: Shape, samples: Batch, weights: Floats) -> Position:
        loss, gradient = self._measure(shape, samples, weights)
        zeros = np.zeros(len(weights))
        memory = {
            "gradient": gradient,
            "step": np.zeros_like(weights),
            "rate": zeros + self.rate,
            "momentum": zeros + self.momentum,
            "carried": zeros,  # the momentum in force: none at first, and none after a rejected step
        }
        return Position(weights, loss, np.zeros(len(weights), np.intp), memory)

    def step(self, shape: Shape, samples: Batch, at: Position, epoch: int, stream: Stream) -> Position:
        rate, carried = at.memory["rate"], at.memory["momentum"]
        used = at.memory["carried"]
        step = used[:, None] * at.memory["step"] - ((1 - used) * rate)[:, None] * at.memory["gradient"]
        weights = at.weights + step
        loss, gradient = self._measure(shape, samples, weights)
        if self.max_error_ratio is not None:
            rate = np.where(loss < at.loss, rate * self.rate_increase, rate)
            rejected = ~(loss <= self.max_error_ratio * at.loss)
            if rejected.any():
                rate[rejected] *= self.rate_decrease
                carried = np.where(rejected, 0.0, carried)
                weights[rejected], loss[rejected] = at.weights[rejected], at.loss[rejected]
                gradient[rejected] = at.memory["gradient"][rejected]
        stop = np.where(np.vecdot(gradient, gradient) < self.min_gradient**2, Stop.GRADIENT.value, 0)
        memory = {**at.memory, "gradient": gradient, "step": step, "rate": rate, "carried": carried}
        return Position(weights, loss, stop, memory)
