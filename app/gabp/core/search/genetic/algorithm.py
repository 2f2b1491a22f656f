"""The genetic algorithm, as an `Optimiser`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from gabp.core.arrays import Floats, Indices, Mask
from gabp.core.search.genetic.coding import Coding
from gabp.core.search.genetic.rates import Rates
from gabp.core.search.loop import Survey


@dataclass(frozen=True)
class Individuals:
    """Only those in `changed` need scoring; the rest have their parent's loss."""

    genes: Floats  # (population, genes)
    losses: Floats
    changed: Indices
    crossover_rate: float | None = None
    mutation_rate: float | None = None

    @classmethod
    def unscored(cls, genes: Floats) -> "Individuals":
        return cls(genes, np.full(len(genes), np.inf), np.arange(len(genes)))


def _share_out(events: Indices, owners: Indices, count: int, choices: int, rng: Generator) -> list[Indices]:
    """Gives each of `count` owners one of several operators, and lists the events of each operator."""
    if choices == 1:
        return [events]
    chosen = rng.integers(choices, size=count)[owners]
    return [events[chosen == choice] for choice in range(choices)]


@dataclass(frozen=True)
class GeneticAlgorithm:
    coding: Coding
    population: int
    generations: int
    survivors: int  # the best, who pass on unchanged; children replace the rest
    shaping: Callable[[Floats, int], Floats]
    selection: Callable[[Floats, Mask, Generator], Indices]
    crossovers: Sequence[Callable[[Floats, Floats, Generator], None]]
    sites: Callable[[Floats, int, int, Generator], Indices]
    mutations: Sequence[Callable[[Floats, Coding, float, Generator], Floats]]
    mutation_points: int
    rates: Callable[[Floats, int, int, int], Rates]

    state_type = Individuals

    def start(self, rng: Generator) -> tuple[Individuals, Floats]:
        genes = self.coding.random(self.population, rng)
        return Individuals.unscored(genes), self.coding.decode(genes)

    def ask(self, state: Individuals, generation: int, rng: Generator) -> tuple[Individuals, Floats]:
        fitness = self.shaping(state.losses, generation)
        if not np.count_nonzero(fitness):
            fitness = np.ones_like(fitness)
        rates = self.rates(fitness, generation, self.generations, self.mutation_points)
        count = self.population - self.survivors
        pairs = count // 2

        luck = rng.random(pairs)
        due = np.zeros(count, np.bool_)
        due[: 2 * pairs] = (luck < rates.crossover.sum() / len(fitness)).repeat(2)
        parents = self.selection(fitness, due, rng)
        origins = np.concatenate([parents, state.losses.argsort(kind="stable")[: self.survivors]])
        genes, changed = state.genes.take(origins, axis=0), np.zeros(count, np.bool_)

        left, right = parents[0 : 2 * pairs : 2], parents[1::2]
        pair_rates = rates.crossover[np.where(fitness[left] >= fitness[right], left, right)]
        (crossing,) = ((luck < pair_rates) & (left != right)).nonzero()
        shares = _share_out(2 * crossing, crossing, pairs, len(self.crossovers), rng)
        for crossover, slots in zip(self.crossovers, shares, strict=True):
            mates = slots + 1
            first, second = genes.take(slots, axis=0), genes.take(mates, axis=0)
            crossover(first, second, rng)
            genes[slots], genes[mates] = first, second
            changed[slots] = changed[mates] = True

        # A child mutates at the rate of the parent in its slot, which saves scoring it twice.
        child_rates, flat = rates.mutation[parents], genes.reshape(-1)
        sites = self.sites(child_rates, genes.shape[1], rates.points, rng)
        mutants, progress = sites // genes.shape[1], generation / self.generations
        shares = _share_out(sites, mutants, count, len(self.mutations), rng)
        for mutation, own in zip(self.mutations, shares, strict=True):
            flat[own] = mutation(flat.take(own), self.coding, progress, rng)
        changed[mutants] = True

        crossover_rate = float(pair_rates.sum()) / pairs if pairs else None
        mutation_rate = float(child_rates.sum()) / count
        offspring = Individuals(
            genes, state.losses[origins], changed.nonzero()[0], crossover_rate, mutation_rate
        )
        return offspring, self.coding.decode(genes.take(offspring.changed, axis=0))

    def tell(self, state: Individuals, losses: Floats) -> Individuals:
        known = state.losses.copy()
        known[state.changed] = losses
        return replace(state, losses=known)

    def points(self, state: Individuals) -> Floats:
        return self.coding.decode(state.genes)

    def survey(self, state: Individuals) -> Survey:
        diversity = float(self.coding.variance(state.genes) ** 0.5 / self.coding.span)
        return Survey(diversity, state.crossover_rate, state.mutation_rate)
