"""The generation loop: `ask` breeds, the caller scores, `tell` takes the scores in."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gabp.core.arrays import Floats, Indices, Mask
from gabp.core.genetic.coding import Coding
from gabp.core.genetic.rates import Rates
from gabp.core.genetic.shaping import inverse
from gabp.core.randomness import Stream

Generator = np.random.Generator


@dataclass(frozen=True)
class Operators:
    coding: Coding
    population: int
    generations: int
    survivors: int  # the best, who pass on unchanged; children replace the rest
    shaping: Callable[[Floats, int], Floats]
    selection: Callable[[Floats, Mask, Generator], Indices]
    crossovers: Sequence[Callable[[Floats, Floats, Generator], None]]
    sites: Callable[[Floats, int, int, Generator], Indices]
    mutations: Sequence[Callable[[Floats, Coding, float, Generator], Floats]]
    points: int
    rates: Callable[[Floats, int, int, int], Rates]
    stop: Callable[[Sequence[float], Sequence[float]], str | None] | None = None
    history: int = 1  # generations that `stop` looks back on


@dataclass(frozen=True)
class State:
    generation: int
    genes: Floats  # (population, genes)
    losses: Floats  # finite or +inf
    best_genes: Floats  # the best ever seen
    best_losses: tuple[float, ...]  # the best ever seen, as of each recent generation
    mean_fitnesses: tuple[float, ...]
    evaluations: int
    crossover_rate: float | None
    mutation_rate: float | None

    @property
    def best_loss(self) -> float:
        return self.best_losses[-1]


@dataclass(frozen=True)
class Brood:
    """The next generation. Only those in `changed` need scoring; the rest keep their parent's loss."""

    genes: Floats
    losses: Floats
    changed: Indices
    crossover_rate: float | None = None
    mutation_rate: float | None = None


def first_brood(genes: Floats) -> Brood:
    return Brood(genes, np.full(len(genes), np.inf), np.arange(len(genes)))


def _share_out(events: Indices, owners: Indices, count: int, choices: int, rng: Generator) -> list[Indices]:
    """Gives each of `count` owners one of several operators, and lists the events of each operator."""
    if choices == 1:
        return [events]
    chosen = rng.integers(choices, size=count)[owners]
    return [events[chosen == choice] for choice in range(choices)]


def ask(operators: Operators, state: State, rng: Generator) -> Brood:
    fitness = operators.shaping(state.losses, state.generation)
    if not np.count_nonzero(fitness):
        fitness = np.ones_like(fitness)
    rates = operators.rates(fitness, state.generation, operators.generations, operators.points)
    count = operators.population - operators.survivors
    pairs = count // 2

    luck = rng.random(pairs)
    due = np.zeros(count, np.bool_)
    due[: 2 * pairs] = (luck < rates.crossover.sum() / len(fitness)).repeat(2)
    parents = operators.selection(fitness, due, rng)
    origins = np.concatenate([parents, state.losses.argsort(kind="stable")[: operators.survivors]])
    genes, changed = state.genes.take(origins, axis=0), np.zeros(count, np.bool_)

    left, right = parents[0 : 2 * pairs : 2], parents[1::2]
    pair_rates = rates.crossover[np.where(fitness[left] >= fitness[right], left, right)]
    (crossing,) = ((luck < pair_rates) & (left != right)).nonzero()
    shares = _share_out(2 * crossing, crossing, pairs, len(operators.crossovers), rng)
    for crossover, slots in zip(operators.crossovers, shares, strict=True):
        mates = slots + 1
        first, second = genes.take(slots, axis=0), genes.take(mates, axis=0)
        crossover(first, second, rng)
        genes[slots], genes[mates] = first, second
        changed[slots] = changed[mates] = True

    # A child mutates at the rate of the parent in its slot, which saves scoring it twice.
    child_rates, flat = rates.mutation[parents], genes.reshape(-1)
    sites = operators.sites(child_rates, genes.shape[1], rates.points, rng)
    mutants, progress = sites // genes.shape[1], state.generation / operators.generations
    shares = _share_out(sites, mutants, count, len(operators.mutations), rng)
    for mutation, own in zip(operators.mutations, shares, strict=True):
        flat[own] = mutation(flat.take(own), operators.coding, progress, rng)
    changed[mutants] = True

    crossover_rate = float(pair_rates.sum()) / pairs if pairs else None
    mutation_rate = float(child_rates.sum()) / count
    return Brood(genes, state.losses[origins], changed.nonzero()[0], crossover_rate, mutation_rate)


def tell(operators: Operators, state: State | None, brood: Brood, scores: Floats) -> State:
    losses = brood.losses.copy()
    losses[brood.changed] = np.where(np.isfinite(scores), scores, np.inf)
    leader = losses.argmin()
    best_genes, best_loss = brood.genes[leader], float(losses[leader])
    if state and state.best_loss <= best_loss:
        best_genes, best_loss = state.best_genes, state.best_loss
    mean_fitness = float(inverse(losses).sum()) / len(losses)
    return State(
        state.generation + 1 if state else 0,
        brood.genes,
        losses,
        best_genes,
        (*(state.best_losses[-operators.history :] if state else ()), best_loss),
        (*(state.mean_fitnesses[-operators.history :] if state else ()), mean_fitness),
        (state.evaluations if state else 0) + len(brood.changed),
        brood.crossover_rate,
        brood.mutation_rate,
    )


def stop_reason(operators: Operators, state: State) -> str | None:
    if state.generation >= operators.generations:
        return "generations"
    return operators.stop(state.best_losses, state.mean_fitnesses) if operators.stop else None


def evolve(
    operators: Operators, objective: Callable[[Floats], Floats], stream: Stream, state: State | None = None
) -> Iterator[State]:
    """Every generation from a random first one; or those that follow `state`."""
    while state is None or stop_reason(operators, state) is None:
        if state is None:
            brood = first_brood(operators.coding.random(operators.population, stream.generator(0)))
        else:
            brood = ask(operators, state, stream.generator(state.generation + 1))
        fresh = brood.genes.take(brood.changed, axis=0)
        scores = objective(operators.coding.decode(fresh)) if len(fresh) else np.empty(0)
        yield (state := tell(operators, state, brood, scores))


def diversity(state: State, coding: Coding) -> float:
    """The root mean variance of the genes, as a share of their range: 0 when all individuals are alike."""
    return float(coding.variance(state.genes) ** 0.5 / coding.span)
