"""The `gabp` command."""

import argparse
import sys
from collections.abc import Sequence

from gabp.cli import serve
from gabp.errors import GabpError


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="gabp")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    server = commands.add_parser("serve", help="Run the web service.")
    serve.add_serve_arguments(server)
    server.set_defaults(run=serve.serve)
    worker = commands.add_parser("worker", help="Run jobs for a service.")
    serve.add_worker_arguments(worker)
    worker.set_defaults(run=serve.work)
    options = parser.parse_args(arguments)
    try:
        options.run(options)
    except GabpError as error:
        print(f"gabp: {error}", file=sys.stderr)
        return 2
    return 0
