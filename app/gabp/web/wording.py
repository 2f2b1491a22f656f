"""The pages' names for things, and the small sums that their sentences need."""

import shlex
from collections.abc import Mapping
from typing import Any

from gabp.charts.markup import pretty_json
from gabp.messages.language import Words
from gabp.messages.message import Message
from gabp.messages.terms import SPLITS
from gabp.model.content import InputSummary, ModelSummary

NO_SUCH_PAGE = Message("There is no page at this address.")
DATABASE_DOWN = Message("The database is unavailable. Try again shortly.")
WRONG_TOKEN = Message("That is not this server's token.")
NOT_A_NUMBER = Message("Enter a number.")

SECTIONS = {
    "/": Message("Start"),
    "/datasets": Message("Datasets"),
    "/jobs": Message("Jobs"),
    "/comparisons": Message("Comparisons"),
    "/models": Message("Models"),
    "/deployments": Message("Deployments"),
}
STATUSES = {
    "queued": Message("Queued"),
    "running": Message("Running"),
    "succeeded": Message("Done"),
    "failed": Message("Failed"),
    "cancelled": Message("Cancelled"),
}
ACTIONS = {"deploy": Message("Deployed"), "rollback": Message("Rolled back")}
EXPORTS = {
    "gabp": Message("Model file"),
    "onnx": Message("ONNX"),
    "python": Message("Python"),
    "matlab": Message("MATLAB"),
    "weights": Message("Weight tables"),
    "formula": Message("Formula"),
}
ROLES = {
    "setting": Message("A setting to choose"),
    "response": Message("Measured, with no aim"),
    "unused": Message("Not used"),
}
GOALS = {
    "minimize": Message("As low as possible"),
    "maximize": Message("As high as possible"),
    "target": Message("Near a value"),
}
# Settings whose own name says too little. Any other is shown as its name in words.
SETTINGS = {
    "hyper_search": Message("Search over settings"),
    "weight_search": Message("Search over starting weights"),
    "hidden": Message("Hidden units"),
    "max_default_hidden": Message("Most hidden units by default"),
    "kind": Message("Type"),
    "stop": Message("Early stop"),
    "last": Message("Last rows"),
    "by": Message("Divide"),
    "also_by": Message("And also"),
    "log": Message("Logarithmic"),
    "gray": Message("Gray code"),
    "test_dataset_id": Message("Test dataset"),
    "test_rows": Message("Row numbers"),
    "split": Message("Test rows"),
    "types": Message("Column types"),
    "missing": Message("Gap markers"),
    "transpose": Message("Samples as columns"),
    "decimal": Message("Decimal mark"),
    "level": Message("Significance level"),
    "controls": Message("Add controls"),
    "bayesian": Message("Bayesian regularisation"),
}
# Values that are shown in words. Any other is shown as the API spells it.
CHOICES = {
    **SPLITS,
    "true": Message("Yes"),
    "false": Message("No"),
    "null": Message("None"),
    "quick": Message("Quick"),
    "standard": Message("Standard"),
    "thorough": Message("Thorough"),
    "regression": Message("Regression"),
    "classification": Message("Classification"),
    "forecast": Message("Forecast"),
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
