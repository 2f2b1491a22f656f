"""Figures of a run's course: fitness and rates by generation, and the training curve."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from gabp.charts import vega
from gabp.charts.data import table_of
from gabp.charts.drawing import Drawing, Figure
from gabp.charts.lines import Curve, line_chart
from gabp.core.arrays import Floats
from gabp.learning.progress.monitor import Epoch, Generation
from gabp.messages.language import Translator
from gabp.messages.terms import STAGES

# A rate is a mean over the population, so even a fixed one varies by rounding, far below this.
RATE_TOLERANCE = 1e-9

# A record from a run in this process, or the same as the store returns it.
TraceRow = Generation | Epoch | Mapping[str, Any]


def trace_figures(
    generations: Sequence[TraceRow], epochs: Sequence[TraceRow], say: Translator
) -> list[Figure]:
    """Return the figures of each search, and then the training curve."""
    figures = []
    for stage, rows in groupby(generations, lambda row: _value(row, "stage")):
        figures += _search_figures(list(rows), say(STAGES.get(stage, stage)), say)
    if epochs:
        caption = say(
            "The loss on the scaled targets after each pass over the rows. It can rise as a penalty on the "
            "weights smooths the network."
        )
        draw = partial(_draw_training, epochs, say)
        figures.append(Figure("training", say("Training curve"), caption, draw))
    return figures


def _search_figures(rows: Sequence[TraceRow], stage_title: str, say: Translator) -> list[Figure]:
    """Return the fitness of one search, and its crossover and mutation rates if they adapted."""
    caption = say("{stage}. Higher is better. The best is the best seen so far.", stage=stage_title)
    figures = [Figure("fitness", say("Fitness by generation"), caption, partial(_draw_fitness, rows, say))]
    # The first population is not bred, so it has no rates.
    rates = _columns(rows[1:], "generation", "crossover_rate", "mutation_rate")
    if (
        len(rows) > 2
        and max(np.ptp(rates["crossover_rate"]), np.ptp(rates["mutation_rate"])) > RATE_TOLERANCE
    ):
        caption = say("{stage}. The rates follow the population's fitness.", stage=stage_title)
        draw = partial(_draw_rates, rates, say)
        figures.append(Figure("rates", say("Adaptive rates by generation"), caption, draw))
    return figures


def _value(row: TraceRow, name: str) -> Any:
    return getattr(row, name) if isinstance(row, Generation | Epoch) else row[name]


def _columns(rows: Sequence[TraceRow], *names: str) -> dict[str, Floats]:
    return {name: np.array([_value(row, name) for row in rows], np.float64) for name in names}


def _draw_fitness(rows: Sequence[TraceRow], say: Translator) -> Drawing:
    trace = _columns(
        rows, "generation", "best_fitness", "mean_fitness", "best_loss", "mean_loss", "diversity"
    )
    curves = {
        say("Best"): Curve(trace["generation"], trace["best_fitness"]),
        say("Mean"): Curve(trace["generation"], trace["mean_fitness"]),
    }
    return Drawing(line_chart(curves, say("Generation"), say("Fitness (1 / loss)")), table_of(**trace))


def _draw_rates(trace: dict[str, Floats], say: Translator) -> Drawing:
    curves = {
        say("Crossover"): Curve(trace["generation"], trace["crossover_rate"]),
        say("Mutation"): Curve(trace["generation"], trace["mutation_rate"]),
    }
    chart = line_chart(curves, say("Generation"), say("Mean probability"))
    chart["encoding"]["y"] = vega.linear_axis("y", say("Mean probability"), domain=[0, 1])
    return Drawing(chart, table_of(**trace))


def _draw_training(rows: Sequence[TraceRow], say: Translator) -> Drawing:
    trace = _columns(rows, "epoch", "train_loss", "validation_loss")
    curves = {say("Training set"): Curve(trace["epoch"], trace["train_loss"])}
    if np.isfinite(trace["validation_loss"]).any():
        curves[say("Validation set")] = Curve(trace["epoch"], trace["validation_loss"])
    return Drawing(line_chart(curves, say("Epoch"), say("Loss")), table_of(**trace))
