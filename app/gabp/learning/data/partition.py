"""The rows of a job: which can be used, in what order, and which of them test."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gabp.core.arrays import Indices, Mask
from gabp.core.randomness import Stream
from gabp.errors import InvalidInputError
from gabp.learning.data.splits import Splitter
from gabp.messages.message import Message, named, plural
from gabp.messages.terms import CONTENTS
from gabp.model.calendar import Calendar, infer_calendar, list_times, sorted_times
from gabp.model.inputs import labels_and_codes
from gabp.spec.job import MIN_TRAINING_ROWS, JobSpec
from gabp.tables.table import Column, Table, match_training_name

LARGEST_NUMBER = 1e100  # squares and their sums must stay finite

LONGEST_HOLIDAY = np.timedelta64(14, "D")


@dataclass(frozen=True)
class Timeline:
    calendar: Calendar
    times: NDArray[Any]  # of each row
    positions: Indices  # of each row on the calendar


@dataclass(frozen=True)
class Partition:
    """A forecast's table is in time order and keeps rows without a target; they are in neither set."""

    table: Table
    source_rows: Indices  # each row's place in the table that it came from
    train: Indices
    test: Indices
    timeline: Timeline | None
    notes: tuple[str, ...]


def _joined(first: Column, second: Column) -> Column:
    if first.type == "text" and second.type != "date":
        labels, codes = labels_and_codes(second)
        positions = {label: at for at, label in enumerate(dict.fromkeys((*first.labels, *labels)))}
        recoded = np.array([*(positions[label] for label in labels), -1], np.int32)[codes]
        return replace(first, values=np.concatenate([first.values, recoded]), labels=tuple(positions))
    if first.type != second.type:
        raise InvalidInputError(
            "{name!r} holds {contents} in the training table, but {other_contents} in the test table.",
            "split.test_dataset_id",
            name=first.name,
            contents=CONTENTS[first.type],
            other_contents=CONTENTS[second.type],
        )
    return replace(first, values=np.concatenate([first.values, second.values]))


def _gathered(table: Table, spec: JobSpec, test_table: Table | None) -> Table:
    names = dict.fromkeys((*spec.target, *spec.inputs, *filter(None, [spec.time_column])))
    columns = [table.column(name) for name in names]
    if (test_table is None) != (spec.split.test_dataset_id is None):
        raise InvalidInputError("A test table goes with split.test_dataset_id and no other split.", "split")
    if test_table is not None:
        found = {name: match_training_name(name, names, test_table.names) or "" for name in names}
        if absent := [name for name in names if not found[name]]:
            raise InvalidInputError(
                "The test table lacks {names}.", "split.test_dataset_id", names=named(absent)
            )
        columns = [_joined(table.column(name), test_table.column(found[name])) for name in names]
    for column in columns:
        if column.type == "number" and (np.abs(column.values) > LARGEST_NUMBER).any():
            raise InvalidInputError(
                "{name!r} holds a number beyond {limit:g}. Rescale it.",
                name=column.name,
                limit=LARGEST_NUMBER,
            )
    return Table(tuple(columns))


def has_targets(table: Table, targets: tuple[str, ...]) -> Mask:
    return np.asarray(~np.any([table.column(name).gaps for name in targets], axis=0))


def splitter(table: Table, spec: JobSpec, rows: Indices) -> Splitter:
    if spec.task != "classification":
        return Splitter(len(rows), in_time_order=spec.task == "forecast")
    # By sorted label, so that the order in which a reader met the classes does not matter.
    labels, codes = labels_and_codes(table.column(spec.target[0]))
    return Splitter(len(rows), np.argsort(np.argsort(np.array(labels)))[codes[rows]])


def _timeline(table: Table, spec: JobSpec, usable: Mask) -> tuple[Indices, Timeline, list[str]]:
    """The rows from the first known target to the last, in time order."""
    order, times = np.arange(table.rows), np.arange(1.0, table.rows + 1)
    notes: list[str] = [
        Message("There is no time column, so the rows are taken in their order, the oldest first.")
    ]
    if spec.time_column:
        column = table.column(spec.time_column)
        timed = np.flatnonzero(usable | ~column.gaps)
        order, times = sorted_times(column.take(timed))
        order = timed[order]
        notes = (
            []
            if (np.diff(order) > 0).all()
            else [Message("The rows were sorted by {name!r}.", name=column.name)]
        )
    known = np.flatnonzero(usable[order])
    order, times = order[known[0] : known[-1] + 1], times[known[0] : known[-1] + 1]
    calendar = infer_calendar(times)
    positions = calendar.positions(times)
    absent = np.delete(np.arange(positions[-1] + 1), positions[usable[order]])
    if len(absent):
        where = calendar.after(times[0], absent) if calendar.regular else times[absent]
        notes.append(
            Message(
                "The series has no value at {times}. Nothing is learnt or scored there, and later windows "
                "use the value before.",
                times=list_times(where),
            )
        )
    if calendar.unit == "weekday":
        if (breaks := np.diff(times) > LONGEST_HOLIDAY).any():
            notes.append(
                Message(
                    "The series breaks off for weeks after {times}. Each row counts as one step.",
                    times=list_times(times[:-1][breaks]),
                )
            )
    elif not calendar.regular:
        notes.append(Message("The times are unevenly spaced. Each row counts as one step."))
    return order, Timeline(calendar, times, positions), notes


def _test_mask(table: Table, spec: JobSpec, rows: Indices, sources: Indices, own_rows: int) -> Mask:
    """Which of the usable `rows` test. `sources` are their places in the joined tables."""
    split = spec.split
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
    mask = np.zeros(len(rows), np.bool_)
    if split.last:
        mask[-split.last :] = True
    elif split.test_fraction:
        size = max(1, round(split.test_fraction * len(rows)))
        mask[splitter(table, spec, rows).hold_out(size, Stream(spec.seed).child("split").generator())[1]] = (
            True
        )
    return mask


def partition_rows(table: Table, spec: JobSpec, test_table: Table | None = None) -> Partition:
    own_rows, table = table.rows, _gathered(table, spec, test_table)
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
        sources, timeline, notes = _timeline(table, spec, usable)
        table, usable = table.take(sources), usable[sources]
    elif lacking := int((~usable).sum()):
        notes.append(
            plural(
                "{count} row has no target: left out, but open to prediction.",
                "{count} rows have no target: left out, but open to prediction.",
                lacking,
            )
        )
    rows = np.flatnonzero(usable)
    tests = _test_mask(table, spec, rows, sources[rows], own_rows)
    train, test = rows[~tests], rows[tests]
    if len(train) < MIN_TRAINING_ROWS:
        raise InvalidInputError(
            "This split leaves {count} training rows, and {limit} are needed.",
            "split",
            count=len(train),
            limit=MIN_TRAINING_ROWS,
        )
    if not len(test) and spec.split.test_fraction != 0 and not spec.split.folds:
        raise InvalidInputError("This split leaves no test row with a target.", "split")
    if timeline and (spec.split.folds or (len(test) and test[0] < train[-1])):
        raise InvalidInputError(
            "A forecast is tested on the end of its series. Use split.last or split.test_fraction.", "split"
        )
    return Partition(
        table, np.where(sources >= own_rows, sources - own_rows, sources), train, test, timeline, tuple(notes)
    )
