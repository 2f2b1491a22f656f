"""Mini-batch AdamW (Loshchilov and Hutter) with warm-up, linear decay and dropout."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import ClassVar

import numpy as np

from gabp.core.arrays import Floats
from gabp.core.network.batch import Batch
from gabp.core.network.evaluation import forward_work, losses
from gabp.core.network.passes import (
    backward,
    forward,
    gather_gradient,
    loss_divisor,
    output_delta,
    total_error,
)
from gabp.core.network.shape import Shape
from gabp.core.parallel import check_interrupt, slices
from gabp.core.randomness import Stream
from gabp.core.trainers.loop import Position

FIRST_DECAY = 0.9
SECOND_DECAY = 0.99
EPSILON = 1e-7
BLOCK_CELLS = 400_000
# The update of one weight costs about as much as this many multiply-adds.
UPDATE_WORK = 60


@lru_cache(maxsize=8)
def _dropout_noise(share: float, length: int) -> Floats:
    """Masks are stretches of this from random places, since drawing each anew costs as much as a layer."""
    kept = np.random.default_rng(0).random(length, np.float32) >= share
    return np.asarray(kept / np.float32(1 - share), np.float32)


@dataclass(frozen=True)
class Adam:
    epochs: int
    rate: float
    batch_size: int
    weight_decay: float
    dropout: float
    warmup: float

    dtype: ClassVar[type[np.floating]] = np.float32
    keeps_lowest: ClassVar[bool] = False

    def epoch_work(self, shape: Shape, rows: int) -> float:
        return 3 * forward_work(shape, rows) + UPDATE_WORK * shape.length * -(-rows // self.batch_size)

    def block_members(self, shape: Shape, rows: int) -> int:
        return max(1, BLOCK_CELLS // (2 * shape.length + 2 * shape.units * min(rows, self.batch_size)))

    def start(self, shape: Shape, samples: Batch, weights: Floats) -> Position:
        memory = {"first": np.zeros_like(weights), "second": np.zeros_like(weights)}
        return Position(weights, losses(shape, weights, samples), np.zeros(len(weights), np.intp), memory)

    def _masks(self, shape: Shape, members: int, rows: int, rng: np.random.Generator) -> list[Floats]:
        masks = []
        for units in shape.sizes[1:-1] if self.dropout else ():
            count = members * units * rows
            noise = _dropout_noise(self.dropout, 1 << (count + 65_536).bit_length())
            start = int(rng.random() * (len(noise) - count))
            masks.append(noise[start : start + count].reshape(members, units, rows))
        return masks

    def step(self, shape: Shape, samples: Batch, at: Position, epoch: int, stream: Stream) -> Position:
        rng, members = stream.generator(epoch), len(at.weights)
        rows = np.tile(np.arange(samples.count), (members, 1)) if samples.rows is None else samples.rows
        shuffled = replace(samples, rows=rng.permuted(rows, axis=1))
        # `first` and `second` are Adam's moments without their factors (1 - decay), which go into the rate.
        weights, first, second = at.weights.copy(), at.memory["first"].copy(), at.memory["second"].copy()
        gradient, error = np.empty_like(weights), np.zeros(members)
        layers, gradient_layers = shape.layers(weights), shape.layers(gradient)
        batches = slices(samples.count, self.batch_size)
        steps = self.epochs * len(batches)
        for done, batch in enumerate(batches, epoch * len(batches)):
            check_interrupt()
            inputs, targets, importance = shuffled.block(batch)
            masks = self._masks(shape, members, batch.stop - batch.start, rng)
            signals, activations = forward(shape, layers, inputs, masks)
            error += total_error(shape, signals[-1], targets, importance)
            delta = output_delta(shape, signals[-1], targets, importance)
            delta *= 2 / loss_divisor(shape, batch.stop - batch.start)
            gather_gradient(signals, backward(shape, layers, activations, delta, masks), gradient_layers)

            rising = (done + 1) / (self.warmup * steps + 1)
            rate = self.rate * min(rising, (steps - done) / (steps - self.warmup * steps), 1)
            first_scale = (1 - FIRST_DECAY) / (1 - FIRST_DECAY ** (done + 1))
            second_scale = ((1 - SECOND_DECAY) / (1 - SECOND_DECAY ** (done + 1))) ** 0.5
            first *= FIRST_DECAY
            first += gradient
            second *= SECOND_DECAY
            second += np.square(gradient, out=gradient)
            np.sqrt(second, out=gradient)
            gradient += EPSILON / second_scale
            np.divide(first, gradient, out=gradient)
            gradient *= rate * first_scale / second_scale
            if self.weight_decay:
                weights *= 1 - rate * self.weight_decay
            weights -= gradient
            if done % 128 == 127:
                # What belongs to a silent unit decays toward denormal numbers, on which processors crawl.
                for values in (first, second, weights):
                    values *= np.abs(values) > 1e-20
        loss = error / loss_divisor(shape, samples.count)
        loss[~np.isfinite(weights.sum(axis=1))] = np.inf
        return Position(weights, loss, at.stop, {"first": first, "second": second})
