"""A model as a function for MATLAB or Octave."""

import re
from typing import ClassVar

import numpy as np

from gabp.core.arrays import Floats
from gabp.errors import InvalidInputError
from gabp.model.exports.source import INDENT, MOST_LISTED, Source, listed, packed
from gabp.model.model import Model

CONTINUED = f" ...\n{INDENT * 2}"


class _Matlab(Source):
    template = "matlab.jinja"
    first_position = 1
    loop = ("for {} = 1:{}", "end")
    operations: ClassVar = {
        "let": "{} = {};",
        "constant": "c.{}",
        "network": "c.{}(:, :, network)",
        "rows": "size({}, 1)",
        "row": "{}(step, :)",
        "append": "[{}; {}]",
        "join": "[{}]",
        "reshape": "gabp_reshape({}, {})",
        "head": "{}(1:size({}, 1), :)",
        "columns": "{}(:, {})",
        "add": "({} + {})",
        "subtract": "({} - {})",
        "multiply": "({} .* {})",
        "divide": "({} ./ {})",
        "matmul": "({} * {})",
        "equal": "({} == {})",
        "or": "({} | {})",
        "number": "double({})",
        "isnan": "isnan({})",
        "where": "gabp_choose({}, {}, {})",
        "maximum": "max({}, {})",
        "clip": "min(max({}, {}), {})",
        "row_sum": "sum({}, 2)",
        "row_min": "min({}, [], 2)",
        **{name: name + "({})" for name in ("sqrt", "exp", "sin", "floor", "asinh", "sinh", "tanh")},
        "relu": "max({}, 0)",
        "logistic": "gabp_logistic({})",
        "softmax": "gabp_softmax({})",
    }

    def text(self, text: str) -> str:
        """Beyond ASCII as bytes, since MATLAB before R2020a reads files in the computer's encoding."""
        if text.isascii() and text.isprintable():
            return "'" + text.replace("'", "''") + "'"
        return f"native2unicode(uint8([{' '.join(map(str, text.encode()))}]), 'UTF-8')"

    def literal(self, array: Floats) -> str:
        if array.ndim == 3:  # members last, and the first index fastest
            size = [*array.shape[1:], len(array)]
            return f"reshape({self.literal(array.mT.ravel())}, {size})"
        rows = np.atleast_2d(array.astype(np.int8) if array.dtype.kind == "b" else array)
        if rows.size > MOST_LISTED and rows.dtype.kind == "f":
            text = CONTINUED.join(f"'{line}'" for line in packed(rows.T))
            kind = "single" if rows.itemsize == 4 else "double"
            numbers = f"double(typecast(matlab.net.base64decode([{text}]), '{kind}'))"
            return f"reshape({numbers}, {list(rows.shape)})"
        return "[" + f";\n{INDENT * 2}".join(CONTINUED.join(listed(row)) for row in rows) + "]"


def write(model: Model, name: str) -> bytes:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,62}", name):
        raise InvalidInputError(
            "MATLAB cannot call a file named {name!r}. Use English letters, digits and _, starting with "
            "a letter.",
            name=name,
        )
    return _Matlab().render(model, name=name)
