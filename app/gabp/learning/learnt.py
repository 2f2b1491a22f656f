"""What any method returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from gabp.learning.features import Examples
from gabp.learning.report import StageReport
from gabp.model.ensemble import Group


@dataclass(frozen=True)
class HeldOut:
    """Networks made like the final ones, and training rows that they did not train on."""

    groups: Sequence[Group]
    examples: Examples


@dataclass(frozen=True)
class Learnt:
    groups: list[Group]
    recipes: list[dict[str, Any]]  # how each group was made, for the report
    window: int
    stages: list[StageReport]
    held_out: list[HeldOut]
    notes: list[str] = field(default_factory=list)
