from typing import Any

from pydantic import Field

from gabp.services.schemas.common import Resource, example
from gabp.spec.base import Settings
from gabp.tables.options import DEFAULT_OPTIONS, ReadOptions
from gabp.tables.summary import TableSummary


class DatasetRows(Settings):
    model_config = example(name="beams", rows=[{"span": 4, "load": 12.5}, {"span": 6, "load": 8.1}])

    rows: list[Any] = Field(description="An object for each row, or a list of values.")
    name: str | None = None
    options: ReadOptions = DEFAULT_OPTIONS


class DatasetItem(Resource):
    name: str
    filename: str
    targets_filename: str | None = Field(description="The second file, if the targets came in one.")
    size: int = Field(description="Bytes uploaded.")
    rows: int
    column_count: int


class Dataset(TableSummary, DatasetItem):
    options: ReadOptions
