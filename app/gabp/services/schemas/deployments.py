from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from gabp.services.schemas.common import example
from gabp.spec.base import Settings


class DeployRequest(Settings):
    model_config = example(model_id="model-8d41a07c93e5b2f6")

    model_id: str


class RollbackRequest(Settings):
    model_config = example()

    version: int | None = Field(None, ge=1, le=2**30, description="By default, undo the last switch.")


class Switch(BaseModel):
    version: int
    model_id: str
    action: Literal["deploy", "rollback"]
    created_at: datetime


class DeploymentItem(BaseModel):
    name: str = Field(validation_alias="id")
    model_id: str
    version: int
    created_at: datetime
    updated_at: datetime


class Deployment(DeploymentItem):
    history: list[Switch] = Field(description="Newest first, up to 1,000.")
