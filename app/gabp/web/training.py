"""The forms that start a job or a comparison. Each change is planned, to show what would run."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from fastapi import Response
from starlette.datastructures import FormData

from gabp.errors import InvalidInputError
from gabp.learning.comparison.planning import plan_comparison
from gabp.learning.plan import plan
from gabp.services.comparisons import submit_comparison
from gabp.services.datasets import get_dataset, list_datasets
from gabp.services.jobs import get_job, submit_job, tables_for
from gabp.services.schemas.comparisons import ComparisonSubmission
from gabp.services.schemas.datasets import Dataset
from gabp.services.schemas.jobs import JobSubmission
from gabp.spec.base import parse
from gabp.spec.comparison import DEFAULT_METHODS, ComparisonRequest, ComparisonSpec
from gabp.spec.job import BALANCED, JobRequest, JobSpec, Question
from gabp.spec.methods import DEFAULT_METHOD, LEARNERS, METHODS, EnsembleMethod
from gabp.spec.overrides import resolve
from gabp.store.records import Paging
from gabp.web.fields import Field, fields_of, request_from, shown, typed_values
from gabp.web.forms import Form
from gabp.web.pages import CurrentVisit, Visit, page_router, see

OTHER_DATASETS = 50
SHARED_SETTINGS = (
    "network.hidden",
    "network.hidden_range",
    "weight_search.population",
    "weight_search.generations",
    "trainer.epochs",
)

router = page_router("/datasets/{id}")


def method_fields(method: str, form: Form) -> list[Field]:
    defaults = resolve(method).model_dump(mode="json")
    return fields_of(METHODS[method].family, form, defaults=defaults, under=("overrides",))


@dataclass(frozen=True)
class _Question:
    """The part of the form that says what to learn."""

    form: Form
    dataset: Dataset
    split: list[Field]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.dataset.columns]

    @property
    def targets(self) -> list[str]:
        return (
            [*dict.fromkeys(self.form.chosen("target", self.names))]
            or self.dataset.targets
            or self.names[-1:]
        )

    @property
    def own_inputs(self) -> list[str] | None:
        """None where gabp is left to choose."""
        if not self.form.posted or self.form["automatic"]:
            return None
        return [name for name in self.form.chosen("inputs", self.names) if name not in self.targets]

    @property
    def task(self) -> list[Field]:
        return fields_of(Question, self.form, "task")

    @property
    def series(self) -> list[Field]:
        return fields_of(Question, self.form, "window", "horizon", "season")

    def request(self, settings: Sequence[Field], **more: Any) -> dict[str, Any]:
        form, targets = self.form, self.targets
        request = {"dataset_id": self.dataset.id, "target": targets if len(targets) > 1 else targets[0]}
        if self.own_inputs is not None:
            request["inputs"] = self.own_inputs
        if form["task"] in ("", "forecast"):
            request |= form.named("time_column", self.names) | request_from(self.series, form)
            request |= form.named("series_column", self.names)
            if past := form.chosen("past_inputs", self.names):
                request["past_inputs"] = past
        if form["task"] != "forecast":
            request |= form.named("group", self.names) | form.named("weights", [*self.names, BALANCED])
            if time := form.chosen("row_time", self.names):
                text = next(one.type for one in self.dataset.columns if one.name == targets[0]) == "text"
                request |= {"time_column": time[0], "task": "classification" if text else "regression"}
        return request | more | request_from([*self.task, *self.split, *settings], form)


def _question(visit: Visit, id: str) -> _Question:
    listed = list_datasets(visit.service, Paging(OTHER_DATASETS)).items
    others = {other.id: other.name for other in listed if other.id != id}
    split = [
        replace(one, choices=others) if one.name == "split.test_dataset_id" else one
        for one in fields_of(Question, visit.form, "split")
        if others or one.name != "split.test_dataset_id"
    ]
    return _Question(visit.form, get_dataset(visit.service, id), split)


def _changed_settings(visit: Visit, id: str, spec: JobSpec) -> dict[str, Any]:
    """Those in which the job differs from its method as planned on the same rows, by their fields' names."""
    asked, usual = spec.model_dump(mode="json"), {"overrides": resolve(spec.method).model_dump(mode="json")}
    with suppress(InvalidInputError):
        table, test_table = tables_for(visit.service, id, spec.split)
        plain = JobRequest.model_validate(asked | {"overrides": {}, "window": None})
        usual = plan(table, plain, test_table).spec.model_dump(mode="json")
    own, others = (
        dict(typed_values({name: one.get(name) for name in ("overrides", "window")}))
        for one in (asked, usual)
    )
    return {
        name: "null" if value is None else value for name, value in own.items() if value != others.get(name)
    }


