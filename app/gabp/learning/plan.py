"""From a request to a full spec. Whatever can be known to be wrong is refused here, before any training."""

import secrets
from dataclasses import dataclass

import numpy as np

from gabp.core.network.shape import Shape
from gabp.errors import InvalidInputError
from gabp.learning.data import columns
from gabp.learning.data.features import MOST_CATEGORIES, classes_in, learn_inputs
from gabp.learning.data.partition import Partition, has_targets, partition_rows
from gabp.learning.methods import sizing
from gabp.learning.methods.auto.budget import plan_budget
from gabp.messages.message import Message, named, sentences
from gabp.spec import job
from gabp.spec.job import JobRequest, JobSpec, Split, Task
from gabp.spec.methods import METHODS, EnsembleMethod, NetworkMethod
from gabp.spec.overrides import resolve
from gabp.tables.table import Column, Table

LONGEST_AUTO_WINDOW = 56
BASE_BYTES = 100_000_000
ENSEMBLE_BYTES = 400_000_000


@dataclass(frozen=True)
class Plan:
    spec: JobSpec
    notes: tuple[str, ...]
    memory_bytes: int
    work: float  # expected multiply-adds, without calibration


def _distinct(table: Table, names: tuple[str, ...], field: str) -> list[Column]:
    found = [table.column(name, field) for name in names]
    if len(set(found)) < len(found):
        raise InvalidInputError("A column is listed twice in {field}.", field, field=field)
    return found


def _default_split(table: Table, targets: tuple[str, ...], task: Task, has_test_table: bool) -> Split:
    if has_test_table:
        return Split(test_dataset_id="test")
    rows = int(has_targets(table, targets).sum())
    if task == "forecast" or rows >= job.CROSS_VALIDATE_BELOW_ROWS:
        return Split(test_fraction=job.DEFAULT_TEST_FRACTION)
    # With very few rows, leave out one at a time: every fold then trains on nearly all of them.
    return Split(folds=max(rows, 2) if rows <= 2 * job.DEFAULT_FOLDS else job.DEFAULT_FOLDS)


def _draft(table: Table, request: JobRequest, has_test_table: bool) -> tuple[JobSpec, list[str]]:
    targets = _distinct(
        table, (request.target,) if isinstance(request.target, str) else request.target, "target"
    )
    others = [column for column in table.columns if column not in targets]
    task, note = columns.infer_task(request, targets, others)
    columns.check_targets(targets, task)
    notes, time = [note] if note else [], None
    inputs = _distinct(table, request.inputs or (), "inputs")
    if task == "forecast":
        time = (
            table.column(request.time_column, "time_column")
            if request.time_column
            else columns.find_time_column(others)
        )
        if time in targets:
            raise InvalidInputError("The time column cannot be a target.", "time_column")
        inputs = [column for column in inputs if column not in (*targets, time)]
    else:
        for name in ("time_column", "window", "horizon"):
            if getattr(request, name) is not None:
                raise InvalidInputError("{name} applies only to the task 'forecast'.", name, name=name)
        if shared := [column.name for column in inputs if column in targets]:
            raise InvalidInputError(
                "{shared!r} is a target, so it cannot be an input.", "inputs", shared=shared[0]
            )
        if request.inputs is None:
            inputs, left_out = columns.default_inputs(others)
            notes += left_out
        if not inputs:
            raise InvalidInputError(
                sentences(Message("There is no column to predict from."), *notes[:5]), "inputs"
            )
    names, input_names = tuple(column.name for column in targets), tuple(column.name for column in inputs)
    notes += columns.wild_value_notes(inputs if task == "classification" else [*targets, *inputs])
    if task != "forecast":
        notes += columns.leak_notes(table, input_names, names, task)
        notes += [] if request.split.given or has_test_table else columns.shuffled_time_notes(inputs)

    shorthands = request.model_dump(include={"effort", "time_limit", "single_network"}, exclude_none=True)
    if shorthands and request.method in METHODS and METHODS[request.method].family is not EnsembleMethod:
        name = next(iter(shorthands))
        raise InvalidInputError("{name} applies only to the method 'auto'.", name, name=name)
    settings = resolve(
        request.method,
        {**request.overrides, **shorthands},
        classes=task == "classification",
        window_open=task == "forecast" and request.window is None,
    )
    return JobSpec(
        target=names,
        inputs=input_names,
        task=task,
        split=request.split if request.split.given else _default_split(table, names, task, has_test_table),
        seed=secrets.randbelow(2**31) if request.seed is None else request.seed,
        time_column=time.name if time else None,
        window=request.window,
        horizon=(request.horizon or job.DEFAULT_HORIZON) if task == "forecast" else None,
        intervals=request.intervals,
        method=request.method,
        overrides=settings,
    ), notes


