"""A method with one network: a search over settings, a search over starting weights, then training."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gabp.core.arrays import Floats
from gabp.core.genetic import engine
from gabp.core.network.evaluation import forward_work, losses
from gabp.core.network.initial import fan_in_uniform, nguyen_widrow
from gabp.core.network.samples import Samples
from gabp.core.parallel import spread
from gabp.core.randomness import Stream
from gabp.core.trainers.loop import Training, train
from gabp.errors import TrainingError
from gabp.learning import sizing
from gabp.learning.assembly import Design, build_operators, spent
from gabp.learning.features import Examples
from gabp.learning.learnt import HeldOut, Learnt
from gabp.learning.report import StageReport
from gabp.learning.scaling import plain_encoding, plain_target_scale
from gabp.learning.stages import Stage, training_report
from gabp.spec.methods import NetworkMethod
from gabp.spec.searches import HyperSearch, Range, WeightSearch

SEARCH_VALIDATION_FRACTION = 0.2
_PER_MEMBER = ("momentum", "rate")


def _design(method: NetworkMethod, examples: Examples) -> Design:
    inputs, outputs = examples.features.shape[1], examples.targets.shape[1]
    shape = sizing.network_shape(method, inputs, outputs, len(examples), examples.classifies)
    target_scale = plain_target_scale(examples, method.scaling, shape.output_activation)
    return Design(plain_encoding(examples, method.scaling), target_scale, shape, method.trainer)


def _random_starts(design: Design, samples: Samples, members: int, stream: Stream) -> Floats:
    if design.trainer.kind == "adam":
        return fan_in_uniform(design.shape, members, stream.generator())
    inputs = samples.inputs[:, :-1]
    return nguyen_widrow(design.shape, members, inputs.min(axis=0), inputs.max(axis=0), stream.generator())


def _set_aside(examples: Examples, fraction: float, stream: Stream) -> tuple[Examples, Examples | None]:
    kept, held = examples.divider.hold_out(
        sizing.rows_to_set_aside(fraction, len(examples)), stream.generator()
    )
    return (examples.take(kept), examples.take(held)) if len(held) else (examples, None)


def _gene_value(name: str, span: Range, share: float) -> float:
    value = (
        span.low * (span.high / span.low) ** share if span.log else span.low + (span.high - span.low) * share
    )
    if name in _PER_MEMBER:
        # Three digits are all that matter, and let a converged population reuse its scores.
        return min(max(float(f"{value:.3g}"), span.low), span.high)
    return int(value + 0.5)


@dataclass(frozen=True)
class _Tuning:
    """Scores settings on rows set aside, from the same start and, for all windows, on the same targets."""

    method: NetworkMethod
    search: HyperSearch
    examples: Examples
    stage: Stage

    def choice(self, genes: Floats) -> dict[str, Any]:
        pairs = zip(self.search.genes.ranges.items(), genes.tolist(), strict=True)
        chosen = {name: _gene_value(name, span, share) for (name, span), share in pairs}
        if "window" in chosen:
            chosen["window"] = min(chosen["window"], self.examples.window)
        return chosen

    def _score(self, choices: list[dict[str, Any]]) -> tuple[Floats, float]:
        """Choices that share a shape train as one population."""
        method, stream = _with_choice(self.method, choices[0]), self.stage.stream
        examples = self.examples.narrowed(choices[0].get("window", self.examples.window))
        design = _design(method, examples)
        epochs = min(self.search.epochs or method.trainer.epochs, method.trainer.epochs)
        design = replace(design, trainer=method.trainer.model_copy(update={"epochs": epochs}))
        kept, held = _set_aside(examples, SEARCH_VALIDATION_FRACTION, stream.child("validation"))
        samples, judge = design.samples(kept), design.samples(held or kept)
        own = {name: np.array([one[name] for one in choices]) for name in _PER_MEMBER if name in choices[0]}
        training = design.training(samples, stream, None, **(own if len(choices) > 1 else {}))
        start = _random_starts(design, samples, 1, stream.child("start"))
        state = train(training, start.repeat(len(choices), axis=0))
        scores = np.where(
            np.isfinite(state.final_scores), losses(design.shape, state.best_weights, judge), np.inf
        )
        return scores, spent(training, state)

    def objective(self, brood: Floats, parents: engine.State | None) -> Floats:
        known: dict[tuple[float, ...], float] = {}
        if parents:
            decoded = _tuning_operators(self.search).coding.decode(parents.genes)
            known = {
                tuple(self.choice(genes).values()): loss
                for genes, loss in zip(decoded, parents.losses, strict=True)
            }
        choices = [self.choice(genes) for genes in brood]
        batches = defaultdict(list)
        for key, one in {tuple(one.values()): one for one in choices}.items():
            if key not in known:
                # Only descent takes a rate for each member.
                batches[
                    key if self.method.trainer.kind == "adam" else (one.get("window"), one.get("hidden"))
                ].append(one)
        work = 1e3 * self.examples.features.size if len(self.examples) >= 1000 else 0
        results = spread(self._score, list(batches.values()), work)
        for batch, (scores, used) in zip(batches.values(), results, strict=True):
            known.update(zip((tuple(one.values()) for one in batch), scores, strict=True))
            self.stage.journal.work += used
        return np.array([known[tuple(one.values())] for one in choices])


def _tuning_operators(search: HyperSearch) -> engine.Operators:
    return build_operators(search, len(search.genes.ranges), 0.0, 1.0)


def _with_choice(method: NetworkMethod, chosen: dict[str, Any]) -> NetworkMethod:
    network = method.network.model_copy(update={"hidden": (chosen["hidden"],)} if "hidden" in chosen else {})
    trainer = method.trainer.model_copy(update={name: chosen[name] for name in _PER_MEMBER if name in chosen})
    return method.model_copy(update={"network": network, "trainer": trainer})


def _search_weights(search: WeightSearch, training: Training, stage: Stage) -> tuple[Floats, StageReport]:
    shape, journal = training.shape, stage.journal
    rows = training.samples
    single = Samples(np.asfortranarray(rows.inputs, np.float32), np.asfortranarray(rows.targets, np.float32))

    def objective(weights: Floats, _: object) -> Floats:
        if search.fitness == "trained":
            state = train(training, weights)
            journal.work += spent(training, state)
            return state.final_scores
        journal.work += len(weights) * forward_work(shape, single.count)
        return losses(shape, weights.astype(np.float32, copy=False), single)

    best, report = stage.evolve(build_operators(search, shape.length, search.low, search.high), objective)
    return best[None], report


def _hold_out(
    design: Design, training: Training, examples: Examples, start: Floats, stage: Stage
) -> list[HeldOut]:
    """Trains twins of the network, from its start, on folds of its rows."""
    divider = examples.divider
    folds = divider.folds(sizing.CALIBRATION_FOLDS, stage.stream.generator())[
        : sizing.calibration_folds(len(examples))
    ]
    samples = replace(training.samples, rows=divider.complements(folds))
    state = stage.train(
        design.training(samples, stage.stream, training.validation), np.tile(start, (len(folds), 1))
    )
    return [
        HeldOut([design.group(weights)], examples.take(fold))
        for weights, fold, score in zip(state.best_weights, folds, state.final_scores, strict=True)
        if np.isfinite(score)
    ]


def learn(examples: Examples, method: NetworkMethod, stage: Stage, calibrates: bool) -> Learnt:
    stages = stage.divide(
        sizing.stage_work(method, _design(method, examples).shape, len(examples), calibrates)
    )
    reports, chosen = [], {}
    if search := method.hyper_search:
        tuning = _Tuning(method, search, examples.narrowed(examples.window), stages["hyper_search"])
        best, report = tuning.stage.evolve(_tuning_operators(search), tuning.objective)
        reports.append(report)
        chosen = tuning.choice(best)
        method = _with_choice(method, chosen)

    examples = examples.narrowed(chosen.get("window", examples.window))
    design = _design(method, examples)
    kept, held = _set_aside(
        examples, sizing.validation_fraction(method.trainer), stage.stream.child("validation")
    )
    validation = design.samples(held) if held else None
    training = design.training(design.samples(kept), stages["training"].stream, validation)
    if method.weight_search:
        starts, report = _search_weights(method.weight_search, training, stages["weight_search"])
        reports.append(report)
    else:
        # After a search over settings, the start is the one on which they were scored.
        starts = _random_starts(
            design, training.samples, method.restarts, stages.get("hyper_search", stage).stream.child("start")
        )

    state = stages["training"].train(training, starts)
    winner = int(state.final_scores.argmin())
    if not np.isfinite(state.final_scores[winner]):
        raise TrainingError("Training diverged: the error grew without bound. Lower trainer.rate.")
    held_out = (
        _hold_out(design, training, kept, starts[winner], stages["calibration"].untraced())
        if calibrates
        else []
    )
    return Learnt(
        groups=[design.group(state.best_weights[winner])],
        recipes=[{"trainer": method.trainer.kind, **chosen}],
        window=examples.window,
        stages=[*reports, training_report(state, winner)],
        held_out=held_out,
    )
