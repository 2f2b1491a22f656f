"""Made-up rows that stand for the training data in an explanation, and of which none was drawn from it.

Each column holds the means of equal slices of an input's training values, as in a Latin hypercube. The
columns are then ordered by a draw with the inputs' rank correlations (Iman and Conover, 1982).
"""

from typing import Literal, NamedTuple

import numpy as np

from gabp.core.arrays import Floats
from gabp.model.content import ModelContent
from gabp.model.inputs.features import Input
from gabp.model.inputs.profile import Histogram

# An explanation costs a prediction for each background row and input, so a wide model gets fewer rows.
MOST_ROWS = 32
FEWEST_ROWS = 4
MOST_CELLS = 2048
POOLED_VALUES = 3  # Sorted values are first averaged in threes or more, so that none is kept as it is.
SAMPLED_ROWS = 4000  # This bounds the time. The mean of so many is within 2 % of a standard deviation.
DRAWS = 24  # of the columns' order, from which the one with the truest mean prediction is kept

Source = Literal["training", "histograms", "typical", "given"]


class Background(NamedTuple):
    """The (rows, features) with which an explanation compares a row, and where they came from."""

    features: Floats
    source: Source


def _row_count(model: ModelContent) -> int:
    return int(np.clip(MOST_CELLS // len(model.inputs), FEWEST_ROWS, MOST_ROWS))


def _slice_means(values: Floats, count: int) -> Floats:
    """Return the means of `count` equal slices of the values. A value on a border is shared."""
    start = values[0]  # Counted from here, the sums of a constant or of large numbers lose no digits.
    sums = np.append(0, (values - start).cumsum())
    borders = np.interp(np.linspace(0, len(values), count + 1), np.arange(len(sums)), sums)
    return np.asarray(start + np.diff(borders) * count / len(values))


def _column(input: Input, values: Floats, count: int) -> Floats:
    """Return `count` sorted raw values that are spread as these are, with the gaps last."""
    present = np.sort(values[~np.isnan(values)])
    filled = round(count * len(present) / len(values))
    column = np.full(count, np.nan)
    if filled and input.type == "text":
        column[:filled] = present[((np.arange(filled) + 0.5) * len(present) / filled).astype(int)]
    elif filled:
        column[:filled] = _slice_means(_slice_means(present, max(len(present) // POOLED_VALUES, 1)), filled)
    return column


def _centred_ranks(values: Floats) -> Floats:
    """Return each value's rank less the mean rank. Equal values share theirs, and gaps come last."""
    ordered = np.sort(values)
    twice_the_rank = ordered.searchsorted(values) + ordered.searchsorted(values, "right")
    return np.asarray((twice_the_rank - len(values)) / 2)


def _best_order(model: ModelContent, columns: Floats, scores: Floats, mean_outputs: Floats) -> Floats:
    """Order the sorted columns by the one of the (draws, rows, inputs) scores that best keeps the mean."""
    ranks = scores.argsort(axis=1, kind="stable").argsort(axis=1)
    draws = np.take_along_axis(columns[None], ranks, axis=1)
    outputs = model.outputs(model.features(draws.reshape(-1, len(model.inputs))))
    misses = outputs.reshape(*draws.shape[:2], -1).mean(axis=1) - mean_outputs
    spreads = outputs.std(axis=0)
    errors = np.square(misses / np.where(spreads > 0, spreads, 1)).sum(axis=1)
    return np.asarray(draws[errors.argmin()])


# The annotation is quoted so that a prediction does not import numpy.random.
def summary_rows(model: ModelContent, raw: Floats, rng: "np.random.Generator") -> Floats:
    """Return the raw values of the rows that stand for these training rows."""
    sample = raw[rng.permutation(len(raw))[:SAMPLED_ROWS]]
    count = _row_count(model)
    pairs = zip(model.inputs, sample.T, strict=True)
    columns = np.column_stack([_column(input, values, count) for input, values in pairs])
    # Normal weights on all the rows give normal scores with the rows' covariance. Each is paired with its
    # opposite, which balances the few rows of a draw.
    ranks = np.column_stack([_centred_ranks(values) for values in sample.T])
    half = rng.standard_normal((DRAWS, -(-count // 2), len(sample)), np.float32) @ ranks.astype(np.float32)
    scores = np.concatenate([half, -half], axis=1)[:, :count]
    return _best_order(model, columns, scores, model.outputs(model.features(sample)).mean(axis=0))


def _histogram_column(input: Input, histogram: Histogram, count: int) -> Floats:
    """Return `count` sorted raw values that are spread as the histogram says, evenly within each bin."""
    edges = np.array(histogram.edges)
    totals = np.append(0, np.cumsum(histogram.counts[1:-2]))
    gaps = histogram.counts[-1]
    places = (np.arange(count) + 0.5) / count * (totals[-1] + gaps)
    values = np.interp(places, totals, edges)
    if input.type == "text" or input.whole:  # A bin includes its upper edge, and not its lower one.
        values = np.ceil(values)
    return np.where(places > totals[-1], np.nan, values)


def default_background(model: ModelContent) -> Background:
    """Return the model's summary of its training rows, or the best that an earlier release stored."""
    if model.background is not None:
        return Background(model.features(model.background), "training")
    if model.profile is None:
        return Background(model.features.typical, "typical")
    rng = np.random.default_rng(0)
    pairs = zip(model.inputs, model.profile.histograms, strict=True)
    columns = [rng.permutation(_histogram_column(*pair, _row_count(model))) for pair in pairs]
    return Background(model.features(np.column_stack(columns)), "histograms")
