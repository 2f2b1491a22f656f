"""A GA generation over a network's weights, on one core: gabp beside evosax, PyGAD and pymoo.

Each has 100 individuals, the same rows and the same network, and minimises the mean squared error. gabp's
time is that of a real `ga-bp` job's weight search, trace included. evosax's compile time is left out, and
it has the faster of two array layouts.
With the argument `all`, PyGAD and pymoo run too.
They get a vectorised NumPy fitness function in their own float64; "tuned" is the same in float32.
"""

import os
import sys
import time
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pygad
from evosax.algorithms import SimpleGA
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import Problem
from pymoo.optimize import minimize

from gabp.learning.fit import fit
from gabp.learning.plan import plan
from gabp.learning.progress.monitor import Monitor
from gabp.spec.job import JobRequest
from gabp.tables.records import table_from_columns
from measuring import geometric_mean, print_table, race, simulated

POPULATION = 100
# Rows, inputs, hidden units, generations.
CASES = [
    (38, 9, 18, 100),
    (100, 8, 17, 100),
    (1000, 8, 17, 50),
    (10_000, 8, 17, 15),
    (100_000, 8, 17, 3),
    (250, 3, 7, 100),
    (600, 24, 49, 20),
    (5000, 13, 6, 30),
    (20, 4, 9, 100),
    (2500, 40, 30, 10),
]


def population_losses(xp, genes, features, target, hidden):
    """As a user would vectorise it, for NumPy or JAX."""
    inputs = features.shape[1]
    first = genes[:, : inputs * hidden].reshape(-1, inputs, hidden)
    bias, second = genes[:, inputs * hidden : -hidden - 1], genes[:, -hidden - 1 : -1]
    outputs = (xp.tanh(features @ first + bias[:, None]) @ second[:, :, None])[:, :, 0] + genes[:, -1:]
    return ((outputs - target) ** 2).mean(axis=1)


