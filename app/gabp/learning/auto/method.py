"""Searches recipes, chooses the blend, and trains its networks afresh on all the training rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from gabp.core.arrays import Floats
from gabp.learning.assembly import Design, build_trainer
from gabp.learning.auto.blending import Judge, mix
from gabp.learning.auto.budget import FINAL_SHARE, plan_budget
from gabp.learning.auto.screening import screened
from gabp.learning.auto.search import MOST_RECIPES, PLAIN_LINEAR, Search, SearchState, predictions_of
from gabp.learning.auto.trials import Candidate, Trials
from gabp.learning.baselines import constant
from gabp.learning.features import Examples
from gabp.learning.learnt import HeldOut, Learnt
from gabp.learning.report import StageReport
from gabp.learning.stages import Stage, training_report
from gabp.model.ensemble import Group, blend
from gabp.spec.methods import EnsembleMethod

SMALLEST_SHARE = 0.04
LEADING_SHARE = 0.25


def _choose(
    search: Search, predictions: dict[str, Floats], simple: set[str]
) -> tuple[dict[str, float], float]:
    """Each recipe's share, and how far the search was trusted over the `simple` predictors."""
    judge, method = search.judge, search.trials.method
    most = 1 if method.single_network else MOST_RECIPES
    networks = {name: one for name, one in predictions.items() if name not in simple and "linear" not in name}
    if method.network.hidden is not None and networks:
        return judge.shares(networks, most), 1.0
    searched = judge.shares(predictions, most)
    fallback = judge.shares({name: one for name, one in predictions.items() if name in simple}, most)
    trust = judge.trust(mix(predictions, searched), mix(predictions, fallback))
    if method.single_network:
        trust = float(trust >= 0.5)
    shares = {
        name: trust * searched.get(name, 0) + (1 - trust) * fallback.get(name, 0) for name in predictions
    }
    shares = {name: share for name, share in shares.items() if share >= SMALLEST_SHARE}
    return {
        name: shares[name] / sum(shares.values()) for name in sorted(shares, key=lambda name: -shares[name])
    }, trust


def _members(trials: Trials, design: Design, share: float) -> int:
    """How many networks of a recipe to train on all the rows: pairs, so that two threads finish together.

    None on a large table where its share does not pay for one; the network from its fold then serves.
    """
    if len(design.shape.sizes) == 2:
        return 1
    budget, rows = trials.budget, len(trials.examples)
    each = design.trainer.epochs * build_trainer(design.trainer).epoch_work(design.shape, rows)
    affordable = FINAL_SHARE * budget.total / each
    if budget.folds == 1 and share < LEADING_SHARE and share * affordable < 1:
        return 0
    return 2 * max(1, round(share * min(budget.networks, affordable) / 2))


def _refit(
    trials: Trials, candidate: Candidate, design: Design, share: float, stage: Stage
) -> tuple[Group, StageReport]:
    members, single = _members(trials, design, share), trials.method.single_network
    training = replace(
        design.training(design.samples(trials.examples), stage.stream), most_members=-(-members // 2)
    )
    state = stage.train(training, trials.starts(design, members, stage.stream))
    best, sound = int(state.final_scores.argmin()), np.isfinite(state.final_scores)
    weights = state.best_weights[sound] if sound.any() else candidate.weights
    if single:
        weights = state.best_weights[best] if sound.any() else weights[0]
    return design.group(weights, share), training_report(state, best)


def learn(examples: Examples, method: EnsembleMethod, stage: Stage, window_fixed: bool) -> Learnt:
    journal, limit = stage.journal, method.time_limit
    stages = stage.divide({"hyper_search": 1 - FINAL_SHARE, "training": FINAL_SHARE})
    searching = stages["hyper_search"]
    examples = examples.narrowed(examples.window)
    budget = plan_budget(method, len(examples), limit and limit * (stage.end - stage.start))
    folds = examples.divider.folds(method.hyper_search.folds, stage.stream.child("folds").generator())[
        : budget.folds
    ]
    held_rows, spread = np.concatenate(folds), examples.targets.std(axis=0)
    judge = Judge(examples.targets[held_rows], np.where((spread > 0) & (not examples.classifies), spread, 1))
    trials = screened(Trials(examples, method, budget, folds, stage.stream), judge)
    search = Search(
        trials, judge, searching, window_fixed, lambda: not limit or journal.seconds < limit * searching.end
    )
    state = searching.follow(SearchState, budget.generations, search.generations)
    reports = [searching.search_report(state.population, search.stop_reason(state) or "time_limit")]
    trials = replace(trials, relevance=state.relevance)

    constants = {"constant": constant(examples)}
    if examples.steps is not None:
        constants["last_value"] = constant(examples, last_value=True)
    predictions = {name: blend([group], examples.features[held_rows]) for name, group in constants.items()}
    shares, trust = _choose(search, predictions | predictions_of(state.archive), {*constants, PLAIN_LINEAR})

    out_of_time = reports[0].stop_reason == "time_limit" and not method.single_network
    groups, recipes, twins = [], [], [list[Group]() for _ in folds]
    refits = stages["training"].untraced().divide(shares)
    for name, share in shares.items():
        if name in constants:
            group = constants[name].model_copy(update={"share": share})
            own, recipe = [group] * len(folds), dict[str, Any](trainer=name)
        else:
            candidate = state.archive[name]
            design = trials.design(candidate.recipe)
            own = [design.group(weights, share) for weights in candidate.weights]
            group = design.group(candidate.weights, share)
            recipe = candidate.recipe.describe() | {"epochs": design.trainer.epochs}
            if not out_of_time and _members(trials, design, share):
                # The training curve is that of the recipe with the largest share.
                first = len(reports) == 1
                group, report = _refit(
                    trials, candidate, design, share, replace(refits[name], traced=first and stage.traced)
                )
                reports += [report] * first
        groups.append(group)
        recipes.append(recipe)
        for fold_groups, twin in zip(twins, own, strict=True):
            fold_groups.append(twin)
    window = (
        examples.window
        if window_fixed
        else max(int(one.encoding.source.max()) for one in groups) // examples.step_width + 1
    )
    notes = []
    if trials.kept is not None:
        notes.append(
            "The rows are too few for so many inputs, so the model uses the "
            f"{len(np.unique(examples.owners[trials.kept]))} that are clearly related to the target."
        )
    if trust < 0.5:
        notes.append(
            "In cross-validation no network clearly beat the simple predictors, so the model leans on them. "
            "More rows, or more telling inputs, would help most."
        )
    held_out = [HeldOut(own, examples.take(fold)) for own, fold in zip(twins, folds, strict=True)]
    return Learnt(groups, recipes, window, reports, held_out, notes)
