"""Sizes that follow from the data, and what a network method will cost."""

from dataclasses import replace
from typing import Any

from gabp.core.network.shape import Shape, forward_work
from gabp.learning.methods.architecture import build_trainer
from gabp.spec import trainers
from gabp.spec.job import DEFAULT_WINDOW, JobSpec
from gabp.spec.methods import EnsembleMethod, NetworkMethod

MAX_EQUATIONS = 12_000
# Levenberg-Marquardt is cubic in its equations, so a default network shrinks to keep them under this.
DEFAULT_EQUATIONS = 1500
CALIBRATION_FOLDS = 5
CALIBRATION_ROWS = 800


def network_shape(method: NetworkMethod, inputs: int, outputs: int, rows: int, classifies: bool) -> Shape:
    network = method.network
    output = network.output_activation or ("softmax" if classifies else "linear")
    hidden = (max(network.hidden_range),) if network.hidden_range else network.hidden
    if hidden is None:
        units = min(2 * inputs + 1, network.max_default_hidden)
        if method.trainer.kind == "lm" and rows * outputs > DEFAULT_EQUATIONS:
            units = min(units, max(4, DEFAULT_EQUATIONS // (inputs + 1 + outputs)))
        hidden = (units,)
    return Shape((inputs, *hidden, outputs), network.activation, output)


def searched_shape(
    method: NetworkMethod, share: float, inputs: int, outputs: int, rows: int, classifies: bool
) -> Shape:
    """Where the hidden size is searched, the network that far through its range."""
    shape = network_shape(method, inputs, outputs, rows, classifies)
    if method.hyper_search and (gene := method.hyper_search.genes.hidden):
        return replace(shape, sizes=(inputs, round(gene.low + share * (gene.high - gene.low)), outputs))
    return shape


def equations(trainer: trainers.Trainer, shape: Shape, rows: int) -> int:
    built: Any = build_trainer(trainer)
    return int(built.equations(shape, rows)) if trainer.kind == "lm" else 0


def validation_fraction(trainer: trainers.Trainer) -> float:
    if trainer.validation_fraction is not None:
        return trainer.validation_fraction
    bayesian = isinstance(trainer, trainers.LevenbergMarquardt) and trainer.bayesian
    return 0.0 if bayesian else trainers.DEFAULT_VALIDATION_FRACTION


def rows_to_set_aside(fraction: float, rows: int) -> int:
    size = round(fraction * rows)
    return size if size >= trainers.MIN_VALIDATION_ROWS else 0


def calibration_folds(rows: int) -> int:
    """As many of the folds as give enough held-out errors."""
    return min(CALIBRATION_FOLDS, -(-CALIBRATION_ROWS * CALIBRATION_FOLDS // rows))


def _expected_epochs(trainer: trainers.Trainer, shape: Shape, rows: int) -> int:
    validates = rows_to_set_aside(validation_fraction(trainer), rows)
    if isinstance(trainer, trainers.LevenbergMarquardt) and not trainer.bayesian:
        # Unrestrained, it meets a goal, or fits fewer residuals than weights exactly, within a few epochs.
        if trainer.goal or (rows * shape.outputs <= shape.length and not validates):
            return min(trainer.epochs, 6)
        if validates:
            return min(trainer.epochs, 3 * trainer.patience)
    return min(trainer.epochs, 10 * trainer.patience) if validates else trainer.epochs


def stage_work(method: NetworkMethod, shape: Shape, rows: int, calibrates: bool) -> dict[str, float]:
    """The multiply-adds that each stage is expected to take."""
    trainer = method.trainer
    epoch = build_trainer(trainer).epoch_work(shape, rows)
    training = epoch * _expected_epochs(trainer, shape, rows)
    work = {}
    if search := method.hyper_search:
        each = min(training, epoch * (search.epochs or trainer.epochs))
        work["hyper_search"] = search.population * (1 + search.expected_generations / 3) * each
    if weights := method.weight_search:
        each = training if weights.fitness == "trained" else 0.8 * forward_work(shape, rows)
        work["weight_search"] = weights.population * (1 + weights.expected_generations) * each
    if sizes := method.network.hidden_range:
        work = {"hidden_size": (max(sizes) - min(sizes) + 1) * CALIBRATION_FOLDS * training / 2} | work
    work["training"] = method.restarts * training
    if calibrates:
        work["calibration"] = 0.8 * calibration_folds(rows) * training
    return work


def memory_bytes(method: NetworkMethod, shape: Shape, rows: int) -> int:
    """Beyond the table and its features."""
    members, genes = max(method.restarts, CALIBRATION_FOLDS), 0
    if search := method.weight_search:
        genes = search.population * shape.length * (24 + 8 * search.bits)
        members = max(members, search.population * (search.fitness == "trained"))
    if method.hyper_search:
        members = max(members, method.hyper_search.population)
    size = equations(method.trainer, shape, rows)
    solver = 8 * size**2 * 12 + (48 * size * sum(shape.sizes) if size < shape.length else 8 * 1024 * size)
    return genes + 80 * members * shape.length + solver + 8 * 4096 * shape.units


def window_gene_limit(settings: NetworkMethod | EnsembleMethod) -> int | None:
    if isinstance(settings, EnsembleMethod):
        return None
    gene = settings.hyper_search.genes.window if settings.hyper_search else None
    return int(gene.high + 0.5) if gene else None


def longest_window(spec: JobSpec, training_rows: int) -> int:
    """The fixed window, or the longest that a search may try."""
    if spec.task != "forecast":
        return 1
    if spec.window is not None:
        return spec.window
    limit = window_gene_limit(spec.settings)
    if limit is None:
        return max(1, min(DEFAULT_WINDOW, training_rows // 4))
    return max(1, min(limit, training_rows // 2))
