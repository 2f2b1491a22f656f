"""Simulated tables and quick jobs for the service's tests and benchmarks."""

import numpy as np

QUICK = {
    "target": "y",
    "method": "ga-bp",
    "seed": 1,
    "overrides": {
        "network": {"hidden": [5]},
        "weight_search": {"population": 10, "generations": 12},
        "trainer": {"epochs": 30},
    },
}
QUICK_AUTO = {
    "target": "y",
    "seed": 1,
    "effort": "quick",
    "overrides": {"hyper_search": {"generations": 3}, "network": {"hidden": [6]}, "trainer": {"epochs": 40}},
}


def searching(generations, population=40, **more):
    """A job that spends its time in the weight search."""
    search = {"population": population, "generations": generations, "stop": None}
    return {**QUICK, "overrides": {**QUICK["overrides"], "weight_search": search}, **more}


ENDLESS = searching(1_000_000, population=1000)


def as_csv(columns):
    lines = [",".join(columns), *(",".join(map(str, row)) for row in zip(*columns.values(), strict=True))]
    return "\n".join(lines).encode() + b"\n"


def curve_csv(rows=200, seed=0):
    """y is least, and 1, at a = 0.3 and b = -0.2."""
    random = np.random.default_rng(seed)
    a, b = random.uniform(-1, 1, (2, rows)).round(4)
    return as_csv({"a": a, "b": b, "y": (1 + (a - 0.3) ** 2 + (b + 0.2) ** 2).round(5)})


def wide_csv(rows, inputs=8, seed=0):
    random = np.random.default_rng(seed)
    values = random.normal(size=(inputs, rows)).round(4)
    y = np.sin(values[0]) + values[1] * values[2] + 0.1 * random.normal(size=rows)
    return as_csv({f"x{position + 1}": column for position, column in enumerate(values)} | {"y": y.round(4)})


def classes_csv(rows=120):
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, rows)).round(4)
    return as_csv({"a": a, "b": b, "y": np.where(a + b > 0, "high", "low")})


def series_csv(rows=90):
    return as_csv({"year": range(1930, 1930 + rows), "y": (10 + np.sin(np.arange(rows) / 2)).round(4)})