def numpy_losses(genes, features, target, hidden):
    """In the precision of `features`, and in batches that fit the cache."""
    genes, batch = genes.astype(features.dtype), max(1, 100_000 // (len(target) * hidden))
    parts = (genes[start : start + batch] for start in range(0, len(genes), batch))
    return np.concatenate([population_losses(np, part, features, target, hidden) for part in parts])


class Clock(Monitor):
    def __init__(self):
        self.rows = []

    def generation(self, row):
        self.rows.append((time.perf_counter(), row))


def run_gabp(features, target, hidden, length, generations):
    table = table_from_columns({f"x{number}": x for number, x in enumerate(features.T)} | {"y": target})
    overrides = {
        "network": {"hidden": [hidden]},
        "weight_search": {"population": POPULATION, "generations": generations},
        "trainer": {"kind": "gd", "epochs": 1, "validation_fraction": 0},
    }
    request = {"method": "ga-bp", "seed": 1, "split": {"test_fraction": 0}, "intervals": False}
    clock = Clock()
    spec = plan(table, JobRequest(target="y", overrides=overrides, **request)).spec
    fit(table, spec, monitor=clock, threads=1)
    (started, first), (ended, last) = clock.rows[0], clock.rows[-1]
    return ended - started, last.evaluations - first.evaluations, last.best_loss


def rows_last_losses(xp, genes, features, target, hidden):
    inputs = features.shape[1]
    first = genes[:, : inputs * hidden].reshape(-1, hidden, inputs)
    bias, second = genes[:, inputs * hidden : -hidden - 1, None], genes[:, None, -hidden - 1 : -1]
    outputs = (second @ xp.tanh(first @ features.T + bias))[:, 0] + genes[:, -1:]
    return ((outputs - target) ** 2).mean(axis=1)


def run_evosax(*case):
    return min(evosax_with(layout, *case) for layout in (population_losses, rows_last_losses))


def evosax_with(layout, features, target, hidden, length, generations):
    search = SimpleGA(POPULATION, jnp.zeros(length), optax.constant_schedule(0.05))
    settings = search.default_params
    score = partial(layout, jnp, features=features, target=target, hidden=hidden)

    def step(state, key):
        asking, telling = jax.random.split(key)
        population, state = search.ask(asking, state, settings)
        return search.tell(telling, population, score(population), state, settings)[0], None

    key = jax.random.key(1)
    first = jax.random.uniform(key, (POPULATION, length), minval=-1, maxval=1)
    start, keys = search.init(key, first, score(first), settings), jax.random.split(key, generations)
    run = jax.jit(lambda state, keys: jax.lax.scan(step, state, keys)[0]).lower(start, keys).compile()
    jax.block_until_ready(start)
    seconds, loss = race({"": lambda: float(run(start, keys).best_fitness)})[""]
    return seconds, POPULATION * generations, loss


def run_pygad(features, target, hidden, length, generations, dtype=np.float64):
    features, target = features.astype(dtype), target.astype(dtype)
    counts, times = [], []

    def fitness(search, genes, indices):
        counts.append(len(genes) if times else 0)
        return (1 / numpy_losses(genes, features, target, hidden).astype(float)).tolist()

    search = pygad.GA(
        num_generations=generations,
        num_parents_mating=POPULATION // 2,
        sol_per_pop=POPULATION,
        num_genes=length,
        init_range_low=-1,
        init_range_high=1,
        fitness_func=fitness,
        fitness_batch_size=POPULATION,
        on_fitness=lambda *_: times.append(time.perf_counter()),
        random_seed=1,
        suppress_warnings=True,
    )
    search.run()
    return time.perf_counter() - times[0], sum(counts), 1 / max(search.best_solutions_fitness)


def run_pymoo(features, target, hidden, length, generations):
    features, target = features.astype(np.float64), target.astype(np.float64)

    class Weights(Problem):
        def _evaluate(self, genes, out, *args, **kwargs):
            out["F"] = numpy_losses(genes, features, target, hidden)

    times = []
    result = minimize(
        Weights(n_var=length, xl=-1, xu=1),
        GA(pop_size=POPULATION),
        ("n_gen", generations + 1),
        seed=1,
        callback=lambda _: times.append(time.perf_counter()),
    )
    return times[-1] - times[0], result.algorithm.evaluator.n_eval - POPULATION, float(result.F[0])


def unit_range(values):
    """What gabp does to a table, so that the losses compare."""
    return (2 * (values - values.min(axis=0)) / np.ptp(values, axis=0) - 1).astype(np.float32)


def main():
    runners = {"gabp": run_gabp, "evosax": run_evosax, "PyGAD": run_pygad, "pymoo": run_pymoo}
    runners["PyGAD, tuned"] = partial(run_pygad, dtype=np.float32)
    runners = {name: run for name, run in runners.items() if name in ("gabp", "evosax") or "all" in sys.argv}
    lines, leads = [], []
    for rows, inputs, hidden, generations in CASES:
        features, target = map(unit_range, simulated(rows, inputs))
        arguments = features, target, hidden, (inputs + 2) * hidden + 1, generations
        tries = {"gabp": 4}  # evosax repeats itself, and the others' runs are long enough to be steady
        results = {
            name: min(run(*arguments) for _ in range(tries.get(name, 1))) for name, run in runners.items()
        }
        leads.append(results["evosax"][0] / results["gabp"][0])
        for name, (seconds, evaluations, loss) in results.items():
            case = [f"{rows:,}", f"{inputs}-{hidden}-1", generations] if name == "gabp" else [""] * 3
            speeds = f"{generations / seconds:,.1f}", f"{evaluations / seconds:,.0f}"
            lead = "" if name == "gabp" else f"{seconds / results['gabp'][0]:.1f}x"
            lines.append([*case, name, *speeds, f"{loss:.4f}", lead])
    header = ["Rows", "Network", "Generations", "Library"]
    print_table([*header, "Generations/s", "Evaluations/s", "Loss", "gabp's lead"], lines)
    print(f"Geometric mean of the lead over evosax: {geometric_mean(leads):.2f}x")


if __name__ == "__main__":
    if len(cores := os.sched_getaffinity(0)) > 1:
        # The libraries count the cores as they load, so start again on one.
        os.sched_setaffinity(0, {min(cores)})
        os.execv(sys.executable, sys.orig_argv)
    main()
