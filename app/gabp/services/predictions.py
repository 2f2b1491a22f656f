"""Putting a model to work. Get the `Loaded` model from `service.models.get(Address(kind, name))`."""

from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from gabp.design.optimize import optimize
from gabp.errors import TooLargeError
from gabp.messages.message import Message
from gabp.model.binding import RowWarning
from gabp.model.forecast import forecast
from gabp.model.predict import predict
from gabp.model.prediction import Prediction
from gabp.model.reading import read_inputs
from gabp.services.cache import Loaded
from gabp.services.files import Download, File, TableFormat, table_download
from gabp.services.schemas.models import BestInputs, ExplainRequest, ForecastRequest
from gabp.services.service import Service
from gabp.spec.optimize import OptimizeRequest
from gabp.store.records import Record
from gabp.tables.options import DEFAULT_OPTIONS, ReadOptions
from gabp.tables.records import table_from_rows
from gabp.tables.table import Table


def check_row_count(service: Service, rows: int) -> None:
    if rows > service.settings.max_prediction_rows:
        raise TooLargeError(
            "The request has {rows:,} rows; the limit (max_prediction_rows) for JSON is "
            "{max_prediction_rows:,}. Send a file, and ask for CSV back.",
            "rows",
            rows=rows,
            max_prediction_rows=service.settings.max_prediction_rows,
        )


def answer(loaded: Loaded, prediction: Prediction) -> Record:
    return {"model_id": loaded.id, **prediction.answer()}


def answer_as_file(prediction: Prediction, table: Table | None, stem: str, format: TableFormat) -> Download:
    """A table has no other place for warnings about the whole answer than its first row."""
    first = np.arange(len(prediction.values)) == 0
    whole = [RowWarning(Message("Whole file: {note}", note=note), first) for note in prediction.notes]
    noted = replace(prediction, row_warnings=[*whole, *prediction.row_warnings])
    return table_download(noted.beside(table), stem, format)


def _with_notes(prediction: Prediction, *read: Table | None) -> Prediction:
    """The reader's decisions, such as a row left out, bear on the answer."""
    notes = [note for table in read if table for note in table.notes]
    return replace(prediction, notes=(*notes, *prediction.notes))


def _read_inputs(
    service: Service, loaded: Loaded, file: File, options: ReadOptions = DEFAULT_OPTIONS
) -> Table:
    return read_inputs(loaded.model, file.data, file.filename, options, service.limits)


def predict_rows(service: Service, loaded: Loaded, rows: list[dict[str, Any]]) -> Record:
    check_row_count(service, len(rows))
    return answer(loaded, predict(loaded.model, rows))


def predict_file_as_rows(service: Service, loaded: Loaded, file: File, options: ReadOptions) -> Record:
    table = _read_inputs(service, loaded, file, options)
    check_row_count(service, table.rows)
    return answer(loaded, _with_notes(predict(loaded.model, table), table))


def predict_rows_as_file(
    service: Service, loaded: Loaded, rows: list[dict[str, Any]], format: TableFormat
) -> Download:
    check_row_count(service, len(rows))
    table = table_from_rows(rows, limits=service.limits, expected=loaded.model.column_types)
    return answer_as_file(_with_notes(predict(loaded.model, table), table), table, "predicted", format)


def predict_file(
    service: Service,
    loaded: Loaded,
    file: File,
    options: ReadOptions = DEFAULT_OPTIONS,
    format: TableFormat | None = None,
) -> Download:
    """The table with the predictions added: a workbook for a workbook, unless `format` says otherwise."""
    table, name = _read_inputs(service, loaded, file, options), PureWindowsPath(file.filename)
    format = format or ("xlsx" if name.suffix.lower() in (".xlsx", ".xls", ".ods") else "csv")
    prediction = _with_notes(predict(loaded.model, table), table)
    return answer_as_file(prediction, table, f"{name.stem or 'table'}-predicted", format)


def forecast_rows(service: Service, loaded: Loaded, request: ForecastRequest) -> Prediction:
    check_row_count(service, len(request.history or ()) + len(request.future or ()))
    return forecast(loaded.model, request.horizon, request.history, request.future)


def forecast_files(
    service: Service,
    loaded: Loaded,
    horizon: int | None,
    history: File | None,
    future: File | None,
    options: ReadOptions = DEFAULT_OPTIONS,
) -> Prediction:
    past, ahead = (file and _read_inputs(service, loaded, file, options) for file in (history, future))
    return _with_notes(forecast(loaded.model, horizon, past, ahead), past, ahead)


def optimize_inputs(loaded: Loaded, request: OptimizeRequest) -> BestInputs:
    return BestInputs(model_id=loaded.id, **dict(optimize(loaded.model, request)))


def explain_rows(service: Service, loaded: Loaded, request: ExplainRequest) -> Record:
    check_row_count(
        service,
        (len(request.rows) + len(request.background or ()))
        * len(loaded.model.classes or loaded.model.targets),
    )
    return {"model_id": loaded.id, **loaded.model.explain(request.rows, request.background).answer()}
