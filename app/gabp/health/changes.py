"""Whether recent rows differ from what a model knew, by more than chance and by enough to matter.

Each test runs on the latest rows at several lengths, again and again for months. The training rows are a
sample too, but always the same one. So each has an allowance of its own, and the two are added.
"""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Literal

import numpy as np

from gabp.core.arrays import Floats, Indices
from gabp.model.content import ModelContent

Status = Literal["unknown", "ok", "drifting", "stale"]

FEWEST_ROWS, SLICE_ROWS, SLICES = 20, 40, 10
SCORED_ROWS = 2000
ERROR_WINDOWS = (20, 50, 100, 150, 200, 400, 1000, SCORED_ROWS)
# The chances allowed to the training sample, and to one look at new rows. A large sample's allowance is too
# small to shelter a year of looks, so a look alone must be rarer still. Simulation set them.
BY_TRAINING, BY_LOOK, BY_LOOK_ALONE = 0.015, 4e-4, 1e-5
INPUT_TESTS = (
    10  # Each input counts as so many. Its changes are easy to see, so it takes little of the chances.
)
# The least changes that matter: in standard deviations; in Cohen's h, for a share; as a factor of the error.
LEAST_SHIFT, LEAST_SHARE, LEAST_FACTOR = 0.4, 0.4, 1.25
LEAST_RATE = 0.15  # Cohen's h, for wrong classes
HALF_NORMAL = 0.76  # the deviation of a normal error's size, to its mean


def _chance(trained: float, new: Floats, tests: int) -> Floats:
    """The largest difference of two means, in deviations of one row, that chance explains."""
    once, often, alone = (
        NormalDist().inv_cdf(1 - chance / tests) for chance in (BY_TRAINING, BY_LOOK, BY_LOOK_ALONE)
    )
    return np.asarray(np.maximum(once / np.sqrt(trained) + often / np.sqrt(new), alone / np.sqrt(new)))


def _angle(count: Floats | float, rows: Floats | float) -> Floats:
    """A share, on the scale where one row's deviation is 1 (Anscombe, 1948)."""
    return np.asarray(2 * np.arcsin(np.sqrt((count + 0.375) / (rows + 0.75))))


def drifted(model: ModelContent, slices: Sequence[Indices]) -> list[int]:
    """The positions of the inputs that have changed. `slices` are `Profile.count`s, the oldest first."""
    assert model.profile
    histograms, found = model.profile.histograms, []
    latest = np.cumsum(slices[::-1], axis=0)
    latest = latest[[model.profile.rows(one) >= FEWEST_ROWS for one in latest]].astype(np.float64)
    parts = np.split(latest, np.cumsum([len(one.counts) for one in histograms])[:-1], axis=1)
    # A date moves on, and a forecast's inputs follow the seasons. Only those known ahead are asked.
    watched = (
        range(len(model.targets), len(model.targets) + model.series.known)
        if model.series
        else range(len(parts))
    )
    for at in (one for one in watched if model.inputs[one].type != "date" and len(latest)):
        old, new = np.array(histograms[at].counts, np.float64), parts[at]
        bins, rows, is_text = np.eye(len(old)), new.sum(axis=1), model.inputs[at].type == "text"
        kinds = np.vstack(
            [bins[0] + bins[-2], bins[-1], *(bins[1:-2] if is_text and not model.series else ())]
        )
        # One new row in so many lies outside the range of the old ones.
        expected = kinds @ old + (0 if is_text else 2) * (np.arange(len(kinds)) == 0)
        shares = np.abs(
            _angle(new @ kinds.T, rows[:, None]) - _angle(np.minimum(expected, old.sum()), old.sum())
        )
        strict = _chance(old.sum(), rows, INPUT_TESTS * len(watched) * len(kinds))
        changed = (shares > np.maximum(strict, LEAST_SHARE)[:, None]).any()
        old, new = old[:-1], new[:, :-1]
        if not (is_text or model.series) and old.sum():
            ranks = (old.cumsum() - old / 2) / old.sum() - 0.5
            # A value that is nearly always the same leaves few rows to tell by.
            deviation = max(np.sqrt(old @ ranks**2 / old.sum()), 0.15)
            chance = _chance(old.sum(), counted := np.maximum(new.sum(axis=1), 1), INPUT_TESTS * len(watched))
            changed |= (np.abs(new @ ranks) / counted / deviation > np.maximum(chance, LEAST_SHIFT)).any()
        found += [at] * bool(changed)
    return found


def _uncovered(model: ModelContent, missed: Floats, tests: int) -> float:
    """The rise of the share outside the intervals, as a multiple of what is allowed."""
    assert model.intervals
    level, promise, rows = model.intervals.level, model.promise, len(missed)
    known = promise.rows if promise else rows
    if promise and promise.coverage is not None:  # Test rows that were clearly covered less promise less.
        level = min(level, promise.coverage + np.sqrt(level * (1 - level) / promise.rows))
    if model.profile and not model.series:  # The training rows set the intervals.
        known = sum(model.profile.histograms[0].counts)
    rise = _angle(missed.sum(), rows) - _angle((1 - level) * rows, rows)
    return float(rise / max(_chance(known, np.array(rows), tests), LEAST_SHARE))


def stale_over(model: ModelContent, errors: Floats, missed: Floats | None) -> int:
    """How many of the latest rows show most clearly that the model does worse than it promised; or 0.

    `errors` are as `Evaluation` has them. `missed` is each row's share of values outside their intervals.
    """
    promise, excess, tests = model.promise, {0: 0.0}, len(model.targets) + (missed is not None)
    for rows in {min(one, len(errors)) for one in ERROR_WINDOWS} if len(errors) >= FEWEST_ROWS else ():
        own, found = errors[-rows:], [0.0]
        chance = _chance(promise.rows if promise else rows, np.array(rows), tests)
        if promise and model.classes:
            rise = _angle(own.sum(), rows) - _angle(promise.errors[0] * promise.rows, promise.rows)
            found.append(float(rise / max(chance, LEAST_RATE)))
        elif promise:
            means = np.maximum(own.mean(axis=0), 1e-300)
            allowed = np.maximum(
                chance * np.maximum(own.std(axis=0) / means, HALF_NORMAL), np.log(LEAST_FACTOR)
            )
            found.append(float((np.log(means / np.maximum(promise.errors, 1e-300)) / allowed).max()))
        if missed is not None and model.intervals:
            found.append(_uncovered(model, missed[-rows:], tests))
        if max(found) > 1:
            excess[rows] = max(found)
    return max(excess, key=excess.__getitem__)
