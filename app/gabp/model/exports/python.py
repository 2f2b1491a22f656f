"""A model as a Python module that needs only NumPy."""

from typing import ClassVar

from gabp.core.arrays import Floats
from gabp.model.exports.source import INDENT, MOST_LISTED, Source, listed, packed
from gabp.model.model import Model


class _Python(Source):
    template = "python.jinja"
    first_position = 0
    loop = ("for {} in range({}):",)
    operations: ClassVar = {
        "let": "{} = {}",
        "constant": "_{}",
        "network": "_{}[network]",
        "rows": "len({})",
        "row": "{}[step : step + 1]",
        "append": "[*{}, *{}]",
        "join": "np.hstack([{}])",
        "reshape": "_reshape({}, {})",
        "head": "np.array({}[: len({})])",
        "columns": "{}[:, {}]",
        "add": "({} + {})",
        "subtract": "({} - {})",
        "multiply": "({} * {})",
        "divide": "({} / {})",
        "matmul": "({} @ {})",
        "equal": "({} == {})",
        "or": "({} | {})",
        "number": "np.float64({})",
        "isnan": "np.isnan({})",
        "where": "np.where({}, {}, {})",
        "maximum": "np.maximum({}, {})",
        "clip": "np.clip({}, {}, {})",
        "row_sum": "np.sum({}, axis=1, keepdims=True)",
        "row_min": "np.min({}, axis=1, keepdims=True)",
        **{name: f"np.{name}({{}})" for name in ("sqrt", "exp", "sin", "floor")},
        "asinh": "np.arcsinh({})",
        "sinh": "np.sinh({})",
        "tanh": "np.tanh({})",
        "relu": "np.maximum({}, 0)",
        "logistic": "_logistic({})",
        "softmax": "_softmax({})",
    }

    def text(self, text: str) -> str:
        return repr(text)

    def literal(self, array: Floats) -> str:
        if array.ndim == 0:
            return repr(array.item())
        if array.size > MOST_LISTED and array.dtype.kind == "f":
            lines = "".join(f'{INDENT}"{line}"\n' for line in packed(array))
            return f'_unpack("<f{array.itemsize}", {array.shape},\n{lines})'
        rows = [f"\n{INDENT}".join(listed(row)) for row in array.reshape(-1, array.shape[-1])]
        if array.ndim == 1:
            return f"np.array([{rows[0]}])"
        lines = "".join(f"{INDENT}[{row}],\n" for row in rows)
        return f"np.array([\n{lines}])" + f".reshape{array.shape}" * (array.ndim == 3)


def write(model: Model, name: str) -> bytes:
    return _Python().render(model)
