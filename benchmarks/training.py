"""The fitness kernel beside its limit, the trainers beside their peers, and two threads beside one.

    python benchmarks/training.py [kernel] [lm] [adam] [threads]

All but the last run on one thread. The rows are simulated.
"""

import contextlib
import io
import sys
import warnings
from functools import partial

import numpy as np
from scipy.optimize import least_squares
from sklearn.neural_network import MLPRegressor

from gabp.core.network.batch import Batch
from gabp.core.network.evaluation import losses
from gabp.core.network.initial import fan_in_uniform
from gabp.core.network.shape import Shape, forward_work
from gabp.core.parallel import running
from gabp.core.randomness import Stream
from gabp.core.trainers.loop import Limits, Training, train
from gabp.learning.methods.architecture import build_trainer
from gabp.spec.trainers import Adam, LevenbergMarquardt
from measuring import print_table, race, simulated

with warnings.catch_warnings(action="ignore"):
    import pyrenn

POPULATION = 100
PYRENN_MOST_ROWS = 1000  # it loops over the rows in Python


def problem(rows, sizes, members, dtype=np.float64, activation="tanh"):
    features, target = simulated(rows, sizes[0])
    shape = Shape(sizes, activation)
    weights = fan_in_uniform(shape, members, np.random.default_rng(1)).astype(dtype)
    return shape, weights, Batch(np.column_stack([features, np.ones(rows)]), target[:, None]).astype(dtype)


def fitness_problem(rows, sizes):
    return problem(rows, sizes, POPULATION, np.float32)


def trained(spec, shape, weights, samples):
    limits = Limits(spec.epochs, spec.goal, spec.patience, 0.0)
    return train(Training(shape, build_trainer(spec), limits, samples, None, Stream(1)), weights)


def label(rows, sizes):
    return f"{rows:,}", "-".join(map(str, sizes))


def kernel():
    """The limit is BLAS's rate on a large product, in the same precision."""
    (square, other), lines = np.ones((2, 768, 768), np.float32), []
    limit = len(square) ** 3 / race({"": lambda: square @ other}, 10)[""][0]
    for rows, sizes in [
        (1000, (8, 17, 1)),
        (100_000, (8, 17, 1)),
        (3000, (24, 49, 1)),
        (3000, (64, 96, 96, 1)),
    ]:
        shape, weights, samples = fitness_problem(rows, sizes)
        rate = (
            POPULATION
            * forward_work(shape, rows)
            / race({"": partial(losses, shape, weights, samples)}, 5)[""][0]
        )
        lines.append([*label(rows, sizes), f"{rate / 1e9:.0f}", f"{limit / 1e9:.0f}", f"{rate / limit:.0%}"])
    print_table(["Rows", "Network", "gabp, G multiply-adds/s", "BLAS", "Share"], lines)


def scipy_lm(shape, start, samples, goal):
    inputs, target, cut = samples.inputs, samples.targets[:, 0], shape.sizes[1] * (shape.sizes[0] + 1)

    def hidden(weights):
        return np.tanh(inputs @ weights[:cut].reshape(shape.sizes[1], -1).T)

    def residuals(weights):
        errors = hidden(weights) @ weights[cut:-1] + weights[-1] - target
        if np.mean(errors**2) <= goal:
            raise StopIteration
        return errors

    def jacobian(weights):
        units = hidden(weights)
        first = ((1 - units**2) * weights[cut:-1])[:, :, None] * inputs[:, None]
        return np.hstack([first.reshape(len(inputs), -1), units, inputs[:, -1:]])

    try:
        # MINPACK needs at least as many rows as weights.
        method = "lm" if len(inputs) >= len(start) else "trf"
        least_squares(residuals, start, jacobian, method=method, x_scale=1.0, max_nfev=300)
    except StopIteration:
        return True
    return False


def pyrenn_lm(shape, start, samples, goal):
    net = pyrenn.CreateNN(list(shape.sizes))
    layers = [layer[0] for layer in shape.layers(start[None])]
    net["w"] = np.concatenate([part for one in layers for part in (one[:, :-1].ravel("F"), one[:, -1])])
    inputs, target = samples.inputs[:, :-1].T, samples.targets.T
    with contextlib.redirect_stdout(io.StringIO()) as said:
        # It divides the target by its largest size.
        pyrenn.train_LM(inputs, target, net, 300, goal * target.size / np.abs(target).max() ** 2, 0.001)
    return "Termination Error" in said.getvalue()


