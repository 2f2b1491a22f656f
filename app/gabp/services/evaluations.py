"""Stored models on new labelled rows."""

from dataclasses import replace

from gabp.charts.catalogue import evaluation_figures
from gabp.charts.render import zip_figures
from gabp.health.evaluation import Evaluation, evaluate
from gabp.messages.language import Words
from gabp.services.deployments import address_of
from gabp.services.files import Download
from gabp.services.predictions import Predictor, Rows
from gabp.services.schemas.models import Scores
from gabp.tables.table import Table


def evaluate_model(predictor: Predictor, rows: Rows | Table, against: str | None) -> Evaluation:
    other = predictor.service.models.get(address_of(against)) if against else None
    found = evaluate(predictor.loaded.model, rows, other.model if other else None)
    return (
        replace(found, duel=found.duel.model_copy(update={"against_id": other.id}))
        if found.duel and other
        else found
    )


def scores(predictor: Predictor, found: Evaluation) -> Scores:
    return Scores(
        model_id=predictor.loaded.id, metrics=found.metrics, comparison=found.duel, warnings=list(found.notes)
    )


def figure_archive(found: Evaluation, say: Words) -> Download:
    return Download(zip_figures(evaluation_figures(found, say)), "evaluation-figures.zip", "application/zip")
