"""The simple predictors that a model has to beat."""

from gabp.learning.data.features import Dataset
from gabp.learning.evaluation.report import Baseline
from gabp.learning.methods.simple import constant, linear, quadratic
from gabp.model.members import Member


def baselines(data: Dataset) -> dict[Baseline, Member]:
    found: dict[Baseline, Member] = {"majority" if data.classifies else "mean": constant(data)}
    found["linear"] = linear(data)
    if not data.classifies:
        found["quadratic"] = quadratic(data)
    return found
