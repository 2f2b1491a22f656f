"""What ties a table's rows together: repeated settings, a unit that was measured several times, or time."""

import re
from collections.abc import Sequence

import numpy as np

from gabp.core.arrays import Indices
from gabp.tables.table import Column

_UNITS = (
    "specimen|sample|subject|patient|person|participant|animal|individual|tree|plant|plot|machine|device|unit"
    "|engine|motor|bearing|battery|cell|tool|vehicle|bus|car|batch|lot|heat|station|site|well|borehole|group|run"
)
_UNIT_NAME = re.compile(
    rf"^({_UNITS})[\s_.-]?(id|no\.?|nr|number|name|code|#)?$|(^|[\s_.])id$|(?-i:[a-z]I[Dd]$)"
    r"|^(试件|试样|样品|样本|设备|机器|机组|患者|病人|个体|批次|站点|台站|测站|车辆|电池|刀具|钻孔)名?称?$"
    r"|(编号|批号|井号|车号|炉号|站号|孔号|组号)$",
    re.IGNORECASE,
)
_CODE = re.compile(r"\D{1,12}\d+")  # such as T07
_NOT_THE_ROWS_TIME = re.compile(r"birth|born|dob|built|expir|due|出生|生日|建成|到期", re.IGNORECASE)
# The weaker the sign that a column names units, the more distinct values it must have.
NAMED_UNITS, CODED_UNITS, UNNAMED_UNITS = 4, 8, 15
ROWS_PER_UNIT, LATEST_FIRST_NUMBER = 1.25, 3
FEWEST_SETTINGS = 8
FEWEST_TIMES = 5
YEARS = (1500, 2200)
NEARLY_ALL = 0.9  # the share of distinct values in a column that names or times the rows, slips allowed
COARSE_REPEATS = 0.5  # the share of rows that repeat another by chance, from which new rows would too
EVEN_REPEATS = 0.3  # the variation of the counts, below which the repeats were planned


def codes(*columns: Column) -> Indices:
    """Equal for rows that are equal in all these columns, and ordered as their values are."""
    found = np.zeros(len(columns[0].values), np.intp)
    for column in columns:
        own = np.unique(column.values, return_inverse=True)[1]
        found = np.unique(found * len(own) + own, return_inverse=True)[1]
        if found.max() + 1 == len(found):
            break
    return found


def _repeating_share(settings: Indices) -> float:
    return float((np.bincount(settings)[settings] > 1).mean())


def has_repeats(inputs: Sequence[Column]) -> bool:
    """Whether rows share their inputs because they were measured again, and not because few inputs exist."""
    counts = np.bincount(codes(*inputs))
    if counts.max() == 1 or len(counts) < FEWEST_SETTINGS:
        return False
    if counts.std() < EVEN_REPEATS * counts.mean() and any(one.type == "number" for one in inputs):
        return True
    rng = np.random.default_rng(0)
    shuffled = [one.take(rng.permutation(len(one.values))) for one in inputs]
    return _repeating_share(codes(*shuffled)) < COARSE_REPEATS


def is_named_unit(column: Column) -> bool:
    return bool(_UNIT_NAME.search(column.name.strip()))


def _unit_count(column: Column, others: Sequence[Column]) -> int:
    """How many units the column names; 0 if it does not look like a column of units."""
    if column.type == "date" or (column.type == "number" and (column.values[~column.gaps] % 1).any()):
        return 0
    own = codes(column)
    count = int(own.max()) + 1
    if len(own) < ROWS_PER_UNIT * count or count < NAMED_UNITS:
        return 0
    if is_named_unit(column) or (
        count >= CODED_UNITS and column.labels and all(map(_CODE.fullmatch, column.labels))
    ):
        return count
    if count < UNNAMED_UNITS:
        return 0
    in_blocks = np.count_nonzero(np.diff(own)) < count
    # A unit's own properties, such as a patient's sex, never change within it.
    nests = (one is not column and codes(one).any() and codes(column, one).max() < count for one in others)
    if column.type == "number":  # Serial numbers, of which some may have dropped out.
        serial = column.values[0] <= LATEST_FIRST_NUMBER and np.nanmax(column.values) <= 2 * count
        return count if in_blocks and (serial or any(nests)) else 0
    return count if in_blocks or any(nests) else 0


def find_unit(candidates: Sequence[Column], others: Sequence[Column]) -> Column | None:
    counts = {column: count for column in candidates if (count := _unit_count(column, others))}
    return max(counts, key=lambda column: (is_named_unit(column), counts[column]), default=None)


def find_row_time(times: Sequence[Column]) -> Column | None:
    """Of the columns that hold times, the finest that says when each row was recorded."""
    counts = {one: int(codes(one).max()) + 1 for one in times if not _NOT_THE_ROWS_TIME.search(one.name)}
    return max((one for one in counts if counts[one] >= FEWEST_TIMES), key=counts.__getitem__, default=None)


def group_codes(column: Column) -> Indices:
    """A row whose group is not known is a group of its own."""
    return np.where(column.gaps, len(column.values) + np.arange(len(column.values)), codes(column))


def time_codes(column: Column) -> Indices:
    """A row whose time is not known counts as the earliest."""
    return np.where(column.gaps, 0, codes(column))
