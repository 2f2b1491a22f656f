"""`gabp fit`, `gabp compare` and `gabp example`."""

from argparse import Namespace
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from gabp.cli.files import Outputs, read_file, table_format
from gabp.cli.reading import Source, read_options, read_source, read_test_source
from gabp.cli.requests import RequestT, build_request
from gabp.cli.runs import Finished, run_here
from gabp.cli.summaries import show_finished
from gabp.cli.terminal import show, show_json, show_notes, show_table
from gabp.errors import InvalidInputError, unknown
from gabp.examples import EXAMPLES, Example
from gabp.learning.evaluation.report import Report
from gabp.messages.language import Words, words
from gabp.messages.message import Message
from gabp.spec.comparison import ComparisonRequest
from gabp.spec.job import JobRequest
from gabp.tables.read import read_table

_JOB_ONLY = ("method", "time_limit", "single_network", "out", "rows")
_COMPARISON_ONLY = ("methods", "repeats", "controls", "level")


def fit(options: Namespace) -> None:
    _run_on_file(JobRequest, options)


def compare(options: Namespace) -> None:
    _run_on_file(ComparisonRequest, options)


def _run_on_file(kind: type[RequestT], options: Namespace) -> None:
    source = read_source(options.file, read_options(options), options.target_file)
    start = {"target": list(source.table.targets)} if source.table.targets and not options.target else {}
    _run(kind, options, source, read_test_source(options, source), start)


def _run(
    kind: type[RequestT], options: Namespace, source: Source, test: Source | None, start: Mapping[str, Any]
) -> None:
    if getattr(options, "rows", None):
        table_format(options.rows)
    if options.figure_formats and not options.figures:
        raise InvalidInputError("--figure-formats goes with --figures FOLDER.")
    outputs, say = Outputs(options), words(options.language)
    request = build_request(kind, options, source.table.names, start, test is not None)
    sources = [source, test] if test else [source]
    for one in [] if options.json else sources:
        show(say(one.headline))
        show_notes(map(say, one.table.notes))
    with ExitStack() as stack:
        if options.server:
            from gabp.cli.remote import run_on_server
            from gabp.client import Client

            client = stack.enter_context(Client(options.server))
            finished = run_on_server(client, options, request, source, test)
        else:
            finished = run_here(options, request, source, test)
        try:
            _keep(finished, options, outputs)
        finally:  # A full disk must not cost the results too.
            if options.json:
                show_json(_answer(finished, sources, outputs))
            else:
                show_finished(finished, say)
                _show_kept(finished, options, outputs, say)


def _keep(finished: Finished, options: Namespace, outputs: Outputs) -> None:
    products = finished.products
    if getattr(options, "out", None):
        outputs.write(options.out, products.model())
    if getattr(options, "rows", None):
        outputs.write(options.rows, products.rows(table_format(options.rows)))
    if options.report:
        outputs.write(options.report, products.report())
    for name, content in products.figures().items() if options.figures else ():
        outputs.write(options.figures / name, content)


def _answer(finished: Finished, sources: list[Source], outputs: Outputs) -> dict[str, Any]:
    """Under the names that the API gives a job or a comparison."""
    results = finished.results
    found = (
        {"metrics": results.metrics, "report": results}
        if isinstance(results, Report)
        else {"results": results}
    )
    read = [f"{'Test table: ' * at}{note}" for at, one in enumerate(sources) for note in one.table.notes]
    return {
        **finished.ids,
        "status": "succeeded",
        "seconds": finished.seconds,
        "spec": finished.spec,
        **found,
        "notes": [*read, *results.notes],
        "files": outputs.names,
    }


def _show_kept(finished: Finished, options: Namespace, outputs: Outputs, say: Words) -> None:
    show("")
    if finished.ids:
        show(say("On the server: {values}.", values=", ".join(finished.ids.values())))
    elif isinstance(finished.results, Report) and not options.out:
        show(
            say("To keep this model, run again with --seed {seed} --out model.gabp", seed=finished.spec.seed)
        )
    named = [path for name in ("out", "rows", "report") if (path := getattr(options, name, None))]
    written = [str(path) for path in named if path in outputs.written]
    if figures := len(outputs.written) - len(written):
        written.append(say("{count} files in {folder}", count=figures, folder=options.figures))
    if written:
        show(say("Wrote {written}.", written=", ".join(written)))


def _list_examples(options: Namespace) -> None:
    if options.json:
        return show_json({"items": [one.described for one in EXAMPLES.values()]})
    rows = [
        [one.name, one.job["method"], one.job["target"], words(options.language)(one.title)]
        for one in EXAMPLES.values()
    ]
    show_table(["Example", "Method", "Target", "Case"], rows, left=range(4))
    return show("", Message("Run one with `gabp example NAME`."))


def _save_data(chosen: Example, options: Namespace) -> None:
    path, outputs = options.save_data, Outputs(options)
    if path.is_file() and read_file(path) != chosen.data():
        raise InvalidInputError("{path} holds other data. Write to another name.", "save_data", path=path)
    outputs.write(path, chosen.data())
    if options.json:
        return show_json({**chosen.described, "files": outputs.names})
    return show(
        chosen.credit,
        Message("Wrote {path}. Its target is {target}.", path=path, target=chosen.job["target"]),
    )


def example(options: Namespace) -> None:
    if options.name is None:
        return _list_examples(options)
    if options.name not in EXAMPLES:
        raise unknown("example", options.name, EXAMPLES)
    chosen = EXAMPLES[options.name]
    if options.save_data:
        return _save_data(chosen, options)
    for name in _JOB_ONLY if options.compare else _COMPARISON_ONLY:
        if getattr(options, name) is not None:
            raise InvalidInputError(
                Message("This option excludes --compare.")
                if options.compare
                else Message("This option needs --compare."),
                name,
            )
    if not options.json:
        show(*map(words(options.language), (chosen.title, chosen.description, chosen.credit)), "")
    file = chosen.data(), chosen.filename
    source, start = (
        Source(read_table(*file), file, None, {}),
        chosen.paper_job if options.paper else chosen.job,
    )
    if options.compare:
        start = {name: value for name, value in start.items() if name != "method"}
        return _run(ComparisonRequest, options, source, None, {**start, "methods": [chosen.job["method"]]})
    return _run(JobRequest, options, source, None, start)
