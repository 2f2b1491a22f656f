"""Decorators that compile the hot loops with Numba, once for each install and processor."""

import hashlib
import logging
import os
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from numba.extending import register_jitable
from platformdirs import user_cache_path

from gabp.messages.message import Message

Function = TypeVar("Function", bound=Callable[..., Any])

FIRST_USE = Message("Compiling for this processor. It takes some seconds, and is not needed again.")
# Division by 0 gives inf, as in NumPy. There is no `fastmath`, which would assume that nothing is NaN.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _cache_folder() -> Path | None:
    """Return a folder in which compiled code can be cached, or None if none can be written to.

    Numba notices a change to a function's own file only, so the name is a hash of all of the core's sources.
    """
    sources = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py")))
    name = hashlib.sha256(sources).hexdigest()[:16]
    for parent in (
        os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("gabp", False),
        Path(__file__).with_name("__pycache__"),
    ):
        folder = Path(parent, name)
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def lock(name: str, waits: bool = True) -> AbstractContextManager[object]:
    """Return a lock that all processes with this cache share. Unless it `waits`, it may raise `Timeout`."""
    folder = _cache_folder()
    return FileLock(folder / f"{name}.lock", blocking=waits) if folder else nullcontext()


@cache
def _announce() -> None:
    """Warn of the wait, once, if nothing is cached yet."""
    folder = _cache_folder()
    if folder is None or not any(folder.rglob("*.nbi")):
        logging.getLogger("gabp").warning(FIRST_USE)


def compiled(function: Function) -> Function:
    """Mark a function that Python calls. It is compiled, or read from the cache, at its first call."""
    configured_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_cache_folder() or "")
    dispatcher = numba.njit(cache=bool(_cache_folder()), **_OPTIONS)(function)
    numba.config.CACHE_DIR = configured_folder
    compile_unlocked = dispatcher.compile

    def compile_locked(signature: Any) -> Any:
        _announce()
        # Without the lock, two processes can cache one function under each other's types.
        with lock(f"{function.__module__}.{function.__name__}"):
            try:
                return compile_unlocked(signature)
            except (EOFError, UnpicklingError):  # A crash or a full disk has cut a cached file short.
                dispatcher._cache.flush()
                return compile_unlocked(signature)

    dispatcher.compile = compile_locked
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """Mark a short `inner` function, whose code is put in the place of each call."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def inner(function: Function) -> Function:
    """Mark a function that only compiled ones call."""
    return cast(Function, register_jitable(**_OPTIONS)(function))
