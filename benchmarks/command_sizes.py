"""The command and the Python library, each at a usual size and at ten times that, on simulated tables.

A command's time includes starting Python. `--scale 0.1` is a quick look.
"""

import argparse
import io
import os
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable, Iterable
from contextlib import chdir
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas
import polars
import xlwt
from scipy.io import savemat

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from gabp import Client, GABPRegressor, export, save_model
from gabp.model.exports import FORMATS
from gabp.tables.records import table_from_columns
from gabp.tables.write import write_table
from support.server import GABP, Server

Measured = tuple[float, float | None]  # seconds, and the peak memory in MB of a command
INPUTS = 8
# A child inherits its parent's peak memory, so a small process starts each command.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


@cache
def simulated(rows: int) -> pandas.DataFrame:
    values = np.random.default_rng(0).uniform(0, 100, (rows, INPUTS)).round(3)
    frame = pandas.DataFrame(values).add_prefix("x")
    return frame.assign(y=(frame["x0"] * frame["x1"] / 100).round(3))


def as_csv(frame: pandas.DataFrame, **options: object) -> bytes:
    return polars.DataFrame({name: frame[name].to_numpy() for name in frame}).write_csv(**options).encode()


def as_xls(frame: pandas.DataFrame) -> bytes:
    workbook, file = xlwt.Workbook(), io.BytesIO()
    sheet = workbook.add_sheet("Data")
    for row, cells in enumerate([list(frame), *frame.to_numpy().tolist()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    workbook.save(file)
    return file.getvalue()


def as_ods(frame: pandas.DataFrame) -> bytes:
    """The least that is a sheet; odfpy would take minutes."""
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>"
        for row in frame.to_numpy().tolist()
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Data">{rows}</table:table>')
    return file.getvalue()


def as_mat(frame: pandas.DataFrame) -> bytes:
    savemat(file := io.BytesIO(), {"P": frame.to_numpy().T}, do_compression=True)
    return file.getvalue()


WRITERS: dict[str, Callable[[pandas.DataFrame], bytes]] = {
    "CSV": as_csv,
    "spaced text": lambda frame: as_csv(frame, separator=" "),
    "xlsx": lambda frame: write_table(table_from_columns(dict(frame.items())), "xlsx"),
    "xls": as_xls,
    "ods": as_ods,
    "MAT": as_mat,
    "JSON": lambda frame: frame.to_json(orient="records").encode(),
    "JSON Lines": lambda frame: frame.to_json(orient="records", lines=True).encode(),
}


def command(line: str) -> Measured:
    done = subprocess.run(
        [sys.executable, "-c", LAUNCHER, *GABP, *line.split()], capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, megabytes = map(float, done.stdout.split())
    return seconds, megabytes


def on_table(line: str, rows: int, writer: str = "CSV") -> Measured:
    Path("table").write_bytes(WRITERS[writer](simulated(rows)))
    return command(line)


def timed(work: Callable[..., object], *arguments: object) -> Measured:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started, None


def fitted(hidden: int) -> GABPRegressor:
    overrides = {"network": {"hidden": [hidden]}, "trainer": {"kind": "adam", "epochs": 2}}
    frame = simulated(1000)
    return GABPRegressor("bp", overrides, intervals=True).fit(frame.iloc[:, :INPUTS], frame["y"])


def cases(client: Client, scale: float) -> Iterable[tuple[str, int, Callable[[int], Measured]]]:
    def rows(count: int) -> int:
        return round(count * scale)

    estimator = fitted(17)
    save_model(estimator.model_, "model.gabp")
    model = client.upload_model(estimator.model_)
    for writer in WRITERS:
        yield f"`gabp inspect`, {writer}", rows(5000), lambda n, w=writer: on_table("inspect table", n, w)
    predict = "predict model.gabp table"
    yield "`gabp predict` to CSV", rows(100_000), lambda n: on_table(f"{predict} --out out.csv", n)
    yield "`gabp predict --json`", rows(100_000), lambda n: on_table(f"{predict} --json", n)
    yield "`gabp predict` to xlsx", rows(5000), lambda n: on_table(f"{predict} --out out.xlsx", n)
    for name, work, usual in (
        ("GABPRegressor.predict", lambda frame: estimator.predict(frame.iloc[:, :INPUTS]), 100_000),
        ("Client.upload", client.upload, 10_000),
        ("Client.predict", lambda frame: client.predict(model, frame), 10_000),
        ("Client.predict_file", lambda frame: client.predict_file(model, frame), 100_000),
    ):
        work(simulated(10))
        yield f"`{name}`, a data frame", rows(usual), lambda n, work=work: timed(work, simulated(n))
    for format in FORMATS:
        export(estimator.model_, format)
        yield (
            f"`export` as {format}",
            17,
            lambda n, f=format: timed(export, fitted(n).model_, f),
        )


def shown(measured: Measured) -> str:
    seconds, megabytes = measured
    return f"{seconds:.3f} s" + (f", {megabytes:,.0f} MB" if megabytes else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="of every number of rows")
    scale = parser.parse_args().scale
    with TemporaryDirectory() as folder, chdir(folder), Server(folder, workers=0) as server:
        print(f"Tables have {INPUTS + 1} columns, and the model is {INPUTS}-17-1. Cores: {os.cpu_count()}.\n")
        print("| Work | Rows, or hidden units | At that size | At ten times | Ratio |\n|---|--:|--:|--:|--:|")
        for name, size, measure in cases(Client(server.url), scale):
            usual, large = measure(size), measure(10 * size)
            print(
                f"| {name} | {size:,} | {shown(usual)} | {shown(large)} | {large[0] / usual[0]:.1f} |",
                flush=True,
            )
        Path("table").write_bytes(as_csv(simulated(100)))
        print("\n| Start-up, with 100 rows | Best of three |\n|---|--:|")
        for line in (
            "--help",
            "inspect table",
            "predict model.gabp table",
            "export model.gabp --out exported.py",
            "fit table --target y --method bp",
        ):
            print(f"| `gabp {line}` | {shown(min(command(line) for _ in range(3)))} |")


if __name__ == "__main__":
    main()
