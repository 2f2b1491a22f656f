"""What any method returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from gabp.learning.data.features import Dataset
from gabp.learning.progress.monitor import StageReport
from gabp.model.members import Member


@dataclass(frozen=True)
class HeldOut:
    """Networks made like the final ones, and training rows that they did not train on."""

    members: Sequence[Member]
    data: Dataset


@dataclass(frozen=True)
class Trained:
    members: list[Member]
    recipes: list[dict[str, Any]]  # how each group was made, for the report
    window: int
    stages: list[StageReport]
    held_out: list[HeldOut]
    notes: list[str] = field(default_factory=list)
