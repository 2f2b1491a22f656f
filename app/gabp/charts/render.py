"""Figures as files."""

import io
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from typing import Literal

import orjson

from gabp.charts import NO_FONT
from gabp.charts.drawing import Figure
from gabp.errors import GabpError
from gabp.learning.evaluation.results import with_row_numbers
from gabp.tables.write import write_table

Format = Literal["svg", "pdf", "png", "csv", "json"]
MEDIA_TYPES: dict[Format, str] = {
    "svg": "image/svg+xml",
    "pdf": "application/pdf",
    "png": "image/png",
    "csv": "text/csv",
    "json": "application/json",
}
FOR_A_PAPER: tuple[Format, ...] = ("svg", "pdf", "png", "csv")


def _run_converter(*arguments: str, given: bytes = b"") -> bytes:
    command = [sys.executable, "-P", "-m", "gabp.charts.converter", *arguments]
    done = subprocess.run(command, input=given, capture_output=True, check=False)
    if done.returncode == NO_FONT:
        raise GabpError(
            "This machine has no Chinese font, so the labels cannot be drawn. Install one, such as Debian's "
            "fonts-noto-cjk, or ask for SVG."
        )
    # Vega logs its errors and goes on to draw an empty chart.
    if done.returncode or b"ERROR" in done.stderr:
        raise RuntimeError(f"vl-convert failed: {done.stderr.decode(errors='replace')[-2000:]}")
    return done.stdout


def browser_script() -> bytes:
    """Vega, Vega-Lite and vegaEmbed in one file. It takes about two seconds to make."""
    return _run_converter("script")


def render(figures: Sequence[Figure], formats: Sequence[Format]) -> dict[str, bytes]:
    """Each figure in each format, by file name. CSV has its numbers, and JSON its Vega-Lite."""
    drawings = [figure.draw() for figure in figures]
    pictures: dict[str, bytes] = {}
    if set(formats) - {"csv", "json"}:
        request = {"charts": [one.vega_lite for one in drawings], "formats": formats}
        with zipfile.ZipFile(io.BytesIO(_run_converter(given=orjson.dumps(request)))) as archive:
            pictures = {name: archive.read(name) for name in archive.namelist()}

    def content(position: int, format: Format) -> bytes:
        if format == "csv":
            return write_table(with_row_numbers(drawings[position].numbers), "csv")
        return (
            orjson.dumps(drawings[position].vega_lite)
            if format == "json"
            else pictures[f"{position}.{format}"]
        )

    return {
        f"{figure.name}.{format}": content(position, format)
        for position, figure in enumerate(figures)
        for format in formats
    }


def zip_figures(figures: Sequence[Figure]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in render(figures, FOR_A_PAPER).items():
            archive.writestr(name, content)
    return file.getvalue()
