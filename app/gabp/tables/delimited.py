"""CSV, TSV and text set out with spaces, as a grid."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gabp.errors import InvalidInputError
from gabp.messages.message import Message
from gabp.tables.grid import Grid, grid_from_frame, grid_from_text
from gabp.tables.options import ReadLimits, ReadOptions
from gabp.tables.spelling import Kind, classify, is_value

SPACES = " "
ONE_COLUMN = "\x1f"  # a delimiter that no text has
CANDIDATES = ("\t", ";", ",", "|", "，", "；", SPACES)  # the earlier one wins a tie
NAMES = {"\t": Message("tab"), SPACES: Message("space"), ",": Message("comma"), ";": Message("semicolon")}
SPACES_HANDICAP = 0.25  # spaces also occur inside the cells of other files
SAMPLE_CHARACTERS = 100_000
SAMPLE_LINES = 200
SAMPLE_CELLS = 1000
MOSTLY = 0.8
SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*(?=\r?\n)', re.IGNORECASE)
MATLAB_MATRIX = re.compile(r"\s*+(?:\w++ *= *)?\[([-+0-9.,;eENaIinf\s]++)\][;\s]*+")
QUOTED_CELL = re.compile(r'(?<![^\s,;|，；])"(?:[^"]|""){0,2000}+"')
SPACED_CELL = r""""[^"]*"|[0-9]{4}[-/][0-9]+[-/][0-9]+ [0-9]+:[0-9:.]+|\S+(?: [(\[（][^\s0-9]\S*[)\]）])?"""


def read_delimited(text: str, options: ReadOptions, limits: ReadLimits) -> tuple[Grid, list[str]]:
    if "\r" in text and re.search("\r(?!\n)", text):
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if matrix := MATLAB_MATRIX.fullmatch(text):
        text = re.sub(r";[ \t\r]*\n?", "\n", matrix[1])
    delimiter, notes = _given_delimiter(options.delimiter), list[str]()
    if declared := SEPARATOR_LINE.match(text):
        delimiter, text = delimiter or declared[1], text[declared.end() :]
    text = _without_padding(text) if delimiter in (None, "\t") else text
    if delimiter is None:
        delimiter = _find_delimiter(text, options)
        if delimiter not in (",", ONE_COLUMN):
            notes.append(
                Message(
                    "Cells were split at each {delimiter} (option: delimiter).",
                    delimiter=NAMES.get(delimiter, repr(delimiter)),
                )
            )
    text = _with_corner(text, delimiter)
    grid = _split_spaces(text, limits) if delimiter == SPACES else _split(text, delimiter, limits)
    if grid.kinds.shape[1] == 1 and '""' in text:
        # pandas writes a gap in a single column as "", to tell it from a blank line.
        grid.kinds[_quoted_blanks(text, len(grid.kinds))] = Kind.GAP
    return replace(grid, delimiter=delimiter), notes


def _without_padding(text: str) -> str:
    """Tabs that only line the cells up: without them, every line has a cell for each name."""
    if "\t\t" not in text[: text.find("\n") + 1 or None].strip():
        return text
    rows = [re.split("\t+", line.rstrip()) for line in text.split("\n") if line.strip()]
    if len({*map(len, rows)}) > 1 or _value_share(rows[0]):
        return text
    return re.sub("\t+", "\t", re.sub(r"\t+(?=\r?$)", "", text, flags=re.MULTILINE))


def _with_corner(text: str, delimiter: str) -> str:
    """R quotes the names of its rows, and leaves out the header cell above them."""
    lines = [re.sub('"[^"]*"', '"', line).strip() for line in text[:SAMPLE_CHARACTERS].split("\n", 3)[:3]]
    if len(lines) == 3 and all(line.startswith('"') for line in lines) and '"' + delimiter in lines[0]:
        names, first, second = (line.count(delimiter) for line in lines)
        if names + 1 == first == second:
            return f'""{delimiter}{text}'
    return text


def _quoted_blanks(text: str, rows: int) -> NDArray[np.intp]:
    return np.flatnonzero((_lines(text).head(rows).str.strip_chars() == '""').to_numpy())


def _given_delimiter(given: str | None) -> str | None:
    words = {name: delimiter for delimiter, name in NAMES.items()} | {"\\t": "\t", "whitespace": SPACES}
    delimiter = words.get(given.lower(), given) if given else None
    if delimiter and (len(delimiter) > 1 or delimiter in '"\r\n\0'):
        raise InvalidInputError("The delimiter must be one character, 'tab' or 'space'.", "delimiter")
    return delimiter


