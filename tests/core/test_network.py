"""The compiled passes, against a plain NumPy network and numerical derivatives."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from gabp.core.network import evaluation
from gabp.core.network.batch import Batch
from gabp.core.network.jacobian import curvature, linearise
from gabp.core.network.shape import Shape
from gabp.core.parallel import running
from support.arrays import ACTIVATIONS, central_differences, reference_outputs, transposed, with_ones

SHAPES = [Shape((3, 37, 31, 2))] + [
    Shape((3, *hidden, outputs), activation, output)
    for hidden, activation in [
        ((), "linear"),
        ((4,), "tanh"),
        ((1,), "logistic"),
        ((5, 3), "relu"),
        ((3, 2, 4), "tanh"),
    ]
    for outputs, output in [(1, "linear"), (2, "logistic"), (2, "tanh"), (3, "softmax")]
]


def problem(shape, rows=7, members=3):
    """Return random weights, and a batch with one-hot targets."""
    rng = np.random.default_rng(0)
    targets = np.eye(shape.outputs)[rng.integers(shape.outputs, size=rows)]
    weights = rng.normal(size=(members, shape.length))
    return weights, Batch(with_ones(rng.normal(size=(rows, shape.sizes[0]))), targets)


def half_error(shape, weights, samples):
    """Return half the sum of squared errors, or the cross-entropy."""
    outputs = reference_outputs(shape, weights, samples.inputs)
    if shape.output_activation == "softmax":
        return -(samples.targets * np.log(outputs)).sum()
    return np.square(outputs - samples.targets).sum() / 2


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_errors_and_gradients_match_an_independent_network(shape):
    weights, samples = problem(shape)
    errors, gradients = evaluation.errors_and_gradients(shape, weights, samples)
    single_errors, single_gradients = evaluation.errors_and_gradients(
        shape, weights, samples.astype(np.float32)
    )
    np.testing.assert_allclose(single_errors, errors, rtol=1e-4)
    np.testing.assert_allclose(single_gradients, gradients, atol=1e-3)
    for member in range(len(weights)):
        assert errors[member] / 2 == pytest.approx(half_error(shape, weights[member], samples), rel=1e-12)
        expected = central_differences(lambda w: half_error(shape, w, samples), weights[member], 1e-6)
        np.testing.assert_allclose(gradients[member], expected, atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_jacobian_matches_finite_differences(shape):
    weights, samples = problem(shape)
    jacobian = linearise(shape, weights, samples)
    full = transposed(jacobian)
    for member, network in enumerate(weights):
        expected = central_differences(
            lambda w: reference_outputs(shape, w, samples.inputs).T.ravel(), network, 1e-6
        )
        if shape.output_activation == "softmax":
            expected /= np.sqrt(reference_outputs(shape, network, samples.inputs).T.ravel())
            # It has a residual fewer in each row, and the same product J'J: Fisher's information.
            np.testing.assert_allclose(full[member] @ full[member].T, expected @ expected.T, atol=1e-5)
        else:
            np.testing.assert_allclose(full[member], expected, atol=1e-5)
    np.testing.assert_allclose(jacobian.gram(), full.mT @ full, atol=1e-9)
    np.testing.assert_allclose(curvature(shape, weights, samples), np.triu(full @ full.mT), atol=1e-9)
    np.testing.assert_allclose(jacobian.times(weights), np.vecmat(weights, full), atol=1e-9)
    gradients = evaluation.errors_and_gradients(shape, weights, samples)[1]
    np.testing.assert_allclose(jacobian.transposed_times(jacobian.residuals), gradients, atol=1e-9)


def test_blocks_and_threads_change_nothing():
    shape = Shape((6, 40, 2))
    weights, samples = problem(shape, rows=9000, members=11)
    results = []
    for threads in (1, 2, 3):
        with running(threads):
            results.append(
                (
                    evaluation.losses(shape, weights, samples),
                    *evaluation.errors_and_gradients(shape, weights, samples),
                )
            )
    for other in results[1:]:
        assert all(np.array_equal(first, second) for first, second in zip(results[0], other, strict=True))
    np.testing.assert_allclose(
        results[0][0], [half_error(shape, network, samples) / 9000 for network in weights]
    )
    whole = linearise(shape, weights[:1], samples)
    np.testing.assert_allclose(results[0][2][:1], whole.transposed_times(whole.residuals), rtol=1e-8)


def test_members_can_have_their_own_rows():
    shape = Shape((3, 4, 2))
    weights, samples = problem(shape, rows=20)
    rows = np.random.default_rng(1).integers(20, size=(3, 12))
    _, together = evaluation.errors_and_gradients(
        shape, weights, Batch(samples.inputs, samples.targets, rows)
    )
    for member, its_rows in enumerate(rows):
        _, alone = evaluation.errors_and_gradients(
            shape, weights[[member]], Batch(samples.inputs[its_rows], samples.targets[its_rows])
        )
        np.testing.assert_allclose(together[member], alone[0])


def test_memory_does_not_grow_as_population_by_rows_by_hidden():
    shape = Shape((4, 50, 1))
    weights, samples = problem(shape, rows=20_000, members=40)
    tracemalloc.start()
    evaluation.losses(shape, weights, samples)
    evaluation.errors_and_gradients(shape, weights, samples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * 20_000 * 50 * 8 / 50


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["tanh", "logistic", "relu"])
def test_activations_are_exact_to_rounding_and_pass_a_nan_on(name, dtype):
    nets = np.r_[np.linspace(-30, 30, 2001), -1e15, 1e15, np.nan].astype(dtype)
    weights = np.column_stack([0 * nets, nets, np.ones_like(nets), np.full_like(nets, 2)])
    errors = evaluation.total_errors(
        Shape((1, 1, 1), name), weights, Batch(with_ones([0], dtype), np.zeros((1, 1)))
    )
    np.testing.assert_allclose(
        np.sqrt(errors),
        ACTIVATIONS[name](nets.astype(float)) + 2,
        rtol=4 * np.finfo(dtype).eps,
        atol=2e-6 * (dtype == np.float32),
    )


def test_a_rows_importance_counts_as_copies_of_it():
    shape = Shape((3, 4, 3), "tanh", "softmax")
    weights, samples = problem(shape, rows=150)
    copies = np.arange(150) % 3
    weighted = Batch(samples.inputs, samples.targets, importance=copies)
    repeated = Batch(samples.inputs.repeat(copies, axis=0), samples.targets.repeat(copies, axis=0))
    for measure in (evaluation.total_errors, curvature):
        np.testing.assert_allclose(measure(shape, weights, weighted), measure(shape, weights, repeated))


def test_blas_is_held_to_one_thread_whichever_thread_asks():
    def held():
        with running():
            return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    with ThreadPoolExecutor(1) as pool:
        assert [held(), pool.submit(held).result(), held()] == [{1}] * 3
