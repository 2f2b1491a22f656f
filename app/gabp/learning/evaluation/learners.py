"""Other learners, from scikit-learn. Each is tuned by cross-validation within the training rows."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn import ensemble, gaussian_process, linear_model, svm
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.gaussian_process import kernels
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures
from threadpoolctl import threadpool_limits

from gabp.core.arrays import Floats
from gabp.core.parallel import check_interrupt, slices
from gabp.core.randomness import Stream
from gabp.errors import TrainingError
from gabp.learning.data.features import Dataset
from gabp.learning.data.scaling import plain_encoding
from gabp.spec.methods import Learner
from gabp.spec.network import StandardScaling

FOLDS, TUNING_ROWS = 3, 2000
# These are cubic or so in the rows, and learn from a sample.
MOST_ROWS = {"svr": 10_000, "gaussian-process": 1000}
MOST_INTERACTING, MOST_LENGTHS = 40, 20
PENALTIES = np.logspace(-6, 3, 10)


class _RandomLayer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The untrained hidden layer of an extreme learning machine (Huang, Zhu and Siew, 2006)."""

    def __init__(self, units: int = 100, scale: float = 1.0, seed: int = 0) -> None:
        self.units, self.scale, self.seed = units, scale, seed

    def fit(self, inputs: Floats, targets: object = None) -> Self:
        self.weights_ = np.random.default_rng(self.seed).uniform(-1, 1, (inputs.shape[1] + 1, self.units))
        return self

    def transform(self, inputs: Floats) -> Floats:
        return np.asarray(
            np.tanh(self.scale * inputs @ self.weights_[1:] / np.sqrt(inputs.shape[1]) + self.weights_[0])
        )


def _learner(name: Learner, classes: bool, width: int, seed: int) -> tuple[Any, dict[str, Any]]:
    """And the settings to try."""
    linear = linear_model.RidgeClassifierCV(PENALTIES) if classes else linear_model.RidgeCV(PENALTIES)
    if name == "svr":
        grid = {"C": [0.3, 3, 30, 300], "gamma": np.array([0.03, 0.15, 0.7, 3]) / width}
        return (svm.SVC(), grid) if classes else (svm.SVR(max_iter=200_000), grid | {"epsilon": [0.02, 0.2]})
    if name == "random-forest":
        forest = ensemble.RandomForestClassifier if classes else ensemble.RandomForestRegressor
        return forest(random_state=seed), {"max_features": [0.33, 1.0], "min_samples_leaf": [1, 5]}
    if name == "boosting":
        boosting = (
            ensemble.HistGradientBoostingClassifier if classes else ensemble.HistGradientBoostingRegressor
        )
        return boosting(max_iter=200, min_samples_leaf=3, random_state=seed), {
            "max_depth": [2, 6],
            "learning_rate": [0.03, 0.15],
        }
    if name == "elm":
        return Pipeline([("layer", _RandomLayer(seed=seed)), ("output", linear)]), {
            "layer__units": [20, 80, 320],
            "layer__scale": [0.3, 1, 3],
        }
    if name == "quadratic":
        return Pipeline(
            [("terms", PolynomialFeatures(2 if width <= MOST_INTERACTING else 1)), ("output", linear)]
        ), {}
    kernel = kernels.ConstantKernel() * kernels.Matern(
        np.full(width if width <= MOST_LENGTHS and not classes else 1, width**0.5), nu=2.5
    )
    if classes:
        return gaussian_process.GaussianProcessClassifier(kernel), {}
    return gaussian_process.GaussianProcessRegressor(kernel + kernels.WhiteKernel(0.1)), {}


def tuned(name: Learner, data: Dataset, stream: Stream) -> Callable[[Floats], Floats]:
    """From features to targets, or to classes as 0 and 1."""
    rng, encoding = stream.generator(), plain_encoding(data, StandardScaling())
    data, seed = (
        data.take(np.sort(rng.permutation(len(data))[: MOST_ROWS.get(name)])),
        int(rng.integers(2**31)),
    )
    few = np.sort(rng.permutation(len(data))[:TUNING_ROWS])
    splitter, inputs = data.take(few).splitter, encoding.scaled(data.features)
    folds = [(splitter.others(fold), fold) for fold in splitter.folds(FOLDS, rng)]
    centre, spread, models = data.targets.mean(axis=0), np.maximum(data.targets.std(axis=0), 1e-150), []
    for targets in [data.targets.argmax(axis=1)] if data.classifies else ((data.targets - centre) / spread).T:
        check_interrupt()
        model, grid = _learner(name, data.classifies, inputs.shape[1], seed)
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1, "openmp"):
            try:
                if grid:
                    search = GridSearchCV(
                        model,
                        grid,
                        scoring="accuracy" if data.classifies else "neg_mean_squared_error",
                        cv=folds,
                        refit=False,
                    )
                    model.set_params(**search.fit(inputs[few], targets[few]).best_params_)
                models.append(model.fit(inputs, targets))
            except ValueError:
                raise TrainingError("{name} cannot learn from so few rows.", name=name) from None

    def predict(features: Floats) -> Floats:
        runs = slices(len(features), TUNING_ROWS)
        values = np.vstack(
            [
                np.column_stack([model.predict(encoding.scaled(features[run])) for model in models])
                for run in runs
            ]
        )
        return np.asarray(np.eye(len(centre))[values[:, 0]] if data.classifies else centre + spread * values)

    return predict