def _sample_lines(text: str) -> list[str]:
    """From the start and, as a preamble can be long, from further on. Quoted cells lose their delimiters."""
    head = text[:SAMPLE_CHARACTERS]
    if '"' in head:
        head = QUOTED_CELL.sub(lambda cell: re.sub(r'[\s,;|，；"]', "", cell[0]) or "-", head)
    lines = head.split("\n")
    if len(text) > SAMPLE_CHARACTERS and len(lines) > 1:
        lines.pop()
    lines = [line.rstrip("\r") for line in lines if line.strip()]
    middle = max(len(lines) // 2, SAMPLE_LINES // 4)
    return lines[: SAMPLE_LINES // 4] + lines[middle : middle + SAMPLE_LINES * 3 // 4]


def _value_share(cells: list[str]) -> float:
    """How much of the text is in cells that are numbers or dates."""
    text = pl.Series(cells[-SAMPLE_CELLS:], dtype=pl.String)
    lengths = text.str.strip_chars().str.len_chars().to_numpy()
    return float(lengths[is_value(classify(text)[0])].sum() / max(lengths.sum(), 1))


def _find_delimiter(text: str, options: ReadOptions) -> str:
    """The one that gives most lines the same number of cells, and most cells a value."""
    lines = _sample_lines(text)
    scores = {ONE_COLUMN: 0.0}
    for delimiter in CANDIDATES:
        highest = 2 - SPACES_HANDICAP * (delimiter == SPACES)
        if max(scores.values()) >= highest or not any(delimiter in line for line in lines):
            continue
        if delimiter == SPACES:
            rows = [re.findall(SPACED_CELL, line) for line in lines]
        else:
            rows = [line.split(delimiter) for line in lines]
        counts = Counter(map(len, rows))
        width = max(counts, key=lambda width: (counts[width] * min(width, 3), width))
        if width == 1:
            continue
        values = _value_share([cell for row in rows if len(row) == width for cell in row])
        if delimiter != SPACES or values:
            scores[delimiter] = counts[width] / len(rows) + values - SPACES_HANDICAP * (delimiter == SPACES)
    best = max(scores, key=scores.__getitem__)
    if best in (",", SPACES):
        # Under a single name, 1,5 and 1 234 are one number each.
        named_once = best not in lines[0].strip() and not any(
            best in line.strip() and re.search(r"[^\W\d]", line) and not _value_share([line])
            for line in lines[:20]
        )
        if (named_once or options.decimal == best) and _value_share(lines[1:]) > MOSTLY:
            return ONE_COLUMN
    return best


def _split(text: str, delimiter: str, limits: ReadLimits) -> Grid:
    data = text.encode()
    lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))) + (not text.endswith("\n"))
    limits.check_grid(lines, 1)
    width = max((line.count(delimiter) + 1 for line in _sample_lines(text)), default=1)
    limits.check_grid(lines, width)
    # polars is fast, but knows only one-byte delimiters and quotes that are where they should be.
    if delimiter.isascii() and width <= limits.max_columns and not ('"' in text and f'{delimiter} "' in text):
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=delimiter,
                schema={str(position): pl.String for position in range(width)},
                missing_columns="insert",
                raise_if_empty=False,
            )
        except pl.exceptions.PolarsError:
            pass
        else:
            if frame.height == lines:
                return replace(grid_from_frame(frame), fields=_count_fields(text, delimiter, frame))
    limits.check_cells(text.count(delimiter))
    rows = list(_records(text, delimiter))
    cells = pl.Series(list(chain.from_iterable(rows)), dtype=pl.String)
    return _ragged_grid(cells, np.fromiter(map(len, rows), int), limits)


def _count_fields(text: str, delimiter: str, frame: pl.DataFrame) -> NDArray[np.integer]:
    """polars does not tell an empty last cell from an absent one."""
    fields = np.full(frame.height, frame.width)
    unsure = np.flatnonzero(frame.to_series(-1).is_null().to_numpy())
    if len(unsure):
        lines = _lines(text).gather(unsure).str.replace_all('"[^"]*"', "")
        fields[unsure] = lines.str.count_matches(delimiter, literal=True).to_numpy() + 1
    return fields


def _lines(text: str) -> pl.Series:
    return pl.Series([text]).str.split("\n")[0]  # type: ignore[no-any-return]


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    # A quote that is never closed swallows this last line along with the rest of the file.
    end = "\0"
    lines = chain(io.StringIO(text.replace("\r\n", "\n").removesuffix("\n") + "\n"), [end])
    count = 0
    try:
        for record in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
            if record == [end]:
                return
            if record and record[-1].endswith(end):
                break
            count += 1
            yield record
    except csv.Error:
        pass
    raise InvalidInputError(
        "Row {row} has a quotation mark that is never closed, or a cell of more than {limit:,} characters.",
        row=count + 1,
        limit=csv.field_size_limit(),
    )


def _split_spaces(text: str, limits: ReadLimits) -> Grid:
    limits.check_grid(text.count("\n"), 1)
    # NumPy and MATLAB write their header as a comment.
    lines = _lines(text).str.replace(r"^\s*[#%]\s+", "#")
    if ";" in text:  # the rows of a matrix copied from MATLAB
        lines = lines.str.replace(r";\s*$", "")
    cells = lines.str.extract_all(SPACED_CELL)
    counts = cells.list.len().to_numpy()
    width = np.bincount(counts[counts > 0], minlength=1).argmax()
    # Where cells have spaces in them, wider gaps set the columns apart.
    rows = cells.to_frame("narrow").with_columns(wide=lines.str.extract_all(r"\S+(?: \S+)*"))
    chosen = pl.when((pl.col("narrow").list.len() != width) & (pl.col("wide").list.len() == width))
    cells = rows.select(chosen.then("wide").otherwise("narrow")).to_series()
    fields = cells.list.len().to_numpy().astype(int)
    return _ragged_grid(cells.filter(fields > 0).explode().str.strip_chars('"'), fields, limits)


def _ragged_grid(cells: pl.Series, fields: NDArray[np.integer], limits: ReadLimits) -> Grid:
    """`cells` has one line after another, and `fields` the length of each."""
    width = max(int(fields.max()), 1)
    limits.check_grid(len(fields), width)
    columns = np.arange(width)[:, None]
    # (columns, rows); past the end of its line, a cell is the None after all the others
    positions = np.where(columns < fields, np.cumsum(fields) - fields + columns, len(cells))
    text = cells.extend_constant(None, 1).gather(positions.ravel()).rechunk()
    return replace(grid_from_text(text, (len(fields), width)), fields=fields)
