"""Runs a job's stages: reports each step, and resumes each from a checkpoint."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from gabp.core.arrays import Floats
from gabp.core.randomness import Stream
from gabp.core.search.loop import SMALLEST_LOSS, Search, SearchState, means
from gabp.core.trainers import loop
from gabp.core.trainers.stopping import Stop
from gabp.learning.progress import checkpoints
from gabp.learning.progress.monitor import Checkpoint, Epoch, Generation, Monitor, Progress, StageReport
from gabp.messages.terms import STOP_REASONS

State = TypeVar("State")


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


class Journal:
    """Everything that a job must remember to go on after an interruption."""

    def __init__(self, monitor: Monitor, resume: bytes | None = None) -> None:
        saved: Any = (resume and checkpoints.unpack(resume)) or {}
        self.monitor = monitor
        self.states: dict[str, Any] = saved.get("states", {})
        self.generations: int = saved.get("generations", 0)
        self.epochs: int = saved.get("epochs", 0)
        self.work: float = saved.get("work", 0.0)  # add to it only within a step
        self._started: float = time.monotonic() - saved.get("seconds", 0.0)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def record(self, key: str, state: object, progress: Progress) -> None:
        self.states = {**self.states, key: state}
        content = {
            "states": self.states,
            "generations": self.generations,
            "epochs": self.epochs,
            "work": self.work,
            "seconds": self.seconds,
        }
        self.monitor.step(progress, partial(_checkpoint, content))


def _checkpoint(content: Mapping[str, Any]) -> Checkpoint:
    return Checkpoint(checkpoints.pack(content), content["generations"], content["epochs"])


@dataclass(frozen=True)
class Stage:
    """A part of a job, with its own random numbers and its own stretch of the progress bar."""

    journal: Journal
    stream: Stream
    key: str = ""
    name: str = ""
    start: float = 0.0
    end: float = 1.0
    traced: bool = True  # if not, it keeps its name through its parts and writes no trace

    def divide(self, shares: Mapping[str, float]) -> dict[str, "Stage"]:
        edges = self.start + (self.end - self.start) * np.cumsum([0, *shares.values()]) / (
            sum(shares.values()) or 1
        )
        return {
            name: replace(
                self,
                stream=self.stream.child(name),
                key=f"{self.key}/{name}",
                name=name if self.traced else self.name,
                start=min(float(edges[position]), self.end),
                end=min(float(edges[position + 1]), self.end),
            )
            for position, name in enumerate(shares)
        }

    def untraced(self) -> "Stage":
        return replace(self, traced=False)

    def announce(self) -> None:
        """For a stage without steps."""
        self.journal.record(self.key, None, Progress(self.name, 0, 1, self.start))

    def follow(
        self, kind: type[State], steps: int, states: Callable[[State | None], Iterator[tuple[int, State]]]
    ) -> State:
        """Runs `states`, which yields (step, state) from the start or after a given state, to its end."""
        saved = self.journal.states.get(self.key)
        last = None if saved is None else checkpoints.restore(kind, saved)
        for step, last in states(last):  # noqa: B020
            fraction = min(self.start + (self.end - self.start) * step / (steps or 1), self.end)
            self.journal.record(self.key, last, Progress(self.name, step, steps, fraction))
        assert last is not None
        return last

    def trace(self, search: Search, state: SearchState[Any]) -> None:
        if not self.traced:
            return
        row = Generation(
            index=self.journal.generations,
            stage=self.name,
            generation=state.generation,
            best_loss=_finite(state.best_loss),
            mean_loss=_finite(means(state.population.losses)[0]),
            best_fitness=1 / max(state.best_loss, SMALLEST_LOSS),
            mean_fitness=state.mean_fitnesses[-1],
            evaluations=state.evaluations,
            **search.optimiser.survey(state.population)._asdict(),
        )
        self.journal.generations += 1
        self.journal.monitor.generation(row)

    def search(
        self, search: Search, objective: Callable[[Floats, Any], Floats]
    ) -> tuple[Floats, StageReport]:
        """The best point ever seen. `objective` is also given the population before, if there is one."""

        def generations(state: SearchState[Any] | None) -> Iterator[tuple[int, SearchState[Any]]]:
            for new in search.run(
                lambda points: objective(points, state and state.population), self.stream, state
            ):
                self.trace(search, state := new)
                yield new.generation, new

        kind: Any = SearchState
        last = self.follow(kind[search.optimiser.state_type], search.generations, generations)
        return last.best_point, self.search_report(last, str(search.stop_reason(last)))

    def search_report(self, state: SearchState[Any], reason: str) -> StageReport:
        counts = {"steps": state.generation, "evaluations": state.evaluations}
        return StageReport(stage=self.name, stop_reason=reason, message=STOP_REASONS[reason], **counts)

    def train(self, training: loop.Training, weights: Floats) -> loop.TrainState:
        """The curve is that of the member with the best score at each epoch."""

        def epochs(state: loop.TrainState | None) -> Iterator[tuple[int, loop.TrainState]]:
            done = int(state.epochs.sum()) if state else 0
            for new in loop.epochs(training, weights, state, 0 if self.traced else loop.STRETCH_WORK):
                self.journal.work += training.epoch_work * (new.epochs.sum().item() - done)
                done = int(new.epochs.sum())
                if self.traced:
                    leader = new.final_scores.argmin()
                    validation_loss = _finite(new.records["score"][leader]) if training.validation else None
                    row = Epoch(self.journal.epochs, new.epoch, _finite(new.loss[leader]), validation_loss)
                    self.journal.epochs += 1
                    self.journal.monitor.epoch(row)
                yield new.epoch, new

        return self.follow(loop.TrainState, training.limits.epochs, epochs)


def training_report(state: loop.TrainState, member: int) -> StageReport:
    reason, steps = Stop(state.stop[member]).name.lower(), int(state.epochs[member])
    return StageReport(stage="training", steps=steps, stop_reason=reason, message=STOP_REASONS[reason])
