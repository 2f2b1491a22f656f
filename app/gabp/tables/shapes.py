"""What each row of a grid looks like beside the usual row: data, a heading, a note or a total."""

import numpy as np
from numpy.typing import NDArray

from gabp.tables.grid import Grid, Rows
from gabp.tables.numbers import FEW_VALUES
from gabp.tables.spelling import Kind, is_value, matches

SAMPLED_ROWS = 2000
NOTE = (
    r"(?i)^(#[^0-9a-z]|#$|```|//|[*※†]|(notes?|sources?|remarks?|comments?|data source)\b\s*\d*\s*[:：]"
    r"|(注|备注|说明|注释|注意|来源|数据来源|资料来源|单位|制表人?)\s*\d*\s*[:：])"
)
_QUALIFIER = r"\s*([(（].*[)）])?\s*[:：.]?$"
TOTAL = r"(?i)^((grand |sub-?)?totals?|sum|summe|gesamt|[合总小累共]\s*计|总和|求和|汇总)" + _QUALIFIER
STATISTIC = (
    r"(?i)^(mean|average|avg|median|min|max|minimum|maximum|std|stdev|sd|std\.? ?dev|standard deviation"
    r"|variance|count|平均[值数]?|均值|中位数|最[大小]值?|标准差|方差)" + _QUALIFIER
)


class RowShapes:
    """In a column of numbers or dates, each cell is a *value* or, if it is anything else, a *clash*."""

    def __init__(self, grid: Grid, start: int, stop: int) -> None:
        """The usual row is learnt between `start` and `stop`."""
        self.grid = grid
        self.width = _count(grid.kinds != Kind.EMPTY.value)
        used = start + np.flatnonzero(self.width[start:stop])
        sample = used[:: 1 + len(used) // SAMPLED_ROWS]
        widths = np.sort(self.width[sample])
        # The width of the row that the median cell is in; titles and notes have few cells.
        self.usual_width = int(widths[np.searchsorted(np.cumsum(widths), widths.sum() / 2)])
        self.wide = self.width * 2 > self.usual_width

        usual = self._usual_kinds(sample[self.wide[sample]])
        self.valued = usual != Kind.WORD
        kinds, usual = grid.kinds[:, self.valued], usual[self.valued]
        fits = (kinds == usual) | (kinds == Kind.NUMBER.value)
        self.values = _count(fits)
        self.clashes = _count(kinds > Kind.GAP.value) - self.values
        self.data = self.wide & ((self.values > self.clashes) if self.valued.any() else True)
        self.data[:start] = self.data[stop:] = False

    def _usual_kinds(self, rows: Rows) -> NDArray[np.uint8]:
        usual = np.full(self.grid.kinds.shape[1], Kind.WORD, np.uint8)
        bearing = np.flatnonzero(is_value(self.grid.kinds[rows]).any(axis=1))
        if not len(bearing) or (len(bearing) * 4 < len(rows) and len(rows) > 20):
            return usual
        rows = rows[bearing[0] : bearing[-1] + 1]
        kinds = self.grid.kinds[rows]
        choices = np.array([Kind.NUMBER, Kind.DATE, Kind.MEASURE, Kind.WORD], np.uint8)
        counts = np.array([(kinds == kind).sum(axis=0) for kind in choices])
        written = counts.sum(axis=0)
        # Remarks beside the table say nothing about its rows.
        usual = np.where(written * 3 >= written.max(), choices[counts.argmax(axis=0)], usual)
        for column in np.flatnonzero((usual != Kind.WORD) & ((written - counts.max(axis=0)) * 20 > written)):
            text = self.grid.texts(rows, column)
            fitting = kinds[:, column] == usual[column]
            others = text.filter(~fitting & (kinds[:, column] > Kind.GAP))
            # Classes such as 2, 4, more.
            if text.filter(fitting).n_unique() <= FEW_VALUES and len(others) >= 3 * others.n_unique():
                usual[column] = Kind.WORD
        return usual

    def starts_with(self, rows: Rows, pattern: str) -> NDArray[np.bool_]:
        return matches(self.grid.first_texts(rows), pattern) if len(rows) else np.zeros(0, bool)

    def recurs(self, row: int) -> bool:
        """Whether the words of `row` are categories that the rows of data below it have too."""
        below = row + 1 + np.flatnonzero(self.data[row + 1 :])[:SAMPLED_ROWS]
        columns = np.flatnonzero(~self.valued & (self.grid.kinds[row] != Kind.EMPTY))[:50]
        again = [self.grid.texts(below, column) == self.grid.texts(row, column)[0] for column in columns]
        # Files that were joined repeat the whole header.
        whole = np.all(again, axis=0) if len(again) > 2 else False
        found = sum((cells.to_numpy() & ~np.asarray(whole)).any() for cells in again)
        return bool(found and found * 2 >= len(columns))

    def notes_among(self, rows: Rows) -> NDArray[np.bool_]:
        width, values, clashes = self.width[rows], self.values[rows], self.clashes[rows]
        narrow = width * 2 < self.usual_width
        found: NDArray[np.bool_] = narrow & ((clashes > 0) | ((values == 0) & (width == 1)))
        found |= (width == 1) & (clashes == 1) & (self.usual_width > 1)
        unsure = np.flatnonzero((values == 0) & ((clashes > 0) | (width < self.usual_width)))
        found[unsure] |= self.starts_with(rows[unsure], NOTE)
        return found

    def totals_among(self, rows: Rows, statistics: bool) -> NDArray[np.bool_]:
        """Rows labelled as totals. "Average" can be a class, so it counts only as a clash or, with
        `statistics`, where it occurs once and at the end."""
        found = np.zeros(len(rows), bool)
        kinds = self.grid.kinds
        for column in np.flatnonzero((kinds[rows[-SAMPLED_ROWS:]] != Kind.EMPTY).any(axis=0))[:2]:
            worded = np.flatnonzero((kinds[:, column][rows] == Kind.WORD.value) & (self.values[rows] > 0))
            if not len(worded):
                continue
            labels = self.grid.texts(rows[worded], column).str.strip_chars()
            total, statistic = matches(labels, TOTAL), matches(labels, STATISTIC)
            if self.valued[column]:
                found[worded[total | statistic]] = True
                continue
            # Only a row's first cell is its label.
            leading = ~kinds[rows[worded], :column].any(axis=1)
            at_end = worded + np.arange(len(worded))[::-1] == len(rows) - 1
            if total.sum() * 4 <= len(rows) or total.sum() == 1:
                found[worded[total & leading]] = True
            if statistics and statistic.any() and len(rows) - statistic.sum() > 5:
                lone = total | (statistic & labels.is_unique().to_numpy())
                found[worded[np.logical_and.accumulate((lone & leading & at_end)[::-1])[::-1]]] = True
        return found


def _count(cells: NDArray[np.bool_]) -> NDArray[np.int32]:
    return np.asarray(cells.sum(axis=1, dtype=np.int32))
