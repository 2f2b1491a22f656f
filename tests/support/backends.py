"""Real Redis, PostgreSQL, PgBouncer and nginx on free loopback ports. A test skips if the program is not
installed.
"""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from support.processes import Program, free_port


def _program(name, package):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin") or (debian[-1] if debian else None)
    if found is None:
        pytest.skip(f"{name} is not installed (Debian package: {package})")
    return found


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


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

    def signal_all(self, number):
        """Its children have groups of their own."""
        for process_id in (self.process.pid, *self.children()):
            with suppress(ProcessLookupError):
                os.kill(process_id, number)

    def new_database(self, options=""):
        """The URL of an empty database."""
        name = f"gabp_{next(self._numbers)}"
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def close(self):
        if self.process and self.process.poll() is None:
            self.stop()  # Its children have groups of their own.
        super().close()
        shutil.rmtree(self.folder, ignore_errors=True)


class Nginx(Program):
    """A proxy in front of `server`, as the manual advises it."""

    def __init__(self, folder, server):
        self.port, folder = free_port(), Path(folder)
        self.url = f"http://127.0.0.1:{self.port}"
        paths = " ".join(
            f"{kind}_temp_path {folder / kind};"
            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (folder / "nginx.conf").write_text(
            f"""daemon off; master_process off; pid {folder / "nginx.pid"}; error_log stderr; events {{}}
            http {{ access_log off; {paths} client_max_body_size 201m;
              server {{ listen 127.0.0.1:{self.port};
                location / {{ proxy_pass {server.url}; proxy_set_header Host $http_host; }} }} }}"""
        )
        super().__init__(
            [_program("nginx", "nginx-light"), "-e", "stderr", "-c", folder / "nginx.conf"],
            folder / "nginx.log",
        )

    def is_ready(self):
        return _listens(self.port)


class PgBouncer(Program):
    """In transaction mode, with fewer connections than its clients have."""

    def __init__(self, postgres):
        self.port, self._own_port = free_port(), postgres.port
        (postgres.folder / "users.txt").write_text('"gabp" ""\n')
        (settings := postgres.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {self.port}\nunix_socket_dir =\nauth_type = trust\npool_mode = transaction\n"
            f"auth_file = {postgres.folder / 'users.txt'}\ndefault_pool_size = 3\n"
        )
        user = {"user": "nobody"} if os.geteuid() == 0 else {}
        super().__init__(
            [_program("pgbouncer", "pgbouncer"), settings], postgres.folder / "pgbouncer.log", **user
        )

    def through(self, url):
        return url.replace(f":{self._own_port}/", f":{self.port}/")

    def is_ready(self):
        return _listens(self.port)
