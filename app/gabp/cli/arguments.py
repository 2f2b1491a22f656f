"""Every command and option. An option is stored under the name that the API has for it."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from gabp import __version__
from gabp.cli import serve
from gabp.model.exports import FORMATS

# The options that are not spelt as their field is.
FLAGS = {
    "overrides": "--set",
    "types": "--type",
    "fixed": "--fix",
    "bounds": "--bound",
    "goal": "--minimize, --maximize or --value",
    "goals": "--goal",
    "constraints": "--require",
    "test_dataset_id": "--test",
    "by": "--split-by",
}
_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend"}
_SWITCH: dict[str, Any] = {"action": "store_const", "const": True}
_OFF: dict[str, Any] = {"action": "store_const", "const": False}


def _assignment(split: Callable[[str, str], tuple[str, str, str]], form: str) -> dict[str, Any]:
    def pair(text: str) -> tuple[str, str]:
        name, _, value = split(text, "=")
        if not (name and value):
            raise ArgumentTypeError(f"write {form}, not {text!r}")
        return name, value

    return {"type": pair, "action": "append", "default": [], "metavar": form}


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"give a whole number from 1, not {text!r}")
    return int(text)


def _reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading (each overrides one decision; rows count from 1)").add_argument
    add("--sheet", help="a sheet's name or number")
    add("--header-row", type=int, metavar="N", help="the row of names; 0 if there is none")
    add("--first-row", type=int, metavar="N", help="the first row of data")
    add("--last-row", type=int, metavar="N", help="the last row of data")
    add("--encoding", help="such as utf-8 or gbk")
    add("--delimiter", help="one character, tab or space")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add("--date-order", choices=("dmy", "mdy", "ymd"), help="for dates such as 03/04/2020")
    add("--transpose", **_SWITCH, help="each sample is a column")
    add("--no-transpose", dest="transpose", **_OFF, help="each sample is a row")
    add("--variables", **_SEVERAL, metavar="NAME", help="the variables of a MAT file")
    add("--missing", **_SEVERAL, metavar="VALUE", help="more values that stand for a gap, such as -999")
    add("--type", dest="types", **_assignment(str.rpartition, "COLUMN=TYPE"), help="number, text or date")


def _table(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="text, xlsx, xls, ods, MAT or JSON; - for stdin"
    )
    parser.add_argument(
        "--target-file", type=Path, metavar="FILE", help="a second file that holds the targets"
    )


def _question(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("what to learn").add_argument
    add("--target", **_SEVERAL, metavar="COLUMN", help="the column to predict, or several")
    add("--inputs", **_SEVERAL, metavar="COLUMN", help="default: all others but row ids and constants")
    add("--task", choices=("regression", "classification", "forecast"), help="default: from the table")
    add("--time-column", metavar="COLUMN", help="the column that orders the rows")
    add("--group", metavar="COLUMN", help="a specimen, machine or patient, whose rows stay together")
    add("--weights", metavar="COLUMN", help="each training row's weight; or balanced, for classes")
    add("--interval-level", type=float, metavar="SHARE", help="that the intervals should hold (default: 0.9)")
    add("--window", type=int, metavar="N", help="forecasts: past values to look at")
    add("--horizon", type=int, metavar="N", help="forecasts: steps ahead to backtest")
    add("--season", **_SEVERAL, type=float, metavar="STEPS", help="forecasts: the periods (default: found)")
    add("--series-column", metavar="COLUMN", help="forecasts: says which series a row is of")
    add("--past-inputs", **_SEVERAL, metavar="COLUMN", help="forecasts: inputs that are not known ahead")
    add(
        "--request",
        type=Path,
        metavar="FILE",
        help="start from an API request, or the --json of an earlier run",
    )

    add = parser.add_argument_group(
        "test rows (default: a fifth; under 50 rows, cross-validation)"
    ).add_argument
    add("--test-fraction", type=float, metavar="SHARE", help="the share to hold out; 0 trains on every row")
    add("--test-rows", **_SEVERAL, type=int, metavar="N", help="hold out these rows, counted from 0")
    add("--last", type=int, metavar="N", help="hold out the last N rows")
    add("--folds", type=int, metavar="N", help="cross-validate, then train on every row")
    ways = ("rows", "inputs", "group", "time")
    add("--split-by", dest="by", choices=ways, help="what stays on one side (default: from the table)")
    add("--also-by", choices=ways, help="measure the error this way too; the larger leads")


def _test_file(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("a separate test table").add_argument
    add("--test", dest="test_dataset_id", type=Path, metavar="FILE", help="default: FILE, with those below")
    add("--test-target-file", type=Path, metavar="FILE", help="a second file that holds its targets")
    add("--test-sheet", metavar="SHEET", help="its sheet")
    add("--test-variables", **_SEVERAL, metavar="NAME", help="its variables, in a MAT file")


def _training(parser: ArgumentParser, *, job: bool, comparison: bool) -> None:
    add = parser.add_argument_group("how to train").add_argument
    if job:
        add("--method", help="one of `gabp methods` (default: auto)")
        add("--time-limit", type=float, metavar="SECONDS", help="auto: end the search after this long")
        add("--single-network", **_SWITCH, help="auto: one network instead of an ensemble")
        add("--learners", nargs="+", metavar="NAME", help="also score these, such as svr or random-forest")
        add("--no-intervals", dest="intervals", **_OFF, help="skip the training that calibrates intervals")
    if comparison:
        add(
            "--methods",
            **_SEVERAL,
            metavar="METHOD",
            help="also svr, random-forest, boosting, elm, gaussian-process",
        )
        add("--repeats", type=int, metavar="N", help="runs of each method (default: 10)")
        add("--no-controls", dest="controls", **_OFF, help="leave out plain and restarted BP")
        add("--level", type=float, help="the significance level (default: 0.05)")
    add("--effort", choices=("quick", "standard", "thorough"), help="auto: how long to search")
    add(
        "--set",
        dest="overrides",
        **_assignment(str.partition, "PATH=VALUE"),
        help="such as trainer.epochs=50",
    )
    add("--seed", type=int, metavar="N", help="default: drawn, and shown")
    add("--threads", type=_count, metavar="N", help="cores to use (default: all); the result is the same")
    add("--server", metavar="URL", help="train on this server; a token is taken from GABP_TOKEN")

    add = parser.add_argument_group("what to keep").add_argument
    if job:
        add("--out", type=Path, metavar="MODEL", help="the model, such as model.gabp")
        add("--rows", type=Path, metavar="FILE", help="each row's actual and predicted value: .csv or .xlsx")
    add(
        "--report",
        type=Path,
        metavar="FILE",
        help="the settings, errors and figures: .html, or .docx for Word",
    )
    add("--figures", type=Path, metavar="FOLDER", help="each figure, and its numbers")
    add("--figure-formats", **_SEVERAL, choices=("svg", "pdf", "png", "csv"), help="default: all four")
    add(
        "--style",
        choices=("screen", "journal"),
        default="screen",
        help="journal: narrow, serif, black and white",
    )
    _language(parser)
    add("--progress", **_SWITCH, help="show the progress bar outside a terminal too")
    add("--no-progress", dest="progress", **_OFF, help="hide it")


def _model(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model file; with --server, an id or a deployment")
    parser.add_argument(
        "--server", metavar="URL", help="the server that has it; a token is taken from GABP_TOKEN"
    )


def _server(parser: ArgumentParser) -> None:
    help = "default: http://127.0.0.1:8000; a token is taken from GABP_TOKEN"
    parser.add_argument("--server", default="http://127.0.0.1:8000", metavar="URL", help=help)


def _language(parser: ArgumentParser, help: str = "of the results and figures") -> None:
    parser.add_argument("--language", choices=("en", "zh"), default="en", help=help)


def _aims(parser: ArgumentParser, out: str) -> None:
    add, pairs = parser.add_argument, partial(_assignment, str.rpartition)
    add("--goal", dest="goals", **pairs("TARGET=AIM"), help="minimize, maximize, or a value to hit")
    add("--require", dest="constraints", action="append", metavar="RULE", help='such as "2*a + b <= 10"')
    add("--fix", dest="fixed", **pairs("INPUT=VALUE"), help="hold an input at a value")
    add(
        "--bound",
        dest="bounds",
        **pairs("INPUT=LOW,HIGH"),
        help="or the categories allowed (default: the training range)",
    )
    add("--seed", type=int, metavar="N", help="drives the search")
    add("--out", type=Path, metavar="FILE", help=f"{out}: .csv or .xlsx")


def _goal(parser: ArgumentParser) -> None:
    _aims(parser, "write the front")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--minimize", dest="goal", action="store_const", const="minimize", help="the lowest prediction")
    add("--maximize", dest="goal", action="store_const", const="maximize", help="the highest prediction")
    add("--value", type=float, help="the prediction nearest to this")
    add = parser.add_argument
    add("--target", action="append", help="which of several targets, or which class")
    add(
        "--weight",
        dest="weights",
        **_assignment(str.rpartition, "TARGET=N"),
        help="how much a goal counts (default: 1)",
    )
    add("--extrapolate", **_SWITCH, help="also search where the training rows give no evidence")
    add("--figures", type=Path, metavar="FOLDER", help="the front as SVG, PDF, PNG and CSV")
    add("--population", type=int, metavar="N", help="candidates in each generation")
    add("--generations", type=int, metavar="N", help="generations after the first")


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="gabp",
        description="Back-propagation networks trained with genetic algorithms.",
        epilog="To begin, try `gabp example gearbox`. `gabp COMMAND --help` lists a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"gabp {__version__}")
    parser.set_defaults(run=None)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def command(run: str, name: str, usage: str, summary: str, *, json: bool = True) -> ArgumentParser:
        usage = f"gabp {name} {usage}[options]"
        one = commands.add_parser(name, help=summary, description=summary, usage=usage, allow_abbrev=False)
        one.set_defaults(run=run)
        if json:
            one.add_argument("--json", action="store_true", help="print JSON, for a script")
        return one

    one = command(
        "describing.inspect", "inspect", "FILE ", "Show how a table is read, or what a model takes."
    )
    _table(one)
    _reading(one)

    for name, summary in {
        "fit": "Train a model on a table.",
        "compare": "Run several methods on the same splits, and test their differences.",
    }.items():
        one = command(f"training.{name}", name, "FILE --target COLUMN ", summary)
        _table(one)
        _question(one)
        _test_file(one)
        _training(one, job=name == "fit", comparison=name == "compare")
        _reading(one)

    beside = "write it as .csv or .xlsx"
    one = command("using.predict", "predict", "MODEL FILE ", "Add a model's predictions to a table.")
    _model(one)
    one.add_argument("file", type=Path, metavar="FILE", help="a table with the model's inputs; - for stdin")
    one.add_argument("--out", type=Path, metavar="FILE", help=beside)
    _reading(one)

    one = command("using.explain", "explain", "MODEL FILE ", "Show each input's part in the predictions.")
    _model(one)
    one.add_argument("file", type=Path, metavar="FILE", help="a table with the model's inputs; - for stdin")
    one.add_argument(
        "--background", type=Path, metavar="FILE", help="the rows to compare with (default: a typical row)"
    )
    one.add_argument(
        "--figures", type=Path, metavar="FOLDER", help="Shapley values, response curves and correlations"
    )
    _language(one, "of the figures")
    _reading(one)

    one = command("using.forecast", "forecast", "MODEL ", "Continue a series.")
    _model(one)
    one.add_argument("--horizon", type=int, metavar="N", help="steps ahead (default: as trained)")
    one.add_argument("--history", type=Path, metavar="FILE", help="default: the series it was trained on")
    one.add_argument("--future", type=Path, metavar="FILE", help="the other inputs, for the steps ahead")
    one.add_argument("--out", type=Path, metavar="FILE", help=beside)
    _reading(one)

    one = command(
        "designing.optimize", "optimize", "MODEL --minimize ", "Find the inputs with the best prediction."
    )
    _model(one)
    _goal(one)
    _language(one, "of the figures")

    one = command(
        "designing.suggest", "suggest", "FILE --goal COLUMN=minimize ", "Suggest the next experiments."
    )
    _table(one)
    _aims(one, "write the runs so far and the new ones, to fill in")
    one.add_argument("--responses", **_SEVERAL, metavar="COLUMN", help="other columns that are measured")
    one.add_argument("--inputs", **_SEVERAL, metavar="COLUMN", help="the settings (default: all others)")
    one.add_argument("--count", type=int, metavar="N", help="how many (default: 4)")
    _reading(one)

    labelled = "a table with the inputs and the true values; - for stdin"
    one = command("watching.evaluate", "evaluate", "MODEL FILE ", "Score a model on new labelled rows.")
    _model(one)
    one.add_argument("file", type=Path, metavar="FILE", help=labelled)
    one.add_argument("--against", metavar="MODEL", help="another model, for a paired test on the same rows")
    one.add_argument(
        "--rows", type=Path, metavar="FILE", help="each row's actual and predicted value: .csv or .xlsx"
    )
    one.add_argument("--figures", type=Path, metavar="FOLDER", help="each figure, and its numbers")
    _language(one)
    _reading(one)

    for name, usage, summary in (
        ("actuals", "DEPLOYMENT FILE ", "Give a deployment labelled rows."),
        ("health", "DEPLOYMENT ", "Show whether a deployment has drifted or gone stale."),
        ("retrain", "DEPLOYMENT ", "Train a challenger on a deployment's rows and its actuals."),
    ):
        one = command(f"watching.{name}", name, usage, summary)
        one.add_argument("deployment", metavar="DEPLOYMENT", help="its name")
        _server(one)
        _language(one)
        if name == "actuals":
            one.add_argument("file", type=Path, metavar="FILE", help=labelled)
            _reading(one)

    one = command("watching.keys", "keys", "[list | create NAME | revoke ID] ", "Manage a server's keys.")
    one.add_argument(
        "action", nargs="?", choices=("list", "create", "revoke"), default="list", help="default: list"
    )
    one.add_argument("name", nargs="?", metavar="NAME", help="the new key's name, or the id to revoke")
    one.add_argument(
        "--role", choices=("predict", "read", "write", "admin"), default="predict", help="default: predict"
    )
    _server(one)

    one = command("using.export", "export", "MODEL --out FILE ", "Write a model for another program.")
    _model(one)
    suffixes = ", ".join(f"{name} ({format.suffix})" for name, format in FORMATS.items())
    one.add_argument(
        "--format", choices=FORMATS, metavar="FORMAT", help=f"{suffixes}; default: as --out ends"
    )
    one.add_argument("--out", type=Path, metavar="FILE", help="default: the model's name, in this folder")

    one = command("describing.methods", "methods", "[METHOD] ", "List the methods, or one's settings.")
    one.add_argument("name", nargs="?", metavar="METHOD", help="show each setting that --set can change")

    one = command("training.example", "example", "[NAME] ", "List the papers' examples, or run one.")
    one.add_argument("name", nargs="?", metavar="NAME", help="the example to run")
    one.add_argument("--paper", action="store_true", help="use the paper's full settings")
    one.add_argument("--compare", action="store_true", help="compare its method with plain BP")
    one.add_argument("--save-data", type=Path, metavar="FILE", help="only save its table, as CSV")
    _question(one)
    _training(one, job=True, comparison=True)

    serve.add_serve_arguments(command("serve.serve", "serve", "", "Run the web service.", json=False))
    serve.add_worker_arguments(command("serve.work", "worker", "", "Run jobs for a service.", json=False))
    return parser
