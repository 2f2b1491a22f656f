"""Dates as people write them, and as spreadsheets number them."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gabp.errors import InvalidInputError
from gabp.messages.message import Message
from gabp.tables.grid import Cells, Rows
from gabp.tables.names import DATE_NAME
from gabp.tables.options import DateOrder
from gabp.tables.spelling import DATE_FORMS, MONTHS, Kind, matches, narrow, to_floats

Dates = NDArray[np.datetime64]
Floats = NDArray[np.float64]

NO_DATE = np.datetime64("NaT", "ms")
MILLISECONDS_PER_DAY = 86_400_000
SERIAL_START = np.datetime64("1899-12-30", "ms")
LIKELY_SERIALS = (18_264, 73_051)  # 1950 to 2099
LAST_SHORT_YEAR = 49  # 49 is 2049, and 50 is 1950
ISO_FORMATS = {10: "%Y-%m-%d", 16: "%Y-%m-%d %H:%M", 19: "%Y-%m-%d %H:%M:%S"}  # by length
ORDER_WORDS = {"dmy": Message("day first"), "mdy": Message("month first"), "ymd": Message("year first")}


def read_dates(cells: Cells, order: DateOrder | None) -> tuple[Dates, list[str]]:
    """NaT where a cell is no date."""
    dates = numbered_dates(cells.numbers)
    notes: list[str] = []
    if len(numbered := np.flatnonzero(~np.isnat(dates))):
        day = str(dates[numbered[0]].astype("datetime64[D]"))
        notes.append(
            Message(
                "In column {name!r}, numbers were read as dates (option: types): {numbered} is {day}.",
                name=cells.name,
                numbered=cells.cite(numbered, 1),
                day=day,
            )
        )
    places = np.flatnonzero(cells.kinds == Kind.DATE.value)
    text = cells.text.gather(places)
    if len(text) and (iso := _read_iso(text)) is not None:
        dates[places] = iso
        return dates, notes
    text = narrow(text)
    for form in DATE_FORMS:
        if not (found := matches(text, form)).any():
            continue
        parts = text.filter(found).str.extract_groups(form).struct.unnest()
        if "first" in parts.columns:
            days, order = _ordered_days(cells, places[found], parts, order)
            notes.append(
                Message(
                    "Dates in column {name!r} were read {order} (option: date_order).",
                    name=cells.name,
                    order=ORDER_WORDS[order],
                )
            )
        else:
            days = _days(_part(parts, "year"), _month(parts), _part(parts, "day", 1))
        dates[places[found]] = days + _time_of_day(parts)
        if _part(parts, "zone_hour").any():
            notes.append(
                Message(
                    "Times with an offset in column {name!r} are kept in their own clock.", name=cells.name
                )
            )
        places, text = places[~found], text.filter(~found)
    return dates, notes


def holds_numbered_dates(name: str, numbers: Floats) -> bool:
    """Only its name tells a column of 43831 or 20200101 from any other numbers."""
    if not DATE_NAME.search(name):
        return False
    present = numbers[~np.isnan(numbers)]
    likely = (present >= LIKELY_SERIALS[0]) & ((present < LIKELY_SERIALS[1]) | (present > 1e7))
    return len(present) > 0 and bool((likely & ~np.isnat(numbered_dates(present))).all())


def numbered_dates(numbers: Floats) -> Dates:
    """Years (2020), spreadsheet days (43831), 202001, 20200131, and Unix time in seconds or milliseconds."""
    dates = np.full(len(numbers), NO_DATE)
    if np.isnan(numbers).all():
        return dates
    whole = numbers == np.floor(numbers)
    for low, high, scale, rest in ((1000, 3000, 10_000, 101), (180_000, 220_000, 100, 1), (1e7, 3e7, 1, 0)):
        found = whole & (numbers >= low) & (numbers < high)
        digits = numbers[found] * scale + rest
        dates[found] = _days(digits // 10_000, digits // 100 % 100, digits % 100)
    serial = (numbers >= 3000) & (numbers < 110_000)
    dates[serial] = SERIAL_START + np.rint(numbers[serial] * MILLISECONDS_PER_DAY).astype("timedelta64[ms]")
    for low, high, scale in ((3e8, 5e9, 1000), (3e11, 5e12, 1)):
        found = (numbers >= low) & (numbers < high)
        dates[found] = np.rint(numbers[found] * scale).astype(np.int64).astype("datetime64[ms]")
    return dates


def _read_iso(text: pl.Series) -> Dates | None:
    """The commonest spelling needs no taking apart, which is several times slower."""
    form = ISO_FORMATS.get(len(text[0]))
    if form is None or not matches(text, "^[0-9]{4}-").all():
        return None
    parsed = text.str.to_datetime(
        form.replace(" ", "T") if "T" in text[0] else form, time_unit="ms", strict=False, cache=False
    )
    return None if parsed.has_nulls() else parsed.to_numpy()


def _part(parts: pl.DataFrame, name: str, default: float = 0) -> Floats:
    if name not in parts.columns:
        return np.full(parts.height, default, float)
    return np.nan_to_num(to_floats(parts[name].str.replace(",", ".", literal=True)), nan=default)


def _month(parts: pl.DataFrame) -> Floats:
    if "name" in parts.columns:
        names = parts["name"].str.to_lowercase().str.slice(0, 3)
        return to_floats(names.replace_strict(MONTHS, range(1, 13), default=0))
    return _part(parts, "quarter") * 3 - 2 if "quarter" in parts.columns else _part(parts, "month")


def _days(year: Floats, month: Floats, day: Floats) -> Dates:
    year = np.where(year < 100, year + np.where(year > LAST_SHORT_YEAR, 1900, 2000), year)
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype(np.int64)
    real = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    return np.where(real, days.astype("datetime64[ms]"), NO_DATE)


def _time_of_day(parts: pl.DataFrame) -> NDArray[np.timedelta64]:
    hour, minute, second = (_part(parts, name) for name in ("hour", "minute", "second"))
    real = (hour <= 24) & (minute < 60) & (second < 61)
    if "half" in parts.columns:
        hour = np.where(matches(parts["half"], "."), hour % 12 + 12 * matches(parts["half"], "[pP]"), hour)
    time = np.rint((hour * 3600 + minute * 60 + second) * 1000).astype("timedelta64[ms]")
    return np.where(real, time, np.timedelta64("NaT", "ms"))


def _ordered_days(
    cells: Cells, places: Rows, parts: pl.DataFrame, order: DateOrder | None
) -> tuple[Dates, DateOrder]:
    first, middle, last = (_part(parts, name) for name in ("first", "middle", "year"))
    readings: dict[DateOrder, Dates] = {
        "dmy": _days(last, middle, first),
        "mdy": _days(last, first, middle),
        "ymd": _days(first, middle, last),
    }
    if order:
        return readings[order], order
    # Nobody writes the month first with dots.
    if (parts["mark"] == ".").all():
        del readings["mdy"]
    real = {name: ~np.isnat(days) for name, days in readings.items()}
    best = max(readings, key=lambda name: real[name].sum())
    for rival, days in readings.items():
        differ = real[rival] & (days != readings[best])
        if not differ.any():
            continue
        tied = real[rival].sum() == real[best].sum()
        if "ymd" in (rival, best):
            # Nearly any dd/mm/yy is also a yy/mm/dd, but then its dates scatter over decades.
            in_doubt = tied and np.ptp(days[real[rival]]) < np.ptp(readings[best][real[best]])
        else:
            in_doubt = tied or (real[rival] & ~real[best]).any()
        if in_doubt:
            proof = real[rival] & ~real[best]
            example = cells.cite(places[proof if proof.any() else differ], 1)
            raise InvalidInputError(
                "Dates in column {name!r} could be {first} or {second}, as {example} shows. Set "
                "date_order to {best!r} or {rival!r}, or the column's type to text.",
                "date_order",
                name=cells.name,
                first=ORDER_WORDS[best],
                second=ORDER_WORDS[rival],
                example=example,
                best=best,
                rival=rival,
            )
    return readings[best], best
