"""The search for the best inputs, through a model trained on a function whose optimum is known."""

import numpy as np
import pandas as pd
import pytest

from gabp import GABPClassifier, GABPRegressor
from gabp.design.optimize import optimize
from gabp.errors import InvalidInputError
from gabp.spec.base import parse
from gabp.spec.optimize import OptimizeRequest

TOOL_COST = {"steel": 1.0, "carbide": 0.0, "ceramic": 0.5}


def roughness(speed, passes, tool):
    """Lowest, at 1, for a speed of 130, 4 passes and carbide."""
    return 1 + ((speed - 130) / 50) ** 2 + (passes - 4) ** 2 / 4 + TOOL_COST[tool]


@pytest.fixture(scope="module")
def trials():
    rng = np.random.default_rng(0)
    speed, passes, tool = rng.uniform(50, 200, 200), rng.integers(1, 7, 200), rng.choice([*TOOL_COST], 200)
    frame = pd.DataFrame({"speed": speed, "passes": passes, "tool": tool})
    return frame, pd.Series(map(roughness, speed, passes, tool), name="ra")


@pytest.fixture(scope="module")
def model(trials):
    return GABPRegressor("bp", {"network": {"hidden": [8]}}, intervals=True).fit(*trials).model_


def best(model, **request):
    return optimize(model, parse(OptimizeRequest, request))


def test_the_known_minimum_is_found(model):
    found = best(model, goal="minimize")
    assert found.inputs == {"speed": pytest.approx(130, abs=1), "passes": 4, "tool": "carbide"}
    assert type(found.inputs["passes"]) is int
    assert found.value == pytest.approx(1, abs=0.01)
    assert found.interval["ra"]["lower"] < found.value < found.interval["ra"]["upper"]
    assert found.prediction == pytest.approx(model.predict([found.inputs]).predictions[0])
    assert not found.warnings


def test_the_maximum_stays_in_the_training_range_and_its_corner_is_named(model, trials):
    found = best(model, goal="maximize")
    assert found.inputs == {"speed": trials[0]["speed"].min(), "passes": 1, "tool": "steel"}
    assert "2 of the 2 free inputs are at an end" in found.warnings[0]


def test_inputs_can_be_fixed_and_bounded(model):
    bounds = {"speed": [150, 180], "tool": ["steel", "ceramic"]}
    found = best(model, goal="minimize", fixed={"Passes": 2}, bounds=bounds)
    assert found.inputs == {"speed": 150, "passes": 2, "tool": "ceramic"}
    beyond = best(model, goal="maximize", bounds={"speed": [0, 100]})
    assert "'speed' is outside the training range" in beyond.warnings[0]
    assert "outside the training range of 'ra'" in beyond.warnings[-1]


def test_a_value_is_hit_or_called_out_of_reach(model):
    assert roughness(**best(model, value=2.5).inputs) == pytest.approx(2.5, abs=0.02)
    assert "No inputs within the bounds reach -5" in best(model, value=-5).warnings[-1]


def test_a_classs_probability_is_raised(trials):
    frame, ra = trials
    model = GABPClassifier("bp").fit(frame, np.where(ra < 2, "smooth", "rough")).model_
    assert roughness(**best(model, goal="maximize", target="smooth").inputs) < 2
    with pytest.raises(InvalidInputError, match="Say which class"):
        best(model, goal="maximize")


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"fixed": {"sped": 1}}, "Did you mean 'speed'"),
        ({"fixed": {"tool": "wood"}}, "Valid: 'carbide'"),
        ({"fixed": {"speed": "fast"}}, "should hold numbers"),
        ({"bounds": {"speed": [9, 1]}}, "lowest and its highest"),
        ({"fixed": {"speed": 99, "passes": 1, "tool": "steel"}}, "Free at least one"),
    ],
)
def test_mistakes_are_named(model, request_, message):
    with pytest.raises(InvalidInputError, match=message):
        best(model, goal="minimize", **request_)
