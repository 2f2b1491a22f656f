"""Running the shell examples of a page under docs/."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.server import environment

ROOT = Path(__file__).parents[2]


def examples(page):
    return re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def run(script, folder, programs, **variables):
    for program in programs:
        if shutil.which(program) is None:
            pytest.skip(f"{program} is not installed")
    ended = subprocess.run(
        ["bash", "-euxo", "pipefail", "-c", script],
        cwd=folder,
        env=environment() | {"no_proxy": "127.0.0.1", **variables},
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr[-2000:]
