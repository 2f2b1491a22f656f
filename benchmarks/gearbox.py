"""The gearbox example at the paper's full settings, against its trainings done one at a time.

The comparison is Levenberg-Marquardt as the textbook has it, in NumPy: a 27 x 592 Jacobian and a 592 x 592
Cholesky solve for each step. It trains from the starts that the job scored, and must reach the same errors.
"""

import argparse
from unittest.mock import patch

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from gabp.core.parallel import running
from gabp.core.trainers.loop import train
from gabp.examples import EXAMPLES
from gabp.learning.fit import fit
from gabp.learning.methods import network
from gabp.learning.plan import plan
from gabp.spec.job import JobRequest
from gabp.tables.read import read_table
from measuring import print_table, race

EXAMPLE = EXAMPLES["gearbox"]
HIDDEN, CLASSES = 31, 3


def whole_job():
    """From the file's bytes to the report."""
    table = read_table(EXAMPLE.data(), EXAMPLE.filename)
    return fit(table, plan(table, JobRequest(**EXAMPLE.paper_job)).spec, threads=1).report


def recorded_trainings():
    """How the search trains, and each generation's starts."""
    with patch.object(network, "train", wraps=train) as recorder:
        whole_job()
    trainings, broods = zip(*(call.args for call in recorder.call_args_list), strict=True)
    return trainings[0], broods


def forward(weights, inputs):
    """`inputs` end in a column of ones, and so does the hidden layer returned."""
    first, second = np.split(weights, [HIDDEN * inputs.shape[1]])
    second = second.reshape(CLASSES, HIDDEN + 1)
    hidden = np.column_stack([np.tanh(inputs @ first.reshape(HIDDEN, -1).T), np.ones(len(inputs))])
    return hidden, second, expit(hidden @ second.T)


def train_alone(weights, inputs, targets, goal=0.01, epochs=1000):
    mu, error = 0.001, np.square(targets - forward(weights, inputs)[2]).mean()
    for _ in range(epochs):
        if error <= goal or mu > 1e10:
            break
        hidden, second, outputs = forward(weights, inputs)
        slopes = outputs * (1 - outputs)
        back = slopes[:, :, None] * second[:, :-1] * (1 - hidden[:, None, :-1] ** 2)
        by_layer = (
            back[..., None] * inputs[:, None, None],
            (slopes[:, :, None] * np.eye(CLASSES))[..., None] * hidden[:, None, None],
        )
        jacobian = np.hstack([layer.reshape(targets.size, -1) for layer in by_layer])
        curvature, gradient = jacobian.T @ jacobian, jacobian.T @ (targets - outputs).ravel()
        while mu <= 1e10:
            damped = curvature.copy()
            damped.flat[:: len(weights) + 1] += mu
            factor = cho_factor(damped.T, overwrite_a=True, check_finite=False)
            moved = weights + cho_solve(factor, gradient, check_finite=False)
            new_error = np.square(targets - forward(moved, inputs)[2]).mean()
            if new_error < error:
                weights, error, mu = moved, new_error, mu * 0.1
                break
            mu *= 10
    return error


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--every", type=int, default=1, help="Train only every nth start, and scale the time."
    )
    every = parser.parse_args().every
    training, broods = recorded_trainings()
    samples, starts = training.samples, np.concatenate(broods)

    def batched():
        with running(1):
            return np.concatenate([train(training, brood).final_scores for brood in broods])

    def one_at_a_time():
        with running(1):
            return [train_alone(start, samples.inputs, samples.targets) for start in starts[::every]]

    (job, report), (together, errors), (slow, alone) = race(
        {"job": whole_job, "batched": batched, "alone": one_at_a_time}
    ).values()
    np.testing.assert_allclose(alone, errors[::every], rtol=1e-4, atol=1e-9)
    slow *= len(starts) / len(alone)
    scaled = f", scaled from {len(alone)}" * (every > 1)
    rows = {
        f"The trainings, one at a time with 592 x 592 solves{scaled}": slow,
        "gabp: the same trainings": together,
        "gabp: the whole job, from the file to the report": job,
    }
    print_table(
        [f"{len(starts):,} trainings of a 15-31-3 network, on one core", "Seconds", "Times faster"],
        [[name, f"{seconds:.3g}", f"{slow / seconds:.0f}"] for name, seconds in rows.items()],
    )
    test = report.metrics.test
    print(f"{round(test.accuracy * test.rows)} of the {test.rows} test rows are classified correctly.")


if __name__ == "__main__":
    main()
