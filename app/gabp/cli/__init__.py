"""The `gabp` command. A command's module is imported only when it runs, so that help is instant."""

import argparse
import errno
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from gabp.cli.arguments import build_parser
from gabp.cli.options import flag_of
from gabp.cli.starting import lasting_objects
from gabp.cli.terminal import tolerate_any_text, warn
from gabp.errors import GabpError, TrainingError

# Python itself exits with 1 on a fault in gabp. The last two are what a shell reports for the signals.
BAD_INPUT = 2
TRAINING_FAILED = 3  # or was cancelled on the server
SERVER_FAILED = 4  # It did not answer, was too busy, or refused the token.
INTERRUPTED = 130  # SIGINT
READER_LEFT = 141  # SIGPIPE
# A server refuses the request itself with these HTTP statuses. Any other is the server's failure.
REFUSED_INPUT = (400, 404, 409, 413, 422)


def _exit_code(error: GabpError) -> int:
    # Only the client's errors have a status, and the client is slow to import.
    if hasattr(error, "status") and error.status not in REFUSED_INPUT:
        return SERVER_FAILED
    return TRAINING_FAILED if isinstance(error, TrainingError) else BAD_INPUT


def _flag_hint(error: GabpError, options: argparse.Namespace) -> str:
    """Return the option at fault in brackets, since messages name settings as the API does."""
    steps = (error.field or "").split(".")
    name = steps[-1] if steps[0] == "split" else steps[0]
    return f" [{flag_of(name)}]" if hasattr(options, name) else ""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command line, and return its exit code."""
    tolerate_any_text()
    parser = build_parser()
    try:
        with lasting_objects():
            options = parser.parse_args(arguments)
            if options.run is None:
                parser.print_help()
                return 0
            module, _, function = options.run.rpartition(".")
            run = getattr(import_module(f"{__name__}.{module}"), function)
        run(options)
        sys.stdout.flush()
    except GabpError as error:
        warn(f"gabp: {error}{_flag_hint(error, options)}")
        return _exit_code(error)
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        if not isinstance(error, BrokenPipeError) and (os.name != "nt" or error.errno != errno.EINVAL):
            raise  # On Windows a closed pipe is an invalid argument.
        # Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return READER_LEFT
    return 0
