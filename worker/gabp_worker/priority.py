"""Training gives way to the server's answers on a shared machine."""

import os

NICENESS = 5


def lower_priority() -> None:
    if hasattr(os, "nice"):
        os.nice(NICENESS)
