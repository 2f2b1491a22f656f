"""One answer for each raw record, from the answers for its segments."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gabp.core.arrays import Floats
from gabp.messages.message import Message
from gabp.model.content import ModelContent
from gabp.model.inputs.records import Records
from gabp.model.prediction.answer import Prediction
from gabp.model.prediction.warnings import RowWarning
from gabp.tables.table import Column, Table

MAJORITY = 0.5  # of the segments


@dataclass(frozen=True, kw_only=True)
class RecordPrediction(Prediction):
    """A model's answer for some records, each of which counts as a row."""

    labels: Table  # each record's file, and whatever else divided the records
    records: Records
    names: list[str]
    segments: list[int]
    agreement: Floats | None  # for classes, the share of each record's segments that give its class

    def answer(self) -> dict[str, Any]:
        """Return the prediction as the API's JSON has it."""
        shares = [None] * len(self.names) if self.agreement is None else self.agreement.tolist()
        records = [
            {"name": name or None, "segments": segments, "agreement": share}
            for name, segments, share in zip(self.names, self.segments, shares, strict=True)
        ]
        return super().answer() | {"records": records}

    def beside(self, table: Table | None = None, say: Callable[[str], str] = str) -> Table:
        """Return each record's names with its answer. The samples in `table` are not repeated."""
        added = [Column("segments", "number", np.array(self.segments, np.float64))]
        if self.agreement is not None:
            added.append(Column("agreement", "number", self.agreement))
        *columns, warnings = super().beside(self.labels, say).columns
        return Table((*columns, *added, warnings))


def predict_records(
    model: ModelContent, records: Records, predict_segments: Callable[[Floats], Prediction]
) -> RecordPrediction:
    """Return for each record the mean of its segments' probabilities, or of their values and intervals."""
    assert model.signal
    features = model.signal.features(records)
    counts = np.array([len(part) for part in features])
    starts = np.cumsum(counts) - counts
    raw = np.vstack(features).take(model.signal_columns, axis=1)
    segments = predict_segments(raw)

    def means(values: Any) -> Floats:
        return np.asarray(np.add.reduceat(values, starts, dtype=np.float64) / counts[:, None])

    values = means(segments.values)
    assert segments.novel is not None
    novel = means(segments.novel[:, None])[:, 0] > MAJORITY
    warnings = [RowWarning(Message("unlike the training records (novel)"), novel)]
    agreement = None
    if model.classes:
        agrees = segments.values.argmax(axis=1) == values.argmax(axis=1).repeat(counts)
        agreement = means(agrees[:, None])[:, 0]
        warnings.append(RowWarning(Message("no more than half of its segments agree"), agreement <= MAJORITY))
    return RecordPrediction(
        model,
        values,
        segments.bounds and (means(segments.bounds[0]), means(segments.bounds[1])),
        [warning for warning in warnings if warning.rows.any()],
        raw=raw[starts + counts // 2],  # One segment, unlike a mean, varies as those of training did.
        novel=novel,
        labels=Table(
            tuple(
                replace(column, written=None)
                for column in records.first_rows().columns
                if column.names_source
            )
        ),
        records=records,
        names=[record.name for record in records.records],
        segments=counts.tolist(),
        agreement=agreement,
    )
