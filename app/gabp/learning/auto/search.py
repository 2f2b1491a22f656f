"""The genetic search over recipes. It keeps an archive of the candidates that an ensemble may want."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from gabp.core.arrays import Floats
from gabp.core.genetic import engine
from gabp.core.parallel import spread
from gabp.learning.assembly import build_operators
from gabp.learning.auto.blending import Judge, mix
from gabp.learning.auto.recipes import GENES, SEEDS, Recipe, chromosome, express
from gabp.learning.auto.trials import Candidate, Trials
from gabp.learning.stages import Stage
from gabp.model.ensemble import blend, prediction_work
from gabp.spec.searches import RECIPE_OPERATORS, GeneticSpec

ARCHIVE = 10
MOST_RECIPES = 8  # in a blend
SMALL_NETWORK = 8
OWN_SHARE = 0.6
# A recipe goes on past its first folds if it trails the leader by fewer standard errors, or helps the blend.
RACE_MARGIN = 0.8
PLAIN_LINEAR = "linear0"


@dataclass(frozen=True)
class SearchState:
    population: engine.State
    archive: dict[str, Candidate]
    reference: Floats  # the starting recipes' blended predictions
    relevance: Floats
    tried: tuple[str, ...]
    work: float


def predictions_of(archive: dict[str, Candidate]) -> dict[str, Floats]:
    return {name: candidate.predictions for name, candidate in archive.items()}


@dataclass(frozen=True)
class Search:
    trials: Trials
    judge: Judge
    stage: Stage
    window_fixed: bool
    in_time: Callable[[], bool]

    @cached_property
    def operators(self) -> engine.Operators:
        budget = self.trials.budget
        sizes = {
            "population": budget.population,
            "generations": budget.generations,
            "elites": budget.population // 2,
        }
        return build_operators(GeneticSpec.model_validate(RECIPE_OPERATORS | sizes), len(GENES), 0.0, 1.0)

    @cached_property
    def _pins(self) -> dict[str, Any]:
        """Genes that the user fixed, or that mean nothing for these rows."""
        method, examples = self.trials.method, self.trials.examples
        pins: dict[str, Any] = {}
        if examples.steps is None:
            pins["change"] = False
        if examples.steps is None or self.window_fixed:
            pins["window"] = 1
        if examples.classifies:
            pins["target_knee"] = 0.0
        if examples.features.min() < 0 and not (examples.features.min(axis=0) >= 0).any():
            pins["logarithms"] = "none"
        if method.single_network:
            pins |= {"trainer": "lm", "depth": 1, "bins": 0, "focus": 0.0}
        adam = method.trainer.model_dump(include={"rate", "weight_decay", "dropout"}, exclude_none=True)
        if method.trainer.kind or adam:
            pins["trainer"] = method.trainer.kind or "adam"
        return pins | adam | method.network.model_dump(exclude_none=True)

    def recipe(self, genes: Floats) -> Recipe:
        recipe = express(genes, len(self.trials.examples), self.trials.examples.window, self._pins)
        if self.trials.method.single_network and "hidden" not in self._pins:
            recipe = replace(recipe, hidden=(min(recipe.hidden[0], SMALL_NETWORK),))
        return replace(recipe, trainer="linear") if not recipe.hidden else recipe

    @cached_property
    def _persistent(self) -> bool:
        """Whether a series stays nearer its last value than its mean, so that its change is what to learn."""
        examples = self.trials.examples
        if examples.steps is None:
            return False
        changes = examples.targets - examples.features[:, : examples.targets.shape[1]]
        return bool((changes.var(axis=0) < 0.3 * examples.targets.var(axis=0)).all())

    def _linear_recipes(self) -> list[Recipe]:
        """They cost little, and on a small table they are hard to beat."""
        examples = self.trials.examples
        plain = Recipe(trainer="linear", activation="linear", window=examples.window)
        recipes = [plain, replace(plain, prior="per_input", logarithms="skewed")]
        if examples.steps is None and not self.trials.method.single_network:
            recipes.append(replace(plain, bins=12, bin_scale=1.5))  # a sum of one curve for each input
        if examples.steps is not None:
            windows = (
                {examples.window}
                if self.window_fixed
                else {max(1, examples.window // part) for part in (1, 4, 16)}
            )
            recipes += [
                replace(plain, window=w, change=change) for w in sorted(windows) for change in (False, True)
            ]
        if not examples.classifies and examples.targets.min() > 0:
            recipes.append(replace(plain, logarithms="all", target_knee=0.01))  # a power law
        return list(dict.fromkeys(recipes))

    def _run(
        self, trials: Trials, recipes: dict[str, Recipe], promising: Callable[[Floats], bool] | None
    ) -> tuple[dict[str, Candidate | None], float]:
        def run(name: str) -> tuple[Candidate | None, float]:
            in_time: Callable[[], bool] = (lambda: True) if name == PLAIN_LINEAR else self.in_time
            return (
                trials.run(recipes[name], self.stage.stream.child(name), promising, in_time)
                if in_time()
                else (None, 0)
            )

        # Longest first, so that the threads end together. Tiny steps would only fight over the interpreter.
        names = sorted(recipes, key=lambda name: -recipes[name].length * bool(recipes[name].hidden))
        results = dict(
            zip(names, spread(run, names, trials.budget.recipe * (len(trials.examples) >= 60)), strict=True)
        )
        work = sum(results[name][1] for name in recipes)
        self.stage.journal.work += work
        return {name: results[name][0] for name in recipes}, work

    def _relevance(self, leader: Candidate) -> Floats:
        """How far the leader's predictions move when each input, or each lag of it, is shuffled."""
        examples, rng = self.trials.examples, self.stage.stream.child("relevance").generator()
        groups = [self.trials.design(leader.recipe).group(leader.weights)]
        lags = np.arange(len(examples.owners)) // examples.step_width
        _, parts = np.unique(lags * len(examples.owners) + examples.owners, return_inverse=True)
        affordable = self.trials.budget.recipe / 10 / (prediction_work(groups, 1) * (parts.max() + 1))
        features = examples.features[rng.permutation(len(examples))[: int(np.clip(affordable, 20, 500))]]
        intact, moves = blend(groups, features), np.zeros(parts.max() + 1)
        for part in range(len(moves)):
            shuffled = features.copy()
            shuffled[:, parts == part] = np.roll(features[:, parts == part], 1, axis=0)
            moves[part] = np.sqrt(np.square((blend(groups, shuffled) - intact) / self.judge.spread).mean())
        return np.asarray(np.nan_to_num(moves)[parts])

    def _blend(self, known: dict[str, Floats]) -> Floats:
        return mix(known, self.judge.shares(known, MOST_RECIPES))

    def _judged(self, predictions: Floats, reference: Floats) -> Floats:
        """A recipe is judged in a mixture with the starting recipes' blend.

        A network's own loss would count against it the scatter that an ensemble averages away, and would not
        credit it for erring where the others do not.
        """
        share = 1 if self.trials.method.single_network else OWN_SHARE
        return share * predictions + (1 - share) * reference[: len(predictions)]

    def _loss(self, predictions: Floats, reference: Floats) -> float:
        return self.judge.loss(self._judged(predictions, reference))

    def _begin(self) -> SearchState:
        seeds = [seed | {"change": self._persistent} for seed in SEEDS[: self.trials.budget.seeds]]
        # Recipes that the pins make alike run once; their copies fill the population.
        genes = np.resize([chromosome(seed) for seed in seeds], (self.operators.population, len(GENES)))
        recipes = [self.recipe(one) for one in genes]
        names = {recipe: f"seed{number}" for number, recipe in enumerate(dict.fromkeys(recipes))}
        linear = {f"linear{number}": recipe for number, recipe in enumerate(self._linear_recipes())}
        results, work = self._run(
            self.trials, {name: recipe for recipe, name in names.items()} | linear, None
        )
        archive = {name: candidate for name, candidate in results.items() if candidate}
        known = predictions_of(archive)
        reference = self._blend(known)
        losses = {name: self._loss(predictions, reference) for name, predictions in known.items()}
        scores = np.array([losses.get(names[recipe], np.inf) for recipe in recipes])
        population = engine.tell(self.operators, None, engine.first_brood(genes), scores)
        relevance = self._relevance(archive[min(losses, key=losses.__getitem__)])
        return SearchState(population, archive, reference, relevance, tuple(map(repr, names)), work)

    def _breed(self, state: SearchState) -> engine.Brood:
        """Children are bred again until each is a recipe not yet tried."""
        stream, operators = self.stage.stream.child(state.population.generation + 1), self.operators
        count, tried, children = operators.population - operators.survivors, set(state.tried), list[Floats]()
        for attempt in range(20):
            brood = engine.ask(operators, state.population, stream.generator(attempt))
            offspring = brood.genes[:count]
            if self.trials.method.hyper_search.strategy == "random":
                offspring = operators.coding.random(count, stream.generator(attempt))
            for genes in offspring:
                if len(children) < count and (key := repr(self.recipe(genes))) not in tried:
                    tried.add(key)
                    children.append(genes.copy())
            if len(children) == count:
                break
        brood.genes[: len(children)] = np.reshape(children, (-1, len(GENES)))
        brood.losses[:count] = np.inf
        return replace(brood, changed=np.arange(len(children)))

    def _advance(self, state: SearchState) -> SearchState:
        judge, brood, known = self.judge, self._breed(state), predictions_of(state.archive)
        loss, blended = partial(self._loss, reference=state.reference), self._blend(known)
        leader = min(known.values(), key=loss)

        def promising(first: Floats) -> bool:
            others = blended[: len(first)]
            helps = judge.loss(0.8 * others + 0.2 * first) < 0.99 * judge.loss(others)
            rivals = (self._judged(one[: len(first)], state.reference) for one in (leader, first))
            return helps or judge.lead(*rivals) < RACE_MARGIN

        generation = state.population.generation + 1
        recipes = {f"child{generation}.{slot}": self.recipe(brood.genes[slot]) for slot in brood.changed}
        results, work = self._run(replace(self.trials, relevance=state.relevance), recipes, promising)
        archive, scores = dict(state.archive), []
        for name, child in results.items():
            if child is None:
                scores.append(np.inf)
                continue
            # A recipe dropped early is rated by how it compared with the leader on its folds.
            rows = len(child.predictions)
            scores.append(loss(child.predictions) * loss(leader) / max(loss(leader[:rows]), 1e-300))
            if rows == len(leader):
                archive[name] = child
        known = predictions_of(archive)
        kept = {
            *judge.shares(known, MOST_RECIPES),
            *sorted(known, key=lambda name: loss(known[name]))[:ARCHIVE],
        }
        return SearchState(
            engine.tell(self.operators, state.population, brood, np.array(scores)),
            {name: one for name, one in archive.items() if name in kept or not name.startswith("child")},
            state.reference,
            state.relevance,
            (*state.tried, *map(repr, recipes.values())),
            state.work + work,
        )

    def stop_reason(self, state: SearchState) -> str | None:
        if state.work + self.trials.budget.recipe > self.trials.budget.search:
            return "budget"
        return engine.stop_reason(self.operators, state.population) or (
            None if self.in_time() else "time_limit"
        )

    def generations(self, state: SearchState | None) -> Iterator[tuple[int, SearchState]]:
        while state is None or self.stop_reason(state) is None:
            state = self._begin() if state is None else self._advance(state)
            self.stage.trace(self.operators, state.population)
            yield state.population.generation, state
