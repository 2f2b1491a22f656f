"""Numbers as people write them: 1,234.5 and 1.234,5, 12 %, (3.5), 0.12(2), 40 kg."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gabp.errors import InvalidInputError
from gabp.messages.message import Message
from gabp.tables.grid import Cells, Grid, Rows
from gabp.tables.options import DecimalMark
from gabp.tables.spelling import CURRENCY, FOOTNOTE, SUFFIX, UNIT, Kind, matches, narrow, to_floats

SAMPLED_CELLS = 1000
FEW_VALUES = 10  # a column with more different numbers than this is not a set of classes

WITH_POINT = r"^[-+]?([0-9]*\.?[0-9]*([eE][-+]?[0-9]+)?|[1-9][0-9]{0,2}(,[0-9]{2})*(,[0-9]{3})+(\.[0-9]*)?)$"
WITH_COMMA = r"^[-+]?([0-9]*,?[0-9]*([eE][-+]?[0-9]+)?|[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]*)?)$"
DURATION = r"^\s*([0-9]{1,6}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?\s*$"
MULTIPLIER = re.compile(r"[kKMB]|[千万亿].*")


@dataclass(frozen=True)
class Decimals:
    """The decimal mark of a whole file: `given` by the user, or shown by its numbers, or unknown."""

    mark: DecimalMark | None
    given: bool = False


class Spelled:
    """Cells that look like numbers, taken apart and read with either decimal mark."""

    def __init__(self, text: pl.Series) -> None:
        self.units = np.zeros(len(text), object)
        self.footnoted = self.bracketed = np.zeros(len(text), bool)
        if not matches(text, r"^-?[0-9][0-9.,]*$").all():
            text = self._undress(narrow(text))
        self.digits = text
        self.point = self._read(WITH_POINT, text.str.replace_all(",", "", literal=True))
        swapped = text.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
        self.comma = self._read(WITH_COMMA, swapped)
        self.point_only = ~np.isnan(self.point) & np.isnan(self.comma)
        self.comma_only = np.isnan(self.point) & ~np.isnan(self.comma)
        # In 1.234 the comma reading is the greater one, and in 1,234 the point reading.
        self.doubtful_points = np.abs(self.comma) > np.abs(self.point)
        self.doubtful_commas = np.abs(self.point) > np.abs(self.comma)

    def _undress(self, text: pl.Series) -> pl.Series:
        text = text.str.replace_all(r"[\s'’]", "")
        self.footnoted = matches(text, f"[^(]{FOOTNOTE}$") & ~matches(text, rf"^{CURRENCY}\(")
        if self.footnoted.any():
            text = text.str.replace(f"([0-9.%]){FOOTNOTE}$", "${1}")
        self.bracketed = matches(text, r"\)$")
        text = text.str.replace(r"^(.?)\((.*)\)$", "-${1}${2}").str.replace("^(.*)-$", "-${1}")
        text = text.str.replace(r"(?:[dD]([-+])|[×x*]10\^)", "e${1}")
        # A digit after e is an exponent, and no unit.
        suffix = text.str.replace("[eE][-+]?[0-9]+", "0").str.extract(f"[0-9.]({SUFFIX})$")
        self.units = suffix.fill_null(text.str.extract(f"({CURRENCY})")).to_numpy()
        text = text.str.replace_all(CURRENCY, "")
        return text.str.extract("^([-+]?[0-9.,]+(?:[eE][-+]?[0-9]+)?)").fill_null("")

    def _read(self, pattern: str, plain: pl.Series) -> NDArray[np.float64]:
        values = to_floats(plain)
        return np.where(matches(self.digits, pattern) & np.isfinite(values), values, np.nan)

    def shown_mark(self) -> DecimalMark | None:
        points, commas = self.point_only.sum(), self.comma_only.sum()
        if points >= commas:
            return "." if points else None
        # One mistyped 3,5 must not turn a column of 1.234 into thousands.
        doubtful = self.doubtful_points.sum()
        both_marks = matches(self.digits.filter(self.comma_only), r"\.").any()
        return "," if both_marks or not doubtful or (commas > 1 and commas * 10 >= doubtful) else None


def _written(kinds: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return (kinds >= Kind.NUMBER.value) & (kinds <= Kind.MEASURE.value)


def find_decimals(grid: Grid, rows: Rows, given: DecimalMark | None) -> Decimals:
    if given:
        return Decimals(given, given=True)
    sample = rows[:: 1 + len(rows) // max(SAMPLED_CELLS // grid.kinds.shape[1], 5)]
    row, column = np.nonzero(_written(grid.kinds[sample]) & ~grid.stored[sample])
    text = grid.texts(sample[row], column)
    if grid.delimiter == "," and not np.isnan(grid.numbers[sample[row], column]).any():
        return Decimals("." if matches(text, r"\.").any() else None)
    return Decimals(Spelled(text).shown_mark() if len(row) else None)


def read_numbers(cells: Cells, decimals: Decimals) -> tuple[NDArray[np.float64], list[str], str]:
    """NaN where a cell is no number; the notes that apply if the column is taken as numbers; their unit."""
    values = cells.numbers
    points_doubted = decimals.mark == "," or (decimals.mark is None and cells.grid.delimiter == ";")
    if not points_doubted and not _written(cells.kinds[np.isnan(values)]).any():
        return values, [], ""
    written = _written(cells.kinds) & ~cells.stored
    if not written.any():
        return values, [], ""
    if decimals.mark == "," and not cells.text.str.contains(".", literal=True).any():
        # Most files with decimal commas have nothing else to take apart.
        plain = to_floats(cells.text.str.replace(",", ".", literal=True))
        if np.isfinite(plain[written]).all():
            return np.where(written, plain, values), [], ""
    places = np.flatnonzero(written)
    spelled = Spelled(cells.text.gather(places))
    mark = _column_mark(cells, places, spelled, decimals)
    read, other = (spelled.comma, spelled.point) if mark == "," else (spelled.point, spelled.comma)
    values = values.copy()
    values[places] = read if decimals.given else np.where(np.isnan(read), other, read)

    notes = []
    grouped = matches(spelled.digits, r"\." if mark == "," else ",") & ~np.isnan(read)
    for found, decision in (
        (
            grouped,
            Message(
                "In column {name!r}, marks between thousands were dropped (option: decimal), as in {cell}."
            ),
        ),
        (
            spelled.comma_only & (decimals.mark != ","),
            Message(
                "In column {name!r}, a comma was read as the decimal mark (option: decimal), as in {cell}."
            ),
        ),
        (spelled.footnoted, Message("In column {name!r}, footnote marks were dropped, as in {cell}.")),
        (
            spelled.bracketed,
            Message("In column {name!r}, numbers in brackets were read as negative, as in {cell}."),
        ),
    ):
        if found.any():
            notes.append(Message(decision, name=cells.name, cell=cells.cite(places[found], 1)))
    unit_notes, unit = _settle_units(cells, places, spelled.units, values)
    return values, notes + unit_notes, unit


def _column_mark(cells: Cells, places: Rows, spelled: Spelled, decimals: Decimals) -> DecimalMark:
    if decimals.given and decimals.mark:
        return decimals.mark
    if mark := spelled.shown_mark():
        return mark
    delimiter = cells.grid.delimiter
    points, commas = spelled.doubtful_points.any(), spelled.doubtful_commas.any()
    if decimals.mark and not (decimals.mark == "," and delimiter == "," and points):
        return decimals.mark
    among_hundreds = matches(spelled.digits, "^-?[0-9]{3}$").any()
    if points:
        in_doubt = commas or decimals.mark == "," or (delimiter == ";" and among_hundreds)
    else:
        in_doubt = commas and delimiter not in (",", None) and not (among_hundreds and delimiter != ";")
    if in_doubt:
        example = cells.cite(places[spelled.doubtful_points | spelled.doubtful_commas], 1)
        raise InvalidInputError(
            "In column {name!r}, {example} could have a decimal mark or a mark between thousands. Set "
            "decimal to '.' or ','.",
            "decimal",
            name=cells.name,
            example=example,
        )
    return "."


def _settle_units(
    cells: Cells, places: Rows, units: NDArray[np.object_], values: NDArray[np.float64]
) -> tuple[list[str], str]:
    """Keeps in `values` only the numbers that are in the column's one unit."""
    has_unit = units.astype(bool)
    if not has_unit.any():
        return [], ""
    unit = pl.Series(units[has_unit].tolist()).mode().sort()[0]
    in_unit = places[units == unit]
    bare = ~np.isnan(values)
    bare[places[has_unit]] = False
    measured = values[in_unit]
    # 1A, 2A and 3A are more likely classes than measurements.
    believable = (
        re.fullmatch(UNIT, unit)
        or len(np.unique(measured)) > FEW_VALUES
        or (len(measured) > 2 and (measured % 1 > 0).any())
    )
    values[places[has_unit]] = np.nan
    is_sign = re.fullmatch(f"%|{CURRENCY}", unit)
    if not is_sign and not (believable and len(in_unit) > bare.sum()):
        return [], ""
    if MULTIPLIER.fullmatch(unit):
        values[bare] = np.nan
    # A spreadsheet stores the 12% that it shows as 0.12.
    fractions = values[bare & cells.stored]
    as_fraction = unit == "%" and len(fractions) > 0 and np.abs(fractions).max() <= 1
    values[in_unit] = measured / 100 if as_fraction else measured
    return [
        Message(
            "In column {name!r}, numbers were read without their {unit!r}: {cell} is {value:.15g}.",
            name=cells.name,
            unit=unit,
            cell=cells.cite(in_unit, 1),
            value=values[in_unit[0]],
        )
    ], "" if as_fraction else unit


def read_durations(cells: Cells) -> NDArray[np.float64]:
    """Seconds; NaN where a cell is not h:mm or h:mm:ss."""
    parts = cells.text.str.extract_groups(DURATION).struct.unnest().cast(pl.Float64).to_numpy()
    return np.asarray(parts[:, 0] * 3600 + parts[:, 1] * 60 + np.nan_to_num(parts[:, 2]))
