"""Learns how to read each input from the training rows alone, and lays rows out as arrays."""

from dataclasses import dataclass, replace

import numpy as np

from gabp.core.arrays import Floats, Indices, Mask
from gabp.learning.cases import Cases
from gabp.learning.splits import Divider
from gabp.model.forecast import carried_forward, windows
from gabp.model.inputs import Input, as_numbers, labels_and_codes, to_features
from gabp.spec.job import JobSpec
from gabp.tables.table import Column

MOST_CATEGORIES = 100


@dataclass(frozen=True)
class Examples:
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
    def divider(self) -> Divider:
        return Divider(
            len(self), self.targets.argmax(axis=1) if self.classifies else None, self.steps is not None
        )

    def take(self, rows: Indices | Mask | slice) -> "Examples":
        positions = None if self.positions is None else self.positions[rows]
        return replace(self, features=self.features[rows], targets=self.targets[rows], positions=positions)

    def narrowed(self, window: int) -> "Examples":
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


def learn_inputs(cases: Cases, spec: JobSpec, train: Indices) -> tuple[Input, ...]:
    names = (*spec.target, *spec.inputs) if cases.timeline else spec.inputs
    return tuple(learn_input(cases.table.column(name).take(train), not cases.timeline) for name in names)


def classes_in(column: Column, rows: Indices) -> tuple[str, ...]:
    labels, codes = labels_and_codes(column)
    present = [labels[code] for code in np.unique(codes[rows])]
    return tuple(sorted(present) if column.type == "text" else present)


def one_hot(column: Column, rows: Indices, classes: tuple[str, ...]) -> Floats:
    """All zeros for a label that is not among `classes`."""
    labels, codes = labels_and_codes(column)
    return np.asarray((np.array(labels)[:, None] == np.array(classes)).astype(np.float64)[codes[rows]])


def raw_steps(cases: Cases, inputs: tuple[Input, ...]) -> Floats:
    """A series' raw values at every place on its calendar."""
    assert cases.timeline
    raw = np.full((cases.timeline.positions[-1] + 1, len(inputs)), np.nan)
    raw[cases.timeline.positions] = np.column_stack([one.raw(cases.table.column(one.name)) for one in inputs])
    return carried_forward(raw)


def lay_out(
    cases: Cases,
    spec: JobSpec,
    rows: Indices,
    inputs: tuple[Input, ...],
    classes: tuple[str, ...],
    window: int,
) -> Examples:
    table = cases.table
    if classes:
        targets = one_hot(table.column(spec.target[0]), rows, classes)
    else:
        targets = np.column_stack([table.column(name).values[rows] for name in spec.target])
    owners = np.repeat(np.arange(len(inputs)), [one.width for one in inputs])
    if cases.timeline is None:
        raw = np.column_stack([one.raw(table.column(one.name).take(rows)) for one in inputs])
        return Examples(to_features(inputs, raw), targets, bool(classes), owners)
    positions = cases.timeline.positions[rows]
    steps = to_features(inputs, raw_steps(cases, inputs)[: positions[-1] + 1])
    return Examples(
        windows(steps, positions, window), targets, False, np.tile(owners, window), window, steps, positions
    )
