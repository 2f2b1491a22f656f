"""How much work a search may do. It is counted in multiply-adds, not seconds, so that a seed repeats."""

from dataclasses import dataclass

from gabp.spec.methods import EFFORTS, EnsembleMethod

REFERENCE_ROWS = 1000
# The work grows as these powers of the rows, below and above that size.
GROWTH = (0.42, 0.7)
# Fewer rows cannot tell recipes apart, and the whole method is run again for each of their test folds.
FEW_ROWS, FEW_ROWS_GROWTH = 100, 1.7
# Under so many, twice the folds leave enough rows for a response surface.
MORE_FOLDS_ROWS = 30
# Under a time limit the budget shrinks to what a modest machine would finish.
MODEST_WORK_PER_SECOND = 6e10
FINAL_SHARE = 0.3
# Beyond this many held-out rows, more folds sharpen the comparison of recipes less than they cost.
ENOUGH_HELD_OUT_ROWS = 2500


@dataclass(frozen=True)
class Budget:
    total: float
    recipe: float  # for a recipe of ordinary length, over all its folds
    parts: int  # into which the rows are divided
    folds: int  # how many of those are held out in turn
    seeds: int
    kernel_rows: int
    patience: int
    population: int
    generations: int
    networks: int  # in the final model

    @property
    def search(self) -> float:
        return self.total * (1 - FINAL_SHARE)


def plan_budget(method: EnsembleMethod, rows: int, seconds: float | None = None) -> Budget:
    effort, search = EFFORTS[method.effort], method.hyper_search
    total = effort.work * (rows / REFERENCE_ROWS) ** GROWTH[rows > REFERENCE_ROWS]
    recipes = effort.recipes
    if seconds is not None and seconds * MODEST_WORK_PER_SECOND < total:
        share = seconds * MODEST_WORK_PER_SECOND / total
        total, recipes = total * share, max(EFFORTS["quick"].recipes, recipes * share**0.5)
    few = min(rows / FEW_ROWS, 1) ** FEW_ROWS_GROWTH
    total, recipe = total * few, total / recipes * few**0.6
    population = search.population or effort.population
    if search.generations is not None:
        # Generations that the user asks for are all paid for, at the greatest length.
        total = max(total, 2.5 * recipe * population * (1 + search.generations / 2) / (1 - FINAL_SHARE))
    parts = min(search.folds * (2 if rows < MORE_FOLDS_ROWS else 1), rows)
    return Budget(
        total=total,
        recipe=recipe,
        parts=parts,
        folds=min(parts, -(-ENOUGH_HELD_OUT_ROWS * parts // rows)),
        seeds=effort.seeds,
        kernel_rows=effort.kernel_rows
        if seconds is None
        else min(effort.kernel_rows, int(200 * (1 + seconds) ** 0.4)),
        patience=effort.patience if search.generations is None else search.generations + 1,
        population=population,
        generations=effort.generations if search.generations is None else search.generations,
        networks=effort.networks,
    )
