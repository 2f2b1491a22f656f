"""Makes a search from its settings, given as plain values. Each `kind` is a key of one of the tables."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial
from typing import Any

from gabp.core.search.genetic.algorithm import GeneticAlgorithm
from gabp.core.search.genetic.coding import BinaryCoding, RealCoding
from gabp.core.search.genetic.crossover import CROSSOVERS
from gabp.core.search.genetic.mutation import MUTATIONS, SITES
from gabp.core.search.genetic.rates import RATES
from gabp.core.search.genetic.selection import SELECTIONS
from gabp.core.search.genetic.shaping import SHAPINGS
from gabp.core.search.loop import Optimiser, Search
from gabp.core.search.space import Box
from gabp.core.search.stopping import STOPS
from gabp.core.search.swarms.differential import DifferentialEvolution
from gabp.core.search.swarms.particles import ParticleSwarm
from gabp.core.search.swarms.sparrows import Sparrows
from gabp.core.search.swarms.swarm import SwarmOptimiser
from gabp.core.search.swarms.whales import Whales
from gabp.core.search.swarms.wolves import GreyWolves

Settings = Mapping[str, Any]


def _bound(functions: Mapping[str, Callable[..., Any]], settings: Settings) -> Callable[..., Any]:
    arguments = dict(settings)
    return partial(functions[arguments.pop("kind")], **arguments)


def genetic_algorithm(box: Box, settings: Settings) -> GeneticAlgorithm:
    coding = _bound({"real": RealCoding, "binary": BinaryCoding}, settings["coding"])
    population, genes = settings["population"], box.length * settings["coding"].get("bits", 1)
    children = max(int(population * settings["generation_gap"] + 0.5), 2)
    return GeneticAlgorithm(
        coding=coding(box.length, box.low, box.high),
        population=population,
        generations=settings["generations"],
        survivors=max(settings["elites"], population - children),
        shaping=_bound(SHAPINGS, settings["shaping"]),
        selection=_bound(SELECTIONS, settings["selection"]),
        crossovers=[_bound(CROSSOVERS, one) for one in settings["crossover"]],
        sites=SITES[settings["mutation_unit"]],
        mutations=[_bound(MUTATIONS, one) for one in settings["mutation"]],
        mutation_points=min(settings["mutation_points"] or -(-genes // 10), genes),
        rates=_bound(RATES, settings["rates"]),
    )


def _swarm(kind: type[SwarmOptimiser], box: Box, settings: Settings) -> SwarmOptimiser:
    return kind(box, **{field.name: settings[field.name] for field in fields(kind)[1:]})


OPTIMISERS: dict[str, Callable[[Box, Settings], Optimiser[Any]]] = {
    "ga": genetic_algorithm,
    "pso": partial(_swarm, ParticleSwarm),
    "de": partial(_swarm, DifferentialEvolution),
    "gwo": partial(_swarm, GreyWolves),
    "woa": partial(_swarm, Whales),
    "ssa": partial(_swarm, Sparrows),
}


def build_search(box: Box, settings: Settings) -> Search:
    optimiser, stop = OPTIMISERS[settings["kind"]](box, settings), settings["stop"]
    return Search(
        optimiser, settings["generations"], stop and _bound(STOPS, stop), stop["window"] if stop else 1
    )
