"""Makes the one small network of `single_network`, which the ensemble teaches (Bucilă et al., 2006).

Each fold's ensemble teaches a network of its own, which so learns nothing from that fold's rows. Their errors
on those rows choose the size, and calibrate the intervals. The constants are judgements. All but `SIZE_SHARE`
were chosen on other tables than those of `benchmarks/single_network.py`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gabp.core.arrays import Floats
from gabp.learning.data.features import Dataset
from gabp.learning.methods.architecture import Architecture
from gabp.learning.methods.auto.blending import Scorer
from gabp.learning.methods.auto.builder import MAX_ENCODED_CELLS, RecipeBuilder
from gabp.learning.methods.auto.cross_validation import starting_weights
from gabp.learning.methods.auto.encoding import encoding, target_scale
from gabp.learning.methods.auto.ensemble import Component, with_bounds, with_true_totals
from gabp.learning.methods.auto.student import Student, teach, widened
from gabp.learning.methods.auto.transfer_set import transfer_set
from gabp.learning.methods.sizing import CALIBRATION_ROWS
from gabp.learning.methods.trained import HeldOut, HiddenSize, Trained
from gabp.learning.progress.stages import Stage
from gabp.messages.message import Message
from gabp.messages.numbers import number
from gabp.model.networks.ensemble import blend
from gabp.spec.methods import EnsembleMethod

SIZES = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32)  # of the hidden layer, in the order in which they are tried
TOLERANCE = 1.02  # Losses within this ratio, which is 1 % of the RMSE, count as equally good.
PATIENCE = 4  # sizes in a row without a gain, which end the growth
SIZE_SHARE = 0.25  # of the ensemble's budget, which the training of one size may take
MIN_SIZE_WORK = 2e9  # multiply-adds that it may take however small the table
# The points of a transfer set grow with the root of the budget. A table of 200 rows gets about 3,000.
POINTS_PER_ROOT_OF_WORK = 0.006
MIN_POINTS = 1000
# Inputs are left out while all that they explain stays under this share of the ensemble's loss.
NEGLIGIBLE_SHARE = 0.01
# Which inputs enter as logarithms, and the target's relative cofactor, as in a recipe. The plainest lead.
SCALINGS = (("none", 0.0), ("skewed", 0.0), ("all", 0.0), ("skewed", 0.2), ("all", 0.01))
SCALING_UNITS = 8  # of the network on which the scalings are compared
SCALING_GAIN = 0.9  # A less plain scaling must lower the loss to this share.


class _Size(NamedTuple):
    """The folds' networks of one size."""

    architecture: Architecture
    weights: Floats
    predictions: Floats  # for the held-out rows
    loss: float  # by which the sizes are compared

    @property
    def hidden(self) -> tuple[int, ...]:
        return self.architecture.shape.sizes[1:-1]


def _best(sizes: Sequence[_Size]) -> _Size:
    """Return the smallest size that is as good as any."""
    least = min(size.loss for size in sizes)
    return next(size for size in sizes if size.loss <= TOLERANCE * least)


