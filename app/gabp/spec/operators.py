"""The operators of a genetic algorithm, by role. Each `kind` names a function of the core."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from gabp.errors import InvalidInputError
from gabp.spec.base import Settings

Probability = Annotated[float, Field(ge=0, le=1)]


class RealCoding(Settings):
    """One real number for each gene."""

    kind: Literal["real"] = "real"


class BinaryCoding(Settings):
    """A string of bits for each gene."""

    kind: Literal["binary"] = "binary"
    bits: int = Field(10, ge=1, le=24, description="Bits in each gene.")
    gray: bool = Field(True, description="Read the bits as Gray code, where neighbours differ by one bit.")


class InverseShaping(Settings):
    """Fitness is 1 / loss."""

    kind: Literal["inverse"] = "inverse"


class RankShaping(Settings):
    """Fitness grows linearly with rank."""

    kind: Literal["rank"] = "rank"
    pressure: float = Field(2.0, ge=1, le=2, description="The best individual's fitness; the mean is 1.")


class AnnealedShaping(Settings):
    """Fitness is stretched by a falling temperature, so that selection grows harsher."""

    kind: Literal["annealed"] = "annealed"
    temperature: float = Field(
        1.0, gt=0, le=1e6, description="First temperature, relative to the best fitness."
    )
    cooling: float = Field(0.99, gt=0, le=1, description="Factor on the temperature in each generation.")


class Roulette(Settings):
    """Draw each parent in proportion to its fitness."""

    kind: Literal["roulette"] = "roulette"


class Tournament(Settings):
    """Take the fittest of a few individuals drawn at random."""

    kind: Literal["tournament"] = "tournament"
    size: int = Field(3, ge=1, le=100, description="Individuals in each tournament.")


class UniversalSampling(Settings):
    """Stochastic universal sampling: one spin of a wheel with evenly spaced pointers."""

    kind: Literal["sus"] = "sus"


class ExpectedValue(Settings):
    """Each individual has a quota of draws, which every draw uses up."""

    kind: Literal["expected_value"] = "expected_value"


class Arithmetic(Settings):
    """The children are weighted means of their parents."""

    kind: Literal["arithmetic"] = "arithmetic"
    weight: Probability | None = Field(None, description="The nearer parent's share. By default drawn anew.")


class Exchange(Settings):
    """The parents exchange a tail, a middle part, or each gene by the toss of a coin."""

    kind: Literal["one_point", "two_point", "uniform"]


class Redraw(Settings):
    """Draw the gene anew within its bounds."""

    kind: Literal["uniform"] = "uniform"


class NormalMutation(Settings):
    """Add normal noise."""

    kind: Literal["normal"] = "normal"
    sigma: float = Field(0.1, gt=0, le=10, description="Standard deviation, as a share of the gene's range.")


class NonUniformMutation(Settings):
    """Move toward a bound by a step that shrinks to nothing at the last generation."""

    kind: Literal["non_uniform"] = "non_uniform"
    shape: float = Field(3.0, gt=0, le=100, description="How fast the step shrinks.")


class BitFlip(Settings):
    """Flip the bit."""

    kind: Literal["bit_flip"] = "bit_flip"


class FixedRates(Settings):
    """The same rates for everyone, throughout."""

    kind: Literal["fixed"] = "fixed"
    crossover: Probability = Field(0.8, description="Chance that a pair crosses.")
    mutation: Probability = Field(0.3, description="Chance that an individual, or each gene, mutates.")


class AdaptiveRates(Settings):
    """Srinivas and Patnaik: above the mean fitness the rates fall, to nothing for the best."""

    kind: Literal["adaptive"] = "adaptive"
    k1: Probability = Field(1.0, description="Crossover rate just above the mean fitness.")
    k2: Probability = Field(0.5, description="Mutation rate just above the mean fitness.")
    k3: Probability = Field(1.0, description="Crossover rate below the mean fitness.")
    k4: Probability = Field(0.5, description="Mutation rate below the mean fitness.")
    floor: Probability = Field(0.005, description="The lowest mutation rate.")


class StagedRates(Settings):
    """Wu and Wang: adaptive rates, and a number of mutation points, that step down in stages."""

    kind: Literal["staged"] = "staged"
    stages: int = Field(4, ge=2, le=1_000_000, description="Number of stages.")
    crossover_high: float = Field(
        0.9, gt=0, lt=1, description="First crossover rate of ordinary individuals."
    )
    crossover_low: float = Field(0.6, gt=0, lt=1, description="First crossover rate of the best.")
    mutation_high: float = Field(0.5, gt=0, lt=1, description="First mutation rate of ordinary individuals.")
    mutation_low: float = Field(0.25, gt=0, lt=1, description="First mutation rate of the best.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.crossover_low > self.crossover_high or self.mutation_low > self.mutation_high:
            raise InvalidInputError("a low rate must not exceed its high rate.")
        return self


class StableMean(Settings):
    """Stop when the mean fitness has settled."""

    kind: Literal["stable_mean"] = "stable_mean"
    window: int = Field(10, ge=2, le=1000, description="Generations looked at.")
    tolerance: float = Field(1e-8, gt=0, description="Limit on the variance over the squared mean.")


class SmallChange(Settings):
    """Stop when the best loss has hardly changed for several generations."""

    kind: Literal["small_change"] = "small_change"
    window: int = Field(5, ge=1, le=1000, description="Generations in a row.")
    tolerance: float = Field(1e-4, gt=0, description="The largest change that counts as small.")


Coding = Annotated[RealCoding | BinaryCoding, Field(discriminator="kind")]
Shaping = Annotated[InverseShaping | RankShaping | AnnealedShaping, Field(discriminator="kind")]
Selection = Annotated[Roulette | Tournament | UniversalSampling | ExpectedValue, Field(discriminator="kind")]
Crossover = Annotated[Arithmetic | Exchange, Field(discriminator="kind")]
Mutation = Annotated[Redraw | NormalMutation | NonUniformMutation | BitFlip, Field(discriminator="kind")]
Rates = Annotated[FixedRates | AdaptiveRates | StagedRates, Field(discriminator="kind")]
Stop = Annotated[StableMean | SmallChange, Field(discriminator="kind")]
