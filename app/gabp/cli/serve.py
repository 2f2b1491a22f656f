"""The commands `gabp serve` and `gabp worker`. Server code is imported only once one of them runs."""

import argparse
import os
import signal
import socket
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from gabp.cli.starting import lasting_objects
from gabp.errors import GabpError

if TYPE_CHECKING:
    from gabp.settings import ServiceSettings

# The time that open requests get to finish. A slow client would otherwise hold up a shutdown without end.
SHUTDOWN_SECONDS = 2
# After this the process ends regardless, since a thread may be waiting for a frozen database. It is within
# the ten seconds that Docker allows before it kills. Workers and helpers end by themselves.
EXIT_SECONDS = 8.5
# A request waits this long for the interpreter each time that a thread reading an upload holds it.
SWITCH_SECONDS = 0.001
# An idle connection outlasts the 60 s for which nginx keeps one, so that the proxy is the one to close it.
KEEP_ALIVE_SECONDS = 75


def add_worker_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `gabp worker`, which `gabp serve` has too."""
    parser.add_argument("--data-dir", type=Path, help="where the SQLite database lives (default: gabp-data)")
    parser.add_argument("--workers", type=int, help="jobs to run at once (default: one a core, from 2 to 8)")


def add_serve_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `gabp serve`."""
    parser.add_argument("--host", help="address to listen on (default: 127.0.0.1; others need GABP_TOKEN)")
    parser.add_argument("--port", type=int, help="port to listen on (default: 8000; 0 takes a free one)")
    add_worker_arguments(parser)


def serve(options: argparse.Namespace) -> None:
    """Serve the API and the pages until the process is signalled."""
    settings = _load_settings(options)
    settings.check_access()
    listener = _listen(settings.host, settings.port)

    with lasting_objects():
        import uvicorn

        from gabp.api.app import create_app
        from gabp.api.connections import LOOP, protocol_with_stall_timeout
        from gabp.logs import log
        from gabp.web import mount

        app = create_app(settings)
        mount(app)
    sys.setswitchinterval(SWITCH_SECONDS)
    config = uvicorn.Config(
        app,
        loop=LOOP,
        http=protocol_with_stall_timeout(settings.stall_seconds),
        log_config=None,
        access_log=settings.access_log,
        server_header=False,
        ws="none",
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    log.info(f"Serving on http://{host}:{listener.getsockname()[1]}", extra={"store": settings.store_name})
    # After its shutdown Uvicorn raises the signal again, which would turn a clean exit into a failure.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))

    class Server(uvicorn.Server):
        """A server that ends its event streams on shutdown, and exits by a deadline."""

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            app.state.service.closing = True
            last_resort = threading.Timer(EXIT_SECONDS, os._exit, [0])
            last_resort.daemon = True
            last_resort.start()
            await super().shutdown(sockets)

    Server(config).run([listener])


def work(options: argparse.Namespace) -> None:
    """Run jobs until the process is signalled: as a Celery worker with a broker, or else in local workers."""
    from gabp.dispatch.broker import require_celery
    from gabp.dispatch.supervisor import Supervisor
    from gabp.store.database import Database
    from gabp.store.migrations import migrate

    settings = _load_settings(options)
    if settings.workers == 0:
        raise GabpError("A worker needs --workers of at least 1.")
    migrate(Database(settings, patient=True))
    database = Database(settings)
    if settings.broker_url:
        require_celery()
        database.close()
        command = [sys.executable, "-P", "-m", "gabp_worker.celery_app"]
        os.execve(sys.executable, command, settings.worker_environment())
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    with Supervisor(settings, database):
        while not stopping.wait(1):  # On Windows, a wait without a limit is deaf to Ctrl-C.
            pass


def _load_settings(options: argparse.Namespace) -> "ServiceSettings":
    """Return the environment's settings with the options laid over them, and set up the log."""
    from gabp.logs import configure_logs
    from gabp.settings import load_settings

    given = {name: getattr(options, name, None) for name in ("host", "port", "data_dir", "workers")}
    settings = load_settings(**{name: value for name, value in given.items() if value is not None})
    configure_logs(settings)
    return settings


def _listen(host: str, port: int) -> socket.socket:
    """Return the listening socket. Binding comes first, so that a taken port starts no worker."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise GabpError(
            "Cannot listen on {host} port {port}: {strerror}. Try another --port.",
            host=host,
            port=port,
            strerror=error.strerror,
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
