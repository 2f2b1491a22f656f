import json
import shlex
from dataclasses import dataclass
from pathlib import Path

import pytest

from gabp.cli import main
from gabp.examples import EXAMPLES


@dataclass(frozen=True)
class Printed:
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def gabp(capsys, tmp_path, monkeypatch):
    """Runs a command line in this process, in a folder that holds fuel.csv, and checks its exit code."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GABP_TOKEN", raising=False)
    Path("fuel.csv").write_bytes(EXAMPLES["fuel"].data())

    def run(line, code=0):
        try:
            ended = main(shlex.split(line))
        except SystemExit as usage:
            ended = usage.code
        printed = Printed(*capsys.readouterr())
        assert ended == code, printed
        return printed

    return run
