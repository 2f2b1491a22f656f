"""A search through a trained model for the inputs that give the best prediction."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from gabp.errors import InvalidInputError
from gabp.spec.base import Settings
from gabp.spec.job import Seed


class OptimizeRequest(Settings):
    goal: Literal["minimize", "maximize", "target"] = Field(
        description="What to do with the prediction. With 'target', bring it as near as possible to `value`."
    )
    value: float | None = Field(None, description="The value to hit.")
    target: str | None = Field(
        None, description="Which of several targets; for a classifier, the class whose probability counts."
    )
    fixed: dict[str, float | str] = Field({}, description="Inputs held at one value.")
    bounds: dict[str, Annotated[list[float | str], Field(min_length=1, max_length=1000)]] = Field(
        {},
        description="For an input, [lowest, highest] or the categories allowed. "
        "By default the training range.",
    )
    population: int = Field(200, ge=10, le=1000, description="Candidates in each generation.")
    generations: int = Field(100, ge=1, le=1000, description="Generations after the first.")
    seed: Seed = Field(0, description="Drives the search.")

    @model_validator(mode="before")
    @classmethod
    def _value_implies_goal(cls, given: Any) -> Any:
        hits = isinstance(given, dict) and given.get("value") is not None
        return {"goal": "target", **given} if hits else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.goal == "target") != (self.value is not None):
            raise InvalidInputError("the goal 'target' needs a value, and the other goals take none.")
        return self
