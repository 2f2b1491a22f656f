"""Bayesian regularisation: the ridge penalty that the evidence favours.

It follows MacKay (1992), and Foresee and Hagan (1997), who minimise beta SSE + alpha SSW, where SSW is the
sum of squared weights. The ridge is their ratio alpha / beta.

The prior is either one for all weights, or the hierarchical one of Neal (1996, section 4.3): each input's
weights have a precision of their own, drawn around a common one, and so do each later layer's weights and
each layer's biases. A single precision cannot let one input's weights grow while those of the others vanish,
nor pair small input weights with large output weights, which is how a network draws a gentle curve.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gabp.core.arrays import TINY, Floats, Indices
from gabp.core.network.shape import Shape


class _Hyperprior(NamedTuple):
    """A Gamma prior on a precision, which counts as so many more determined weights of this variance."""

    size: float
    variance: float


# The values in this file are not in the sources. They were chosen on simulated designs and public tables,
# for inputs and targets that are scaled to about 1.
# The weights into a hidden unit are left to the data.
_INNER_WEIGHTS = _Hyperprior(size=0.1, variance=0.03)
# The others are held: if both layers' precisions may grow, each feeds the other until the network is flat.
_HIDDEN_BIASES = _Hyperprior(size=30, variance=3)
_OUTPUT_LAYER = _Hyperprior(size=30, variance=30)
# A classifier's is held more firmly, since on noisy classes it would grow until the rows are learnt by heart.
_CLASS_LAYER = _Hyperprior(size=300, variance=20)
# A sharp border away from the middle of an input needs a large bias, so a classifier's are held loosely.
_BORDER_BIASES = _Hyperprior(size=1, variance=3)
# How firmly each input is tied to the common precision. A class border or a linear model determines about one
# weight of an input, which a firm tie would drown. A curve determines several, and under a loose tie it
# loses the bend of a weak input and follows the noise along a strong one.
LOOSE_TIE = 0.5
FIRM_TIE = 5.0  # for a curve
COMMON_PRECISION_ROUNDS = 10  # of reweighting; the ridge moves too slowly to need a closer estimate

# A network that a penalty has flattened cannot recover, since zero weights have no gradient. So its ridge
# starts low and moves by a bounded factor at each re-estimation, which gives it time to learn.
FIRST_RIDGE = 0.02
FIRST_OUTPUT_RIDGE = 1e-3  # Under the hierarchical prior, the output layer starts freer still.
FIRST_LINEAR_RIDGE = 0.5  # A linear model does recover, so it starts nearer to where most tables end.
MAX_RIDGE_FACTOR = 2.5  # A larger one would settle sooner, and flatten more networks.
# A re-estimation costs as much as a step, and a network's weights take some steps to follow it. On a hundred
# public tables, one in every third epoch gave the errors of one in each.
RIDGE_EPOCHS = 3
SMALLEST_RIDGE = 1e-9  # as good as no penalty, on scaled rows
LARGEST_RIDGE = 1e6  # as good as weights fixed at 0

# The guard against interpolation is a judgement between fitting noise and flattening a true curve.
GUARD_ROWS = 30  # It acts as if there were so many more rows, which keeps it mild on a designed experiment.
GUARD_POWER = 2.5  # how steeply it grows as the degrees of freedom run out
FEWEST_DEGREES_OF_FREEDOM = 1e-3  # keeps n - gamma positive


class _Groups(NamedTuple):
    """The groups of weights that share a precision. Those of the inputs come first."""

    of_weight: Indices
    membership: Floats  # (weights, groups), as indicators
    sizes: Floats  # of each group's hyperprior
    variances: Floats


def _has_hidden_layer(shape: Shape) -> bool:
    return len(shape.sizes) > 2


@lru_cache(maxsize=64)
def _groups(shape: Shape) -> _Groups:
    """Return a group for each input, for each later layer's weights and for each layer's biases."""
    labels = np.zeros((1, shape.length), np.intp)
    layers = shape.layers(labels)
    hyperpriors = [_INNER_WEIGHTS] * shape.sizes[0]
    classifies = shape.output_activation == "softmax"
    biases = _BORDER_BIASES if classifies else _HIDDEN_BIASES
    output_prior = _CLASS_LAYER if classifies else _OUTPUT_LAYER
    for layer in layers:
        is_output = layer is layers[-1]
        if layer is layers[0]:
            layer[:, :, :-1] = np.arange(shape.sizes[0])
        else:
            layer[:, :, :-1] = len(hyperpriors)
            hyperpriors.append(output_prior if is_output else _INNER_WEIGHTS)
        layer[:, :, -1] = len(hyperpriors)
        hyperpriors.append(output_prior if is_output else biases)
    sizes, variances = np.array(hyperpriors, float).T
    return _Groups(labels[0], np.eye(len(hyperpriors))[labels[0]], sizes, variances)


def first_ridge(shape: Shape, per_input: bool) -> Floats:
    """Return the starting ridge: one for each weight under the hierarchical prior, and otherwise one."""
    start = FIRST_RIDGE if _has_hidden_layer(shape) else FIRST_LINEAR_RIDGE
    ridge = np.full((1, shape.length if per_input else 1), start)
    if per_input and _has_hidden_layer(shape):
        shape.layers(ridge)[-1][:] = FIRST_OUTPUT_RIDGE
    return np.asarray(ridge[0])


def ridge_is_due(shape: Shape, epoch: int) -> bool:
    """Return whether the ridge is re-estimated after this epoch. A linear model follows it in one step."""
    return (epoch + 1) % RIDGE_EPOCHS == 0 or not _has_hidden_layer(shape)


def _noise_variance(shape: Shape, rows: int, errors: Floats, gamma: Floats) -> Floats:
    """Return 1 / beta = SSE / (n - gamma), raised for a network that comes near to interpolating."""
    residuals = rows * shape.outputs
    degrees_of_freedom = np.maximum(residuals - gamma, FEWEST_DEGREES_OF_FREEDOM)
    variance = errors / degrees_of_freedom
    if _has_hidden_layer(shape):
        # As gamma nears n, a network's estimate of the noise collapses and it interpolates the rows.
        # This factor holds that off. It is near 1 on ample data.
        variance *= ((residuals + GUARD_ROWS) / (degrees_of_freedom + GUARD_ROWS)) ** GUARD_POWER
    return np.asarray(variance)


def _input_precisions(gamma: Floats, squares: Floats, tie: float) -> Floats:
    """Return the (members, inputs) precisions, each drawn towards the member's common one.

    Under a Gamma prior on the precisions the weights follow Student's t, whose scale is found by iterative
    reweighting (Lange, Little and Taylor, 1989). An input with large weights then barely sways the others.
    """
    size, variance = _INNER_WEIGHTS
    relative = np.ones_like(gamma)
    for _ in range(COMMON_PRECISION_ROUNDS):
        common = (np.vecdot(relative, gamma) + size) / (np.vecdot(relative, squares) + size * variance)
        relative = (gamma + tie) / (common[:, None] * squares + tie)
    return np.asarray(common[:, None] * relative)


def _hierarchical_precisions(shape: Shape, weights: Floats, determined: Floats) -> Floats:
    """Return each weight's alpha: its group's gamma / SSW, with what the hyperprior adds to both."""
    groups = _groups(shape)
    gamma = determined @ groups.membership
    squares = np.square(weights) @ groups.membership
    precisions = (gamma + groups.sizes) / (squares + groups.sizes * groups.variances)
    inputs = slice(shape.sizes[0])
    is_curve = _has_hidden_layer(shape) and shape.output_activation != "softmax"
    tie = FIRM_TIE if is_curve else LOOSE_TIE
    precisions[:, inputs] = _input_precisions(gamma[:, inputs], squares[:, inputs], tie)
    return np.asarray(precisions[:, groups.of_weight])


def next_ridge(
    shape: Shape, rows: int, weights: Floats, errors: Floats, ridge: Floats, determined: Floats
) -> Floats:
    """Return the ridge after one re-estimation. `determined` holds each weight's term of gamma."""
    gamma = determined.sum(axis=1)
    if ridge.shape[1] > 1:
        estimate = _hierarchical_precisions(shape, weights, determined)
    else:
        estimate = (gamma / np.maximum(np.vecdot(weights, weights), TINY))[:, None]  # alpha = gamma / SSW
    if shape.output_activation != "softmax":  # The cross-entropy has no noise variance.
        estimate *= _noise_variance(shape, rows, errors, gamma)[:, None]
    # NaN says that the ridge was too small to make the system solvable, and `fmin` then raises it.
    bounded = np.maximum(np.fmin(estimate, ridge * MAX_RIDGE_FACTOR), ridge / MAX_RIDGE_FACTOR)
    return np.asarray(np.minimum(np.maximum(bounded, SMALLEST_RIDGE), LARGEST_RIDGE))
