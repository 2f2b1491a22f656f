"""The pages' names for things, and the small sums that their sentences need."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from gabp.charts.markup import pretty_json
from gabp.messages.language import Words
from gabp.messages.message import Message
from gabp.messages.numbers import digits_for
from gabp.model.content import InputSummary, ModelSummary
from gabp.model.exports import DEFAULT_NAME

NO_SUCH_PAGE = Message("There is no page at this address.")
WRONG_TOKEN = Message("That is neither this server's token nor a key that may read.")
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
HEALTH = {
    "unknown": Message("Not yet known"),
    "ok": Message("Healthy"),
    "drifting": Message("Drifting"),
    "stale": Message("Stale"),
}
SORTS = {
    "newest": Message("Newest first"),
    "oldest": Message("Oldest first"),
    "name": Message("By name"),
    "error": Message("Lowest error first"),
}
KEY_ROLES = {
    "predict": Message("Predict and forecast"),
    "read": Message("Also read everything"),
    "write": Message("Also train, deploy and delete"),
    "admin": Message("Also manage keys"),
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

# Before this share of a job is done, its pace says little.
FIRST_ESTIMATE = 0.02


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
        rounded = round(middle) if one.whole else float(f"{middle:.{digits_for(middle, one.max - one.min)}g}")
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


def export_name(name: str, id: str) -> str:
    """One that Python can import and MATLAB can call."""
    plain = "_".join(re.findall("[A-Za-z0-9]+", name))[:50]
    return f"{plain if plain[:1].isalpha() else DEFAULT_NAME}_{id[-16:][:4]}"
