"""What a finished job tells the user. The same seed gives the same report: it holds no clock time."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from gabp.learning.progress.monitor import StageReport
from gabp.messages.fields import Text


class NumberMetrics(BaseModel):
    """Errors in the target's own units. With several targets: pooled, and R2 averaged."""

    rows: int
    rmse: float
    mse: float
    mae: float
    r2: float | None = Field(description="Null where the target does not vary.")
    mape: float | None = Field(description="In percent. Null where a target is 0.")
    within_1_percent: float = Field(description="Share of the rows, from 0 to 1.")
    within_2_percent: float
    within_3_percent: float
    coverage: float | None = Field(None, description="Share of the rows inside their 90 % interval.")
    targets: dict[str, "NumberMetrics"] | None = Field(None, description="Each of several targets alone.")


class ConfusionMatrix(BaseModel):
    labels: list[str]
    counts: list[list[int]] = Field(description="A row for each actual class, a column for each predicted.")


class ClassMetrics(BaseModel):
    rows: int
    accuracy: float
    macro_f1: float
    log_loss: float
    confusion_matrix: ConfusionMatrix


Metrics = NumberMetrics | ClassMetrics
Baseline = Literal["mean", "last_value", "majority", "linear"]


class JobMetrics(BaseModel):
    train: Metrics
    test: Metrics | None = Field(description="Null when every row trained.")


class HorizonError(BaseModel):
    """RMSE of forecasts this many steps ahead, from every origin in the test period."""

    horizon: int
    origins: int
    rmse: float
    last_value_rmse: float
    mean_rmse: float


class Importance(BaseModel):
    input: str
    importance: float = Field(description="Rise in RMSE, or in log loss, when this input is shuffled.")
    spread: float = Field(description="Its standard deviation over the shuffles.")


class NetworkReport(BaseModel):
    """Networks of one recipe within the model."""

    layers: list[int] = Field(description="Inputs, each hidden layer, outputs.")
    activation: str
    members: int
    share: float = Field(description="Their weight in the prediction.")
    recipe: dict[str, Any] = Field(description="The trainer, and whatever a search chose.")


class Report(BaseModel):
    evaluation: Literal["test_rows", "cross_validation", "none"] = Field(
        description="Behind the test metrics."
    )
    metrics: JobMetrics
    baselines: dict[Baseline, Metrics] = Field(description="Simple predictors on the same test rows.")
    backtest: list[HorizonError] | None
    importance: list[Importance] = Field(description="Most important first.")
    importance_rows: Literal["test", "train"]
    stages: list[StageReport]
    networks: list[NetworkReport]
    work: float = Field(
        description="Multiply-adds spent on searching and training: a cost free of the machine."
    )
    notes: list[Text]
