"""How long each page and each figure takes, at a usual size and at 100,000 rows. The data is simulated.

python benchmarks/page_sizes.py
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from measuring import print_table, race
from support.browser import chromium, visit
from support.server import Server
from support.service_cases import QUICK, searching, wide_csv

SIZES = (1000, 100_000)
INPUTS = 20
GENERATIONS = (1000, 20_000)
CHEAP = {**QUICK["overrides"], "trainer": {"kind": "adam", "epochs": 3}}
# Notes the moments on the page's own clock, which starts with the request.
STOPWATCH = """
window.drawn = {};
addEventListener("DOMContentLoaded", () => {
  requestAnimationFrame(() => setTimeout(() => (drawn.text = performance.now())));
  new MutationObserver(() => {
    if (document.querySelector(".chart svg")) drawn.first ??= performance.now();
  }).observe(document, { childList: true, subtree: true });
});
"""


def addresses(server, rows):
    dataset = server.upload(wide_csv(rows, INPUTS))
    job = server.train(dataset, **QUICK | {"method": "aga-bp", "overrides": CHEAP})
    request = {"dataset_id": dataset, "target": "y", "methods": ["ga-bp"], "repeats": 2, "controls": False}
    comparison = server.wait(server.post("/v1/comparisons", json=request | {"overrides": CHEAP})["id"])
    server.call("PUT", f"/v1/deployments/rows-{rows}", json={"model_id": job["model_id"]})
    pages = {
        "Start": "/",
        "Dataset": f"/datasets/{dataset}",
        "Train": f"/datasets/{dataset}/train",
        "Compare": f"/datasets/{dataset}/compare",
        "Results": f"/jobs/{job['id']}",
        "Comparison": f"/comparisons/{comparison['id']}",
        "Model": f"/models/{job['model_id']}",
        "Deployment": f"/deployments/rows-{rows}",
        "List of jobs": "/jobs",
    }
    files = {}
    for source in (f"/v1{pages['Results']}", f"/v1{pages['Comparison']}"):
        for figure in server.get(f"{source}/figures")["items"]:
            files[f"{figure['title']}, PNG"] = f"{source}/figures/{figure['name']}?format=png"
    source = f"/v1{pages['Results']}"
    files |= {
        f"Predicted against actual, {format.upper()}": f"{source}/figures/scatter?format={format}"
        for format in ("svg", "pdf", "csv")
    }
    return pages, files | {"Report": f"{source}/report", "All figures": f"{source}/figures.zip"}


def served(server, addresses, rounds):
    """Milliseconds for each answer to arrive."""
    timed = race({name: partial(server.http.get, path) for name, path in addresses.items()}, rounds)
    for _, answer in timed.values():
        answer.raise_for_status()
    return {name: seconds * 1000 for name, (seconds, _) in timed.items()}


def opened(page, address):
    """Milliseconds in Chromium, the best of three."""
    runs = []
    for _ in range(3):
        page.goto(address, wait_until="commit")
        page.wait_for_function("() => window.drawn?.first && drawn.text", polling=200)
        runs.append(page.evaluate("window.drawn"))
    return {
        f"Results in Chromium, {name}": min(run[moment] for run in runs)
        for moment, name in (("text", "text and tables"), ("first", "first figure"))
    }


def print_columns(header, usual, large):
    print_table(
        header, [(name, f"{usual[name]:,.0f}", f"{large[name]:,.0f}") for name in usual if name in large]
    )


def main():
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        sites = [addresses(server, rows) for rows in SIZES]
        small = server.upload(wide_csv(38, 3))
        searches = [server.train(small, **searching(count, population=4))["id"] for count in GENERATIONS]
        with chromium() as browser, visit(browser, server) as page:
            page.add_init_script(STOPWATCH)
            in_browser = [opened(page, pages["Results"]) for pages, _ in sites]
        columns = [
            served(server, pages, 3) | seen | served(server, files, 1)
            for (pages, files), seen in zip(sites, in_browser, strict=True)
        ]
        print_columns(["Milliseconds", *(f"{rows:,} rows" for rows in SIZES)], *columns)
        columns = [served(server, {"Results": f"/jobs/{id}"}, 3) for id in searches]
        print_columns(["Milliseconds", *(f"{count:,} generations" for count in GENERATIONS)], *columns)


if __name__ == "__main__":
    main()
