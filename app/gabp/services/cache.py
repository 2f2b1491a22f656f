"""Keeps models in memory, so that most predictions touch no database."""

import threading
import time
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from gabp.model.file import model_from_bytes
from gabp.model.model import Model
from gabp.store import records
from gabp.store.blobs import read_blob
from gabp.store.database import Database
from gabp.store.schema import deployments, models

CACHED_MODELS = 32
# A switch or deletion made through another process is seen within TRUST_SECONDS.
REFRESH_SECONDS = 0.4
TRUST_SECONDS = 0.8


class Address(NamedTuple):
    """A model by its id, or by the name of a deployment."""

    kind: Literal["model", "deployment"]
    name: str


class Loaded(NamedTuple):
    id: str
    model: Model
    size: int


@dataclass(slots=True)
class _Entry:
    loaded: Loaded
    refresh_at: float
    expires_at: float


class ModelCache:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._entries: dict[Address, _Entry] = {}
        self._load = lru_cache(CACHED_MODELS)(self._read)
        self._lock = threading.Lock()
        self._changes = 0

    def peek(self, address: Address) -> Loaded | None:
        """Never blocks. One caller is sent to `get` before the entry expires, which spares the rest."""
        entry = self._entries.get(address)
        if entry is None:
            return None
        if time.monotonic() < entry.refresh_at:
            return entry.loaded
        entry.refresh_at = entry.expires_at
        return None

    def get(self, address: Address) -> Loaded:
        changes, asked = self._changes, time.monotonic()
        with self._database.read() as connection:
            if address.kind == "deployment":
                id = records.get(connection, deployments, address.name, "model_id")["model_id"]
            else:
                id = records.get(connection, models, address.name, "id")["id"]
        loaded = self._load(id)
        with self._lock:
            if changes == self._changes:  # Otherwise what was read may be from before the change.
                live = {key: entry for key, entry in self._entries.items() if entry.expires_at > asked}
                self._entries = {
                    **live,
                    address: _Entry(loaded, asked + REFRESH_SECONDS, asked + TRUST_SECONDS),
                }
        return loaded

    def forget(self, address: Address) -> None:
        """Called after a change is committed and before it is acknowledged."""
        with self._lock:
            self._changes += 1
            self._entries.pop(address, None)

    def _read(self, id: str) -> Loaded:
        with self._database.read() as connection:
            file = read_blob(connection, id, "model")
        return Loaded(id, model_from_bytes(file), len(file))
