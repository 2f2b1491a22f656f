"""The Jacobian J of a population's residuals, from the factors that back-propagation gives.

The derivative of residual r by the weight from input i to unit u is delta[u, r] * signal[i, r] (Hagan and
Menhaj, 1994), so products with J need never build all of it. Under a softmax, the residuals are those whose
J'J is the Gauss-Newton matrix of the cross-entropy and whose J'r is its gradient.
"""

from dataclasses import dataclass

import numpy as np

from gabp.core import blas
from gabp.core.arrays import Floats, Indices, ceil_divide
from gabp.core.compiling import compiled, inner
from gabp.core.network.activations import times_derivative
from gabp.core.network.batch import Batch, BatchArrays
from gabp.core.network.passes import NO_DROPOUT, backward, forward
from gabp.core.network.shape import SMALLEST_PROBABILITY, SOFTMAX, Layers, Shape
from gabp.core.network.tiles import STRIDE, TILE_ROWS, fill_tile, rows_of, split_workspace, workspace
from gabp.core.parallel import check_interrupt, slices, spread
from gabp.core.simd import Pointer, at_least, load, pointer, sqrt, store, vector_length, zeros

# J'J is summed over the rows in parts that threads share. Each part needs matrices of its own, so it takes
# so many multiply-adds to pay for two parts, and for the most.
TWO_PARTS_WORK = 5e7
MOST_PARTS_WORK = 1e9  # twenty times as much
MOST_PARTS = 4  # bounds both the threads used and the memory
CHECKED_WORK = 2e10  # multiply-adds between two checks for an interruption


@inner
def _set_output_deltas(
    last: Layers, output: int, targets: Pointer, signals: Pointer, deltas: Pointer, count: int
) -> None:
    """Set the last deltas to the derivatives of one output's residuals, and the next line to those."""
    for row in range(0, count, vector_length(targets)):
        start = last.first_line * STRIDE + row
        predicted = load(signals + (start + output * STRIDE))
        weight = sqrt(load(targets + (last.units * STRIDE + row)))  # the root of the rows' importance
        residual = (predicted - load(targets + (output * STRIDE + row))) * weight
        store(deltas + (start + last.units * STRIDE), residual)
        for unit in range(last.units):
            delta = times_derivative(last.activation, predicted, weight) if unit == output else zeros(targets)
            store(deltas + (start + unit * STRIDE), delta)


@inner
def _set_class_deltas(
    last: Layers, output: int, targets: Pointer, signals: Pointer, deltas: Pointer, count: int
) -> None:
    """Do as `_set_output_deltas` for a softmax, with Pearson's residual of one class against all later ones.

    These are the continuation ratios of Agresti (2013), so the last class needs no residual of its own.
    """
    for row in range(0, count, vector_length(targets)):
        start = last.first_line * STRIDE + row
        chance = at_least(load(signals + (start + output * STRIDE)), SMALLEST_PROBABILITY)
        later_chance = zeros(targets)
        later_target = zeros(targets)
        for unit in range(output + 1, last.units):
            later_chance += at_least(load(signals + (start + unit * STRIDE)), SMALLEST_PROBABILITY)
            later_target += load(targets + (unit * STRIDE + row))
        weight = sqrt(load(targets + (last.units * STRIDE + row)))
        deviation = sqrt(chance * later_chance / (chance + later_chance))
        excess = later_target * chance - load(targets + (output * STRIDE + row)) * later_chance
        store(deltas + (start + last.units * STRIDE), weight * excess / (chance + later_chance) / deviation)
        for unit in range(output):
            store(deltas + (start + unit * STRIDE), zeros(targets))
        store(deltas + (start + output * STRIDE), weight * deviation)
        for unit in range(output + 1, last.units):
            share = at_least(load(signals + (start + unit * STRIDE)), SMALLEST_PROBABILITY) / later_chance
            store(deltas + (start + unit * STRIDE), zeros(targets) - weight * deviation * share)


