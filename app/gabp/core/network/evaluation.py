"""Outputs, losses and gradients of a population over all rows, in blocks that stay in the cache."""

import numpy as np

from gabp.core.arrays import Floats
from gabp.core.network.batch import Batch
from gabp.core.network.passes import (
    backward,
    forward,
    gather_gradient,
    loss_divisor,
    output_delta,
    total_error,
)
from gabp.core.network.shape import Shape
from gabp.core.parallel import slices, spread

BLOCK_BYTES = 512 * 1024
# Threads take turns with the interpreter between array operations, and a turn can cost as much as a short
# operation. So a population's blocks, which threads share, are larger than is best for the cache.
POPULATION_BLOCKS = 3
# Fewer rows than this in a block starve the matrix product, however wide the network.
MIN_BLOCK_ROWS = 128
MAX_BLOCK_ROWS = 2048
# An activation costs about as much as this many multiply-adds.
ACTIVATION_WORK = 16


def forward_work(shape: Shape, rows: int) -> float:
    return float(rows * (shape.length + ACTIVATION_WORK * shape.units))


def _blocks(shape: Shape, weights: Floats, rows: int, copies: int = 1) -> list[tuple[slice, slice]]:
    cells = BLOCK_BYTES // (weights.itemsize * shape.units * copies)
    most_rows = MAX_BLOCK_ROWS if len(weights) > 1 else 4 * MAX_BLOCK_ROWS
    row_runs = slices(rows, min(max(cells, MIN_BLOCK_ROWS), most_rows))
    member_runs = slices(len(weights), max(1, POPULATION_BLOCKS * cells // max(1, row_runs[0].stop)))
    return [(members, run) for run in row_runs for members in member_runs]


def outputs(shape: Shape, weights: Floats, samples: Batch) -> Floats:
    """(members, rows, outputs)."""
    layers = shape.layers(weights)
    result = np.empty((len(weights), samples.count, shape.outputs), weights.dtype)

    def fill(block: tuple[slice, slice]) -> None:
        members, rows = block
        inputs, *_ = samples.of(members).block(rows)
        result[members, rows] = forward(shape, [layer[members] for layer in layers], inputs)[0][-1].mT

    spread(fill, _blocks(shape, weights, samples.count), len(weights) * forward_work(shape, samples.count))
    return result


def total_errors(shape: Shape, weights: Floats, samples: Batch) -> Floats:
    layers = shape.layers(weights)

    def error(block: tuple[slice, slice]) -> Floats:
        members, rows = block
        inputs, targets, importance = samples.of(members).block(rows)
        signals, _ = forward(shape, [layer[members] for layer in layers], inputs)
        return total_error(shape, signals[-1], targets, importance)

    blocks = _blocks(shape, weights, samples.count)
    parts = spread(error, blocks, len(weights) * forward_work(shape, samples.count))
    totals: Floats = np.concatenate(parts).reshape(-1, len(weights)).sum(axis=0, dtype=np.float64)
    return totals


def losses(shape: Shape, weights: Floats, samples: Batch) -> Floats:
    """Each member's mean squared error, or mean cross-entropy."""
    return total_errors(shape, weights, samples) / loss_divisor(shape, samples.count)


def errors_and_gradients(shape: Shape, weights: Floats, samples: Batch) -> tuple[Floats, Floats]:
    """Each member's total error, and the gradient of half of it."""
    layers = shape.layers(weights)

    def differentiate(block: tuple[slice, slice]) -> tuple[Floats, Floats]:
        members, rows = block
        inputs, targets, importance = samples.of(members).block(rows)
        own = [layer[members] for layer in layers]
        signals, activations = forward(shape, own, inputs)
        deltas = backward(shape, own, activations, output_delta(shape, signals[-1], targets, importance))
        gradient = np.empty_like(weights[members])
        gather_gradient(signals, deltas, shape.layers(gradient))
        return total_error(shape, signals[-1], targets, importance), gradient

    blocks = _blocks(shape, weights, samples.count, copies=2)
    if len(blocks) == 1:
        return differentiate(blocks[0])
    errors, gradients = np.zeros(len(weights)), np.zeros_like(weights)
    # A few blocks at a time, so that their gradients do not pile up.
    for run in slices(len(blocks), 64):
        work = 3 * len(weights) * forward_work(shape, samples.count) * len(blocks[run]) / len(blocks)
        for (members, _), part in zip(blocks[run], spread(differentiate, blocks[run], work), strict=True):
            errors[members] += part[0]
            gradients[members] += part[1]
    return errors, gradients
