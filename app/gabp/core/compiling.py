"""Compiles the hot loops with Numba, once for each install and processor."""

import hashlib
import logging
import os
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from pathlib import Path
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
def _folder() -> Path | None:
    """Numba sees a change to a function's own file only, so the name follows all of the core's."""
    sources = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py")))
    name = hashlib.sha256(sources).hexdigest()[:16]
    for parent in (
        os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("gabp", False),
        Path(__file__).with_name("__pycache__"),
    ):
        with suppress(OSError):
            (folder := Path(parent, name)).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


@cache
def _lock() -> AbstractContextManager[object]:
    """Two processes that cache one function at once can file its code under the wrong types."""
    return FileLock(folder / "lock") if (folder := _folder()) else nullcontext()


@cache
def _announce() -> None:
    if not ((folder := _folder()) and any(folder.rglob("*.nbi"))):
        logging.getLogger("gabp").warning(FIRST_USE)


def compiled(function: Function) -> Function:
    """A function that Python calls. It is compiled, or read from the cache, at its first call."""
    users_own, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_folder() or "")
    dispatcher = numba.njit(cache=bool(_folder()), **_OPTIONS)(function)
    numba.config.CACHE_DIR, unguarded = users_own, dispatcher.compile

    def guarded(signature: Any) -> Any:
        _announce()
        with _lock():
            return unguarded(signature)

    dispatcher.compile = guarded
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """A short `inner` function, whose code is put in the place of each call."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def inner(function: Function) -> Function:
    """A function that only compiled ones call."""
    return cast(Function, register_jitable(**_OPTIONS)(function))
