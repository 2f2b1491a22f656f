"""Builds the learner that a recipe describes, sized to the training rows and to the budget."""

import math
from dataclasses import dataclass

import numpy as np

from gabp.core.arrays import Floats, Indices, Mask
from gabp.core.network.shape import Shape
from gabp.core.randomness import Stream
from gabp.learning.data.features import Dataset
from gabp.learning.methods.architecture import Architecture, default_output_activation, work_per_epoch
from gabp.learning.methods.auto.budget import FEW_ROWS, Budget
from gabp.learning.methods.auto.encoding import encoding, target_scale
from gabp.learning.methods.auto.gaussian_process import GaussianProcess
from gabp.learning.methods.auto.recipes import Recipe
from gabp.learning.methods.auto.ridge import Ridge
from gabp.learning.methods.simple import MIN_LINEAR_EPOCHS, linear_trainer, quadratic_encoding
from gabp.model.networks.encoding import Encoding
from gabp.spec.methods import EnsembleMethod
from gabp.spec.trainers import Adam, LevenbergMarquardt, Trainer

# Bins are cut back to keep the encoded table within this, which is 120 MB in single precision.
MAX_ENCODED_CELLS = 30_000_000
# They are also cut back to this many inputs, beyond which the first layer would take most of the budget.
MAX_BINNED_INPUTS = 640
# A prior for each input of a linear model costs the cube of their number.
MAX_INPUT_PRIORS = 150
# A regression with more features is trained, since a closed form costs the cube of their number too.
MAX_RIDGE_FEATURES = 2000
# A network is narrowed until the budget pays for this many epochs of Levenberg-Marquardt, in which its
# Bayesian penalty can settle.
MIN_LM_EPOCHS = 40
# It has converged by then, so a larger budget buys no more epochs.
MAX_LM_EPOCHS = 100
# Small tables could afford far more steps than they can use. This caps a recipe of ordinary length.
MAX_ADAM_STEPS = 3000
# The cap on the steps never cuts the epochs below this, so that it leaves large tables to the budget.
MIN_ADAM_EPOCH_CAP = 300
# The interpreter's own time in an epoch, as multiply-adds. It rules on small tables.
EPOCH_OVERHEAD = {"adam": 0, "lm": 2e7}

# An Architecture is trained by epochs, and the others are solved. Each makes a member from its weights.
Learner = Architecture | Ridge | GaussianProcess


def _batch_size(recipe: Recipe, rows: int) -> int:
    """Return Adam's batch size. Muon's is doubled, since each of its steps has a large fixed cost."""
    if rows < 3000:
        size = 128
    elif rows < 30_000:
        size = 256
    else:
        size = 512
    return 2 * size if recipe.orthogonal else size