@inner
def _expand(
    layers: Layers, tile: Pointer, signals: Pointer, deltas: Pointer, count: int, derivatives: Pointer
) -> None:
    """Write the tile's part of J' to `derivatives`, with a line for each weight."""
    source = tile
    for layer in layers:
        for unit in range(layer.units):
            for row in range(0, count, vector_length(tile)):
                delta = load(deltas + ((layer.first_line + unit) * STRIDE + row))
                of_unit = derivatives + ((layer.first_weight + unit * layer.inputs) * STRIDE + row)
                for line in range(layer.inputs):
                    store(of_unit + line * STRIDE, delta * load(source + (line * STRIDE + row)))
        source = signals + layer.first_line * STRIDE


@compiled
def _linearise(
    layers: Layers,
    weights: Floats,
    batch: BatchArrays,
    first_row: int,
    stop_row: int,
    space: Floats,
    results: Floats,
    as_curvature: bool,
) -> None:
    """Back-propagate each output's residuals on a run of rows, for each member.

    With `as_curvature`, J'J is added to the member's results. Otherwise they receive the workspace's lines of
    signals, deltas and inputs, with a column for each residual.
    """
    signals, deltas, tile, tile_size = split_workspace(layers, space)
    derivatives = tile + tile_size
    targets = tile + layers[0].inputs * STRIDE
    last = layers[len(layers) - 1]
    classifies = last.activation == SOFTMAX
    length = weights.shape[1]
    _, lines, width = results.shape
    for member in range(len(weights)):
        network = pointer(weights) + member * length
        result = pointer(results) + member * lines * width
        for start in range(first_row, stop_row, TILE_ROWS):
            count = min(TILE_ROWS, stop_row - start)
            fill_tile(tile, batch, rows_of(batch, member) + start, count)
            forward(layers, network, tile, signals, count, tile, NO_DROPOUT)
            for output in range(last.units - 1 if classifies else last.units):
                if classifies:
                    _set_class_deltas(last, output, targets, signals, deltas, count)
                else:
                    _set_output_deltas(last, output, targets, signals, deltas, count)
                backward(layers, network, signals, deltas, count, tile, NO_DROPOUT)
                if as_curvature:
                    _expand(layers, tile, signals, deltas, count, derivatives)
                    blas.syrk(
                        (
                            blas.LOWER,
                            blas.TRANSPOSED,
                            length,
                            count,
                            1.0,
                            derivatives,
                            STRIDE,
                            1.0,
                            result,
                            length,
                        )
                    )
                else:
                    first_column = output * stop_row + start
                    for line in range(lines):
                        for row in range(count):
                            result[line * width + first_column + row] = signals[line * STRIDE + row]


def _part_count(work: float) -> int:
    if work < TWO_PARTS_WORK:
        return 1
    return 2 if work < MOST_PARTS_WORK else MOST_PARTS


def curvature(shape: Shape, weights: Floats, samples: Batch) -> Floats:
    """Return the upper triangle of the Gauss-Newton matrix J'J, as (members, weights, weights)."""
    tiles = ceil_divide(samples.count, TILE_ROWS)
    tile_work = len(weights) * TILE_ROWS * shape.free_outputs * shape.length**2 / 2
    rows_at_once = TILE_ROWS * int(1 + CHECKED_WORK / tile_work)

    def sum_over(part: slice) -> Floats:
        matrices = np.zeros((len(weights), shape.length, shape.length), weights.dtype)
        space = workspace(shape, weights.dtype, extra=STRIDE * shape.length)
        end = min(part.stop * TILE_ROWS, samples.count)
        for first_row in range(part.start * TILE_ROWS, end, rows_at_once):
            check_interrupt()
            stop_row = min(first_row + rows_at_once, end)
            _linearise(shape.layer_table, weights, samples.arrays, first_row, stop_row, space, matrices, True)
        return matrices

    work = tiles * tile_work
    parts = slices(tiles, ceil_divide(tiles, _part_count(work)))
    total, *others = spread(sum_over, parts, work)
    for matrices in others:
        total += matrices
    return total


