"""The Open Inference Protocol (KServe v2), with tensors as JSON."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from gabp.services.schemas.common import example


class TensorMetadata(BaseModel):
    name: str
    datatype: str
    shape: list[int]


class Tensor(TensorMetadata):
    shape: Annotated[list[Annotated[int, Field(ge=0, le=2**31)]], Field(min_length=1, max_length=2)]
    data: list[Any] = Field(description="Row by row, flat or nested.")


class RequestedOutput(BaseModel):
    name: str


class InferenceRequest(BaseModel):
    model_config = example(
        inputs=[{"name": "input", "datatype": "FP64", "shape": [1, 2], "data": [540, 162]}]
    )

    id: str | None = None
    inputs: list[Tensor] = Field(
        min_length=1,
        max_length=10_000,
        description="A tensor for each input by name, or one matrix of all inputs in order.",
    )
    outputs: list[RequestedOutput] | None = Field(None, max_length=10_000)


class Inference(BaseModel):
    model_name: str
    model_version: str = Field(description="The id of the model that answered.")
    id: str | None = None
    parameters: dict[str, str] = Field(description="`warnings`, a line each, if there are any.")
    outputs: list[Tensor]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str] = Field(description="The id of the model that it stands for.")
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]
