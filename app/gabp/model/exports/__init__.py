"""A model as a file for other programs. Every format holds the scaling and encoding, so it takes raw inputs.

Importing this module loads no other, so the command line can list the formats at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from gabp.errors import unknown
from gabp.messages.message import Message

if TYPE_CHECKING:
    from gabp.model.model import Model

DEFAULT_NAME = "gabp_model"


class Export(NamedTuple):
    data: bytes
    filename: str
    media_type: str


class Format(NamedTuple):
    description: str
    suffix: str
    media_type: str
    module: str  # has write(model, name) -> bytes


_TEXT = "text/plain; charset=utf-8"
WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
FORMATS = {
    "gabp": Format(
        Message("gabp's own model file, for the command line or another server."),
        ".gabp",
        "application/json",
        "native",
    ),
    "onnx": Format(
        Message("An ONNX graph with one input for each column."),
        ".onnx",
        "application/octet-stream",
        "onnx_graph",
    ),
    "python": Format(Message("A Python module that needs only NumPy."), ".py", _TEXT, "python"),
    "matlab": Format(
        Message("A function for MATLAB or Octave that needs no toolbox."), ".m", _TEXT, "matlab"
    ),
    "weights": Format(
        Message("A workbook with the scaling and the weights of a single network."),
        ".xlsx",
        WORKBOOK,
        "weights",
    ),
    "formula": Format(Message("The equations of a single network, as text."), ".txt", _TEXT, "formula"),
}
EXPORTS = {name: format.description for name, format in FORMATS.items()}


def export(model: "Model", format: str, name: str = DEFAULT_NAME) -> Export:
    """`name` is that of the file without its suffix, which MATLAB also takes as the function's."""
    if format not in FORMATS:
        raise unknown("format", format, FORMATS, "format")
    _, suffix, media_type, module = FORMATS[format]
    return Export(import_module(f"{__name__}.{module}").write(model, name), name + suffix, media_type)


def formats_for(model: "Model") -> list[str]:
    """The formats that this model can take."""
    from gabp.model.exports.equations import is_single

    return [format for format in FORMATS if is_single(model) or format not in ("weights", "formula")]
