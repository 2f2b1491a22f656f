"""Several methods on the same splits and seeds, and what can be concluded from them."""

from gabp.learning.comparison.planning import ComparisonPlan, Run, plan_comparison
from gabp.learning.comparison.results import ComparisonResults
from gabp.learning.comparison.running import compare
from gabp.learning.comparison.summary import RunResult, summarise_comparison

__all__ = [
    "ComparisonPlan",
    "ComparisonResults",
    "Run",
    "RunResult",
    "compare",
    "plan_comparison",
    "summarise_comparison",
]
