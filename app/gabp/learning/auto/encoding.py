"""How a recipe presents the features and the targets to its networks."""

import numpy as np

from gabp.core.arrays import Floats
from gabp.learning.features import Examples
from gabp.learning.scaling import blind_encoding, entries, fit_line, plausible_range, varies
from gabp.model.ensemble import Encoding, Scale
from gabp.spec.network import StandardScaling

SURVEYED_ROWS = 20_000
SKEWED = 1.0
FEW_LEVELS = 24
WILD = 20


def _knee(values: Floats, every_positive: bool) -> float:
    """Where a non-negative feature turns logarithmic; 0 to leave it as it is."""
    if values.min() < 0:
        return 0.0
    centred = values - values.mean()
    if not (every_positive or np.mean((centred / centred.std()) ** 3) > SKEWED):
        return 0.0
    positive = values[values > 0]
    return float(np.quantile(positive, 0.02) / 2 if len(positive) == len(values) else np.median(positive) / 2)


def _bins(values: Floats, count: int, scale: float, phase: float) -> dict[str, Floats]:
    """A ramp between each pair of neighbouring quantiles, centred on its mean (Gorishniy et al., 2022)."""
    distinct = np.unique(values)
    edges = distinct
    # The few levels of a designed experiment each get an edge.
    if len(distinct) > max(count, min(2 * count, FEW_LEVELS)) + 1:
        levels = np.concatenate([[0], (np.arange(1, count) + phase - 0.5) / count, [1]])
        edges = np.unique(np.quantile(values, levels, method="nearest"))
    widths = np.maximum(np.diff(edges), 1e-150)
    means = np.clip((values[:, None] - edges[:-1]) / widths, 0, 1).mean(axis=0)
    return entries(edges[:-1] + means * widths, scale / widths, low=-means * scale, high=(1 - means) * scale)


def encoding(
    examples: Examples,
    *,
    weights: Floats,
    bins: int,
    bin_scale: float,
    phase: float,
    logarithms: str,
    change: bool,
    bounded: bool,
) -> Encoding:
    """`weights` says how loudly each feature enters; 0 leaves it out. `phase`, in [0, 1), shifts bins."""
    features = examples.features[:: -(-len(examples) // SURVEYED_ROWS)]
    parts = []
    for source in np.flatnonzero(weights):
        values, newest = features[:, source], source % examples.step_width
        anchor = newest if change and source != newest and newest < examples.targets.shape[1] else -1
        if anchor >= 0:
            values = values - features[:, anchor]
        low, high = values.min(), values.max()
        if not varies(np.array(high - low), values):
            continue
        if ((values == low) | (values == high)).mean() > 0.95 and low == 0 and high == 1:
            # An indicator. Standardised, a rare one would shout.
            own = [entries(np.array([values.mean()]), np.array([2.0]))]
        else:
            knee = _knee(values, logarithms == "all") if logarithms != "none" else 0.0
            warped = np.arcsinh(values / knee) if knee else values
            floor, ceiling = plausible_range(warped, WILD)
            wild = warped.min() < floor or warped.max() > ceiling
            if wild:
                # One slip of the decimal point would otherwise squeeze all other values into a point.
                warped = warped.clip(*plausible_range(warped, 0.5))
            offset, scale = fit_line(warped[:, None], StandardScaling(), 0.0)
            low, high = (np.array([warped.min(), warped.max()]) - offset) * scale
            margin = (high - low) / 2 if bounded or wild else np.inf
            own = [entries(offset, scale, knee=knee, low=low - margin, high=high + margin)]
            if bins and len(np.unique(values)) > 2:
                own.append(_bins(values, bins, bin_scale, phase))
        for part in own:
            for name in ("scale", "low", "high"):
                part[name] = part[name] * weights[source]
            count = len(part["scale"])
            parts.append({**part, "anchor": np.full(count, anchor), "source": np.full(count, source)})
    if not parts:
        return blind_encoding()
    return Encoding(**{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def target_scale(examples: Examples, *, knee: float, change: bool) -> Scale | None:
    """`knee` is relative to the typical size of the target; 0 leaves it linear."""
    if examples.classifies:
        return None
    outputs = examples.targets.shape[1]
    anchor = np.arange(outputs) if change else np.full(outputs, -1)
    values = examples.targets - examples.features[:, :outputs] if change else examples.targets
    knees = knee * np.abs(values).mean(axis=0)
    warped = np.where(knees > 0, np.arcsinh(values / np.where(knees > 0, knees, 1)), values)
    offset, scale = fit_line(warped, StandardScaling(), 1.0)
    # Undoing a logarithm magnifies an overshoot, so there the output stays near the training range.
    low, high = (warped.min(axis=0) - offset) * scale, (warped.max(axis=0) - offset) * scale
    margin = np.where(knees > 0, (high - low) / 4, np.inf)
    return Scale(**entries(offset, scale, anchor=anchor, knee=knees, low=low - margin, high=high + margin))
