"""The times of a series: its order, its step, its gaps, and the times that come next."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from gabp.core.arrays import Floats, Indices
from gabp.errors import InvalidInputError
from gabp.messages.message import listed
from gabp.model.inputs import MILLISECONDS_PER_DAY
from gabp.model.parts import Part
from gabp.tables.table import Column, date_labels, number_label

# A series that would miss more of its calendar than this has no regular one.
MOST_MISSING = 0.3


class Calendar(Part):
    """`step` is in the column's own numbers, in milliseconds, in months, or in days from Monday to Friday."""

    unit: Literal["number", "millisecond", "month", "month_end", "weekday"]
    step: float = Field(gt=0)
    regular: bool  # if not, or on trading days, rows simply follow each other

    def ticks(self, times: NDArray[Any]) -> Floats:
        if self.unit in ("month", "month_end"):
            times = times.astype("datetime64[M]")
        return times.astype(np.float64)

    def positions(self, times: NDArray[Any]) -> Indices:
        """The place of each of the sorted `times` on the calendar."""
        if not self.regular:
            return np.arange(len(times))
        ticks = self.ticks(times)
        return np.asarray(np.rint((ticks - ticks[0]) / self.step).astype(np.intp))

    def after(self, last: Any, steps: Indices) -> NDArray[Any]:
        """The times that lie `steps` after `last`."""
        if self.unit == "number":
            return np.array([float(f"{time:.14g}") for time in last + self.step * steps])
        ahead = np.rint(self.step * steps).astype(np.int64)
        if self.unit == "millisecond":
            return np.asarray(last + ahead.astype("timedelta64[ms]"))
        if self.unit == "weekday":
            day = last.astype("datetime64[D]")
            return np.asarray(np.busday_offset(day, ahead, roll="backward") + (last - day))
        month = last.astype("datetime64[M]")
        final_day = (month + ahead + 1).astype("datetime64[ms]") - np.timedelta64(1, "D")
        return np.asarray(
            final_day if self.unit == "month_end" else np.minimum(month + ahead + (last - month), final_day)
        )


def time_labels(times: NDArray[Any]) -> list[Any]:
    if times.dtype.kind == "M":
        return list(date_labels(times))
    return [int(time) if time.is_integer() else time for time in times.tolist()]


def packed_dates(numbers: Floats) -> NDArray[Any] | None:
    """Times typed as 202403 or 20240315."""
    for pattern, low, high in (("{}-{}", 1500_01, 2500_12), ("{}-{}-{}", 1500_01_01, 2500_12_31)):
        if low <= numbers.min() and numbers.max() <= high and (numbers % 1 == 0).all():
            digits = map(number_label, numbers.tolist())
            try:
                return np.array([pattern.format(d[:4], d[4:6], d[6:]) for d in digits], "datetime64[ms]")
            except ValueError:
                return None
    return None


def sorted_times(column: Column) -> tuple[Indices, NDArray[Any]]:
    """The rows in order of time, and their times. Refuses a time that is missing or occurs twice."""
    if column.type == "text":
        example = "".join(column.labels[:1])[:50]
        raise InvalidInputError(
            "The time column {name!r} holds text, such as {example!r}. It must hold dates or numbers.",
            "time_column",
            name=column.name,
            example=example,
        )
    if column.gaps.any():
        row = np.flatnonzero(column.gaps)[0] + 1
        raise InvalidInputError(
            "The time column {name!r} is empty in data row {row}.", "time_column", name=column.name, row=row
        )
    dates = packed_dates(column.values) if column.type == "number" else None
    times = column.values if dates is None else dates
    order = times.argsort(kind="stable")
    times = times[order]
    repeated = np.unique(times[1:][times[1:] == times[:-1]])
    if len(repeated):
        raise InvalidInputError(
            "The time column {name!r} repeats {times}. A series needs one row for each time.",
            "time_column",
            name=column.name,
            times=list_times(repeated),
        )
    return order, times


def list_times(times: NDArray[Any]) -> str:
    return listed(time_labels(times[:5]), 5, len(times))


def infer_calendar(times: NDArray[Any]) -> Calendar:
    """From two or more sorted, distinct times."""
    unit: Literal["number", "millisecond", "month", "month_end"] = "number"
    if times.dtype.kind == "M":
        months, days = times.astype("datetime64[M]"), times.astype("datetime64[D]")
        unit = "millisecond"
        if (months[1:] > months[:-1]).all():
            unit = "month_end" if ((days + 1).astype("datetime64[M]") > months).all() else "month"
            if np.median(np.diff(days).astype(float)) % 7 == 0 and len(np.unique(np.diff(days))) == 1:
                unit = "millisecond"
        elif np.median(np.diff(times).astype(float)) == MILLISECONDS_PER_DAY:
            weekend_passed = days[-1] - days[0] >= np.timedelta64(7, "D")
            if weekend_passed and np.is_busday(days).all():
                return Calendar(unit="weekday", step=1, regular=False)
    ticks = Calendar(unit=unit, step=1, regular=True).ticks(times)
    differences = np.diff(ticks)
    step = float(f"{np.sort(differences)[(len(differences) - 1) // 2]:.12g}")
    multiples = differences / step
    on_grid = (np.abs(multiples - np.rint(multiples)) < 0.05).all() and multiples.min() > 0.9
    regular = on_grid and len(differences) >= (1 - MOST_MISSING) * multiples.sum()
    return Calendar(unit=unit, step=step, regular=bool(regular))
