"""`gabp optimize` and `gabp suggest`."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from gabp.cli.files import Outputs, table_format
from gabp.cli.reading import given_fields, read_options, read_source
from gabp.cli.terminal import show_json, show_notes, show_table
from gabp.cli.using import load_named_model, value_cells
from gabp.design import optimize as optimizing
from gabp.design import suggest as suggesting
from gabp.design.answers import Setting, settings_table
from gabp.messages.language import words
from gabp.messages.numbers import percent, setting
from gabp.spec.base import parse
from gabp.spec.optimize import OptimizeRequest, SuggestRequest
from gabp.tables.write import write_table


def _aims(options: Namespace) -> dict[str, Any]:
    bounds = {name: values.split(",") for name, values in options.bounds}
    return {"goals": dict(options.goals), "fixed": dict(options.fixed), "bounds": bounds}


def _show_settings(settings: Sequence[Setting]) -> None:
    header = [*settings[0].inputs, *(cell for name in settings[0].prediction for cell in (name, "Interval"))]
    lines = (
        [*map(setting, one.inputs.values()), *value_cells(one.prediction, one.interval)] for one in settings
    )
    show_table(header, lines, left=())


def optimize(options: Namespace) -> None:
    outputs, request = (
        Outputs(options),
        given_fields(options, OptimizeRequest) | _aims(options) | {"weights": dict(options.weights)},
    )
    if targets := request.pop("target", None):
        request["goals"] |= dict.fromkeys(targets, request.pop("goal", None) or request.pop("value", None))
    best = optimizing.optimize(load_named_model(options), parse(OptimizeRequest, request))
    if options.out:
        outputs.write(options.out, write_table(settings_table(best.front), table_format(options.out)))
    if options.figures:
        from gabp.charts.front import front_figures

        outputs.write_figures(options.figures, front_figures(best, words(options.language)))
    if options.json:
        return show_json(best)
    show_notes(best.warnings)
    show_table(["Input", "Best value"], ([name, setting(value)] for name, value in best.inputs.items()))
    if best.probabilities:
        show_table(["Class", "Probability"], ([name, percent(p)] for name, p in best.probabilities.items()))
    else:
        lines = (
            [name, *value_cells({name: value}, best.interval)] for name, value in best.prediction.items()
        )
        show_table(["Target", "Prediction", "Interval"], lines)
    return _show_settings(best.front) if best.front[1:] else None


def suggest(options: Namespace) -> None:
    outputs, table = (
        Outputs(options),
        read_source(options.file, read_options(options), options.target_file).table,
    )
    found = suggesting.suggest(
        table, parse(SuggestRequest, given_fields(options, SuggestRequest) | _aims(options))
    )
    if options.out:
        outputs.write(options.out, write_table(suggesting.sheet(table, found), table_format(options.out)))
    if options.json:
        return show_json(found)
    show_notes([*table.notes, *found.warnings])
    return _show_settings(found.suggestions)
