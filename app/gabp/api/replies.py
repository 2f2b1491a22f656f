"""Answers that are not a validated model: files, and JSON that is already in shape."""

import re
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote

import orjson
from fastapi import Response

from gabp.tables.table import Table
from gabp.tables.write import write_table

TableFormat = Literal["csv", "xlsx"]

BINARY = "application/octet-stream"
TABLE_MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
OR_A_TABLE: dict[int | str, dict[str, Any]] = {
    200: {"content": {kind: {} for kind in TABLE_MEDIA_TYPES.values()}}
}
A_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"*/*": {}}}}


@dataclass(frozen=True)
class Download:
    data: bytes
    filename: str
    media_type: str = BINARY


def table_download(table: Table, stem: str, format: TableFormat) -> Download:
    return Download(write_table(table, format), f"{stem}.{format}", TABLE_MEDIA_TYPES[format])


def attachment(download: Download) -> Response:
    """A browser saves it and never shows it, whatever a user's file holds."""
    name = re.sub(r'[\x00-\x1f\x7f"\\/]', "_", download.filename)[-150:]
    plain = re.sub(r"[^A-Za-z0-9._ -]", "_", name)
    disposition = f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, errors='replace')}"
    headers = {"Content-Disposition": disposition, "X-Content-Type-Options": "nosniff"}
    return Response(download.data, headers=headers, media_type=download.media_type)


def json_reply(content: Any) -> Response:
    return Response(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")