def lm():
    lines = []
    cases = [
        (38, (9, 18, 1)),
        *((rows, (8, 17, 1)) for rows in (100, 1000, 10_000, 100_000)),
        (600, (5, 11, 1)),
    ]
    for rows, sizes in cases:
        shape, weights, samples = problem(rows, sizes, 1)
        goal = 0.005  # twice the noise's variance
        spec = LevenbergMarquardt(bayesian=False, goal=goal, epochs=300)
        contenders = {
            "gabp": partial(trained, spec, shape, weights, samples),
            "scipy": partial(scipy_lm, shape, weights[0], samples, goal),
        }
        times = race(contenders, 5 if rows <= 1000 else 1)
        if rows <= PYRENN_MOST_ROWS:
            times |= race({"pyrenn": partial(pyrenn_lm, shape, weights[0], samples, goal)}, 1)
        own, state = times.pop("gabp")
        assert state.loss[0] <= goal
        peers = {name: f"{1e3 * took:,.1f}" + " (missed)" * (not met) for name, (took, met) in times.items()}
        lead = min(took for took, _ in times.values()) / own
        lines.append(
            [*label(rows, sizes), f"{1e3 * own:,.1f}", peers["scipy"], peers.get("pyrenn", "not run")]
        )
        lines[-1].append(f"{lead:.1f}x")
    print_table(["Rows", "Network", "gabp, ms", "SciPy, ms", "pyrenn, ms", "Lead over the faster"], lines)


def sklearn_adam(spec, shape, samples):
    inputs, target, errors = samples.inputs[:, :-1], samples.targets[:, 0], []
    for seed in range(5):
        network = MLPRegressor(
            hidden_layer_sizes=shape.sizes[1:-1],
            batch_size=min(spec.batch_size, len(target)),
            learning_rate_init=spec.rate,
            max_iter=spec.epochs,
            n_iter_no_change=spec.epochs,
            random_state=seed,
        )
        with warnings.catch_warnings(action="ignore"):
            errors.append(2 * network.fit(inputs, target).loss_)
    return np.mean(errors)


def adam():
    lines = []
    cases = [(38, (9, 18, 1), 200), (100, (8, 17, 1), 200), (1000, (8, 17, 1), 40), (10_000, (8, 17, 1), 5)]
    cases += [(100_000, (8, 17, 1), 1), (1000, (8, 96, 96, 1), 30), (5000, (30, 48, 1), 8)]
    for rows, sizes, epochs in cases:
        shape, weights, samples = problem(rows, sizes, 5, np.float32, "relu")
        spec = Adam(epochs=epochs, batch_size=64)
        times = race(
            {
                "gabp": partial(trained, spec, shape, weights, samples),
                "peer": partial(sklearn_adam, spec, shape, samples),
            },
            2,
        )
        (own, state), (peer, peer_loss) = times["gabp"], times["peer"]
        figures = f"{1e3 * own:,.0f}", f"{1e3 * peer:,.0f}", f"{state.loss.mean():.4f}", f"{peer_loss:.4f}"
        lines.append([*label(rows, sizes), epochs, *figures, f"{peer / own:.1f}x"])
    header = ["Rows", "Network", "Epochs", "gabp, ms", "scikit-learn, ms", "gabp's loss", "Its loss", "Lead"]
    print_table(header, lines)


def on_threads(count, work):
    with running(count):
        return work()


def threads():
    lines = []
    for rows in (10_000, 100_000):
        fitness, repeats = fitness_problem(rows, (8, 17, 1)), 200_000 // rows
        lm_spec = LevenbergMarquardt(epochs=2 * repeats)
        adam_spec = Adam(epochs=repeats, batch_size=256)
        works = {
            "Fitness of 100, 8-17-1": lambda one=fitness, count=repeats: [losses(*one) for _ in range(count)],
            "Levenberg-Marquardt, 8-17-1": partial(trained, lm_spec, *problem(rows, (8, 17, 1), 1)),
            "Adam, four of 8-96-96-1": partial(
                trained, adam_spec, *problem(rows, (8, 96, 96, 1), 4, np.float32, "relu")
            ),
        }
        for name, work in works.items():
            times = race({count: partial(on_threads, count, work) for count in (1, 2)})
            one, two = times[1][0], times[2][0]
            lines.append([name, f"{rows:,}", f"{1e3 * one:,.0f}", f"{1e3 * two:,.0f}", f"{one / two:.2f}x"])
    print_table(["Work", "Rows", "One thread, ms", "Two, ms", "Gain"], lines)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (kernel, lm, adam, threads)}
    for name in sys.argv[1:] or parts:
        on_threads(1, parts[name])
