"""A recipe says how to make a network; a chromosome of numbers between 0 and 1 stands for one."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from gabp.core.arrays import Floats
from gabp.learning.auto.budget import REFERENCE_ROWS


@dataclass(frozen=True)
class Recipe:
    trainer: str = "adam"  # adam, lm, or linear for no hidden layer
    hidden: tuple[int, ...] = ()
    activation: str = "relu"
    length: float = 1.0  # of its training, as a share of the budget for one recipe
    rate: float = 0.0
    weight_decay: float = 0.0
    dropout: float = 0.0
    prior: str = "shared"
    bins: int = 0  # of each input's piecewise-linear encoding
    bin_scale: float = 1.0
    logarithms: str = "none"  # which non-negative inputs enter as logarithms: none, skewed or all
    focus: float = 0.0  # the power of its relevance by which each input is scaled
    cutoff: float = 0.0  # inputs less relevant than this are left out
    target_knee: float = 0.0
    change: bool = False  # forecast the change from the last value
    window: int = 1

    def describe(self) -> dict[str, Any]:
        """What sets it apart from the plainest recipe."""
        plain = asdict(Recipe())
        own = {name: value for name, value in asdict(self).items() if value != plain[name]}
        return {"trainer": self.trainer} | {
            k: v for k, v in own.items() if k not in ("hidden", "activation", "length")
        }


@dataclass(frozen=True)
class Span:
    """A gene's values, on a logarithmic scale. Below the share `off`, the feature is switched off."""

    low: float
    high: float
    off: float = 0.0

    def value(self, gene: float) -> float:
        if gene < self.off:
            return 0.0
        return float(f"{self.low * (self.high / self.low) ** ((gene - self.off) / (1 - self.off)):.2g}")

    def gene(self, value: float) -> float:
        if not value:
            return 0.75 * self.off
        return self.off + (1 - self.off) * math.log(value / self.low) / math.log(self.high / self.low)


@dataclass(frozen=True)
class Choice:
    values: tuple[Any, ...]

    def value(self, gene: float) -> Any:
        return self.values[min(int(gene * len(self.values)), len(self.values) - 1)]

    def gene(self, value: Any) -> float:
        places = [place for place, one in enumerate(self.values) if one == value]
        return (sum(places) / len(places) + 0.5) / len(self.values)


GENES: dict[str, Span | Choice] = {
    "trainer": Choice(("lm", "adam")),
    "depth": Choice((1, 2, 3)),
    "width": Span(32, 256),
    "small_width": Span(2, 24),
    "activation": Choice(("tanh", "relu", "relu")),
    "length": Span(0.1, 2.5),
    "rate": Span(0.003, 0.04),
    "weight_decay": Span(0.02, 3),
    "dropout": Span(0.03, 0.5, off=0.3),
    "prior": Choice(("shared", "per_input")),
    "bins": Span(6, 72, off=0.2),  # on 1,000 rows; it grows with the square root of the rows
    "bin_scale": Span(0.2, 4),
    "logarithms": Choice(("none", "skewed", "all")),
    "focus": Span(0.2, 1, off=0.4),
    "cutoff": Span(0.03, 0.4, off=0.5),
    "target_knee": Span(2, 0.05, off=0.5),
    "change": Choice((False, True)),
    "window": Span(0.02, 1),  # as a share of the longest window
}

_WIDE = {
    "trainer": "adam",
    "depth": 2,
    "width": 96,
    "small_width": 12,
    "activation": "relu",
    "length": 1.0,
    "rate": 0.01,
    "weight_decay": 0.25,
    "dropout": 0,
    "prior": "per_input",
    "bins": 20,
    "bin_scale": 1.0,
    "logarithms": "skewed",
    "focus": 0,
    "cutoff": 0,
    "target_knee": 0,
    "change": False,
    "window": 0.5,
}
# The starting recipes, the most widely useful first.
SEEDS: tuple[dict[str, Any], ...] = (
    _WIDE,  # sharp features and little noise
    _WIDE | {"trainer": "lm", "window": 0.25},  # a smooth function
    _WIDE | {"dropout": 0.15, "weight_decay": 0.05, "bins": 28, "window": 1},  # local detail under noise
    _WIDE | {"bins": 0, "dropout": 0.12, "length": 0.5, "weight_decay": 0.3},  # many interacting inputs
    _WIDE | {"bin_scale": 0.3, "rate": 0.006},  # mostly smooth, with a few bends
    _WIDE | {"trainer": "lm", "depth": 1, "small_width": 6, "prior": "shared", "length": 0.4},  # few rows
    _WIDE | {"depth": 1, "bins": 12, "bin_scale": 0.4, "dropout": 0.2, "length": 0.15, "weight_decay": 1},
)


def chromosome(values: dict[str, Any]) -> Floats:
    return np.array([gene.gene(values[name]) for name, gene in GENES.items()], np.float32)


def express(genes: Floats, rows: int, longest_window: int, pins: dict[str, Any]) -> Recipe:
    """`pins` replace genes or recipe fields. Genes that the trainer has no use for stay silent."""
    values: dict[str, Any] = {
        name: gene.value(share) for (name, gene), share in zip(GENES.items(), genes.tolist(), strict=True)
    } | pins
    own = ["trainer", "length", "logarithms", "focus", "cutoff", "target_knee", "change"]
    if values["trainer"] == "lm":
        width = round(values["small_width"])
        hidden, own = (width, max(2, round(0.6 * width)))[: values["depth"]], [*own, "prior"]
        recipe = Recipe(hidden=hidden, activation="tanh")
    else:
        hidden = (8 * round(values["width"] / 8),) * values["depth"]
        own += ["activation", "rate", "weight_decay", "dropout", *["bin_scale"] * bool(values["bins"])]
        bins = values["bins"] * max(rows / REFERENCE_ROWS, 0.3) ** 0.5
        recipe = Recipe(hidden=hidden, bins=round(bins))
    fields = {name: values[name] for name in (*own, *pins.keys() & {"hidden", "activation"})}
    return replace(recipe, window=max(1, round(values["window"] * longest_window)), **fields)