@dataclass(frozen=True)
class Jacobian:
    """Each member's Jacobian, held as its factors in each layer, and its residuals."""

    shape: Shape
    signals: list[Floats]  # what each layer receives: (members, inputs + 1, residuals)
    deltas: list[Floats]  # (members, units, residuals)
    residuals: Floats  # (members, free outputs * rows): output minus target, output by output

    def for_members(self, members: Indices) -> "Jacobian":
        """Return the Jacobians of these members, which come in rising order."""
        if len(members) == len(self.residuals):
            return self
        signals = [signal[members] for signal in self.signals]
        deltas = [delta[members] for delta in self.deltas]
        return Jacobian(self.shape, signals, deltas, self.residuals[members])

    def gram(self, variances: Floats | None = None) -> Floats:
        """Return J V J', as (members, residuals, residuals). Without `variances`, V is the identity.

        They are V's (members, weights) diagonal, and are the same for all weights that leave one unit.
        """
        signals = self.signals
        if variances is not None:
            layers = zip(signals, self.shape.layers(variances), strict=True)
            signals = [signal * np.sqrt(layer[:, 0, :, None]) for signal, layer in layers]
        first, *others = (
            (delta.mT @ delta) * (signal.mT @ signal)
            for signal, delta in zip(signals, self.deltas, strict=True)
        )
        return np.asarray(sum(others, first))

    def pooled_diagonal(self, matrices: Floats) -> Floats:
        """Return the diagonal of J' M J for each member's matrix M, as (members, weights).

        The weights that leave one unit or input each get their mean, which is far cheaper than their own.
        """
        diagonal = np.empty((len(matrices), self.shape.length), matrices.dtype)
        for layer, signal, delta in zip(self.shape.layers(diagonal), self.signals, self.deltas, strict=True):
            totals = np.vecdot(signal @ (matrices * (delta.mT @ delta)), signal)
            layer[:] = totals[:, None] / layer.shape[1]
        return diagonal

    def times(self, direction: Floats) -> Floats:
        """Return J v, for a direction v of (members, weights)."""
        parts = zip(self.shape.layers(direction), self.signals, self.deltas, strict=True)
        return np.asarray(sum(((layer @ signal) * delta).sum(axis=1) for layer, signal, delta in parts))

    def transposed_times(self, coefficients: Floats) -> Floats:
        """Return J'c, for coefficients c of (members, residuals)."""
        parts = zip(self.signals, self.deltas, strict=True)
        layers = [(delta * coefficients[:, None]) @ signal.mT for signal, delta in parts]
        return np.concatenate([layer.reshape(len(layer), -1) for layer in layers], axis=1)


def linearise(shape: Shape, weights: Floats, samples: Batch) -> Jacobian:
    """Return each member's Jacobian and residuals at these weights."""
    table = shape.layer_table
    signal_lines = shape.units + len(table)
    input_lines = shape.sizes[0] + 1
    residuals = samples.count * shape.free_outputs
    lines = np.empty((len(weights), 2 * signal_lines + input_lines, residuals), weights.dtype)
    _linearise(
        table, weights, samples.arrays, 0, samples.count, workspace(shape, weights.dtype), lines, False
    )

    signals = lines[:, :signal_lines]
    deltas = lines[:, signal_lines : 2 * signal_lines]
    inputs = lines[:, 2 * signal_lines :]
    spans = list(zip(table["first_line"].tolist(), shape.sizes[1:], strict=True))
    hidden_signals = [signals[:, start : start + units + 1] for start, units in spans[:-1]]
    return Jacobian(
        shape,
        signals=[inputs, *hidden_signals],
        deltas=[deltas[:, start : start + units] for start, units in spans],
        residuals=deltas[:, -1],
    )
