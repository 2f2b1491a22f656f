"""The rows of a job: which can be used, in what order, and which of them test."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gabp.core.arrays import Indices, Mask
from gabp.core.randomness import Stream
from gabp.errors import InvalidInputError
from gabp.learning.data import structure
from gabp.learning.data.splits import Splitter
from gabp.learning.data.timeline import Timeline, latest, time_parts, timeline_of
from gabp.messages.message import Message, data_rows, named, plural
from gabp.spec.job import (
    BALANCED,
    CROSS_VALIDATE_BELOW_ROWS,
    DEFAULT_TEST_FRACTION,
    MIN_TRAINING_ROWS,
    JobSpec,
    Split,
    SplitBy,
)
from gabp.tables.stacking import gaps_like, stacked_column
from gabp.tables.table import Table, labels_and_codes, match_training_name

# Squares and their sums must neither overflow nor vanish.
LARGEST_NUMBER, SMALLEST_SPREAD = 1e100, 1e-100
LATER_SHARE = 0.4  # of the times, over which a table in time order is cross-validated


class Fold(NamedTuple):
    train: Indices
    test: Indices


@dataclass(frozen=True)
class Partition:
    """A forecast's table is in time order and keeps rows without a target; they are in neither set."""

    table: Table
    source_rows: Indices  # each row's place in the table that it came from
    train: Indices  # what the stored model learns from
    tests: dict[SplitBy, list[Fold]]  # each way of measuring the error
    groups: Indices | None  # of each row, under `split.by`
    timeline: Timeline | None
    notes: tuple[str, ...]

    @property
    def test(self) -> Indices:
        """The rows that the first way tests on."""
        return np.concatenate([self.train[:0], *(fold.test for fold in next(iter(self.tests.values()), []))])


def _gathered(table: Table, spec: JobSpec, test_table: Table | None, parts: Sequence[str]) -> Table:
    needed = [*spec.target, *spec.inputs, *spec.past_inputs, spec.series_column, *parts]
    needed += [spec.time_column] if spec.task == "forecast" else []
    others = [spec.time_column, spec.group, weight_column(spec)]
    names = dict.fromkeys(name for name in (*needed, *others) if name)
    columns = [table.column(name) for name in names]
    if (test_table is None) != (spec.split.test_dataset_id is None):
        raise InvalidInputError("A test table goes with split.test_dataset_id and no other split.", "split")
    if test_table is not None:
        found = {name: match_training_name(name, names, test_table.names) for name in names}
        if absent := [name for name in names if name in needed and not found[name]]:
            raise InvalidInputError(
                "The test table lacks {names}.", "split.test_dataset_id", names=named(absent)
            )
        columns = [
            stacked_column(
                [own, test_table.column(name) if name else gaps_like(own, test_table.rows)],
                "split.test_dataset_id",
            )
            for own, name in zip(columns, found.values(), strict=True)
        ]
    for column in columns:
        size = np.abs(column.values[~column.gaps]).max(initial=0) if column.type == "number" else 0
        if size > LARGEST_NUMBER:
            raise InvalidInputError(
                "{name!r} holds a number beyond {limit:g}. Rescale it.",
                name=column.name,
                limit=LARGEST_NUMBER,
            )
        if 0 < size < SMALLEST_SPREAD:
            raise InvalidInputError(
                "{name!r} holds only numbers below {limit:g}. Rescale it.",
                name=column.name,
                limit=SMALLEST_SPREAD,
            )
    return Table(tuple(columns))


def weight_column(spec: JobSpec) -> str | None:
    return None if spec.task == "classification" and spec.weights == BALANCED else spec.weights


def _weighs(table: Table, spec: JobSpec, rows: Mask) -> Mask:
    """Which of these rows have a weight above 0."""
    if not (name := weight_column(spec)):
        return rows
    column = table.column(name)
    if len(bad := np.flatnonzero(rows & ~(column.values >= 0) if column.type == "number" else rows)):
        raise InvalidInputError(
            "The weights in {name!r} must be numbers from 0 up, and are not in {rows}.",
            "weights",
            name=name,
            rows=data_rows(bad),
        )
    return np.asarray(rows & (column.values > 0))


def has_targets(table: Table, targets: tuple[str, ...]) -> Mask:
    return np.asarray(~np.any([table.column(name).gaps for name in targets], axis=0))


def groups_by(by: SplitBy | None, table: Table, spec: JobSpec) -> Indices | None:
    if by == "inputs":
        return structure.codes(*map(table.column, spec.inputs))
    if by == "group" and spec.group:
        return structure.group_codes(table.column(spec.group))
    if by == "time" and spec.time_column and spec.task != "forecast":
        return structure.time_codes(table.column(spec.time_column))
    return None


def _splitter(table: Table, spec: JobSpec, rows: Indices, by: SplitBy) -> Splitter:
    labels, groups = None, groups_by(by, table, spec)
    if spec.task == "classification":
        # By sorted label, so that the order in which a reader met the classes does not matter.
        names, codes = labels_and_codes(table.column(spec.target[0]))
        labels = np.argsort(np.argsort(np.array(names)))[codes[rows]]
    return Splitter(len(rows), labels, by == "time", None if groups is None else groups[rows])


def _chosen(split: Split, sources: Indices, own_rows: int) -> Mask:
    """Which rows the user holds out. `sources` are their places in the joined tables."""
    if split.test_dataset_id is not None:
        return sources >= own_rows
    if split.test_rows is not None:
        if max(split.test_rows) >= own_rows:
            raise InvalidInputError(
                "There is no row {row}: rows count from 0 to {last}.",
                "split.test_rows",
                row=max(split.test_rows),
                last=own_rows - 1,
            )
        return np.isin(sources, split.test_rows)
    return np.arange(len(sources)) >= len(sources) - (split.last or 0)


