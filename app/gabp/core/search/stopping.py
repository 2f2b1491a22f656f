"""Rules that end a search early. They see the latest best losses and mean fitnesses, oldest first."""

from collections.abc import Callable, Sequence

import numpy as np


def stable_mean(best: Sequence[float], mean: Sequence[float], *, window: int, tolerance: float) -> str | None:
    recent = np.array(mean[-window:])
    return "stable_mean" if len(recent) == window and recent.var() < tolerance * recent.mean() ** 2 else None


def small_change(
    best: Sequence[float], mean: Sequence[float], *, window: int, tolerance: float
) -> str | None:
    changes = np.abs(np.diff(best[-window - 1 :]))
    return "small_change" if len(changes) == window and (changes < tolerance).all() else None


STOPS: dict[str, Callable[..., str | None]] = {"stable_mean": stable_mean, "small_change": small_change}
