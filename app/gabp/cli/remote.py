"""Running a job or a comparison on a server."""

import io
import time
import zipfile
from argparse import Namespace
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

from gabp.cli.reading import Source
from gabp.cli.runs import Finished
from gabp.cli.terminal import warn
from gabp.client import Client, Comparison, File, Job
from gabp.client.client import RunT
from gabp.messages.message import Message
from gabp.spec.comparison import ComparisonRequest
from gabp.spec.job import JobRequest
from gabp.tables.write import TableFormat


@dataclass(frozen=True)
class _Downloads:
    client: Client
    run: Job | Comparison
    options: Namespace

    def model(self) -> bytes:
        return self.client.export(self.run.id)

    def rows(self, format: TableFormat) -> bytes:
        return self.client.download(self.run, "rows", format=format)

    def report(self) -> bytes:
        format = "docx" if self.options.report.suffix.lower() == ".docx" else "html"
        return self.client.download(self.run, "report", language=self.options.language, format=format)

    def figures(self) -> dict[str, bytes]:
        wanted = tuple(self.options.figure_formats or [""])
        data = self.client.download(
            self.run, "figures.zip", language=self.options.language, style=self.options.style
        )
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # Only the last part of a name, so that a server cannot write outside the folder.
            names = [name for name in archive.namelist() if name.endswith(wanted)]
            return {PureWindowsPath(name).name: archive.read(name) for name in names}


def _upload(client: Client, source: Source, **options: Any) -> str:
    file, targets = (one and File(name=one[1], content=one[0]) for one in (source.file, source.targets))
    return client.upload(file, targets=targets, **source.options, **options).id


def _wait(client: Client, run: RunT, options: Namespace) -> RunT:
    try:
        return client.wait(
            run, progress=options.progress, language="en" if options.json else options.language
        )
    except KeyboardInterrupt:
        warn(Message("{id} is {status}.", id=run.id, status=client.cancel(run).status))
        raise


def run_on_server(
    client: Client,
    options: Namespace,
    request: JobRequest | ComparisonRequest,
    source: Source,
    test: Source | None,
) -> Finished:
    started, fields = time.perf_counter(), request.model_dump(mode="json", exclude_unset=True)
    dataset = _upload(client, source)
    if test:
        types = {column.name: column.type for column in test.table.columns}
        fields["split"]["test_dataset_id"] = _upload(client, test, types=types)
    run: Job | Comparison
    if isinstance(request, JobRequest):
        run = job = _wait(client, client.submit(dataset, **fields), options)
        ids = {"id": job.id, "dataset_id": dataset, "model_id": job.model_id}
    else:
        run = _wait(client, client.submit_comparison(dataset, **fields), options)
        ids = {"id": run.id, "dataset_id": dataset}
    results = run.report if isinstance(run, Job) else run.results
    assert results
    return Finished(run.spec, results, time.perf_counter() - started, _Downloads(client, run, options), ids)