@dataclass(frozen=True)
class RecipeBuilder:
    """The rows, folds and budget of one run of `auto`, from which it builds any recipe's learner."""

    data: Dataset
    method: EnsembleMethod
    budget: Budget
    folds: list[Indices]
    stream: Stream
    robust: bool = True  # whether members may discount far targets, and draw in extreme inputs
    relevance: Floats | None = None  # of each feature, once the starting recipes have run
    selected: Mask | None = None  # the features that screening has limited every recipe to

    def learner(self, recipe: Recipe) -> Learner:
        """Return the learner for a recipe. The same recipe always gives the same one."""
        architecture = self._architecture(recipe)
        if recipe.trainer == "kernel":
            stream = self.stream.child(recipe.key)
            return GaussianProcess(architecture, self.data, recipe, self.budget.kernel_rows, stream)
        if self._is_ridge(recipe):
            return Ridge(architecture, self.data)
        return architecture

    def is_affordable(self, recipe: Recipe, architecture: Architecture) -> bool:
        """Return whether to train it. With many inputs or outputs, Levenberg-Marquardt is out of reach."""
        if recipe.trainer != "lm" or self.method.trainer.kind == "lm":
            return True
        epoch = self._epoch_work(architecture.trainer, architecture.shape)
        # It is given up if even ten epochs would cost as much as four recipes.
        return epoch * max(architecture.trainer.epochs, 10) <= 4 * self.budget.recipe

    @property
    def _training_rows(self) -> int:
        """The rows that a fold's learner trains on."""
        return len(self.data) - len(self.folds[0])

    def _epoch_work(self, trainer: Trainer, shape: Shape) -> float:
        """Return the multiply-adds of one epoch on all the folds."""
        return self.budget.folds * work_per_epoch(trainer, shape, self._training_rows)

    def _is_ridge(self, recipe: Recipe) -> bool:
        return (
            recipe.trainer in ("linear", "quadratic")
            and recipe.prior == "shared"
            and not self.data.classifies
            and self.data.features.shape[1] <= MAX_RIDGE_FEATURES
        )

    def _architecture(self, recipe: Recipe) -> Architecture:
        data = self.data
        inputs = quadratic_encoding(data) if recipe.trainer == "quadratic" else self._encoding(recipe)
        scale = target_scale(data, recipe.target_cofactor * np.abs(data.targets).mean(axis=0))
        output_activation = default_output_activation(data.classifies)
        may_narrow = recipe.trainer == "lm" and not (self.method.network.hidden or self.method.trainer.epochs)
        hidden = recipe.hidden
        while True:
            shape = Shape(
                (inputs.width, *hidden, data.targets.shape[1]), recipe.activation, output_activation
            )
            trainer = self._trainer(recipe, shape)
            if not may_narrow or trainer.epochs >= MIN_LM_EPOCHS or max(hidden) <= 2:
                return Architecture(inputs, scale, shape, trainer)
            # The network is too large for Levenberg-Marquardt to finish within the budget.
            hidden = tuple(max(2, int(units * 0.85)) for units in hidden)

    def _feature_weights(self, recipe: Recipe) -> Floats:
        """Return the factor on each feature: 0 for those left out, and a mean square of 1 for the rest."""
        relevance = np.ones(self.data.features.shape[1]) if self.relevance is None else self.relevance
        relevance = np.maximum(relevance / max(relevance.max(), 1e-12), 1e-3)
        weights = np.where(relevance >= recipe.cutoff, relevance**recipe.focus, 0)
        if self.selected is not None:
            weights *= self.selected
        if not weights.any():
            return weights
        return np.asarray(weights / np.sqrt(np.mean(weights[weights > 0] ** 2)))

    def _encoding(self, recipe: Recipe) -> Encoding:
        weights = self._feature_weights(recipe)
        max_inputs = min(MAX_BINNED_INPUTS, MAX_ENCODED_CELLS // len(self.data))
        # Each feature takes one input besides its bins.
        max_bins = max_inputs // max(int(np.count_nonzero(weights)), 1) - 1
        is_flexible = bool(recipe.hidden) or len(recipe.profiles) > 1
        return encoding(
            self.data,
            weights=weights,
            bins=min(recipe.bins, max_bins) if max_bins > 2 else 0,
            bin_scale=recipe.bin_scale,
            # Networks whose bins have different edges err differently, which a blend gains from.
            phase=self.stream.child(recipe.key).generator().random(),
            logarithms=recipe.logarithms,
            bounded=is_flexible,
            robust=self.robust,
            indicator_step=1 if recipe.trainer == "kernel" else 2,
        )

    def _trainer(self, recipe: Recipe, shape: Shape) -> Trainer:
        if recipe.trainer == "kernel" or self._is_ridge(recipe):
            return LevenbergMarquardt()  # It never runs, and only asks for double precision.
        if recipe.trainer == "linear":
            return self._linear_trainer(recipe, shape)
        return self._network_trainer(recipe, shape)

    def _linear_trainer(self, recipe: Recipe, shape: Shape) -> Trainer:
        """Return the plain linear model's trainer, or Adam for a richer model that exceeds its budget."""
        rows = self._training_rows
        trainer = linear_trainer(shape, rows)
        work = self.budget.folds * trainer.epochs * work_per_epoch(trainer, shape, rows)
        is_plain = not recipe.bins and recipe.prior == "shared"
        if work > self.budget.recipe and rows >= FEW_ROWS and not is_plain:
            return Adam(epochs=max(MIN_LINEAR_EPOCHS, 30_000 // rows), weight_decay=1.0)
        if isinstance(trainer, LevenbergMarquardt) and shape.sizes[0] <= MAX_INPUT_PRIORS:
            return trainer.model_copy(update={"prior": recipe.prior})
        return trainer

    def _network_trainer(self, recipe: Recipe, shape: Shape) -> Trainer:
        """Return the recipe's trainer, with as many epochs as its share of the budget pays for."""
        trainer: Trainer
        if recipe.trainer == "adam":
            batch_size = _batch_size(recipe, self._training_rows)
            steps_per_epoch = math.ceil(self._training_rows / batch_size)
            max_epochs = max(MIN_ADAM_EPOCH_CAP, round(recipe.length * MAX_ADAM_STEPS / steps_per_epoch))
            trainer = Adam(
                rate=recipe.rate,
                batch_size=batch_size,
                weight_decay=recipe.weight_decay,
                dropout=recipe.dropout,
                orthogonal=recipe.orthogonal,
            )
        else:
            max_epochs = MAX_LM_EPOCHS
            trainer = LevenbergMarquardt.model_validate({"prior": recipe.prior})
        epoch = self._epoch_work(trainer, shape) + EPOCH_OVERHEAD[trainer.kind]
        affordable = max(round(recipe.length * self.budget.recipe / epoch), 1)
        epochs = self.method.trainer.epochs or min(affordable, max_epochs)
        return trainer.model_copy(update={"epochs": epochs})
