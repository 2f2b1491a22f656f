"""The two families of methods, and the named methods, each of which is only a set of their settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, model_validator

from gabp.errors import InvalidInputError
from gabp.messages.message import Message
from gabp.spec.base import Settings
from gabp.spec.network import Activation, Hidden, MinMaxScaling, NetworkSpec, Scaling
from gabp.spec.searches import TRAINER_GENES, AnyWeightSearch, HyperSearch, RecipeSearch
from gabp.spec.trainers import Dropout, LevenbergMarquardt, Rate, Trainer, WeightDecay

DEFAULT_METHOD = "auto"
Effort = Literal["quick", "standard", "thorough"]


@dataclass(frozen=True)
class EffortLevel:
    """The work and the sizes that one value of `effort` gives to `auto`."""

    work: float  # multiply-adds on 1,000 rows; it grows more slowly than the rows
    recipes: float  # how many recipes of ordinary length that pays for
    starting_recipes: int
    population: int
    generations: int
    patience: int  # generations in a row without a gain, which end the search
    kernel_rows: int  # the most that a kernel is chosen on
    networks: int  # about this many in the final model


# These trade accuracy against time. `benchmarks/accuracy.py` measures both.
EFFORTS: dict[str, EffortLevel] = {
    "quick": EffortLevel(
        work=1.0e11,
        recipes=12,
        starting_recipes=4,
        population=4,
        generations=3,
        patience=1,
        kernel_rows=250,
        networks=6,
    ),
    "standard": EffortLevel(
        work=2.3e11,
        recipes=18,
        starting_recipes=6,
        population=6,
        generations=12,
        patience=1,
        kernel_rows=700,
        networks=12,
    ),
    "thorough": EffortLevel(
        work=4e12,
        recipes=50,
        starting_recipes=7,
        population=12,
        generations=30,
        patience=4,
        kernel_rows=1200,
        networks=30,
    ),
}


class NetworkMethod(Settings):
    """One network: optional searches over its settings and its starting weights, then a trainer."""

    kind: Literal["network"] = "network"
    network: NetworkSpec = NetworkSpec()
    scaling: Scaling = MinMaxScaling()
    hyper_search: HyperSearch | None = None
    weight_search: AnyWeightSearch | None = None
    trainer: Trainer = LevenbergMarquardt()
    decompose: bool = Field(
        True, description="Forecasts: take out level, trend and seasons before the network learns."
    )
    restarts: int = Field(
        1, ge=1, le=10_000, description="Train from this many random starts; keep the best."
    )
    restart_work: float | None = Field(
        None, gt=0, description="End the restarts once they have taken this many multiply-adds."
    )

    @property
    def searches(self) -> bool:
        """Whether any search goes on beyond its first population."""
        return any(search and search.generations for search in (self.weight_search, self.hyper_search))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.weight_search and self.restarts > 1:
            raise InvalidInputError("restarts replace the weight search; set one of them only.")
        genes = self.hyper_search.genes.ranges if self.hyper_search else {}
        if self.network.hidden_range and (self.network.hidden is not None or "hidden" in genes):
            raise InvalidInputError("hidden_range chooses the hidden size, so nothing else may set it.")
        for gene in genes:
            if gene in TRAINER_GENES and not hasattr(self.trainer, gene):
                raise InvalidInputError(
                    "the trainer {kind!r} has no {gene} for hyper_search to tune.",
                    kind=self.trainer.kind,
                    gene=gene,
                )
        return self


class PinnedNetwork(Settings):
    """What is set here is not searched."""

    hidden: Hidden | None = Field(None, description="Units in each hidden layer.")
    activation: Activation | None = Field(None, description="Activation of the hidden layers.")


class PinnedTrainer(Settings):
    """What is set here is not searched."""

    kind: Literal["lm", "adam"] | None = Field(None, description="Use this trainer only.")
    epochs: int | None = Field(None, ge=1, le=100_000, description="Epochs of each training.")
    rate: Rate | None = Field(None, description="Adam's learning rate.")
    weight_decay: WeightDecay | None = Field(None, description="Adam's shrinkage of the weights.")
    dropout: Dropout | None = Field(None, description="Share of hidden units that Adam silences in a step.")


class EnsembleMethod(Settings):
    """A search over whole recipes that ends in an ensemble of networks."""

    kind: Literal["ensemble"] = "ensemble"
    effort: Effort = Field("standard", description="How much work the search may do.")
    time_limit: float | None = Field(
        None,
        gt=0,
        le=1e7,
        description="Seconds after which the best so far is taken. A seed no longer repeats.",
    )
    single_network: bool = Field(False, description="End in one small network, whose formula can be printed.")
    hyper_search: RecipeSearch = RecipeSearch()
    network: PinnedNetwork = PinnedNetwork()
    trainer: PinnedTrainer = PinnedTrainer()

    @property
    def searches(self) -> bool:
        """Whether the search may go on beyond the starting recipes."""
        return self.hyper_search.generations != 0


MethodSpec = Annotated[NetworkMethod | EnsembleMethod, Field(discriminator="kind")]


@dataclass(frozen=True)
class Method:
    """A named method, given by how its settings differ from the defaults of its family."""

    summary: str
    settings: Mapping[str, Any]
    for_classes: Mapping[str, Any] = field(default_factory=dict)  # laid over `settings` for a classifier
    family: type[NetworkMethod | EnsembleMethod] = NetworkMethod
    rival: bool = False  # whether its optimiser is a rival of the GA


# docs/methods.md names each paper, and says which settings are its authors' and which are reconstructed.
_FUEL_SEARCH = {
    "population": 40,
    "generations": 200,
    "selection": "roulette",
    "crossover": {"kind": "arithmetic", "weight": 0.7},
}
_RAINFALL_OPERATORS = {
    "shaping": "annealed",
    "selection": "expected_value",
    "crossover": ["one_point", "two_point", "uniform"],
    "mutation": ["uniform", "normal", "non_uniform"],
    "mutation_points": 1,
    "stop": "stable_mean",
}

METHODS: dict[str, Method] = {
    "auto": Method(
        Message("A GA evolves whole recipes and ends in an ensemble of BP networks. The most accurate."),
        {},
        family=EnsembleMethod,
    ),
    "bp": Method(Message("Plain BP from a Nguyen-Widrow start, with no GA."), {}),
    "ga-bp": Method(
        Message("The textbook method: a GA evolves the starting weights, then BP trains."),
        {
            # Averaging parents shrinks the population to a point, unless small mutations keep widening it.
            "weight_search": {
                "selection": {"kind": "tournament", "size": 8},
                "mutation": {"kind": "normal", "sigma": 0.07},
                "rates": {"kind": "fixed", "crossover": 0.5, "mutation": 0.7},
            }
        },
    ),
    "aga-bp": Method(
        Message("GA-BP with Srinivas and Patnaik's adaptive crossover and mutation rates."),
        {"weight_search": {**_FUEL_SEARCH, "rates": "adaptive"}},
    ),
    "iaga-bp": Method(
        Message("GA-BP with adaptive rates and mutation points that step down in stages (the fuel paper)."),
        {"weight_search": {**_FUEL_SEARCH, "rates": "staged"}},
    ),
    "two-stage-ga-bp": Method(
        Message(
            "A GA over window, hidden size, momentum and rate, then one over the weights "
            "(the rainfall paper)."
        ),
        {
            "network": {"activation": "logistic", "output_activation": "logistic"},
            "scaling": {"kind": "minmax", "low": 0.1, "high": 0.9},
            "hyper_search": {
                **_RAINFALL_OPERATORS,
                "epochs": 500,
                "rates": {"kind": "fixed", "crossover": 0.3, "mutation": 0.15},
                "genes": {
                    "window": {"low": 2, "high": 20},
                    "hidden": {"low": 2, "high": 50},
                    "momentum": {"low": 0.001, "high": 0.999},
                    "rate": {"low": 0.001, "high": 0.99},
                },
            },
            "weight_search": {
                **_RAINFALL_OPERATORS,
                "population": 100,
                "generations": 2000,
                "rates": {"kind": "fixed", "crossover": 0.35, "mutation": 0.2},
            },
            "trainer": {
                "kind": "adaptive",
                "error": "sse",
                "goal": 0.01,
                "epochs": 3000,
                "validation_fraction": 0,
                "min_gradient": 0,
            },
        },
    ),
    "binary-ga-bp": Method(
        Message(
            "A Gray-coded GA that scores each start after Levenberg-Marquardt training (the gearbox paper)."
        ),
        {
            "network": {"max_default_hidden": 4096},
            "weight_search": {
                "population": 40,
                "generations": 50,
                "low": -0.5,
                "high": 0.5,
                "fitness": "trained",
                "coding": "binary",
                "shaping": "rank",
                "selection": "sus",
                "crossover": "one_point",
                "mutation": "bit_flip",
                "mutation_unit": "gene",
                "rates": {"kind": "fixed", "crossover": 0.7, "mutation": 0.01},
                "elites": 0,
                "generation_gap": 0.95,
            },
            "trainer": {"kind": "lm", "bayesian": False, "epochs": 1000},
        },
        # The paper's goal and output layer suit its 0/1 targets; on numbers they end training too soon.
        for_classes={"network": {"output_activation": "logistic"}, "trainer": {"goal": 0.01}},
    ),
    "rate-ga-bp": Method(
        Message("A GA over the learning rate of momentum descent (the milling paper)."),
        {
            "hyper_search": {
                "population": 50,
                "generations": 100,
                "selection": "roulette",
                "rates": {"kind": "fixed", "crossover": 0.8, "mutation": 0.05},
                "stop": "small_change",
                "genes": {"hidden": None, "rate": {"low": 0.001, "high": 1, "log": True}},
            },
            "trainer": {"kind": "momentum", "goal": 1e-5, "validation_fraction": 0},
        },
    ),
    "pso-bp": Method(
        Message("A particle swarm finds the starting weights, then BP trains."),
        {"weight_search": {"kind": "pso"}},
        rival=True,
    ),
    "de-bp": Method(
        Message("Differential evolution finds the starting weights, then BP trains."),
        {"weight_search": {"kind": "de"}},
        rival=True,
    ),
    "gwo-bp": Method(
        Message("The grey wolf optimiser finds the starting weights, then BP trains."),
        {"weight_search": {"kind": "gwo"}},
        rival=True,
    ),
    "woa-bp": Method(
        Message("The whale optimisation algorithm finds the starting weights, then BP trains."),
        {"weight_search": {"kind": "woa"}},
        rival=True,
    ),
    "ssa-bp": Method(
        Message("The sparrow search algorithm finds the starting weights, then BP trains."),
        {"weight_search": {"kind": "ssa"}},
        rival=True,
    ),
}

# These other learners are scored beside a job's model, and are never stored.
Learner = Literal["svr", "random-forest", "boosting", "elm", "gaussian-process", "quadratic"]
LEARNERS: tuple[Learner, ...] = get_args(Learner)
