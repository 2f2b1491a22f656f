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


def metric(value: float | None, name: str) -> str:
    if name == "mape" and value is not None:
        return f"{number(value, 3)}%"
    return percent(value) if name in SHARES else number(value)
