"""Files that come in and go out."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from gabp.tables.table import Table
from gabp.tables.write import write_table

TableFormat = Literal["csv", "xlsx"]
BINARY = "application/octet-stream"
TABLE_MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


class File(NamedTuple):
    data: bytes
    filename: str = ""


@dataclass(frozen=True)
class Download:
    data: bytes
    filename: str
    media_type: str = BINARY


def table_download(table: Table, stem: str, format: TableFormat) -> Download:
    return Download(write_table(table, format), f"{stem}.{format}", TABLE_MEDIA_TYPES[format])
