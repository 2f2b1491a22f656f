"""Files that come in and go out."""

from dataclasses import dataclass
from typing import IO, NamedTuple

from gabp.model.exports import WORKBOOK
from gabp.tables.table import Table
from gabp.tables.write import TableFormat, write_table

BINARY = "application/octet-stream"
TABLE_MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": WORKBOOK,
}


class File(NamedTuple):
    data: bytes
    filename: str = ""


@dataclass(frozen=True)
class Download:
    data: bytes | IO[bytes]  # the latter for one that may be large; it is closed once sent
    filename: str
    media_type: str = BINARY


def table_download(table: Table, stem: str, format: TableFormat) -> Download:
    return Download(write_table(table, format), f"{stem}.{format}", TABLE_MEDIA_TYPES[format])
