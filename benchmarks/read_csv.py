"""Reading and storing a simulated CSV of 20 columns, against pandas.read_csv told all about the file."""

import io
from functools import partial
from typing import Any

import numpy as np
import pandas

from gabp.tables.read import read_table
from gabp.tables.storage import table_to_bytes
from measuring import print_table, race


def simulated(rows: int) -> pandas.DataFrame:
    values = np.random.default_rng(0).normal(50, 20, (rows, 20)).round(4)
    return pandas.DataFrame(values, columns=[f"x{column}" for column in range(20)])


def cases() -> list[tuple[str, bytes, dict[str, Any]]]:
    frame = simulated(100_000)
    clean = frame.to_csv(index=False).encode()
    header, body = clean.split(b"\n", 1)
    mixed = frame.assign(
        x0=pandas.date_range("2020-01-01", periods=len(frame), freq="h"),
        x1=np.resize(["new", "worn", "broken"], len(frame)),
    )
    messy = "Trial 2\n\n" + clean.decode().replace(",", ";").replace(".", ",").replace("x", "温度")
    return [
        ("1,000 rows", simulated(1000).to_csv(index=False).encode(), {}),
        ("100,000 rows", clean, {}),
        ("1,000,000 rows", header + b"\n" + body * 10, {}),
        ("100,000 rows with dates and classes", mixed.to_csv(index=False).encode(), {"parse_dates": ["x0"]}),
        (
            "100,000 rows: GBK, title, semicolons, decimal commas",
            messy.encode("gbk"),
            {"sep": ";", "decimal": ",", "skiprows": 2, "encoding": "gbk"},
        ),
    ]


def with_gabp(data: bytes) -> bytes:
    return table_to_bytes(read_table(data))


def with_pandas(data: bytes, settings: dict[str, Any]) -> pandas.DataFrame:
    return pandas.read_csv(io.BytesIO(data), **settings)


def main() -> None:
    lines = []
    for name, data, settings in cases():
        np.testing.assert_allclose(
            read_table(data).columns[-1].values, with_pandas(data, settings).iloc[:, -1]
        )
        best = race({"gabp": partial(with_gabp, data), "pandas": partial(with_pandas, data, settings)})
        ours, theirs = best["gabp"][0], best["pandas"][0]
        lines.append([name, f"{ours * 1000:,.1f}", f"{theirs * 1000:,.1f}", f"{ours / theirs:.2f}"])
    print_table(["File", "gabp, read and stored (ms)", "pandas.read_csv (ms)", "Ratio"], lines)


if __name__ == "__main__":
    main()
