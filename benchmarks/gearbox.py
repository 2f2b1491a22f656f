"""The gearbox example at the paper's full settings, against its trainings done one at a time.

The comparison is Levenberg-Marquardt as the textbook has it, in NumPy: a 27 x 592 Jacobian and a 592 x 592
Cholesky solve for each step. It trains from the starts that the job scored, and must reach the same errors.
"""

import argparse
from unittest.mock import patch

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit
from threadpoolctl import threadpool_limits

from gabp.examples import EXAMPLES
from gabp.learning import network_method
from gabp.learning.fit import fit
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
    """The scaled rows, and every start that the search scored with the error that it reached."""
    train, calls = network_method.train, []

    def recording(training, starts):
        state = train(training, starts)
        calls.append((training.samples, starts.copy(), state.final_scores))
        return state

    with patch.object(network_method, "train", recording):
        whole_job()
    samples, starts, errors = zip(*calls, strict=True)
    return samples[0], np.concatenate(starts), np.concatenate(errors)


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
    samples, starts, errors = recorded_trainings()

    def one_at_a_time():
        with threadpool_limits(1):
            return [train_alone(start, samples.inputs, samples.targets) for start in starts[::every]]

    seconds, report = race({"job": whole_job}, rounds=5)["job"]
    slow, alone = race({"alone": one_at_a_time}, rounds=1)["alone"]
    np.testing.assert_allclose(alone, errors[::every], rtol=1e-4, atol=1e-9)
    slow *= len(starts) / len(alone)
    test, scaled = report.metrics.test, f", scaled from {len(alone)}" * (every > 1)
    print_table(
        [f"{len(starts):,} trainings of a 15-31-3 network, on one core", "Seconds"],
        [
            ["gabp: the whole job, GA and report included (best of 5)", f"{seconds:.3f}"],
            [f"The trainings alone, one at a time with 592 x 592 solves{scaled}", f"{slow:.1f}"],
        ],
    )
    right = round(test.accuracy * test.rows)
    print(
        f"{slow / seconds:.0f} times faster. {right} of the {test.rows} test rows are classified correctly."
    )


if __name__ == "__main__":
    main()
