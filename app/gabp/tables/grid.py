"""The cells of a file before any table is found in them. Every format is turned into this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, time, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gabp.messages.message import Message, listed, plural
from gabp.tables.names import encodable, quoted
from gabp.tables.spelling import Kind, classify, to_floats

Rows = NDArray[np.intp]

FEW_CELLS = 1000
SHORTEST_PIECE = 1000  # on average; shorter ones are quicker to join than to search


class Pieces:
    """One long series, left in the pieces that polars read it in: joining them takes as long as reading."""

    def __init__(self, parts: Sequence[pl.Series]) -> None:
        self.chunks = [chunk for part in parts for chunk in part.get_chunks() if len(chunk)]
        if sum(map(len, self.chunks)) < SHORTEST_PIECE * len(self.chunks):
            self.chunks = [pl.concat(self.chunks, rechunk=True)]
        self.starts = np.cumsum([0, *map(len, self.chunks)])

    def gather(self, positions: Rows) -> pl.Series:
        """An absent cell is the empty string."""
        if len(positions) <= FEW_CELLS:
            # polars' own gather first goes over the whole piece.
            chunks = np.searchsorted(self.starts, positions, side="right") - 1
            places = zip(chunks.tolist(), (positions - self.starts[chunks]).tolist(), strict=True)
            return pl.Series([self.chunks[chunk][index] or "" for chunk, index in places], dtype=pl.String)
        if (np.diff(positions) < 0).any():
            order = np.argsort(positions)
            return self.gather(positions[order]).gather(np.argsort(order))
        bounds = np.searchsorted(positions, self.starts)
        parts = [
            self.chunks[chunk].gather(positions[bounds[chunk] : bounds[chunk + 1]] - self.starts[chunk])
            for chunk in np.flatnonzero(np.diff(bounds))
        ]
        return pl.concat(parts, rechunk=True).fill_null("")


@dataclass(frozen=True, eq=False)
class Grid:
    text: Pieces  # all cells, one column after another; `strides` finds a cell
    strides: tuple[int, int]
    kinds: NDArray[np.uint8]  # (rows, columns)
    numbers: NDArray[np.float64]  # (rows, columns); NaN unless the cell is a plain number
    stored: NDArray[np.bool_]  # (rows, columns); the file holds a number here, not its spelling
    origin: tuple[int, int] = (0, 0)  # how many rows and columns of the file come before the grid
    transposed: bool = False
    delimiter: str | None = None
    fields: NDArray[np.integer] | None = None  # (rows,) how many cells each line of a text file has

    def texts(self, rows: Any, columns: Any) -> pl.Series:
        """The cells at `rows` and `columns`, which broadcast like NumPy indices."""
        positions = np.asarray(rows) * self.strides[0] + np.asarray(columns) * self.strides[1]
        return self.text.gather(positions.ravel())

    def row_text(self, row: int) -> list[str]:
        cells = self.texts(row, np.arange(self.kinds.shape[1]))
        return [cell.strip() if kind else "" for cell, kind in zip(cells, self.kinds[row], strict=True)]

    def first_texts(self, rows: Rows) -> pl.Series:
        """The first cell that is not empty in each of `rows`."""
        return self.texts(rows, (self.kinds[rows] != Kind.EMPTY).argmax(axis=1)).str.strip_chars()

    def transpose(self) -> "Grid":
        return replace(
            self,
            strides=self.strides[::-1],
            kinds=self.kinds.T,
            numbers=self.numbers.T,
            stored=self.stored.T,
            origin=self.origin[::-1],
            transposed=not self.transposed,
            fields=None,
        )

    def name_rows(self, rows: Rows | Sequence[int]) -> str:
        """Rows as the user sees them: "row 3" or "rows 1-4, 9"."""
        numbers = np.asarray(rows) + self.origin[0] + 1
        breaks = np.flatnonzero(np.diff(numbers) != 1)
        runs = zip(numbers[np.r_[0, breaks + 1]].tolist(), numbers[np.r_[breaks, -1]].tolist(), strict=True)
        spans = [str(first) if first == last else f"{first}-{last}" for first, last in runs]
        if self.transposed:
            return plural("column {numbers}", "columns {numbers}", len(numbers), numbers=listed(spans, 20))
        return plural("row {numbers}", "rows {numbers}", len(numbers), numbers=listed(spans, 20))

    def cite(self, row: int, column: int) -> str:
        return Message("{cell} in {row}", cell=quoted(self.texts(row, column)[0]), row=self.name_rows([row]))


@dataclass(frozen=True, eq=False)
class Cells:
    """One column of the table, still as it was written."""

    grid: Grid
    rows: Rows
    position: int
    name: str
    kinds: NDArray[np.uint8]

    @cached_property
    def text(self) -> pl.Series:
        return self.grid.texts(self.rows, self.position)

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        numbers = self.grid.numbers[:, self.position][self.rows]
        numbers[self.kinds == Kind.EMPTY.value] = np.nan
        return numbers

    @property
    def stored(self) -> NDArray[np.bool_]:
        return self.grid.stored[:, self.position][self.rows]

    def cite(self, found: Rows, most: int = 5) -> str:
        """Some cells and their places: "'abc' in row 5, 'x' in row 9"."""
        cited = [self.grid.cite(row, self.position) for row in self.rows[found[:most]]]
        return listed(cited, most, len(found) if most > 1 else 1)


def grid_from_text(text: pl.Series, shape: tuple[int, int]) -> Grid:
    return _grid([text], to_floats(text), np.zeros(len(text), bool), shape)


def grid_from_frame(frame: pl.DataFrame) -> Grid:
    """`frame` has only string columns, which polars reads side by side."""
    numbers = frame.select(pl.all().cast(pl.Float64, strict=False)).to_numpy(order="fortran", writable=True)
    return _grid(frame.get_columns(), numbers.ravel(order="F"), np.zeros(numbers.size, bool), frame.shape)


def grid_from_values(columns: Sequence[Sequence[Any]]) -> Grid:
    """`columns` are equally long, and hold text, numbers, dates and None."""
    cells = [cell for column in columns for cell in column]
    floats = pl.Series([cell if type(cell) is float else None for cell in cells], dtype=pl.Float64)
    words = pl.Series([None if type(cell) is float else _spell(cell) for cell in cells], dtype=pl.String)
    text = floats.fill_nan(None).cast(pl.String).str.strip_suffix(".0").fill_null(words).rechunk()
    numbers = to_floats(text)
    return _grid([text], numbers, floats.is_not_null().to_numpy(), (len(columns[0]), len(columns)))


def grid_from_rows(rows: Sequence[Sequence[Any]]) -> Grid:
    width = max(map(len, rows))
    padded = (row if len(row) == width else [*row, *[None] * (width - len(row))] for row in rows)
    return grid_from_values(list(zip(*padded, strict=True)))


def _spell(cell: Any) -> str | None:
    if cell is None:
        return None
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    return cell.isoformat() if isinstance(cell, date | time) else encodable(str(cell))


def _grid(
    parts: list[pl.Series], numbers: NDArray[np.float64], stored: NDArray[np.bool_], shape: tuple[int, int]
) -> Grid:
    text = Pieces(parts)
    kinds = np.full(len(numbers), Kind.NUMBER, np.uint8)
    odd = np.flatnonzero(~np.isfinite(numbers))
    kinds[odd], numbers[odd] = classify(text.gather(odd))
    return Grid(
        text,
        strides=(1, shape[0]),
        kinds=kinds.reshape(shape, order="F"),
        numbers=numbers.reshape(shape, order="F"),
        stored=stored.reshape(shape, order="F"),
    )
