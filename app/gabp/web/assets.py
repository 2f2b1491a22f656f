"""Style sheets and scripts. Each address holds a hash, so a browser keeps a file until it changes."""

import hashlib
import threading
from functools import cache
from importlib.metadata import version
from importlib.resources import files

from fastapi import APIRouter, HTTPException, Response

from gabp.charts.render import browser_script

VEGA = "vega.js"
_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {"Cache-Control": "public, max-age=31536000, immutable", "X-Content-Type-Options": "nosniff"}

router = APIRouter()
_vega_script, _making_vega = cache(browser_script), threading.Lock()


@cache
def _files() -> dict[str, bytes]:
    shared = files("gabp.charts") / "templates" / "document.css"
    return {file.name: file.read_bytes() for file in (shared, *(files("gabp.web") / "static").iterdir())}


@cache
def _edition() -> str:
    return hashlib.sha256(b"".join([version("vl-convert-python").encode(), *_files().values()])).hexdigest()[
        :12
    ]


def address(name: str) -> str:
    return f"/static/{_edition()}/{name}"


@router.get("/static/{edition}/{name}")
def static_file(name: str) -> Response:
    if name == VEGA:
        with _making_vega:
            content = _vega_script()
    elif name in _files():
        content = _files()[name]
    else:
        raise HTTPException(404)
    return Response(content, headers=_HEADERS, media_type=_MEDIA_TYPES[name.rpartition(".")[2]])
