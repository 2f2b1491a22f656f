"""Tables from and to rows, arrays, stored bytes, summaries and files for download."""

import csv
import io
import subprocess
import sys
from datetime import datetime

import numpy as np
import openpyxl
import pandas
import pytest

from gabp.errors import InvalidInputError
from gabp.tables.read import read_table
from gabp.tables.records import table_from_columns, table_from_rows, table_to_rows
from gabp.tables.storage import table_from_bytes, table_to_bytes
from gabp.tables.summary import summarise
from gabp.tables.write import write_table

ROWS = [
    {"强度": 0.1 + 0.2, "kind": "磨损", "day": "2020-01-31"},
    {"强度": None, "kind": None, "day": None},
    {"强度": -1.5e-300, "kind": "a,b", "day": "1850-02-01"},
]


def test_rows_are_typed_like_a_file():
    rows = [{"x": "1,234.5", "m": {"k": True}, "s": "a\0\ud800"}, {"X ": 2, "s": "NA"}]
    assert table_to_rows(table_from_rows(rows)) == [
        {"x": 1234.5, "m.k": "true", "s": "a\ufffd"},
        {"x": 2, "m.k": None, "s": "NA"},
    ]


def test_with_expected_types_every_row_is_kept():
    expected = {"code": "text", "x": "number"}
    objects = [{"code": "007", "x": 1}, {}, {"code": 7.0, "x": "2"}, {"code": "Total", "x": 3}]
    lists = [[row.get("code"), row.get("x")] for row in objects]
    for rows in (objects, lists, [["code", "x"], *lists]):
        read = table_to_rows(table_from_rows(rows, expected=expected))
        assert [tuple(row.values()) for row in read] == [("007", 1), (None, None), ("7", 2), ("Total", 3)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "no rows"),
        ([{}], "no columns"),
        ([[]], "no columns"),
        ([{"x": 1}, [1]], "all objects or all lists"),
        ([{"x": 1}, {"x": [1]}], "'x' of row 2 holds a list"),
        ([[1], [1, 2]], "Row 2 has 2 values"),
        ([{"x": "abc"}], "'abc' in row 1"),
    ],
)
def test_bad_rows_are_refused(rows, message):
    with pytest.raises(InvalidInputError, match=message):
        table_from_rows(rows, expected={"x": "number"})


def test_plain_values_need_no_file_reader():
    script = (
        "import sys; from gabp.tables import records, storage, summary;"
        "summary.summarise(records.table_from_rows([{'x': 1, 'k': 'a'}], expected={'k': 'text'}));"
        "print('polars' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_data_frame_columns_keep_their_types():
    frame = pandas.DataFrame(
        {
            "date": [20200131, 20200201],
            "whole": pandas.array([1, None], "Int64"),
            "flag": pandas.array([True, None], "boolean"),
            "code": pandas.array(["007", None], "string"),
            "grade": pandas.Categorical([3, None]),
            "mixed": [2.0, "NA"],
            "local": pandas.to_datetime(["2020-01-01T08:00+08:00", None]),
            "plain": pandas.to_datetime(["2020-01-01 10:00", None]),
        }
    )
    first, second = table_to_rows(table_from_columns(dict(frame.items())))
    assert list(first.values()) == [20200131, 1, 1, "007", "3", "2", "2020-01-01", "2020-01-01T10:00:00"]
    assert list(second.values()) == [20200201, None, None, None, None, "NA", None, None]
    assert table_from_columns({"x": ["a", np.nan]}).columns[0].labels == ("a",)


@pytest.mark.parametrize("columns", [{"x": [1, np.inf]}, {"x": np.eye(2)}, {"x": [1], "y": [1, 2]}])
def test_bad_arrays_are_refused(columns):
    with pytest.raises(InvalidInputError):
        table_from_columns(columns)


def test_storage_keeps_every_value_and_note():
    table = table_from_rows([*ROWS, {"强度": "lost"}])
    again = table_from_bytes(table_to_bytes(table))
    assert table_to_rows(again, 0, 3) == ROWS
    assert again.notes == table.notes != ()


def test_the_first_storage_format_stays_readable():
    header = (
        b'{"version": 1, "rows": 1, "notes": ["n"], '
        b'"columns": [{"name": "k", "type": "text", "labels": ["a", "b"]},'
        b'{"name": "x", "type": "number", "labels": []}, {"name": "d", "type": "date", "labels": []}]}'
    ).ljust(256)
    values = bytes.fromhex("0100000000000000 000000000000f83f 005c260500000000")
    data = b"GABPTBL\n" + (256).to_bytes(8, "little") + header + values
    assert table_to_rows(table_from_bytes(data)) == [{"k": "b", "x": 1.5, "d": "1970-01-02"}]
    for bad, message in (
        (data[:-1], "damaged"),
        (data.replace(b'n": 1', b'n": 9'), "Upgrade"),
        (b"", "not"),
    ):
        with pytest.raises(InvalidInputError, match=message):
            table_from_bytes(bad)


def test_summary():
    summary = summarise(table_from_rows(ROWS + ROWS[:1]))
    number, text, day = summary.columns
    assert (summary.rows, summary.preview[:3]) == (4, ROWS)
    assert (number.min, number.max, number.missing, number.distinct) == (-1.5e-300, 0.1 + 0.2, 1, 2)
    assert number.mean == pytest.approx(0.2)
    assert (text.type, text.categories) == ("text", ["磨损", "a,b"])
    assert (day.type, day.min, day.max) == ("date", "1850-02-01", "2020-01-31")


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_written_files_read_back_exactly(format):
    rows = [{"id": float(number), **row} for number, row in enumerate(ROWS)]
    assert table_to_rows(read_table(write_table(table_from_rows(rows), format))) == rows


def test_text_cannot_become_a_formula():
    table = table_from_columns({"=name": ["=1+1", "@SUM(A1)", "-2+3", "-1"], "x": [-1.5, 2, 3, 4]})
    data = write_table(table, "csv")
    assert data.startswith(b"\xef\xbb\xbf")
    names, numbers = zip(*csv.reader(io.StringIO(data.decode("utf-8-sig"))), strict=True)
    assert (names, numbers[1]) == (("'=name", "'=1+1", "'@SUM(A1)", "'-2+3", "-1"), "-1.5")
    cells = openpyxl.load_workbook(io.BytesIO(write_table(table, "xlsx"))).active["A"]
    assert [(cell.value, cell.data_type) for cell in cells[:2]] == [("=name", "s"), ("=1+1", "s")]


def test_a_long_workbook_keeps_its_rows_and_markup_stays_text():
    labels = ["<r></r></is><f>1</f><is><r></r>", "{=1}"] * 1001
    data = write_table(table_from_columns({"n": np.arange(2002), "label": labels}), "xlsx")
    assert list(openpyxl.load_workbook(io.BytesIO(data)).active.values)[1:] == list(enumerate(labels))


def test_dates_are_dates_in_a_workbook():
    table = table_from_columns({"t": [datetime(2020, 1, 31, 8, 30)]})
    assert openpyxl.load_workbook(io.BytesIO(write_table(table, "xlsx"))).active["A2"].value == datetime(
        2020, 1, 31, 8, 30
    )