def _drawn(table: Table, spec: JobSpec, rows: Indices, by: SplitBy) -> list[Fold]:
    split, splitter = spec.split, _splitter(table, spec, rows, by)
    rng = Stream(spec.seed).child("split").generator()
    if not split.folds or (by != split.by and splitter.unit_count >= CROSS_VALIDATE_BELOW_ROWS):
        size = max(1, round((split.test_fraction or DEFAULT_TEST_FRACTION) * len(rows)))
        pairs = [splitter.hold_out(size, rng)]
    elif by == "time" and splitter.labels is None:
        pairs = splitter.later_folds(split.folds, LATER_SHARE)
    else:
        pairs = [(splitter.others(fold), fold) for fold in splitter.folds(split.folds, rng)]
    return [Fold(rows[train], rows[test]) for train, test in pairs]


def _shared(groups: Indices | None, fold: Fold) -> int:
    """How many test rows are of a group that training has seen."""
    return 0 if groups is None else int(np.isin(groups[fold.test], groups[fold.train]).sum())


def _overlap_notes(spec: JobSpec, groups: Indices | None, fold: Fold) -> list[str]:
    """The user's own test rows are kept as they are, even where training has seen their like."""
    if spec.split.by == "time" or not (count := _shared(groups, fold)):
        return []
    shared = repr(spec.group) if spec.split.by == "group" else Message("inputs")
    return [
        Message(
            "{count:,} of the test rows share their {shared} with a training row, so new ones may have a "
            "larger error.",
            count=count,
            shared=shared,
        )
    ]


def partition_rows(table: Table, spec: JobSpec, test_table: Table | None = None) -> Partition:
    parts = []
    if spec.task == "forecast" and spec.time_column:
        others = [one for one in table.columns if one.name not in (*spec.target, spec.series_column)]
        parts = [one.name for one in time_parts(table.column(spec.time_column), others)]
    if test_table is not None:  # It replaces the test set that came with the table, or is that very set.
        table = table.take(slice(table.rows - table.test_rows))
    own_rows, table = table.rows, _gathered(table, spec, test_table, parts)
    usable = has_targets(table, spec.target)
    sources, timeline, notes = np.arange(table.rows), None, list[str]()
    if usable.sum() < MIN_TRAINING_ROWS:
        raise InvalidInputError(
            "Training needs at least {limit} rows with a target, and there are {count}.",
            "target",
            limit=MIN_TRAINING_ROWS,
            count=usable.sum(),
        )
    if spec.task == "forecast":
        sources, timeline, notes = timeline_of(table, spec, usable, parts)
        table, usable = table.take(sources), usable[sources]
    elif lacking := int((~usable).sum()):
        notes.append(
            plural(
                "{count} row has no target: left out, but open to prediction.",
                "{count} rows have no target: left out, but open to prediction.",
                lacking,
            )
        )
    split, rows, groups = spec.split, np.flatnonzero(usable), groups_by(spec.split.by, table, spec)
    tests: dict[SplitBy, list[Fold]] = {}
    if timeline and (split.last or split.test_fraction):
        ends = latest(timeline, usable, split)
        tests["time"] = [Fold(rows[~ends[rows]], rows[ends[rows]])]
    elif split.is_drawn:
        tests = {by: _drawn(table, spec, rows, by) for by in (split.by or "rows", split.also_by) if by}
    elif split.test_fraction is None:
        held = _chosen(split, sources[rows], own_rows)
        tests[split.by or "rows"] = [chosen := Fold(rows[~held], rows[held])]
        notes += _overlap_notes(spec, groups, chosen)
        if (
            split.by == "group"
            and spec.group in spec.inputs
            and _shared(groups, chosen) > len(chosen.test) / 2
        ):
            groups = None  # The user tests on known units, so the model is chosen for those.
    counts = _weighs(table, spec, usable & (sources < own_rows))
    tests = {by: [Fold(train[counts[train]], test) for train, test in own] for by, own in tests.items()}
    folds = [fold for own in tests.values() for fold in own]
    refits = split.is_drawn and not timeline and (len(folds) > 1 or split.by == "time")
    train = folds[0].train if folds and not refits else rows[counts[rows]]
    if (
        fewest := min([len(train), *(len(fold.train) + (len(folds) > 1) for fold in folds)])
    ) < MIN_TRAINING_ROWS:
        raise InvalidInputError(
            "This split leaves {count} training rows, and {limit} are needed.",
            "split",
            count=fewest,
            limit=MIN_TRAINING_ROWS,
        )
    if not all(len(fold.test) for fold in folds):
        raise InvalidInputError("This split leaves no test row with a target.", "split")
    for name, own in timeline.series.items() if timeline and folds else ():
        kept, tested = (np.intersect1d(own, part) for part in folds[0])
        if len(kept) < MIN_TRAINING_ROWS:
            raise InvalidInputError(
                "This split leaves the series {name!r} too few training rows.", "split", name=name
            )
        if split.folds or not len(tested) or tested[0] < kept[-1]:
            raise InvalidInputError(
                "A forecast is tested on the end of its series. Use split.last or split.test_fraction.",
                "split",
            )
    places = np.where(sources >= own_rows, sources - own_rows, sources)
    return Partition(table, places, train, tests, groups, timeline, tuple(notes))
