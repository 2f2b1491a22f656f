"""What the benchmarks share: a clock for rivals, simulated rows, and Markdown tables."""

import time

import numpy as np


def race(contenders, rounds=3):
    """For each named function, its shortest time and its result. They take turns, so drift hits all alike."""
    best = {}
    for _ in range(rounds):
        for name, function in contenders.items():
            started = time.perf_counter()
            result = function()
            seconds = time.perf_counter() - started
            if name not in best or seconds < best[name][0]:
                best[name] = seconds, result
    return best


def simulated(rows, inputs, seed=0, noise=0.05):
    """Inputs on [-1, 1], and a smooth target of about that range."""
    rng = np.random.default_rng(seed)
    features = rng.uniform(-1, 1, (rows, inputs))
    mixed = features @ rng.normal(0, 1.5 / inputs**0.5, (inputs, 3))
    target = 0.5 * np.sin(2 * mixed[:, 0]) + 0.3 * np.tanh(mixed[:, 1]) * mixed[:, 2]
    return features, target + rng.normal(0, noise, rows)


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def print_table(header, rows):
    for line in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, line)) + " |", flush=True)
    print()
