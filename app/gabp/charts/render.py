"""Figures as files."""

import io
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Literal

import orjson

from gabp.charts.drawing import Drawing, Figure
from gabp.core.arrays import ceil_divide
from gabp.core.parallel import available_cores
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
# A converter takes as long to start as to draw a few charts, and each has its own copy of Vega and the fonts.
CHARTS_PER_CONVERTER = 3
MOST_CONVERTERS = 2  # This bounds the memory of those copies.


def render(figures: Sequence[Figure], formats: Sequence[Format]) -> dict[str, bytes]:
    """Return each figure in each format, by file name. CSV has its numbers, and JSON its Vega-Lite."""
    drawings = [figure.draw() for figure in figures]
    pictures = _pictures(drawings, formats)
    files = {}
    for position, (figure, drawing) in enumerate(zip(figures, drawings, strict=True)):
        for format in formats:
            if format == "csv":
                content = write_table(with_row_numbers(drawing.numbers), "csv")
            elif format == "json":
                content = orjson.dumps(drawing.vega_lite)
            else:
                content = pictures[f"{position}.{format}"]
            files[f"{figure.name}.{format}"] = content
    return files


def zip_figures(figures: Sequence[Figure]) -> bytes:
    """Return a zip of every figure in each of the formats for a paper."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in render(figures, FOR_A_PAPER).items():
            archive.writestr(name, content)
    return file.getvalue()


def browser_script() -> bytes:
    """Return Vega, Vega-Lite and vegaEmbed in one file. It takes about two seconds to make."""
    return _run_converter("script")


def _pictures(drawings: Sequence[Drawing], formats: Sequence[Format]) -> dict[str, bytes]:
    """Return the files that need the converter, each named `POSITION.FORMAT`."""
    if set(formats) <= {"csv", "json"}:
        return {}
    charts = [(str(position), drawing.vega_lite) for position, drawing in enumerate(drawings)]
    converters = min(MOST_CONVERTERS, available_cores(), ceil_divide(len(charts), CHARTS_PER_CONVERTER)) or 1
    shares = [dict(charts[first::converters]) for first in range(converters)]
    with ThreadPoolExecutor(converters) as pool:
        parts = pool.map(partial(_convert, formats=formats), shares)
    return {name: content for part in parts for name, content in part.items()}


def _convert(charts: dict[str, Any], formats: Sequence[Format]) -> dict[str, bytes]:
    answer = _run_converter(stdin=orjson.dumps({"charts": charts, "formats": formats}))
    with zipfile.ZipFile(io.BytesIO(answer)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _run_converter(*arguments: str, stdin: bytes = b"") -> bytes:
    command = [sys.executable, "-P", "-m", "gabp.charts.converter", *arguments]
    process = subprocess.run(command, input=stdin, capture_output=True, check=False)
    # Vega logs its errors and goes on to draw an empty chart.
    if process.returncode or b"ERROR" in process.stderr:
        raise RuntimeError(f"vl-convert failed: {process.stderr.decode(errors='replace')[-2000:]}")
    return process.stdout