@dataclass(frozen=True)
class Distillation:
    """An ensemble, with the rows and folds from which it was made, as the teacher of one network."""

    teacher: Trained
    builder: RecipeBuilder
    scorer: Scorer
    method: EnsembleMethod  # with what the user has fixed of the network
    stage: Stage
    in_time: Callable[[], bool]

    def run(self, final_stage: Stage) -> Trained:
        """Choose the network's size, and train it on all the rows and the whole ensemble's points."""
        data = self.builder.data
        sizes = self._grow()
        chosen = _best(sizes) if self.method.network.hidden is None else sizes[-1]
        architecture = chosen.architecture
        start = min(chosen.weights, key=lambda weights: self._misfit(architecture, weights))
        weights, report = teach(architecture, [self._final_lesson], start[None], final_stage)

        recipe = {"trainer": architecture.trainer.kind, "epochs": architecture.trainer.epochs}
        fold_members = [architecture.member(fold_weights) for fold_weights in chosen.weights]
        network = Component(architecture.member(weights), fold_members, recipe, architecture.trainer_name)
        if not data.classifies:
            network = with_bounds(network, data, self.scorer.unexplained(chosen.predictions))
            [network] = with_true_totals([network], data)
        note = Message(
            "An ensemble taught this network. In cross-validation within the training rows its error was "
            "{error}, and the ensemble's {teacher}.",
            error=number(self._error(chosen.predictions), 3),
            teacher=number(self._error(self._taught), 3),
        )
        return replace(
            self.teacher,
            members=[network.member],
            recipes=[recipe],
            stages=[self.teacher.stages[0], report],
            held_out=[
                HeldOut([member], fold.data)
                for member, fold in zip(network.fold_members, self._folds, strict=True)
            ],
            notes=[*self.teacher.notes, note],
            hidden_sizes=[self._described(size, size is chosen) for size in sizes],
            operators=replace(self.teacher.operators, trainers=(network.trainer,)),
        )

    @cached_property
    def _folds(self) -> list[HeldOut]:
        """As many of the ensemble's folds as the intervals need."""
        folds = self.teacher.held_out
        return folds[: math.ceil(CALIBRATION_ROWS / len(folds[0].data))]

    @cached_property
    def _taught(self) -> Floats:
        """The ensemble's predictions for the held-out rows."""
        return np.concatenate([blend(fold.members, fold.data.features) for fold in self._folds])

    @cached_property
    def _points(self) -> int:
        wanted = POINTS_PER_ROOT_OF_WORK * math.sqrt(self.builder.budget.total)
        most = MAX_ENCODED_CELLS / 2 / (len(self._folds) + 1) / self.builder.data.features.shape[1]
        return int(max(min(wanted, most), MIN_POINTS))

    @cached_property
    def _fold_lessons(self) -> list[Dataset]:
        data = self.builder.data
        training_rows = data.splitter.complements(self.builder.folds)
        rng = self.stage.stream.child("folds").generator()
        return [
            transfer_set(data.take(rows), fold.members, self._points, rng)
            for fold, rows in zip(self._folds, training_rows, strict=False)
        ]

    @cached_property
    def _final_lesson(self) -> Dataset:
        rng = self.stage.stream.child("final").generator()
        return transfer_set(self.builder.data, self.teacher.members, self._points, rng)

    def _misfit(self, architecture: Architecture, weights: Floats) -> float:
        """Return a network's loss on the whole ensemble's transfer set."""
        lesson = self._final_lesson
        scorer = replace(self.scorer, targets=lesson.targets, weights=lesson.weights)
        return scorer.loss(blend([architecture.member(weights)], lesson.features))

    def _used_features(self) -> Floats:
        """Return 1 for each feature that the network reads, and 0 for those of the negligible inputs."""
        builder = self.builder
        assert builder.relevance is not None
        _, first_features, inputs = np.unique(builder.data.owners, return_index=True, return_inverse=True)
        # Holding an input at its mean adds half the loss that permuting it does.
        losses = builder.relevance[first_features] ** 2 / 2
        order = losses.argsort(kind="stable")[:-1]
        negligible = order[losses[order].cumsum() < NEGLIGIBLE_SHARE * self.scorer.loss(self._taught)]
        used = ~np.isin(inputs, negligible)
        if builder.selected is not None:
            used &= builder.selected
        return used.astype(np.float64)

    def _students(self) -> list[Student]:
        """Return a student for each of the scalings that differ on these rows."""
        data = self.builder.data
        work = max(SIZE_SHARE * self.builder.budget.total, MIN_SIZE_WORK)
        students: dict[tuple[bytes, float], Student] = {}
        for logarithms, cofactor in SCALINGS:
            if cofactor and (data.classifies or data.targets.min() < 0):
                continue
            inputs = encoding(
                data,
                weights=self._used_features(),
                bins=0,
                bin_scale=1,
                phase=0,
                logarithms=logarithms,
                bounded=False,
                indicator_step=2,
                robust=self.builder.robust,
            )
            scale = target_scale(data, cofactor * np.abs(data.targets).mean(axis=0))
            students[inputs.cofactor.tobytes(), cofactor] = Student(inputs, scale, self.method, work)
        return list(students.values())

    def _choose_student(self, stage: Stage) -> Student:
        """Return the student under whose scaling a small network follows the ensemble best."""
        students = self._students()
        chosen = students[0]
        if len(students) == 1:
            return chosen
        least = np.inf
        stages = stage.divide(dict.fromkeys(map(str, range(len(students))), 1))
        for student, trial in zip(students, stages.values(), strict=True):
            architecture = student.architecture((SCALING_UNITS,), self._fold_lessons)
            start = starting_weights(architecture, 1, stage.stream)
            weights, _ = teach(architecture, [self._final_lesson], start, trial)
            loss = self._misfit(architecture, weights)
            if loss < SCALING_GAIN * least:
                chosen = student
                least = loss
        return chosen

    def _loss(self, predictions: Floats) -> float:
        """Return the mean of two estimates of a network's loss on new rows.

        One is its loss on the held-out rows, which on few rows is mostly luck. The other is the ensemble's
        loss there plus the network's distance from the ensemble, which is steadier but never credits it.
        """
        distance = replace(self.scorer, targets=self._taught).loss(predictions)
        return (self.scorer.loss(predictions) + self.scorer.loss(self._taught) + distance) / 2

    def _ladder(self) -> list[tuple[int, ...]]:
        """Return the hidden layers to try. They end in the user's, if those are fixed."""
        ladder: list[tuple[int, ...]] = [(units,) if units else () for units in SIZES]
        pinned = self.method.network.hidden
        if pinned is None:
            return ladder
        smaller = [hidden for hidden in ladder if hidden < pinned] if len(pinned) == 1 else []
        return [*smaller, pinned]

    def _grow(self) -> list[_Size]:
        """Return the sizes, each grown from the last, until one matches the ensemble or none gains."""
        ladder = self._ladder()
        stages = self.stage.divide(dict.fromkeys(["scaling", *map(str, ladder)], 1))
        student = self._choose_student(stages["scaling"])
        sizes: list[_Size] = []
        for hidden in ladder:
            stage = stages[str(hidden)]
            architecture = student.architecture(hidden, self._fold_lessons)
            if sizes:
                starts = widened(architecture, sizes[-1].architecture, sizes[-1].weights, stage)
            else:
                starts = starting_weights(architecture, len(self._folds), stage.stream)
            weights, _ = teach(architecture, self._fold_lessons, starts, stage)
            predictions = np.concatenate(
                [
                    blend([architecture.member(fold_weights)], fold.data.features)
                    for fold_weights, fold in zip(weights, self._folds, strict=True)
                ]
            )
            sizes.append(_Size(architecture, weights, predictions, self._loss(predictions)))
            if self.method.network.hidden is None and self._is_grown(sizes):
                break
        return sizes

    def _is_grown(self, sizes: Sequence[_Size]) -> bool:
        matches = sizes[-1].loss <= TOLERANCE * self.scorer.loss(self._taught)
        best = _best(sizes)
        stalls = all(size is not best for size in sizes[-PATIENCE:])
        return matches or stalls or not self.in_time()

    def _fold_losses(self, predictions: Floats) -> list[Floats]:
        """Return the squared errors of each fold's rows, in the target's units if there is only one."""
        scales = self.scorer.scales
        losses = self.scorer.row_losses(predictions) * (scales[0] ** 2 if len(scales) == 1 else 1)
        return np.split(losses, np.cumsum([len(fold.data) for fold in self._folds])[:-1])

    def _error(self, predictions: Floats) -> float:
        return math.sqrt(np.concatenate(self._fold_losses(predictions)).mean())

    def _described(self, size: _Size, chosen: bool) -> HiddenSize:
        return HiddenSize(
            units=sum(size.hidden),
            weights=size.architecture.shape.length,
            error=self._error(size.predictions),
            spread=np.std([np.sqrt(losses.mean()) for losses in self._fold_losses(size.predictions)]),
            chosen=chosen,
        )
