"""Compiles what the usual jobs need, before the first of them comes."""

from collections.abc import Callable

import numpy as np

from gabp.learning.fit import fit
from gabp.learning.plan import plan
from gabp.spec.job import JobRequest, Split
from gabp.tables.records import table_from_columns


def warm_up(stopping: Callable[[], bool]) -> None:
    """Runs tiny ones. Once their code is cached, that takes a moment."""
    steps = np.arange(30.0)
    table = table_from_columns({"x": steps**0.5, "y": np.sin(steps)})
    brief = {"weight_search": {"population": 4, "generations": 2}, "trainer": {"epochs": 2}}
    for overrides in (brief, {"weight_search": None, "trainer": {"kind": "adam", "epochs": 2}}):
        if not stopping():
            request = JobRequest(
                target="y", method="ga-bp", seed=0, split=Split(last=5), intervals=False, overrides=overrides
            )
            fit(table, plan(table, request).spec, threads=1)


if __name__ == "__main__":
    warm_up(lambda: False)
