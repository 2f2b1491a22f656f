"""What a trained model holds. It includes all scaling and encoding, so the model takes raw columns."""

from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from gabp.core.arrays import Floats
from gabp.messages.fields import Text
from gabp.model.calendar import Calendar
from gabp.model.inputs import MILLISECONDS_PER_DAY, Features, Input
from gabp.model.members import Member
from gabp.model.parts import Array, Part, require
from gabp.tables.table import ColumnType, date_labels

INTERVAL_LEVEL = 0.9


class Series(Part):
    """What makes a model a forecaster. Its targets are its first inputs.

    Its networks see the features of the last `window` steps side by side, the newest first.
    """

    window: int = Field(ge=1)
    horizon: int = Field(ge=1)  # steps forecast unless the caller says otherwise
    time_column: str | None
    calendar: Calendar
    last_time: float  # a number, or milliseconds since 1970
    history: Array  # (window, inputs): the raw values at the end of the series, the oldest first


class InputSummary(BaseModel):
    name: str
    type: ColumnType
    min: float | str | None = Field(description="The training range; null for categories.")
    max: float | str | None
    whole: bool = Field(description="Whether all training values were whole numbers.")
    categories: list[str] | None


class ModelSummary(BaseModel):
    task: Literal["regression", "classification", "forecast"]
    method: str
    targets: list[str]
    inputs: list[InputSummary]
    classes: list[str] | None
    networks: int
    weights: int
    has_intervals: bool
    interval_note: Text | None = Field(description="Why there are no intervals, or where they end.")
    time_column: str | None
    window: int | None
    horizon: int | None


def raw_label(one: Input, value: float) -> Any:
    """A raw value as the user would write it."""
    if one.type == "text":
        return one.categories[int(value)]
    if one.type == "date":
        return date_labels(np.array([round(value * MILLISECONDS_PER_DAY)]).astype("datetime64[ms]"))[0]
    return value


class ModelContent(Part):
    task: Literal["regression", "classification", "forecast"]
    method: str
    targets: tuple[str, ...] = Field(min_length=1)
    inputs: tuple[Input, ...] = Field(min_length=1)
    classes: tuple[str, ...] = ()
    numeric_classes: bool = False  # the labels were numbers, and are answered as numbers
    members: tuple[Member, ...] = Field(min_length=1)
    radius: Array | None = None  # (steps ahead, targets): half the width of the 90 % interval
    interval_note: Text | None = None
    target_range: Array | None = None  # (2, targets): the lowest and the highest value in training
    series: Series | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        classifies = self.task == "classification"
        require(classifies == bool(self.classes), "the classes do not fit the task")
        require(not classifies or len(self.targets) == 1, "a classifier has one target")
        require((self.task == "forecast") == bool(self.series), "the series does not fit the task")
        require(len(set(self.input_names)) == len(self.inputs), "two inputs share a name")
        require(abs(sum(member.share for member in self.members) - 1) < 1e-6, "the shares do not sum to 1")
        require(not self.numeric_classes or np.isfinite(self.class_values).all(), "a class is not a number")
        for member in self.members:
            require(member.outputs == len(self.classes or self.targets), "a network has the wrong outputs")
            require(classifies == (member.target_scale is None), "a target scale does not fit the task")
            anchors = [scale.anchor.max() for scale in (member.encoding, member.target_scale) if scale]
            source = member.encoding.source
            require(
                source.min() >= 0 and max(source.max(), *anchors) < self.width,
                "a network reads an unknown feature",
            )
        if self.radius is not None:
            fits = self.radius.ndim == 2 and len(self.radius) and self.radius.shape[1] == len(self.targets)
            require(fits and not classifies and np.isfinite(self.radius).all(), "the intervals do not fit")
        if self.target_range is not None:
            require(self.target_range.shape == (2, len(self.targets)), "the targets' range does not fit")
        if self.series:
            own = self.inputs[: len(self.targets)]
            named = tuple(one.name for one in own if one.type == "number" and one.width == 1)
            require(named == self.targets, "a forecaster's targets must be its first inputs")
            require(
                self.series.history.shape == (self.series.window, len(self.inputs)),
                "the history does not fit",
            )
        return self

    @cached_property
    def input_names(self) -> list[str]:
        return [one.name for one in self.inputs]

    @cached_property
    def features(self) -> Features:
        return Features(self.inputs)

    @property
    def width(self) -> int:
        """Of the features that its members see."""
        return len(self.features.owners) * (self.series.window if self.series else 1)

    @cached_property
    def ranges(self) -> tuple[Floats, Floats]:
        """The lowest and the highest raw value of each input in training."""
        return np.array([one.low for one in self.inputs]), np.array([one.high for one in self.inputs])

    @cached_property
    def class_values(self) -> list[Any]:
        if not self.numeric_classes:
            return list(self.classes)
        return [int(number) if number.is_integer() else number for number in map(float, self.classes)]

    @property
    def column_types(self) -> dict[str, ColumnType]:
        """How to read a file for this model."""
        return {one.name: one.type for one in self.inputs}

    def summary(self) -> ModelSummary:
        inputs = [
            InputSummary(
                name=one.name,
                type=one.type,
                min=None if one.categories else raw_label(one, one.low),
                max=None if one.categories else raw_label(one, one.high),
                whole=one.whole,
                categories=list(one.categories) or None,
            )
            for one in self.inputs
        ]
        return ModelSummary(
            task=self.task,
            method=self.method,
            targets=list(self.targets),
            inputs=inputs,
            classes=list(self.classes) or None,
            networks=sum(len(member.weights) for member in self.members),
            weights=sum(member.weights.size for member in self.members),
            has_intervals=self.radius is not None,
            interval_note=self.interval_note,
            time_column=self.series.time_column if self.series else None,
            window=self.series.window if self.series else None,
            horizon=self.series.horizon if self.series else None,
        )
