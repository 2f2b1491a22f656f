"""`gabp predict`, `forecast` and `export`."""

import codecs
import gc
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from gabp.cli.files import Outputs, read_file, table_format
from gabp.cli.terminal import shortened, show, show_bytes, show_json, show_notes, show_table, warn
from gabp.errors import InvalidInputError
from gabp.messages.language import words
from gabp.messages.message import Message, listed
from gabp.messages.numbers import exact, number, percent
from gabp.model import exports
from gabp.model.file import model_from_bytes
from gabp.model.model import Model
from gabp.model.prediction import Prediction

if TYPE_CHECKING:
    from gabp.tables.table import Table

SHOWN_ROWS = 50


def load_named_model(options: Namespace) -> Model:
    if options.server:
        from gabp.client import Client

        with Client(options.server) as client:
            return client.download_model(options.model)
    return model_from_bytes(read_file(Path(options.model)))


def value_cells(values: Mapping[str, Any], interval: Mapping[str, Any] | None) -> list[str]:
    cells = []
    for name, value in values.items():
        cells.append(shortened(number(value, 6)))
        cells.append(" to ".join(number(end, 6) for end in interval[name].values()) if interval else "")
    return cells


def _show_answer(answer: Mapping[str, Any], rows: int) -> None:
    predictions, chances = answer["predictions"][:SHOWN_ROWS], answer["probabilities"]
    times = answer.get("times") or range(1, len(predictions) + 1)
    intervals = answer["intervals"] or [None] * len(predictions)
    beside = "Probability" if chances else f"{percent(answer['interval_level'], None)} interval"
    lines = [
        [
            "Time" if "times" in answer else "Row",
            *(cell for name in predictions[0] for cell in (name, beside)),
        ]
    ]
    for at, values in enumerate(predictions):
        lines.append(
            [
                " ".join([*(answer.get("series") or [])[at : at + 1], exact(times[at])]),
                *value_cells(values, intervals[at]),
            ]
        )
        if chances:
            lines[-1][-1] = percent(max(chances[at].values()))
    header, *body = zip(*(column for column in zip(*lines, strict=True) if any(column[1:])), strict=True)
    show_table(header, body, left=())
    if rows > SHOWN_ROWS:
        show(
            Message(
                "The first {limit} of {rows:,} rows. --out FILE writes them all.", limit=SHOWN_ROWS, rows=rows
            )
        )


def _deliver(
    options: Namespace,
    outputs: Outputs,
    as_answer: Callable[[], dict[str, Any]],
    as_file: Callable[[Literal["csv", "xlsx"]], bytes],
    show_first: Callable[[], None],
) -> None:
    """A pipe gets every row as CSV, and a terminal the first few as a table."""
    if options.out:
        outputs.write(options.out, as_file(table_format(options.out)))
    if options.json:
        gc.disable()  # Searching a million new rows for cycles takes longer than making them.
        try:
            show_json(as_answer())
        finally:
            gc.enable()
    elif options.out:
        show(Message("Wrote {out}.", out=options.out))
    elif sys.stdout.isatty():
        show_first()
    else:
        show_bytes(as_file("csv").removeprefix(codecs.BOM_UTF8))


def _deliver_prediction(
    options: Namespace, outputs: Outputs, prediction: Prediction, table: "Table | None", notes: list[str]
) -> None:
    from gabp.tables.write import write_table

    _deliver(
        options,
        outputs,
        lambda: {**prediction.answer(), "notes": notes},
        lambda format: write_table(prediction.beside(table), format),
        lambda: _show_answer(prediction.first(SHOWN_ROWS).answer(), len(prediction.values)),
    )
    for note in [] if options.json else [*notes, *prediction.warnings]:
        warn(f"- {note}")


def _predict_on_server(options: Namespace, outputs: Outputs) -> None:
    from gabp.cli.reading import named_bytes, read_options
    from gabp.client import Client, File

    content, name = named_bytes(options.file)
    file, settings = File(name, content), read_options(options)
    with Client(options.server) as client:

        def answer() -> dict[str, Any]:
            return client.predict(options.model, file, **settings).model_dump()

        def show_first() -> None:
            found = answer()
            _show_answer(found, len(found["predictions"]))
            show_notes(found["warnings"])

        _deliver(
            options,
            outputs,
            answer,
            lambda format: client.predict_file(options.model, file, format, **settings),
            show_first,
        )


def predict(options: Namespace) -> None:
    from gabp.cli.reading import read_for

    outputs = Outputs(options)
    if options.server:
        return _predict_on_server(options, outputs)
    model = load_named_model(options)
    table = read_for(model, options.file, options)
    return _deliver_prediction(options, outputs, model.predict(table), table, list(table.notes))


def forecast(options: Namespace) -> None:
    from gabp.cli.reading import read_for

    outputs, model = Outputs(options), load_named_model(options)
    history, future = (path and read_for(model, path, options) for path in (options.history, options.future))
    notes = [note for table in (history, future) if table for note in table.notes]
    _deliver_prediction(options, outputs, model.forecast(options.horizon, history, future), None, notes)


def explain(options: Namespace) -> None:
    from gabp.cli.reading import read_for

    outputs, model = Outputs(options), load_named_model(options)
    table, background = (
        path and read_for(model, path, options) for path in (options.file, options.background)
    )
    found = model.explain(table, background)
    sizes = abs(found.contributions).mean(axis=0)
    order = sizes.sum(axis=1).argsort()[::-1]
    if options.figures:
        from gabp.charts.catalogue import numbered
        from gabp.charts.explanations import explanation_figures
        from gabp.charts.render import FOR_A_PAPER, render

        figures = explanation_figures(model, table, words("en"), [model.input_names[at] for at in order])
        for name, content in render(numbered(figures), FOR_A_PAPER).items():
            outputs.write(options.figures / name, content)
    if options.json:
        return show_json(found.answer())
    return show_table(
        ["Mean size of the Shapley value", *(model.classes or model.targets)],
        ([model.input_names[at], *map(number, sizes[at])] for at in order),
    )


def export(options: Namespace) -> None:
    by_suffix = {format.suffix: name for name, format in exports.FORMATS.items()}
    format = options.format or (options.out and by_suffix.get(options.out.suffix.lower()))
    if not format:
        raise InvalidInputError(
            "Say which format to write: {items}.", "format", items=listed(exports.FORMATS)
        )
    if options.out is None:
        # Python imports a module, and MATLAB calls a function, by the name of its file.
        stem = re.sub(r"\W", "_", Path(options.model).stem, flags=re.ASCII)
        options.out = Path(
            (stem if stem[:1].isalpha() else exports.DEFAULT_NAME) + exports.FORMATS[format].suffix
        )
        if options.out.exists():
            raise InvalidInputError("{out} exists. To replace it, name it.", "out", out=options.out)
    outputs = Outputs(options)
    outputs.write(options.out, exports.export(load_named_model(options), format, options.out.stem).data)
    if options.json:
        return show_json({"format": format, "files": outputs.names})
    return show(Message("Wrote {out}.", out=options.out))
