"""The generation loop that every optimiser runs in: it asks, the caller scores, and it is told."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from gabp.core.arrays import Floats
from gabp.core.compiling import compiled
from gabp.core.randomness import Stream

SMALLEST_LOSS = 1e-12  # keeps 1 / loss finite


@compiled
def _best(losses: Floats) -> int:
    """Also makes +inf of whatever is no number."""
    best = 0
    for place in range(len(losses)):
        losses[place] = losses[place] if abs(losses[place]) < np.inf else np.inf
        best = place if losses[place] < losses[best] else best
    return best


@compiled
def means(losses: Floats) -> tuple[float, float]:
    """Of the finite losses, NaN if there are none; and of the fitness, 1 / loss."""
    whole = fitness = count = 0.0
    for loss in losses:
        if loss < np.inf:
            whole, fitness, count = whole + loss, fitness + 1 / max(loss, SMALLEST_LOSS), count + 1
    return whole / count, fitness / len(losses)


class Population(Protocol):
    """An optimiser's own state: a frozen dataclass of arrays and numbers, which a checkpoint can hold."""

    @property
    def losses(self) -> Floats:
        """Of each individual: finite or +inf."""


State = TypeVar("State", bound=Population)


class Survey(NamedTuple):
    """What the trace shows of a population, beside its losses."""

    diversity: float  # the root mean variance, as a share of the range: 0 when all individuals are alike
    crossover_rate: float | None = None
    mutation_rate: float | None = None


class Optimiser(Protocol[State]):
    """No method changes the state that it is given."""

    @property
    def state_type(self) -> type[State]: ...

    def start(self, rng: np.random.Generator) -> tuple[State, Floats]:
        """The first population, and the (candidates, length) points to score."""

    def ask(self, state: State, generation: int, rng: np.random.Generator) -> tuple[State, Floats]:
        """Likewise the population that follows `generation`, which counts from 0."""

    def tell(self, state: State, losses: Floats) -> State:
        """Takes in the losses of the points asked for."""

    def points(self, state: State) -> Floats:
        """Where the individuals are, in the order of `state.losses`."""

    def survey(self, state: State) -> Survey: ...


@dataclass(frozen=True)
class SearchState(Generic[State]):
    generation: int
    population: State
    best_point: Floats  # the best ever seen
    best_losses: tuple[float, ...]  # the best ever seen, as of each recent generation
    mean_fitnesses: tuple[float, ...]
    evaluations: int

    @property
    def best_loss(self) -> float:
        return self.best_losses[-1]


@dataclass(frozen=True)
class Search:
    optimiser: Optimiser[Any]
    generations: int
    stop: Callable[[Sequence[float], Sequence[float]], str | None] | None = None
    history: int = 1  # generations that `stop` looks back on

    def told(
        self, last: SearchState[State] | None, asked: State, points: Floats, scores: Floats
    ) -> SearchState[State]:
        """The state after `last`, once `points` have their scores. One that is no number never wins."""
        losses = scores.astype(np.float64)
        best = _best(losses)
        population = self.optimiser.tell(asked, losses)
        mean_fitness = means(population.losses)[1]
        if last and not (len(losses) and losses[best] < last.best_loss):
            best_point, best_loss = last.best_point, last.best_loss
        else:
            best_point, best_loss = points[best], float(losses[best])
        return SearchState(
            last.generation + 1 if last else 0,
            population,
            best_point,
            (*(last.best_losses[-self.history :] if last else ()), best_loss),
            (*(last.mean_fitnesses[-self.history :] if last else ()), mean_fitness),
            (last.evaluations if last else 0) + len(points),
        )

    def stop_reason(self, state: SearchState[Any]) -> str | None:
        if state.generation >= self.generations:
            return "generations"
        return self.stop(state.best_losses, state.mean_fitnesses) if self.stop else None

    def run(
        self, objective: Callable[[Floats], Floats], stream: Stream, state: SearchState[Any] | None = None
    ) -> Iterator[SearchState[Any]]:
        """Every generation from the first; or those that follow `state`."""
        generator_at = stream.generators()
        while state is None or self.stop_reason(state) is None:
            if state is None:
                asked, points = self.optimiser.start(stream.generator(0))
            else:
                rng = generator_at(state.generation)
                asked, points = self.optimiser.ask(state.population, state.generation, rng)
            yield (
                state := self.told(state, asked, points, objective(points) if len(points) else np.empty(0))
            )
