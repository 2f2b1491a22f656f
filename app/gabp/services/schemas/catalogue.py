from typing import Any

from pydantic import BaseModel, Field


class MethodInfo(BaseModel):
    name: str
    summary: str
    default: bool
    settings: dict[str, Any] = Field(description="Its defaults. `overrides` has the same shape.")


class Methods(BaseModel):
    items: list[MethodInfo]
    settings_schema: dict[str, Any] = Field(description="JSON Schema of every setting and operator.")


class ExampleInfo(BaseModel):
    name: str
    title: str
    title_zh: str
    description: str
    description_zh: str
    credit: str
    credit_zh: str
    filename: str
    job: dict[str, Any] = Field(description="Its job request, without the dataset.")
    paper_job: dict[str, Any] = Field(description="The same at the paper's full settings.")


class Examples(BaseModel):
    items: list[ExampleInfo]