def _window_gene_limit(settings: NetworkMethod | EnsembleMethod) -> int | None:
    if isinstance(settings, EnsembleMethod):
        return LONGEST_AUTO_WINDOW
    gene = settings.hyper_search.genes.window if settings.hyper_search else None
    return int(gene.high + 0.5) if gene else None


def longest_window(spec: JobSpec, training_rows: int) -> int:
    """The fixed window, or the longest that a search may try."""
    if spec.task != "forecast":
        return 1
    if spec.window is not None:
        return spec.window
    limit = _window_gene_limit(spec.settings)
    if limit is None:
        return max(1, min(job.DEFAULT_WINDOW, training_rows // 4))
    return max(1, min(limit, training_rows // (4 if isinstance(spec.settings, EnsembleMethod) else 2)))


def _sized(method: NetworkMethod, shape: Shape, rows: int, window_fixed: bool) -> NetworkMethod:
    """With the settings that follow from the data written in."""
    if (size := sizing.equations(method.trainer, shape, rows)) > sizing.MAX_EQUATIONS:
        raise InvalidInputError(
            "Levenberg-Marquardt would solve {size} equations in every epoch, and its limit is {limit}. "
            "Use a smaller network or the trainer 'adam'.",
            "overrides.trainer.kind",
            size=size,
            limit=sizing.MAX_EQUATIONS,
        )
    if method.weight_search:
        method.weight_search.check_length(shape.length)
    network: dict[str, object] = {"output_activation": shape.output_activation}
    if window_fixed and not (method.hyper_search and method.hyper_search.genes.hidden):
        network["hidden"] = shape.sizes[1:-1]
    trainer = method.trainer.model_copy(
        update={"validation_fraction": sizing.validation_fraction(method.trainer)}
    )
    return method.model_copy(
        update={"network": method.network.model_copy(update=network), "trainer": trainer}
    )


def _count_outputs(partition: Partition, spec: JobSpec) -> int:
    if spec.task != "classification":
        if isinstance(spec.settings, NetworkMethod) and spec.settings.network.output_activation == "softmax":
            raise InvalidInputError("A softmax output is for classes.", "overrides.network.output_activation")
        return len(spec.target)
    classes = classes_in(partition.table.column(spec.target[0]), partition.train)
    if len(classes) < 2:
        raise InvalidInputError(
            "The training rows hold only the class {classes!r}.", "split", classes=classes[0]
        )
    return len(classes)


def plan(table: Table, request: JobRequest, test_table: Table | None = None) -> Plan:
    with np.errstate(all="ignore"):
        spec, notes = _draft(table, request, test_table is not None)
    partition = partition_rows(table, spec, test_table)
    rows, outputs, inputs = (
        len(partition.train),
        _count_outputs(partition, spec),
        learn_inputs(partition, spec, partition.train),
    )
    notes += partition.notes
    for one in inputs:
        if one.flags_gaps:
            notes.append(
                Message(
                    "Gaps in {name!r} are filled from the training rows, and marked for the network.",
                    name=one.name,
                )
            )
        if len(one.categories) == MOST_CATEGORIES:
            notes.append(
                Message(
                    "Only the {limit} commonest categories of {name!r} are told apart.",
                    limit=MOST_CATEGORIES,
                    name=one.name,
                )
            )
    window = longest_window(spec, rows)
    window_fixed = (
        spec.task != "forecast" or spec.window is not None or _window_gene_limit(spec.settings) is None
    )
    if spec.task == "forecast":
        if rows < window + job.MIN_TRAINING_ROWS:
            raise InvalidInputError(
                "A window of {window} needs {needed} training values, and there are {rows}.",
                "window",
                window=window,
                needed=window + job.MIN_TRAINING_ROWS,
                rows=rows,
            )
        spec = spec.model_copy(update={"window": window if window_fixed else None})
        if spec.inputs:
            notes.append(
                Message(
                    "Beyond one step a forecast needs future values of {names}. The backtest and the "
                    "intervals assume that they are known.",
                    names=named(spec.inputs),
                )
            )
    width = window * sum(one.width for one in inputs)
    memory = BASE_BYTES + 8 * partition.table.rows * (5 * width + 16 * outputs)
    method = spec.settings
    if isinstance(method, EnsembleMethod):
        work = plan_budget(method, rows).total
        pinned = Shape((width, *(method.network.hidden or ()), outputs))
        return Plan(spec, tuple(notes), memory + ENSEMBLE_BYTES + 1000 * pinned.length, work)
    classifies = spec.task == "classification"
    shape = sizing.searched_shape(method, 1.0, width, outputs, rows, classifies)
    spec = spec.model_copy(update={"settings": _sized(method, shape, rows, window_fixed)})
    typical_width = width if window_fixed else -(-width // 2)
    typical = sizing.searched_shape(method, 0.5, typical_width, outputs, rows, classifies)
    work = sum(sizing.stage_work(method, typical, rows, calibrates=False).values())
    return Plan(spec, tuple(notes), memory + sizing.memory_bytes(method, shape, rows), work)
