"""Figures of a run's course: fitness and rates by generation, and the training curve."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from gabp.charts import drawing
from gabp.charts.drawing import Chart, Drawing, Figure
from gabp.core.arrays import Floats
from gabp.learning.progress.monitor import Epoch, Generation
from gabp.messages.language import Words
from gabp.messages.terms import STAGES

MOST_STEPS = 400
# A search changes fastest at its start, so those steps are all drawn.
FIRST_STEPS = 50
MARKED_STEPS = 25

TraceRow = Generation | Epoch | Mapping[str, Any]
Curve = tuple[Floats, Floats]  # steps and values


def _value(row: TraceRow, name: str) -> Any:
    return getattr(row, name) if isinstance(row, Generation | Epoch) else row[name]


def _columns(rows: Sequence[TraceRow], *names: str) -> dict[str, Floats]:
    return {name: np.array([_value(row, name) for row in rows], np.float64) for name in names}


def curves(series: Mapping[str, Curve], x_title: str, y_title: str, **legend: Any) -> Chart:
    """`x_title` and `y_title` are our own words."""
    lines = []
    for name, (steps, heights) in series.items():
        shown = drawing.thinned(len(steps), MOST_STEPS, np.arange(min(len(steps), FIRST_STEPS)))
        lines.append(drawing.records(x=steps[shown], y=heights[shown], series=name))
    every_step, every_height = (np.concatenate(part) for part in zip(*series.values(), strict=True))
    styles = drawing.by_series(list(series), "strokeDash", **legend)
    layers = [{"mark": {"type": "line", "strokeWidth": 1.8}, "encoding": styles}]
    if np.ptp(every_step) < MARKED_STEPS:
        layers += drawing.markers(*lines)
    return {
        "data": {"values": [row for line in lines for row in line]},
        "encoding": {
            "x": drawing.counter("x", x_title, every_step),
            "y": drawing.magnitude("y", y_title, every_height),
        },
        "layer": [*layers, drawing.hover_targets(x=x_title, y=y_title)],
    }


def _fitness(rows: Sequence[TraceRow], say: Words) -> Drawing:
    trace = _columns(
        rows, "generation", "best_fitness", "mean_fitness", "best_loss", "mean_loss", "diversity"
    )
    series = {
        say("Best"): (trace["generation"], trace["best_fitness"]),
        say("Mean"): (trace["generation"], trace["mean_fitness"]),
    }
    return Drawing(curves(series, say("Generation"), say("Fitness (1 / loss)")), drawing.table_of(**trace))


def _rates(trace: dict[str, Floats], say: Words) -> Drawing:
    series = {
        say("Crossover"): (trace["generation"], trace["crossover_rate"]),
        say("Mutation"): (trace["generation"], trace["mutation_rate"]),
    }
    chart = curves(series, say("Generation"), say("Mean probability"))
    chart["encoding"]["y"] = drawing.quantity("y", say("Mean probability"), domain=[0, 1])
    return Drawing(chart, drawing.table_of(**trace))


def _training(rows: Sequence[TraceRow], say: Words) -> Drawing:
    trace = _columns(rows, "epoch", "train_loss", "validation_loss")
    series = {say("Training set"): (trace["epoch"], trace["train_loss"])}
    if np.isfinite(trace["validation_loss"]).any():
        series[say("Validation set")] = (trace["epoch"], trace["validation_loss"])
    return Drawing(curves(series, say("Epoch"), say("Loss")), drawing.table_of(**trace))


def trace_figures(generations: Sequence[TraceRow], epochs: Sequence[TraceRow], say: Words) -> list[Figure]:
    figures = []
    for stage, group in groupby(generations, lambda row: _value(row, "stage")):
        rows, subject = list(group), say(STAGES.get(stage, stage))
        caption = say("{stage}. Higher is better. The best is the best seen so far.", stage=subject)
        figures.append(Figure("fitness", say("Fitness by generation"), caption, partial(_fitness, rows, say)))
        rates = _columns(rows[1:], "generation", "crossover_rate", "mutation_rate")
        if len(rows) > 2 and max(np.ptp(rates["crossover_rate"]), np.ptp(rates["mutation_rate"])) > 1e-9:
            caption = say("{stage}. The rates follow the population's fitness.", stage=subject)
            figures.append(
                Figure("rates", say("Adaptive rates by generation"), caption, partial(_rates, rates, say))
            )
    if epochs:
        caption = say("The loss on the scaled targets after each pass over the rows. Lower is better.")
        figures.append(Figure("training", say("Training curve"), caption, partial(_training, epochs, say)))
    return figures
