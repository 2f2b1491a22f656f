"""Real Redis and PostgreSQL on free loopback ports. A test skips if the program is not installed."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.processes import Program, free_port


def _program(name, package):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = shutil.which(name) or (debian[-1] if debian else None)
    if found is None:
        pytest.skip(f"{name} is not installed (Debian package: {package})")
    return found


class Redis(Program):
    """Keeps nothing on disk, so it is empty after a restart."""

    def __init__(self, folder):
        pytest.importorskip("celery")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        command = [_program("redis-server", "redis-server"), "--bind", "127.0.0.1", "--port", self.port]
        super().__init__([*command, "--save", "", "--dir", folder], Path(folder) / "redis.log")

    def client(self):
        import redis

        return redis.Redis("127.0.0.1", self.port, retry=None)

    def is_ready(self):
        import redis

        try:
            with self.client() as client:
                return client.ping()
        except redis.ConnectionError:
            return False


class Postgres(Program):
    stop_signal = signal.SIGINT  # The fast shutdown, which does not wait for clients.

    def __init__(self, durable=False):
        pytest.importorskip("psycopg")
        initdb, postgres = _program("initdb", "postgresql"), _program("postgres", "postgresql")
        # PostgreSQL refuses to run as root, and no other user can enter pytest's own folders.
        self.folder = Path(tempfile.mkdtemp(prefix="gabp-postgres-"))
        user = {"user": "nobody", "cwd": self.folder} if os.geteuid() == 0 else {}
        if user:
            shutil.chown(self.folder, "nobody")
        data = self.folder / "data"
        options = ["--username=gabp", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run([initdb, *options, data], check=True, capture_output=True, **user)
        self.port = free_port()
        self._numbers = itertools.count(1)
        command = [postgres, "-D", data, "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        super().__init__(command if durable else [*command, "-F"], self.folder / "postgres.log", **user)

    def url(self, database):
        return f"postgresql://gabp@127.0.0.1:{self.port}/{database}"

    def connect(self, database="postgres"):
        import psycopg

        return psycopg.connect(self.url(database), autocommit=True)

    def is_ready(self):
        import psycopg

        try:
            self.connect().close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self):
        """The URL of an empty database."""
        name = f"gabp_{next(self._numbers)}"
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def close(self):
        if self.process and self.process.poll() is None:
            self.stop()  # Its children have groups of their own.
        super().close()
        shutil.rmtree(self.folder, ignore_errors=True)
