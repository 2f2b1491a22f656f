"""The processes that a server starts."""

import os
import subprocess
import sys
from contextlib import suppress
from typing import Any

import psutil

from gabp.settings import ServiceSettings

NICENESS = 5


def start_module(module: str, settings: ServiceSettings, **options: Any) -> subprocess.Popen[bytes]:
    """It is to stop when its input closes, which also happens if this process is killed.

    Its argument is this process's id: in a Windows venv its parent is only a launcher.
    """
    # -P keeps the files of the current folder from shadowing libraries.
    command = [sys.executable, "-P", "-m", module, str(os.getpid())]
    return subprocess.Popen(command, stdin=subprocess.PIPE, env=settings.worker_environment(), **options)


def close_input(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if process.stdin:
            process.stdin.close()


def family(process_id: int) -> list[psutil.Process]:
    """With its descendants. In a Windows venv, Python itself is a child of the process that was started."""
    try:
        process = psutil.Process(process_id)
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []


def kill_family(process_id: int) -> None:
    for process in reversed(family(process_id)):
        with suppress(psutil.Error):
            process.kill()


def lower_priority() -> None:
    """Long work gives way to the server's answers on a shared machine."""
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(NICENESS)
