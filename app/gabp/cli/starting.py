"""A quicker start for the command, the server and its helpers."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_objects() -> Iterator[None]:
    """Keep the garbage collector away from what is made within this context, such as imported modules.

    Those objects live as long as the process. Searching them for garbage would slow its start, its exit, and
    every later collection.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
