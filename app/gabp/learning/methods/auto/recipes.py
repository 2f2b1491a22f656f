"""A recipe says how to make a network; a chromosome of numbers between 0 and 1 stands for one."""

import json
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gabp.core.arrays import Floats
from gabp.core.gaussian_process import Decay
from gabp.core.search.space import Dimension
from gabp.learning.methods.auto.budget import FEW_ROWS, REFERENCE_ROWS


@dataclass(frozen=True)
class Recipe:
    trainer: str = "adam"  # adam or lm; or with no hidden layer: linear, quadratic, or kernel
    hidden: tuple[int, ...] = ()
    activation: str = "relu"
    length: float = 1.0  # of its training, as a share of the budget for one recipe
    rate: float = 0.0
    weight_decay: float = 0.0
    dropout: float = 0.0
    orthogonal: bool = False
    prior: str = "shared"
    profiles: tuple[Decay, ...] = ()  # of a kernel's parts
    freedom: float = 0.0  # of a kernel's noise, if that is Student's t
    bins: int = 0  # of each input's piecewise-linear encoding
    bin_scale: float = 1.0
    logarithms: str = "none"  # which non-negative inputs enter as logarithms: none, skewed, all, or learnt
    focus: float = 0.0  # the power of its relevance by which each input is scaled
    cutoff: float = 0.0  # inputs less relevant than this are left out
    target_cofactor: float = 0.0  # relative to the target's size; a kernel learns it

    @property
    def key(self) -> str:
        """Names it in a checkpoint and in a seed. A field that is added later changes no key."""
        own = {name: value for name, value in asdict(self).items() if value != getattr(Recipe, name)}
        return json.dumps(own, sort_keys=True)

    def describe(self) -> dict[str, Any]:
        """What sets it apart from the plainest recipe."""
        own = {name: value for name, value in asdict(self).items() if value != getattr(Recipe, name)}
        return {"trainer": self.trainer} | {
            k: v for k, v in own.items() if k not in ("hidden", "activation", "length")
        }


_scale = partial(Dimension, log=True, digits=2)
GENES: dict[str, Dimension] = {
    "trainer": Dimension.among("lm", "adam"),
    "depth": Dimension.among(1, 2, 3),
    "width": _scale(32, 256),
    "small_width": _scale(2, 24),
    "activation": Dimension.among("tanh", "relu", "relu"),
    "length": _scale(0.1, 2.5),
    "orthogonal": Dimension.among(False, True),
    "rate": _scale(0.004, 0.08),
    "weight_decay": _scale(0.02, 3),
    "dropout": _scale(0.03, 0.5, off=0.3),
    "prior": Dimension.among("shared", "per_input"),
    "bins": _scale(6, 72, off=0.2),  # on 1,000 rows; it grows with the square root of the rows
    "bin_scale": _scale(0.2, 4),
    "logarithms": Dimension.among("none", "skewed", "all"),
    "focus": _scale(0.2, 1, off=0.4),
    "cutoff": _scale(0.03, 0.4, off=0.5),
    "target_cofactor": _scale(2, 0.05, off=0.5),
}

_WIDE = {
    "trainer": "adam",
    "depth": 2,
    "width": 64,
    "small_width": 12,
    "activation": "relu",
    "length": 1.0,
    "orthogonal": False,
    "rate": 0.015,
    "weight_decay": 0.25,
    "dropout": 0,
    "prior": "per_input",
    "bins": 20,
    "bin_scale": 1.0,
    "logarithms": "skewed",
    "focus": 0,
    "cutoff": 0,
    "target_cofactor": 0,
}
# The starting recipes, the most widely useful first.
SEEDS: tuple[dict[str, Any], ...] = (
    _WIDE | {"orthogonal": True, "rate": 0.06, "bin_scale": 0.6},  # sharp features and little noise
    _WIDE | {"trainer": "lm", "length": 1.4},  # a smooth function
    _WIDE | {"dropout": 0.15, "weight_decay": 0.05, "bins": 28},  # local detail under noise
    _WIDE | {"bins": 0, "dropout": 0.12, "length": 0.5, "weight_decay": 0.3},  # many interacting inputs
    _WIDE | {"trainer": "lm", "depth": 1, "small_width": 6, "prior": "shared", "length": 0.4},  # few rows
    _WIDE | {"depth": 1, "bins": 12, "bin_scale": 0.4, "dropout": 0.2, "length": 0.15, "weight_decay": 1},
    _WIDE | {"bin_scale": 0.3, "rate": 0.006},  # mostly smooth, with a few bends
)


def chromosome(values: dict[str, Any]) -> Floats:
    return np.array([gene.share(values[name]) for name, gene in GENES.items()], np.float32)


def express(genes: Floats, rows: int, pins: dict[str, Any]) -> Recipe:
    """`pins` replace genes or recipe fields. Genes that the trainer has no use for stay silent."""
    values: dict[str, Any] = {
        name: gene.value(share) for (name, gene), share in zip(GENES.items(), genes.tolist(), strict=True)
    } | pins
    own = ["trainer", "length", "logarithms", "focus", "cutoff", "target_cofactor"]
    if values["trainer"] == "lm":
        width = round(values["small_width"])
        hidden, own = (width, max(2, round(0.6 * width)))[: values["depth"]], [*own, "prior"]
        recipe = Recipe(hidden=hidden, activation="tanh")
    else:
        hidden = (8 * round(values["width"] / 8),) * values["depth"]
        own += [
            "activation",
            "orthogonal",
            "rate",
            "weight_decay",
            "dropout",
            *["bin_scale"] * bool(values["bins"]),
        ]
        bins = values["bins"] * max(rows / REFERENCE_ROWS, 0.3) ** 0.5
        recipe = Recipe(hidden=hidden, bins=round(bins))
    fields = {name: values[name] for name in (*own, *pins.keys() & {"hidden", "activation"})}
    return replace(recipe, **fields)


def starting(rows: int, count: int, skewed: bool) -> list[dict[str, Any]]:
    """On a very skewed target, those with most dropout learn its logarithm."""
    seeds = SEEDS[:count] if rows >= FEW_ROWS else SEEDS[4:6] + SEEDS[1:2] * (rows >= FEW_ROWS / 2)
    return [seed | {"target_cofactor": 0.2} if skewed and seed["dropout"] > 0.13 else seed for seed in seeds]
