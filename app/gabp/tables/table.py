"""Named, typed columns: what every reader produces and all learning consumes."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from gabp.errors import unknown
from gabp.tables.names import LONGEST_NAME

if TYPE_CHECKING:
    import polars as pl

ColumnType = Literal["number", "text", "date"]
_TRAIN = re.compile("(?<![sS])[tT]rain(ing)?")  # as in Xtrain, and not in strain


def number_label(value: float) -> str:
    """A number as a category or class, so that 3 and 3.0 are the same one."""
    return str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(value)


def date_labels(dates: NDArray[np.datetime64]) -> list[str]:
    """ISO 8601 text, with a time of day only if some date has one. A gap gives "NaT"."""
    present = dates[~np.isnat(dates)]
    unit: Literal["D", "s", "ms"] = "ms"
    if (present.astype("datetime64[s]") == present).all():
        unit = "D" if (present.astype("datetime64[D]") == present).all() else "s"
    labels: list[str] = np.datetime_as_string(dates, unit).tolist()
    return labels


def _folded(name: str) -> str:
    return normalize("NFC", " ".join(name.split()))[:LONGEST_NAME].rstrip().casefold()


def match_name(name: str, names: Iterable[str]) -> str | None:
    """`name` itself if present, else the only name that differs from it in case, or in what the reader
    tidies: spaces, line breaks and how accents are stored."""
    names = list(names)
    if name in names:
        return name
    folded = _folded(name)
    alike = [other for other in names if _folded(other) == folded]
    return alike[0] if len(alike) == 1 else None


def match_training_name(name: str, training: Collection[str], names: list[str]) -> str | None:
    """One of the `training` columns among those of new rows. MATLAB scripts pair P_train with P_test."""
    found = match_name(name, names)
    if found is None and all(map(_TRAIN.search, training)):
        return match_name(_TRAIN.sub("test", name), names)
    return found


@dataclass(frozen=True, eq=False)
class Written:
    """A column's cells as the file had them, to be handed back."""

    text: "pl.Series"
    stored: NDArray[np.bool_] | None = None  # which the file held as numbers; a text file does not say

    def take(self, rows: NDArray[np.intp] | slice) -> "Written":
        return Written(self.text[rows], None if self.stored is None else self.stored[rows])


@dataclass(frozen=True, eq=False)
class Column:
    """`values` by type. number: finite float64, NaN for a gap. date: datetime64[ms], NaT for a gap.
    text: int32 positions in `labels`, -1 for a gap."""

    name: str
    type: ColumnType
    values: NDArray[Any]
    labels: tuple[str, ...] = ()
    declared: bool = False  # the user set its type
    unit: str = ""  # that its numbers were written with, such as %
    from_sheet: bool = False  # whose cell formats, such as percentages, are not seen
    written: Written | None = None

    @property
    def gaps(self) -> NDArray[np.bool_]:
        gaps: NDArray[np.bool_] = self.values < 0 if self.type == "text" else np.isnan(self.values)
        return gaps

    def take(self, rows: NDArray[np.intp] | slice) -> "Column":
        return replace(self, values=self.values[rows], written=self.written and self.written.take(rows))


@dataclass(frozen=True, eq=False)
class Table:
    """`notes` tell the user each decision that the reader took."""

    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # the user's gap markers
    targets: tuple[str, ...] = ()  # the columns of a targets file
    test_rows: int = 0  # so many at its end came as the test set

    @property
    def rows(self) -> int:
        return len(self.columns[0].values) if self.columns else 0

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def column(self, name: str, field: str | None = None) -> Column:
        names = self.names
        found = match_name(name, names)
        if found is None:
            raise unknown("column", name, names, field)
        return self.columns[names.index(found)]

    def take(self, rows: NDArray[np.intp] | slice) -> "Table":
        return replace(self, columns=tuple(column.take(rows) for column in self.columns), test_rows=0)

    def where(self, name: str, label: str) -> "Table":
        """The rows that have this label in that column of text."""
        column = self.column(name)
        return self.take(np.flatnonzero((np.array(column.labels) == label)[column.values]))


def labels_and_codes(column: Column) -> tuple[Sequence[str], NDArray[Any]]:
    """A column of text or numbers as labels, and each row's position among them; -1 for a gap."""
    if column.type == "text":
        return column.labels, column.values
    numbers = np.unique(column.values[~column.gaps])
    return [number_label(number) for number in numbers.tolist()], np.where(
        column.gaps, -1, numbers.searchsorted(column.values)
    )
