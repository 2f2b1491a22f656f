"""Crossovers. Each turns the (pairs, genes) arrays `first` and `second` into children, in place."""

from collections.abc import Callable

import numpy as np

from gabp.core.arrays import Floats, Mask


def arithmetic(first: Floats, second: Floats, rng: np.random.Generator, *, weight: float | None) -> None:
    """y1 = a x1 + (1 - a) x2 and y2 = (1 - a) x1 + a x2."""
    shift = second - first
    shift *= rng.random((len(first), 1), np.float32) if weight is None else 1 - weight
    first += shift
    second -= shift


def _exchange(first: Floats, second: Floats, where: Mask) -> None:
    kept = first.copy()
    np.copyto(first, second, where=where)
    np.copyto(second, kept, where=where)


def one_point(first: Floats, second: Floats, rng: np.random.Generator) -> None:
    pairs, length = first.shape
    if length >= 2:
        _exchange(first, second, np.arange(length) >= rng.integers(1, length, (pairs, 1)))


def two_point(first: Floats, second: Floats, rng: np.random.Generator) -> None:
    pairs, length = first.shape
    if length < 3:
        one_point(first, second, rng)
        return
    cut, other = rng.integers(1, length, (pairs, 1)), rng.integers(1, length - 1, (pairs, 1))
    other += other >= cut
    positions = np.arange(length)
    _exchange(first, second, (positions >= cut) != (positions >= other))


def uniform(first: Floats, second: Floats, rng: np.random.Generator) -> None:
    _exchange(first, second, rng.integers(0, 2, first.shape, np.bool_))


CROSSOVERS: dict[str, Callable[..., None]] = {
    "arithmetic": arithmetic,
    "one_point": one_point,
    "two_point": two_point,
    "uniform": uniform,
}
