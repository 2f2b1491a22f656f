"""Learns how to read each input from the training rows alone, and lays rows out as arrays."""

from dataclasses import dataclass, replace

import numpy as np

from gabp.core.arrays import Floats, Indices, Mask
from gabp.learning.data.partition import Partition
from gabp.learning.data.splits import Splitter
from gabp.model.forecast import carried_forward, windows
from gabp.model.inputs import Features, Input, as_numbers, labels_and_codes
from gabp.spec.job import JobSpec
from gabp.tables.table import Column

MOST_CATEGORIES = 100


@dataclass(frozen=True)
class Dataset:
    """Rows as arrays. For a forecast, `features` are windows over `steps`, ending just before `positions`."""

    features: Floats  # (rows, features)
    targets: Floats  # (rows, targets), or one-hot (rows, classes)
    classifies: bool
    owners: Indices  # the input that each feature comes from
    window: int = 1
    steps: Floats | None = None
    positions: Indices | None = None

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def step_width(self) -> int:
        return int(self.features.shape[1] // self.window)

    @property
    def splitter(self) -> Splitter:
        return Splitter(
            len(self), self.targets.argmax(axis=1) if self.classifies else None, self.steps is not None
        )

    def take(self, rows: Indices | Mask | slice) -> "Dataset":
        positions = None if self.positions is None else self.positions[rows]
        return replace(self, features=self.features[rows], targets=self.targets[rows], positions=positions)

    def narrowed(self, window: int) -> "Dataset":
        """With a shorter window, and only the rows that have a whole one behind them."""
        if self.positions is None:
            return self
        width = window * self.step_width
        narrow = replace(self, features=self.features[:, :width], owners=self.owners[:width], window=window)
        return narrow.take(self.positions >= window)


def learn_input(column: Column, flag_gaps: bool) -> Input:
    gaps = column.gaps
    flags = bool(flag_gaps and gaps.any())
    if column.type == "text" and not gaps.all():
        counts = np.bincount(column.values[~gaps], minlength=len(column.labels))
        by_frequency = sorted((-counts[code], column.labels[code]) for code in np.flatnonzero(counts))
        kept = sorted(by_frequency[:MOST_CATEGORIES], key=lambda entry: entry[1])
        return Input(
            name=column.name,
            type="text",
            fill=tuple(float(-count / counts.sum()) for count, _ in kept),
            flags_gaps=flags,
            categories=tuple(label for _, label in kept),
            high=len(kept) - 1,
        )
    if gaps.all():
        return Input(
            name=column.name, type=column.type, fill=(0.0,), categories=("",) * (column.type == "text")
        )
    values = as_numbers(column)[~gaps]
    return Input(
        name=column.name,
        type=column.type,
        fill=(float(np.median(values)),),
        flags_gaps=flags,
        low=float(values.min()),
        high=float(values.max()),
        whole=bool((values == np.rint(values)).all()),
    )


def learn_inputs(partition: Partition, spec: JobSpec, train: Indices) -> tuple[Input, ...]:
    names = (*spec.target, *spec.inputs) if partition.timeline else spec.inputs
    return tuple(
        learn_input(partition.table.column(name).take(train), not partition.timeline) for name in names
    )


def classes_in(column: Column, rows: Indices) -> tuple[str, ...]:
    labels, codes = labels_and_codes(column)
    present = [labels[code] for code in np.unique(codes[rows])]
    return tuple(sorted(present) if column.type == "text" else present)


def one_hot(column: Column, rows: Indices, classes: tuple[str, ...]) -> Floats:
    """All zeros for a label that is not among `classes`."""
    labels, codes = labels_and_codes(column)
    return np.asarray((np.array(labels)[:, None] == np.array(classes)).astype(np.float64)[codes[rows]])


def raw_steps(partition: Partition, inputs: tuple[Input, ...]) -> Floats:
    """A series' raw values at every place on its calendar."""
    assert partition.timeline
    raw = np.full((partition.timeline.positions[-1] + 1, len(inputs)), np.nan)
    raw[partition.timeline.positions] = np.column_stack(
        [one.raw(partition.table.column(one.name)) for one in inputs]
    )
    return carried_forward(raw)


def lay_out(
    partition: Partition,
    spec: JobSpec,
    rows: Indices,
    inputs: tuple[Input, ...],
    classes: tuple[str, ...],
    window: int,
) -> Dataset:
    table = partition.table
    if classes:
        targets = one_hot(table.column(spec.target[0]), rows, classes)
    else:
        targets = np.column_stack([table.column(name).values[rows] for name in spec.target])
    owners = Features(inputs).owners
    if partition.timeline is None:
        raw = np.column_stack([one.raw(table.column(one.name).take(rows)) for one in inputs])
        return Dataset(Features(inputs)(raw), targets, bool(classes), owners)
    positions = partition.timeline.positions[rows]
    steps = Features(inputs)(raw_steps(partition, inputs)[: positions[-1] + 1])
    return Dataset(
        windows(steps, positions, window), targets, False, np.tile(owners, window), window, steps, positions
    )
