"""The pages' names for things, and the small sums that their sentences need."""

import shlex
from collections.abc import Mapping
from typing import Any

from gabp.charts.language import Words
from gabp.charts.markup import pretty_json
from gabp.model.model import InputSummary, ModelSummary

NO_SUCH_PAGE = "There is no page at this address."
DATABASE_DOWN = "The database is unavailable. Try again shortly."
WRONG_TOKEN = "That is not this server's token."
NOT_A_NUMBER = "Enter a number."

SECTIONS = {
    "/": "Start",
    "/datasets": "Datasets",
    "/jobs": "Jobs",
    "/comparisons": "Comparisons",
    "/models": "Models",
    "/deployments": "Deployments",
}
STATUSES = {
    "queued": "Queued",
    "running": "Running",
    "succeeded": "Done",
    "failed": "Failed",
    "cancelled": "Cancelled",
}
ACTIONS = {"deploy": "Deployed", "rollback": "Rolled back"}
EXPORTS = {
    "gabp": "Model file",
    "onnx": "ONNX",
    "python": "Python",
    "matlab": "MATLAB",
    "weights": "Weight tables",
    "formula": "Formula",
}
GOALS = {"minimize": "As low as possible", "maximize": "As high as possible", "target": "Near a value"}
# Settings whose own name says too little. Any other is shown as its name in words.
SETTINGS = {
    "hyper_search": "Search over settings",
    "weight_search": "Search over starting weights",
    "hidden": "Hidden units",
    "max_default_hidden": "Most hidden units by default",
    "kind": "Type",
    "stop": "Early stop",
    "last": "Last rows",
    "log": "Logarithmic",
    "gray": "Gray code",
    "test_dataset_id": "Test dataset",
    "test_rows": "Row numbers",
    "split": "Test rows",
    "types": "Column types",
    "missing": "Gap markers",
    "transpose": "Samples as columns",
    "decimal": "Decimal mark",
    "level": "Significance level",
    "controls": "Add controls",
    "bayesian": "Bayesian regularisation",
}
# Values that are shown in words. Any other is shown as the API spells it.
CHOICES = {
    "true": "Yes",
    "false": "No",
    "null": "None",
    "quick": "Quick",
    "standard": "Standard",
    "thorough": "Thorough",
    "regression": "Regression",
    "classification": "Classification",
    "forecast": "Forecast",
}

# Before this share of a job is done, its pace says little.
FIRST_ESTIMATE = 0.02


def setting_name(name: str) -> str:
    return SETTINGS.get(name, name.replace("_", " ").capitalize())


def duration(seconds: float, say: Words) -> str:
    if seconds < 90:
        return say("{count} s", count=f"{seconds:.1f}" if seconds < 10 else round(seconds))
    if seconds < 5400:
        return say("{count} min", count=round(seconds / 60))
    return say("{count} h", count=f"{seconds / 3600:.1f}")


def time_left(seconds: float, fraction: float, say: Words) -> str:
    if fraction < FIRST_ESTIMATE or not seconds:
        return ""
    return say("about {time} left", time=duration(seconds * (1 - fraction) / fraction, say))


def sample_value(one: InputSummary) -> float | str | None:
    """A value within the training range, so that a form or a call works as it stands."""
    if isinstance(one.min, float) and isinstance(one.max, float):
        middle = one.min / 2 + one.max / 2
        rounded = round(middle) if one.whole else float(f"{middle:.4g}")
        return rounded if one.min <= rounded <= one.max else middle
    return one.categories[0] if one.categories else one.max


def sample_row(summary: ModelSummary) -> dict[str, Any]:
    return {one.name: sample_value(one) for one in summary.inputs}


def curl(url: str, body: Mapping[str, Any], secured: bool) -> str:
    """The API call for a POSIX shell."""
    headers = ['"Authorization: Bearer $GABP_TOKEN"'] * secured + ["'Content-Type: application/json'"]
    options = [
        *(f"-H {header}" for header in headers),
        f"-d {shlex.quote(pretty_json(body))}",
    ]
    return " \\\n  ".join([f"curl {shlex.quote(url)}", *options])