def _same_question(spec: JobSpec, names: list[str], changed: dict[str, Any]) -> FormData:
    """With the job's seed and split, so that the next model is measured on the same rows."""
    time, names = "time_column" if spec.task == "forecast" else "row_time", [*names, BALANCED]
    columns = {
        "target": spec.target,
        "inputs": spec.inputs,
        time: [spec.time_column],
        "group": [spec.group],
        "series_column": [spec.series_column],
        "past_inputs": spec.past_inputs,
        "weights": [spec.weights],
    }
    chosen = [(role, names.index(one)) for role, given in columns.items() for one in given if one in names]
    kept = {"task", "method", "seed", "horizon", "season", "split", "intervals", "interval_level"}
    settings = dict(typed_values(spec.model_dump(mode="json", include=kept))) | changed
    settings["split.test_rows"] = [row + 1 for row in spec.split.test_rows or ()]
    return FormData([(name, shown(value)) for name, value in (*chosen, *settings.items())])


@router.api_route("/train", methods=["GET", "POST"])
def train(visit: CurrentVisit, id: str, like: str | None = None) -> Response:
    form, question = visit.form, _question(visit, id)
    if like:
        earlier = get_job(visit.service, like).spec
        form.posted = _same_question(earlier, question.names, _changed_settings(visit, id, earlier))
    method = form["method"] if form["method"] in METHODS else DEFAULT_METHOD
    general, overrides = (
        fields_of(Question, form, "seed", "intervals", "interval_level"),
        method_fields(method, form),
    )
    request = question.request(
        [*general, *overrides], method=method, **({"name": form["title"]} if form["title"] else {})
    )
    spec: JobSpec | None = None
    notes: Sequence[str] = ()
    with form.attempt("train"):
        submission = parse(JobSubmission, request)
        if form["start"]:
            return see(f"/jobs/{submit_job(visit.service, submission, visit.key).id}")
        table, test_table = tables_for(visit.service, id, submission.split)
        planned = plan(table, submission, test_table)
        spec, notes = planned.spec, planned.notes
    fields = {"general": general, "overrides": overrides, "methods": METHODS, "method": method}
    return visit.page("train.html", question=question, call=request, spec=spec, notes=notes, **fields)


@router.api_route("/compare", methods=["GET", "POST"])
def compare(visit: CurrentVisit, id: str) -> Response:
    form, question = visit.form, _question(visit, id)
    methods = form.chosen("methods", [*METHODS, *LEARNERS]) if form.posted else list(DEFAULT_METHODS)
    main = fields_of(ComparisonRequest, form, "repeats", "controls")
    if any(METHODS[name].family is EnsembleMethod for name in methods if name in METHODS):
        main += fields_of(EnsembleMethod, form, "effort")
    general = fields_of(ComparisonRequest, form, "seed", "level")
    # Each method has defaults of its own, so none is shown.
    overrides = [
        replace(one, default="")
        for one in method_fields("ga-bp", form)
        if ".".join(one.path[1:]) in SHARED_SETTINGS
    ]
    request = question.request([*main, *general, *overrides], methods=methods)
    spec: ComparisonSpec | None = None
    with form.attempt("compare"):
        submission = parse(ComparisonSubmission, request)
        if form["start"]:
            return see(f"/comparisons/{submit_comparison(visit.service, submission, visit.key).id}")
        table, test_table = tables_for(visit.service, id, submission.split)
        spec = plan_comparison(table, submission, test_table).spec
    fields = {
        "main": main,
        "general": general,
        "overrides": overrides,
        "methods": METHODS,
        "learners": LEARNERS,
        "chosen": methods,
    }
    notes = spec.notes if spec else ()
    return visit.page("compare.html", question=question, call=request, spec=spec, notes=notes, **fields)
