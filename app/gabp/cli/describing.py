"""`gabp inspect` and `gabp methods`."""

import json
import shutil
from argparse import Namespace
from collections.abc import Iterator
from textwrap import wrap
from typing import Any

from gabp.cli.files import read_file
from gabp.cli.terminal import shortened, show, show_json, show_notes, show_table, width
from gabp.messages.numbers import exact, number
from gabp.model.exports import FORMATS


def _values(low: float | str | None, high: float | str | None, categories: list[str] | None) -> str:
    if categories:
        return shortened(", ".join(categories))
    return "" if low is None else f"{exact(low)} to {exact(high)}"


def _inspect_model(options: Namespace) -> None:
    from gabp.model.file import model_from_bytes

    summary = model_from_bytes(read_file(options.file)).summary()
    if options.json:
        return show_json(summary)
    show(
        f"Task: {summary.task}",
        f"Target: {', '.join(summary.targets)}",
        *([f"Classes: {', '.join(summary.classes)}"] if summary.classes else []),
        *([f"Window: {summary.window}"] if summary.window else []),
        f"Method: {summary.method}",
        f"Networks: {summary.networks}, with {summary.weights:,} weights",
    )
    inputs = ([one.name, one.type, _values(one.min, one.max, one.categories)] for one in summary.inputs)
    return show_table(["Input", "Type", "Trained on"], inputs, left=range(3))


def _show_preview(names: list[str], rows: list[dict[str, Any]]) -> None:
    """As many columns as the terminal has room for."""
    room = shutil.get_terminal_size((120, 24)).columns + 2
    columns: list[list[str]] = []
    for name in names:
        cells = [shortened(cell) for cell in (name, *(exact(row[name]) for row in rows))]
        room -= max(map(width, cells)) + 2
        if room < 0 and columns:
            break
        columns.append(cells)
    header, *lines = zip(*columns, strict=True)
    show_table(header, lines, left=())
    if len(columns) < len(names):
        show(f"The first {len(columns)} of {len(names):,} columns.")


def inspect(options: Namespace) -> None:
    if options.file.suffix == FORMATS["gabp"].suffix:
        return _inspect_model(options)
    from gabp.cli.reading import read_options, read_source
    from gabp.tables.summary import summarise

    source = read_source(options.file, read_options(options), options.target_file)
    summary = summarise(source.table)
    if options.json:
        return show_json(summary)
    show(source.headline)
    show_notes(summary.notes)
    columns = (
        [
            one.name,
            one.type,
            *map(number, (one.missing, one.distinct, one.mean)),
            _values(one.min, one.max, one.categories),
        ]
        for one in summary.columns
    )
    show_table(["Column", "Type", "Gaps", "Distinct", "Mean", "Values"], columns, left=(0, 1, 5))
    return _show_preview(source.table.names, summary.preview)


def _assignments(settings: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _assignments(value, f"{prefix}{name}.")
        else:
            text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
            yield f"{prefix}{name}={text}"


def methods(options: Namespace) -> None:
    from gabp.spec.methods import METHODS
    from gabp.spec.overrides import described

    items = [described(name) for name in ([options.name] if options.name else METHODS)]
    if options.json:
        return show_json({"items": items})
    for one in items:
        summary = wrap(one["summary"], 100, initial_indent="  ", subsequent_indent="  ")
        show(one["name"] + " (the default)" * one["default"], *summary)
    if options.name:
        return show("", *_assignments(items[0]["settings"]), "", "Change any of them with --set.")
    return show("", "`gabp methods METHOD` shows its settings.")
