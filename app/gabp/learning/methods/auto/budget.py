"""How much work a search may do. It is counted in multiply-adds, not seconds, so that a seed repeats."""

from dataclasses import dataclass

from gabp.spec.methods import EFFORTS, EnsembleMethod

REFERENCE_ROWS = 1000
# Fewer rows cannot tell many recipes apart, so the search is shorter.
FEW_ROWS = 100
# Under a time limit the budget shrinks to what a modest machine would finish.
MODEST_WORK_PER_SECOND = 5e10
FINAL_SHARE = 0.22
# Beyond this many held-out rows, more folds sharpen the comparison of recipes less than they cost.
ENOUGH_HELD_OUT_ROWS = 2500


@dataclass(frozen=True)
class Budget:
    total: float
    recipe: float  # for a recipe of ordinary length, over all its folds
    folds: int  # how many of the folds are run
    seeds: int
    population: int
    generations: int
    networks: int  # in the final model

    @property
    def search(self) -> float:
        return self.total * (1 - FINAL_SHARE)


def plan_budget(method: EnsembleMethod, rows: int, seconds: float | None = None) -> Budget:
    effort, search = EFFORTS[method.effort], method.hyper_search
    total = effort.work * (rows / REFERENCE_ROWS) ** 0.5
    recipes = effort.recipes
    if seconds is not None and seconds * MODEST_WORK_PER_SECOND < total:
        share = seconds * MODEST_WORK_PER_SECOND / total
        total, recipes = total * share, max(EFFORTS["quick"].recipes, recipes * share**0.5)
    recipe = total / recipes
    if rows < FEW_ROWS:
        total = recipe * max(EFFORTS["quick"].recipes, recipes * rows / FEW_ROWS)
    population = search.population or effort.population
    if search.generations is not None:
        # Generations that the user asks for are all paid for, at the greatest length.
        total = max(total, 2.5 * recipe * population * (1 + search.generations / 2) / (1 - FINAL_SHARE))
    folds = min(search.folds, rows, -(-ENOUGH_HELD_OUT_ROWS * search.folds // rows))
    return Budget(
        total=total,
        recipe=recipe,
        folds=folds,
        seeds=effort.seeds,
        population=population,
        generations=effort.generations if search.generations is None else search.generations,
        networks=effort.networks,
    )
