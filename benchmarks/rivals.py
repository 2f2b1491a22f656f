"""The rival optimisers beside mealpy's, and Shapley values beside the shap library's. Both must be
installed.
"""

from functools import partial

import mealpy
import numpy as np
import shap

from gabp.core.network.batch import Batch
from gabp.core.network.evaluation import losses
from gabp.core.network.shape import Shape
from gabp.core.randomness import Stream
from gabp.core.search.space import Box
from gabp.learning.fit import fit
from gabp.learning.methods.architecture import search_of
from gabp.learning.plan import plan
from gabp.spec.job import JobRequest
from gabp.spec.overrides import resolve
from gabp.tables.records import table_from_columns
from measuring import print_table, race, simulated

THEIRS = {
    "pso": lambda *sizes: mealpy.PSO.LDW_PSO(*sizes, c1=2.0, c2=2.0),
    "de": lambda *sizes: mealpy.DE.OriginalDE(*sizes, wf=0.5, cr=0.9),
    "gwo": mealpy.GWO.OriginalGWO,
    "woa": mealpy.WOA.OriginalWOA,
    "ssa": mealpy.SSA.OriginalSSA,
}
SHIFT = np.random.default_rng(0).uniform(-0.7, 0.7, 10)
FUNCTIONS = {
    "Sphere": lambda points: np.square(points).sum(axis=-1),
    "Shifted sphere": lambda points: np.square(points - SHIFT).sum(axis=-1),
    "Shifted Rastrigin": lambda points: (
        np.square(5 * (points - SHIFT)) + 10 - 10 * np.cos(10 * np.pi * (points - SHIFT))
    ).sum(axis=-1),
}


def own(kind, objective, length, seed=0):
    *_, last = search_of(resolve(f"{kind}-bp").weight_search, Box(length, -1, 1)).run(objective, Stream(seed))
    return last.best_loss


def theirs(kind, objective, length, seed=0):
    problem = {
        "obj_func": objective,
        "bounds": mealpy.FloatVar([-1] * length, [1] * length),
        "minmax": "min",
        "log_to": None,
    }
    return THEIRS[kind](100, 50).solve(problem, seed=seed).target.fitness


def optimisers():
    (features, target), shape, lines = simulated(100, 8), Shape((8, 17, 1)), []
    inputs = np.column_stack([features, np.ones(100)])
    batch = Batch(inputs.astype(np.float32), target[:, None])

    def one_network(weights):
        return np.mean(
            (np.tanh(inputs @ weights[:153].reshape(17, 9).T) @ weights[153:-1] + weights[-1] - target) ** 2
        )

    for kind in THEIRS:
        cells = [
            " / ".join(
                f"{np.median([side(kind, one, 10, seed) for seed in range(5)]):.2g}" for side in (own, theirs)
            )
            for one in FUNCTIONS.values()
        ]
        times = race(
            {
                "own": partial(own, kind, partial(losses, shape, samples=batch), 171),
                "theirs": partial(theirs, kind, one_network, 171),
            }
        )
        lines.append([kind, *cells, f"{times['theirs'][0] / times['own'][0]:.0f}x"])
    print_table(["Median best loss: gabp / mealpy", *FUNCTIONS, "Speed on a network"], lines)


def shapley_values():
    features, target = simulated(300, 8)
    table, lines = (
        table_from_columns({f"x{at}": one for at, one in enumerate(features.T)} | {"y": target}),
        [],
    )
    for method in ("ga-bp", "auto"):
        model = fit(table, plan(table, JobRequest(target="y", method=method, seed=1)).spec).model
        explainer = shap.explainers.Exact(
            lambda rows, model=model: model.outputs(rows)[:, 0], features[100:120]
        )
        rows, background = table.take(slice(20)), table.take(slice(100, 120))
        times = race(
            {
                "own": partial(model.explain, rows, background),
                "theirs": partial(explainer, features[:20], silent=True),
            }
        )
        apart = np.abs(times["own"][1].contributions[..., 0] - times["theirs"][1].values).max()
        lines.append([method, f"{apart:.0e}", f"{times['theirs'][0] / times['own'][0]:.1f}x"])
    print_table(["Model", "Largest difference", "Speed"], lines)


if __name__ == "__main__":
    optimisers()
    shapley_values()
