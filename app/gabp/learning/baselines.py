"""Simple predictors that a network has to beat. Each is a network with no hidden layer."""

import numpy as np

from gabp.core.network.shape import Shape
from gabp.core.randomness import Stream
from gabp.core.trainers.loop import train
from gabp.learning.assembly import Design
from gabp.learning.features import Examples
from gabp.learning.report import Baseline
from gabp.learning.scaling import blind_encoding, entries, plain_encoding, plain_target_scale
from gabp.model.ensemble import Group, Scale
from gabp.spec.network import StandardScaling
from gabp.spec.trainers import Adam, LevenbergMarquardt, Trainer

MOST_EXACT_WORK = 2e9


def _output(examples: Examples) -> str:
    return "softmax" if examples.classifies else "linear"


def linear_trainer(shape: Shape, rows: int) -> Trainer:
    """Bayesian ridge or logistic regression; by Adam where that would be too large to solve."""
    residuals = rows * shape.outputs
    if residuals * shape.length * min(residuals, shape.length) > MOST_EXACT_WORK:
        return Adam(epochs=max(10, 100_000 // rows), batch_size=256, weight_decay=0.0)
    # With many rows for each weight the penalty does not matter, and need not settle.
    return LevenbergMarquardt(epochs=12 if residuals > 200 * shape.length else 40, min_change=0.0)


def linear(examples: Examples) -> Group:
    shape = Shape((examples.features.shape[1], examples.targets.shape[1]), "linear", _output(examples))
    scaling = StandardScaling()
    target_scale = plain_target_scale(examples, scaling, "linear")
    design = Design(
        plain_encoding(examples, scaling), target_scale, shape, linear_trainer(shape, len(examples))
    )
    state = train(design.training(design.samples(examples), Stream(0)), np.zeros((1, shape.length)))
    return design.group(state.best_weights)


def constant(examples: Examples, *, last_value: bool = False) -> Group:
    """The mean, the classes' shares, or a series' last value."""
    outputs, mean = examples.targets.shape[1], examples.targets.mean(axis=0)
    weights, target_scale = np.zeros((outputs, 2)), None
    if examples.classifies:
        weights[:, 1] = np.log(np.maximum(mean, 1e-9))
    elif last_value:
        target_scale = Scale(**entries(np.zeros(outputs), np.ones(outputs), anchor=np.arange(outputs)))
    else:
        target_scale = Scale(**entries(mean, np.ones(outputs)))
    return Design(
        blind_encoding(), target_scale, Shape((1, outputs), "linear", _output(examples)), Adam()
    ).group(weights.ravel())


def baselines(examples: Examples) -> dict[Baseline, Group]:
    found: dict[Baseline, Group] = {"majority" if examples.classifies else "mean": constant(examples)}
    if examples.steps is not None:
        found["last_value"] = constant(examples, last_value=True)
    return {**found, "linear": linear(examples)}
