"""Each use of a model through Python, HTTP, its page and the command, at a usual size and ten times that.

    python benchmarks/feature_sizes.py

The tables are simulated, and the models are `auto`'s. A page's time is the server's, without drawing.
"""

import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np

from measuring import print_table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from command_sizes import command
from gabp import evaluate, load_model
from gabp.design.optimize import optimize
from gabp.design.suggest import suggest
from gabp.spec.optimize import OptimizeRequest, SuggestRequest
from gabp.tables.read import read_table
from gabp.tables.records import table_to_rows
from service_sizes import seconds_of
from support.server import Server
from support.service_cases import as_csv, wide_csv


def stored(server, name, data, **job):
    """A model on the server and in a file."""
    id = server.train(server.upload(data), target="y", seed=1, **job)["model_id"]
    Path(name).write_bytes(server.http.get(f"/v1/models/{id}/export").content)
    return f"/models/{id}", load_model(name)


def cases(server, times):
    """A name, and the work in Python, through HTTP, on the page and as a command."""

    def post(path, **options):
        def work():
            answer = server.http.post(path, **options).raise_for_status()
            assert 'class="refusal"' not in answer.text, path

        return work

    def table(rows):
        Path("table.csv").write_bytes(data := wide_csv(rows * times, seed=1))
        return data

    path, model = stored(server, "model.gabp", wide_csv(200 * times))
    goal = {"goals": {"y": "minimize"}}
    yield (
        "Optimise a model of 200 rows",
        partial(optimize, model, OptimizeRequest(**goal)),
        post(f"/v1{path}/optimize", json=goal),
        post(f"{path}/optimize", data={"goal-0": "minimize"}),
        "optimize model.gabp --minimize",
    )

    rows = table_to_rows(read_table(table(20)))
    one = {f"input-{at}": 0 for at in range(8)} | {"explain": "yes"}
    yield (
        "Explain 20 rows with it (the page, one)",
        partial(model.explain, rows),
        post(f"/v1{path}/explain", json={"rows": rows}),
        post(f"{path}/predict", data=one),
        "explain model.gabp table.csv",
    )

    data = table(1000)
    yield (
        "Evaluate it on 1,000 rows",
        partial(evaluate, model, read_table(data)),
        post(f"/v1{path}/evaluate", files={"file": data}),
        post(f"{path}/evaluate", files={"evaluate-file": data}),
        "evaluate model.gabp table.csv",
    )

    dataset = f"/datasets/{server.upload(data := table(20))}"
    form = {f"goal-{at}": "setting" for at in range(8)} | {"goal-8": "minimize", "count": 4}
    yield (
        "Suggest four runs after 20",
        partial(suggest, read_table(data), SuggestRequest(**goal)),
        post(f"/v1{dataset}/suggest", json=goal),
        post(f"{dataset}/suggest", data=form),
        "suggest table.csv --goal y=minimize",
    )

    steps, horizon = np.arange(200 * times), 24 * times
    values = (20 + np.sin(steps * np.pi / 6) + np.random.default_rng(0).normal(0, 0.2, len(steps))).round(3)
    path, model = stored(
        server, "series.gabp", as_csv({"day": np.datetime64("2010-01-01") + steps, "y": values}), horizon=24
    )
    yield (
        "Forecast 24 steps after 200",
        partial(model.forecast, horizon),
        post(f"/v1{path}/forecast", json={"horizon": horizon}),
        post(f"{path}/forecast", data={"horizon": horizon}),
        f"forecast series.gabp --horizon {horizon}",
    )


with tempfile.TemporaryDirectory() as folder, chdir(folder), Server(folder, workers=None) as running:
    usual, larger = (
        {
            name: [*map(seconds_of, works), min(command(line)[0] for _ in range(2))]
            for name, *works, line in cases(running, times)
        }
        for times in (1, 10)
    )
lines = [
    [name, *(f"{1e3 * a:,.0f} / {1e3 * b:,.0f}" for a, b in zip(usual[name], larger[name], strict=True))]
    for name in usual
]
print_table(["Milliseconds, usual / ten times the size", "Python", "HTTP", "Page", "Command"], lines)
