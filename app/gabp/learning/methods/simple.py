"""The constant, linear and quadratic predictors. Each is stored as a network with no hidden layer."""

import math

import numpy as np

from gabp.core.arrays import Floats, Mask
from gabp.core.network.shape import Shape
from gabp.core.randomness import Stream
from gabp.core.ridge import bayesian_ridge
from gabp.core.trainers.loop import train
from gabp.learning.data.features import SURVEYED_ROWS, Dataset
from gabp.learning.data.scaling import blind_encoding, entries, plain_encoding, plain_target_scale
from gabp.learning.methods.architecture import Architecture, default_output_activation
from gabp.model.networks.encoding import Encoding, Products
from gabp.model.networks.members import Networks
from gabp.model.networks.scale import Scale
from gabp.spec.network import MinMaxScaling, StandardScaling
from gabp.spec.trainers import Adam, LevenbergMarquardt, Trainer

# Beyond these multiply-adds for one exact step, a linear model gives up exactness for Adam's speed.
MAX_EXACT_WORK = 2e9
# Adam then passes over about this many rows in all, and makes at least MIN_LINEAR_EPOCHS passes.
LINEAR_ROW_VISITS = 100_000
# Fewer passes would not let the learning rate warm up and fall again.
MIN_LINEAR_EPOCHS = 10
# With this many residuals for each weight the Bayesian penalty does not matter, and need not settle.
AMPLE_RESIDUALS = 200
# Interactions grow with the square of the features: 16 of them have 120, which small tables can just bear.
MAX_INTERACTING_FEATURES = 16
# Only the first so many features are squared, which bounds the cost on a wide table.
MAX_SQUARED_FEATURES = 100


def feature_sample(data: Dataset) -> Floats:
    """Return evenly spaced rows of the features, enough of them to learn an encoding from."""
    return data.features[:: math.ceil(len(data) / SURVEYED_ROWS)]


def has_three_levels(values: Floats) -> Mask:
    """Return whether each column has a value between its extremes, without which no curve can be fitted."""
    return np.asarray(((values > values.min(axis=0)) & (values < values.max(axis=0))).any(axis=0))


def linear_trainer(shape: Shape, rows: int) -> Trainer:
    """Return the trainer of a Bayesian ridge or logistic regression, or Adam where that is too large."""
    residuals = rows * shape.outputs
    if residuals * shape.length * min(residuals, shape.length) > MAX_EXACT_WORK:
        epochs = max(MIN_LINEAR_EPOCHS, LINEAR_ROW_VISITS // rows)
        return Adam(epochs=epochs, batch_size=256, weight_decay=0.0)
    penalty_matters = residuals <= AMPLE_RESIDUALS * shape.length
    return LevenbergMarquardt(epochs=20 if penalty_matters else 12, min_change=0.0, prior="shared")


def linear(data: Dataset) -> Networks:
    """Fit a linear regression, or for classes a logistic one, with a Bayesian penalty (MacKay, 1992)."""
    sizes = (data.features.shape[1], data.targets.shape[1])
    shape = Shape(sizes, "linear", default_output_activation(data.classifies))
    scaling = StandardScaling()
    target_scale = plain_target_scale(data, scaling, "linear")
    architecture = Architecture(
        plain_encoding(data, scaling), target_scale, shape, linear_trainer(shape, len(data))
    )
    training = architecture.training(architecture.samples(data), Stream(0))
    state = train(training, np.zeros((1, shape.length)))
    return architecture.member(state.best_weights)


def quadratic_encoding(data: Dataset) -> Encoding:
    """Return the features coded from -1 to 1, as in a designed experiment, with their squares and products.

    With many features it has squares but no interactions.
    """
    plain = plain_encoding(data, MinMaxScaling())
    first, second = np.triu_indices(min(plain.width, MAX_SQUARED_FEATURES))
    squarable = has_three_levels(feature_sample(data))
    # The indicators of one input's categories are never 1 together.
    interacting = (data.owners[first] != data.owners[second]) & (plain.width <= MAX_INTERACTING_FEATURES)
    wanted = np.where(first == second, squarable[first], interacting)
    pairs = np.column_stack([first, second])[wanted]
    expansion = Products(pairs=pairs) if len(pairs) else None
    return Encoding(**{**dict(plain), "expansion": expansion})


def quadratic(data: Dataset) -> Networks:
    """Fit a second-order response surface (Box and Wilson, 1951) to numbers, by Bayesian ridge regression."""
    encoding = quadratic_encoding(data)
    target_scale = plain_target_scale(data, StandardScaling(), "linear")
    shape = Shape((encoding.width, data.targets.shape[1]), "linear", "linear")
    architecture = Architecture(encoding, target_scale, shape, LevenbergMarquardt())
    samples = architecture.samples(data)
    weights = bayesian_ridge(samples.inputs[:, :-1], samples.targets, data.weights)
    return architecture.member(weights.ravel())


def constant(data: Dataset) -> Networks:
    """Return a member that always predicts the mean, or the shares of the classes."""
    outputs = data.targets.shape[1]
    mean = np.average(data.targets, 0, data.weights)
    weights = np.zeros((outputs, 2))  # for each output: the weight of one unused input, and the bias
    target_scale = None
    if data.classifies:
        weights[:, 1] = np.log(np.maximum(mean, 1e-9))
    else:
        target_scale = Scale(**entries(mean, np.ones(outputs)))
    shape = Shape((1, outputs), "linear", default_output_activation(data.classifies))
    return Architecture(blind_encoding(), target_scale, shape, Adam()).member(weights.ravel())
