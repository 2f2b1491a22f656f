"""Numbers as people read them."""

import math

ABSENT = "–"
SHARES = (
    "within_1_percent",
    "within_2_percent",
    "within_3_percent",
    "coverage",
    "accuracy",
    "error_rate",
    "balanced_accuracy",
    "balanced_error_rate",
    "recall",
    "precision",
)


def number(value: float | str | None, digits: int = 4) -> str:
    """To `digits` significant digits, but with every digit before the point. Text is left as it is."""
    if value is None or isinstance(value, str):
        return ABSENT if value is None else value
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    if float(value).is_integer():
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}"
    if float(f"{value:.{digits}g}") == value:  # Zeros after a typed 0.003 would claim more than was measured.
        return f"{value:,}"
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"


def digits_for(size: float | str | None, step: float, least: int = 4) -> int:
    """Enough to tell apart numbers of this size that differ by `step`."""
    if not isinstance(size, float | int) or not 0 < step < abs(size):
        return least
    return min(max(math.ceil(math.log10(abs(size)) - math.log10(step)) + 1, least), 15)


def span(low: float | str, high: float | str, least: int = 4) -> dict[str, str]:
    """The two ends, with the digits that tell them apart."""
    step = 0 if isinstance(low, str) or isinstance(high, str) else high - low
    return {
        "low": number(low, digits_for(low, step, least)),
        "high": number(high, digits_for(high, step, least)),
    }


def within(
    value: float | str | None, low: float | str | None, high: float | str | None, least: int = 5
) -> str:
    """With the digits that place it between these ends."""
    step = high - low if isinstance(low, float) and isinstance(high, float) else 0
    return number(value, digits_for(value, step / 10, least))


def setting(value: float | str) -> str:
    """A value that may be typed again: to seven digits, or more if it came with few more."""
    if isinstance(value, str) or float(f"{value:.12g}") == value:
        return exact(value)
    return f"{value:.7g}"


def exact(value: float | str | None) -> str:
    """A cell of the user's table."""
    return "" if value is None else value if isinstance(value, str) else f"{value:.12g}"


def percent(share: float | None, decimals: int | None = 1) -> str:
    """Without `decimals`, as many as it has."""
    return (
        ABSENT
        if share is None
        else f"{100 * share:g}%"
        if decimals is None
        else f"{100 * share:.{decimals}f}%"
    )


def p_value(p: float | None) -> str:
    return number(p) if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"


def metric(value: float | None, name: str) -> str:
    if name == "mape" and value is not None:
        return f"{number(value, 3)}%"
    if name == "r2" and value is not None and abs(value) < 1:
        return f"{value:z.4f}"
    return percent(value) if name in SHARES else number(value)
