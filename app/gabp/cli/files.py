"""The files that a command reads and writes. What it reads, it never overwrites."""

import io
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING

from gabp.errors import InvalidInputError
from gabp.messages.message import Message

if TYPE_CHECKING:
    from gabp.charts.drawing import Figure
    from gabp.tables.write import TableFormat

STANDARD_INPUT = Path("-")
UNREADABLE, UNWRITABLE = Message("Cannot read {path}: {reason}."), Message("Cannot write {path}: {reason}.")
_INPUTS = (
    "file",
    "target_file",
    "test_dataset_id",
    "test_target_file",
    "request",
    "model",
    "against",
    "background",
    "history",
    "future",
)
_OUTPUTS = ("out", "rows", "report", "save_data")

Content = bytes | IO[bytes]


def rewound(data: Content) -> IO[bytes]:
    file = io.BytesIO(data) if isinstance(data, bytes) else data
    file.seek(0)
    return file


@contextmanager
def explained(failure: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInputError(failure, path=path, reason=error.strerror) from None


def read_file(path: Path) -> bytes:
    with explained(UNREADABLE, path):
        return sys.stdin.buffer.read() if path == STANDARD_INPUT else path.read_bytes()


def table_format(path: Path) -> "TableFormat":
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise InvalidInputError("Cannot write a table as {path}. End its name in .csv or .xlsx.", path=path)
    return "csv" if path.suffix.lower() == ".csv" else "xlsx"


class Outputs:
    """Tries every path that the options name at once, so that no training is lost to a wrong one."""

    def __init__(self, options: Namespace) -> None:
        given = {name: Path(path) for name in (*_INPUTS, *_OUTPUTS) if (path := getattr(options, name, None))}
        self._inputs = [given[name] for name in _INPUTS if name in given]
        self.written: list[Path] = []
        outputs = [given[name] for name in _OUTPUTS if name in given]
        for path in outputs:
            with explained(UNWRITABLE, path):
                self._protect_inputs(path)
                existed = path.exists()
                path.open("ab" if existed else "xb").close()
                if not existed:
                    path.unlink()
        folder = getattr(options, "figures", None)
        places = [path.resolve() for path in (*outputs, folder) if path]
        if len(set(places)) < len(places):
            raise InvalidInputError("Two outputs have the same name. Give each its own.")
        if folder:
            with explained(UNWRITABLE, folder):
                TemporaryFile(dir=next(filter(Path.exists, (folder, *folder.parents)))).close()

    @property
    def names(self) -> list[str]:
        """Of what was written. JSON cannot hold a name that is not Unicode."""
        return [str(path).encode(errors="replace").decode() for path in self.written]

    def _protect_inputs(self, path: Path) -> None:
        if path.exists() and any(one.exists() and one.samefile(path) for one in self._inputs):
            raise InvalidInputError("{path} is an input of this command. Write to another name.", path=path)

    def write(self, path: Path, data: Content) -> None:
        with explained(UNWRITABLE, path):
            self._protect_inputs(path)
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                shutil.copyfileobj(rewound(data), file)
        self.written.append(path)

    def write_figures(self, folder: Path, figures: Sequence["Figure"]) -> None:
        from gabp.charts.catalogue import numbered
        from gabp.charts.render import FOR_A_PAPER, render

        for name, content in render(numbered(figures), FOR_A_PAPER).items():
            self.write(folder / name, content)
