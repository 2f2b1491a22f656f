"""The settings of the back-propagation trainers. The names in brackets are those of MATLAB's trainers."""

from typing import Annotated, Literal

from pydantic import Field

from gabp.spec.base import Settings

# This is the share that MATLAB's dividerand sets aside.
DEFAULT_VALIDATION_FRACTION = 0.15
# Fewer rows would stop the training by chance, so then none is set aside.
MIN_VALIDATION_ROWS = 5
# Without a penalty the error can crawl for long and then fall, so Levenberg-Marquardt must be patient.
UNPENALISED_MIN_CHANGE = 1e-4
# With one, going on below this changed the test error by under 1 % on simulated tables of 400 to 8,000 rows.
PENALISED_MIN_CHANGE = 5e-3

Epochs = Annotated[int, Field(ge=0, le=1_000_000, description="The most passes over the training rows.")]
Patience = Annotated[
    int, Field(ge=1, le=1_000_000, description="Stop after this many epochs with a worse validation error.")
]
Rate = Annotated[float, Field(gt=0, le=100, description="Learning rate.")]
MinChange = Annotated[
    float,
    Field(ge=0, le=1, description="Stop once the error changes by less than this share, ten times running."),
]
WeightDecay = Annotated[float, Field(ge=0, le=100, description="Shrinkage of the weights, times the rate.")]
Dropout = Annotated[float, Field(ge=0, le=0.9, description="Share of hidden units silenced in each step.")]


class TrainerBase(Settings):
    """The rules that end any training."""

    epochs: Epochs = 1000
    goal: float = Field(0.0, ge=0, description="Stop at this training error, on the scaled targets.")
    validation_fraction: float | None = Field(
        None,
        ge=0,
        le=0.5,
        description="Share of the training rows set aside for early stopping. By default 0.15, or none "
        "under Bayesian regularisation. Fewer than five rows are never set aside.",
    )
    patience: Patience = 50
    min_change: MinChange = 0.0

    def min_change_on(self, rows: int) -> float:
        """Return the relative change of the error below which an epoch on so many rows brings nothing."""
        return self.min_change


class PlainDescent(TrainerBase):
    """Full-batch gradient descent (traingd)."""

    kind: Literal["gd"] = "gd"
    rate: Rate = 0.05
    error: Literal["mse", "sse"] = Field(
        "mse", description="With sse the goal is a sum and the gradient that of SSE/2, as in trainbpx."
    )
    min_gradient: float = Field(1e-5, ge=0, description="Stop when the gradient is shorter than this.")


class MomentumDescent(PlainDescent):
    """Gradient descent with momentum (traingdm)."""

    kind: Literal["momentum"] = "momentum"  # type: ignore[assignment]
    momentum: float = Field(0.9, ge=0, lt=1, description="Share of the last step that is carried on.")


class AdaptiveDescent(MomentumDescent):
    """Gradient descent with momentum and an adaptive rate (traingdx, trainbpx)."""

    kind: Literal["adaptive"] = "adaptive"  # type: ignore[assignment]
    rate: Rate = 0.01
    rate_increase: float = Field(1.05, ge=1, le=10, description="Factor on the rate when the error falls.")
    rate_decrease: float = Field(0.7, gt=0, lt=1, description="Factor on the rate after a rejected step.")
    max_error_ratio: float = Field(1.04, ge=1, le=10, description="Reject a step that raises the error more.")


class LevenbergMarquardt(TrainerBase):
    """Levenberg-Marquardt, by default with Bayesian regularisation (trainbr; without it, trainlm)."""

    # The sources are Hagan and Menhaj (1994), and Foresee and Hagan (1997) for the Bayesian penalty.
    kind: Literal["lm"] = "lm"
    epochs: Epochs = 200
    patience: Patience = 6
    min_change: MinChange | None = Field(  # type: ignore[assignment]
        None,
        description="Stop once the error changes by less than this share, ten times running. By default "
        "0.0001; under Bayesian regularisation one row's share, and at least 0.005.",
    )
    bayesian: bool = Field(True, description="Learn a penalty on the weights from the data.")
    prior: Literal["shared", "per_input"] = Field(
        "per_input",
        description="One Bayesian penalty for all weights, or one for each input and later layer.",
    )
    mu: float = Field(0.001, gt=0, le=1e10, description="First damping. Larger makes shorter steps.")
    # Under trainlm's factor of 0.1 every second step is rejected, and under 0.5 about every fourth.
    mu_decrease: float = Field(
        default_factory=lambda fields: 0.5 if fields.get("bayesian") else 0.1,
        gt=0,
        lt=1,
        description="Factor on the damping after a good step. By default 0.1, or 0.5 under Bayesian "
        "regularisation.",
    )
    mu_increase: float = Field(10.0, ge=1.1, le=1e6, description="Factor on the damping after a bad step.")
    mu_max: float = Field(1e10, gt=0, le=1e30, description="Stop when the damping passes this.")
    min_gradient: float = Field(1e-7, ge=0, description="Stop when the gradient is shorter than this.")

    def min_change_on(self, rows: int) -> float:
        """Take the user's share, or else the default. A change of under one row's share is mere noise."""
        if self.min_change is not None:
            return self.min_change
        return max(1 / rows, PENALISED_MIN_CHANGE) if self.bayesian else UNPENALISED_MIN_CHANGE


class Adam(TrainerBase):
    """Mini-batch AdamW. The rate warms up, then falls linearly to zero at the last epoch."""

    # The sources are Loshchilov and Hutter (2019), and Jordan et al. (2024) for Muon.
    kind: Literal["adam"] = "adam"
    epochs: Epochs = 300
    patience: Patience = 100
    rate: Rate = 0.01
    batch_size: int = Field(64, ge=1, le=65536, description="Rows in each step.")
    weight_decay: WeightDecay = 0.01
    dropout: Dropout = 0.0
    warmup: float = Field(0.1, ge=0, le=0.9, description="Share of the steps over which the rate rises.")
    orthogonal: bool = Field(
        False, description="Hidden layers take Muon's steps, which learn more from each."
    )


Trainer = Annotated[
    PlainDescent | MomentumDescent | AdaptiveDescent | LevenbergMarquardt | Adam, Field(discriminator="kind")
]
