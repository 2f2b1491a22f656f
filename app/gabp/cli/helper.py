"""A server's helper process: it answers the heavy requests that come on its input, one at a time."""

import asyncio
import os
import signal
import sys
import threading
from contextlib import suppress

import psutil

from gabp.cli.starting import lasting_objects
from gabp.scratch import remove_abandoned_folders


def _exit_with_server() -> None:
    """Wait for the server to end, and then end this process and its children, and remove its files.

    A busy helper does not read its input, so it would not see that close.
    """
    with suppress(psutil.Error):
        psutil.Process(int(sys.argv[1])).wait()
    for child in psutil.Process().children(recursive=True):
        child.kill()
    remove_abandoned_folders(also_own=True)
    os._exit(1)


def main() -> None:
    """Answer requests until the input closes. The only argument is the server's process id."""
    for number in (signal.SIGINT, signal.SIGTERM):  # The server says when to stop.
        signal.signal(number, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not pass for an answer.
    threading.Thread(target=_exit_with_server, name="server", daemon=True).start()

    with lasting_objects():
        from gabp.api.app import helper_app
        from gabp.api.offloading import answer_one
        from gabp.dispatch.helpers import write_head
        from gabp.dispatch.processes import lower_priority
        from gabp.logs import configure_logs
        from gabp.settings import load_settings
        from gabp.web import mount

        settings = load_settings()
        configure_logs(settings)
        app = helper_app(settings)
        mount(app)
    lower_priority()

    async def serve() -> None:
        while True:
            await answer_one(app, sys.stdin.buffer, answers)

    with suppress(EOFError, OSError):
        write_head(answers, {})  # An empty head tells the server that this helper is ready.
        answers.flush()
        asyncio.run(serve())
    os._exit(0)


if __name__ == "__main__":
    main()
