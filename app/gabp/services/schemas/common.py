"""What every resource and every list has."""

from datetime import datetime
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Item = TypeVar("Item")


class Resource(BaseModel):
    id: str
    created_at: datetime


class Page(BaseModel, Generic[Item]):
    items: list[Item] = Field(description="Newest first.")
    next: int | None = Field(description="Pass it as `after` for the next page. Null on the last.")
    total: int


def example(**request: Any) -> ConfigDict:
    """For a request's model. FastAPI warns about one whose building is deferred."""
    return ConfigDict(json_schema_extra={"examples": [request]}, defer_build=False)
