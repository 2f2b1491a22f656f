"""Trained and imported models. A model never changes."""

from typing import Any

from sqlalchemy import Connection, delete, select

from gabp.messages.message import listed
from gabp.model.model import Model
from gabp.store import records
from gabp.store.blobs import delete_blobs, write_blob
from gabp.store.errors import ConflictError
from gabp.store.records import Paging, Record
from gabp.store.schema import deployments, models


def add_model(connection: Connection, model: Model, file: bytes, **origin: Any) -> str:
    id = records.add(
        connection,
        models,
        method=model.method,
        task=model.task,
        targets=list(model.targets),
        size=len(file),
        summary=model.summary(),
        **origin,
    )
    write_blob(connection, id, "model", file)
    return id


def list_models(connection: Connection, paging: Paging, standalone: bool) -> Record:
    conditions = [models.c.comparison_id.is_(None)] if standalone else []
    return records.page(connection, models, paging, conditions, without=("summary",))


def deployed_as(connection: Connection, id: str) -> list[str]:
    return list(connection.scalars(select(deployments.c.id).where(deployments.c.model_id == id)))


def delete_model(connection: Connection, id: str) -> None:
    records.get(connection, models, id, "id")
    if names := deployed_as(connection, id):
        raise ConflictError(
            "The model is deployed as {items}. Switch or delete the deployment first.", items=listed(names, 5)
        )
    delete_blobs(connection, [id])
    connection.execute(delete(models).where(models.c.id == id))
