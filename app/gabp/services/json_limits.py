"""Limits on the structure of JSON, which are checked before it is parsed."""

import numpy as np

from gabp.errors import InvalidInputError, TooLargeError

MAX_DEPTH = 32
MAX_CONTAINERS = 500_000
MAX_VALUES = 3_000_000
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_DEPTH_STEP = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)


def check_structure(body: bytes, max_values: int = MAX_VALUES) -> None:
    """Measured before parsing, since an empty list takes two bytes as text and sixty in memory."""
    if len(body) <= max_values and body.count(b"[") + body.count(b"{") <= MAX_DEPTH:
        return
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in body else body
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    outside_text = marks[~np.logical_xor.accumulate(marks == ord('"'))].tobytes()
    brackets = np.frombuffer(outside_text.translate(None, b'",'), np.uint8)
    if np.cumsum(_DEPTH_STEP[brackets[: 2 * MAX_CONTAINERS]], dtype=np.int32).max(initial=0) > MAX_DEPTH:
        raise InvalidInputError("The JSON is nested more than {limit} levels deep.", limit=MAX_DEPTH)
    if len(brackets) > 2 * MAX_CONTAINERS or outside_text.count(b",") >= max_values:
        raise TooLargeError(
            "The JSON is past the limit of {max_values:,} values or {limit:,} objects and lists. Send a "
            "large table as a file.",
            max_values=max_values,
            limit=MAX_CONTAINERS,
        )
