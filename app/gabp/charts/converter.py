"""vl-convert as a program of its own: it holds the interpreter for seconds, which would stall a server.

It reads {"charts": {NAME: ...}, "formats": [...]} and writes a zip of `NAME.FORMAT` files. With the argument
`script` it writes Vega for a browser.
"""

import io
import json
import sys
import zipfile

import vl_convert
from pylopdf_fonts_zh_cn import sans_path

# What journals commonly ask of a raster figure.
DOTS_PER_INCH = 300


def _convert(charts: dict[str, dict[str, object]], formats: list[str]) -> bytes:
    """Return a zip of each chart in each format."""
    # Noto Sans SC and Noto Serif SC, for a machine that has no Chinese font of its own.
    vl_convert.register_font_directory(str(sans_path().parent))
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, chart in charts.items():
            svg = vl_convert.vegalite_to_svg(chart, allowed_base_urls=[])
            if "svg" in formats:
                archive.writestr(f"{name}.svg", svg)
            if "pdf" in formats:
                archive.writestr(f"{name}.pdf", vl_convert.svg_to_pdf(svg))
            if "png" in formats:
                archive.writestr(f"{name}.png", vl_convert.svg_to_png(svg, ppi=DOTS_PER_INCH))
    return file.getvalue()


if __name__ == "__main__":
    if sys.argv[1:] == ["script"]:
        sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())  # type: ignore[call-arg]
    else:
        sys.stdout.buffer.write(_convert(**json.load(sys.stdin.buffer)))
