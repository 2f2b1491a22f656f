"""Whether the database's disk is full, and some spare room with which to delete once it is."""

import math
import shutil
import time
from contextlib import suppress
from pathlib import Path

SPARE_BYTES = 8 * 2**20
REMEMBERED_SECONDS = 10
POSTGRESQL_DISK_FULL = "53100"


class Disk:
    def __init__(self, file: Path | None) -> None:
        """`file` is SQLite's. PostgreSQL's disk is known only by its errors."""
        self._spare = file and file.with_name(f"{file.name}.spare")
        self._full_at = -math.inf

    @property
    def _free(self) -> float:
        return shutil.disk_usage(self._spare.parent).free if self._spare else math.inf

    @property
    def is_full(self) -> bool:
        return self._free < SPARE_BYTES or time.monotonic() < self._full_at + REMEMBERED_SECONDS

    def has_room(self, size: int) -> bool:
        return size < self._free

    def was_full(self) -> None:
        self._full_at = time.monotonic()

    def explains(self, error: BaseException | None) -> bool:
        """Whether a driver's error comes from a full disk."""
        name = getattr(error, "sqlite_errorname", "")
        if found := (
            name in ("SQLITE_FULL", "SQLITE_IOERR_WRITE")
            or (name.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN")) and self._free < SPARE_BYTES)
            or getattr(error, "sqlstate", "") == POSTGRESQL_DISK_FULL
        ):
            self.was_full()
        return found

    def keep_spare(self) -> None:
        if self._spare and not self._spare.exists() and self._free > 3 * SPARE_BYTES:
            with suppress(OSError):
                self._spare.write_bytes(bytes(SPARE_BYTES))

    def release_spare(self) -> None:
        if self._spare and self._free < SPARE_BYTES:
            self._spare.unlink(missing_ok=True)
