"""From a comparison request to its jobs. Each arm is planned once; its repeats differ only in their seed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

from gabp.errors import InvalidInputError, unknown
from gabp.learning.data.partition import partition_rows
from gabp.learning.evaluation.report import Baseline, Report
from gabp.learning.plan import Plan, plan
from gabp.messages.message import Message, listed
from gabp.spec.comparison import Arm, ComparisonRequest, ComparisonSpec, Contender, Design
from gabp.spec.job import MAX_SEED, JobRequest, JobSpec, Question, Split
from gabp.spec.methods import LEARNERS, METHODS, EnsembleMethod, Learner, NetworkMethod
from gabp.spec.overrides import merge_overrides, resolve
from gabp.spec.searches import GeneticSpec
from gabp.tables.table import Table

PLAIN = "bp"  # the method of the controls
MOST_RESTARTS = 2000


@dataclass(frozen=True)
class Run:
    arm: str
    repeat: int
    plan: Plan
    follows: str | None = None  # the arm whose measured work, in the same repeat, this one is given


@dataclass(frozen=True)
class ComparisonPlan:
    spec: ComparisonSpec
    runs: tuple[Run, ...]


def _free_label(wanted: str, taken: Collection[str]) -> str:
    label, number = wanted, 1
    while label in taken:
        number += 1
        label = f"{wanted} ({number})"
    return label


def _contenders(request: ComparisonRequest) -> dict[str, Contender]:
    """But for the other learners, which the first of these scores."""
    given = [
        Contender(method=one) if isinstance(one, str) else one
        for one in request.methods
        if one not in LEARNERS
    ]
    given = given or [Contender(method=PLAIN)]
    taken: list[str] = list(get_args(Baseline))
    for one in given:
        if one.method not in METHODS:
            raise unknown("method", one.method, [*METHODS, *LEARNERS], "methods")
        if one.label in taken:
            raise InvalidInputError(
                "The label {label!r} is taken, by another method or by a baseline.",
                "methods",
                label=one.label,
            )
        taken += [one.label] if one.label else []
    labelled: dict[str, Contender] = {}
    for one in given:
        labelled[one.label or _free_label(one.method, [*taken, *labelled])] = one
    return labelled


def _sections(method: str) -> set[str]:
    """The shared overrides that reach a method. A search that it lacks would make it another method."""
    settings = resolve(method)
    sections = {name for name, value in settings if value is not None}
    return sections - {"kind", "restarts", "restart_work"}


def _shared_overrides(request: ComparisonRequest, methods: Collection[str]) -> dict[str, Any]:
    shared = {**request.overrides, **({"effort": request.effort} if request.effort else {})}
    reached = set().union(*map(_sections, methods))
    for section in request.overrides:
        if section not in reached:
            raise InvalidInputError(
                "No method compared takes {section!r} from the shared overrides. Valid: {items}. Give "
                "other settings to one method.",
                "overrides",
                section=section[:100],
                items=listed(sorted(reached)),
            )
    return shared


@dataclass(frozen=True)
class _Planner:
    table: Table
    test_table: Table | None
    question: Mapping[str, Any]
    shared: Mapping[str, Any]

    def plan(self, label: str, contender: Contender, learners: Sequence[Learner] = ()) -> Plan:
        sections = _sections(contender.method)
        shared = {name: value for name, value in self.shared.items() if name in sections}
        # The inner merge spells out a bare word as a kind, which the method's own fields then join.
        overrides = merge_overrides(merge_overrides({}, shared), contender.overrides)
        job = JobRequest(
            **self.question, method=contender.method, overrides=overrides, learners=tuple(learners)
        )
        try:
            planned = plan(self.table, job, self.test_table)
        except InvalidInputError as error:
            if (error.field or "").startswith("overrides"):
                raise InvalidInputError(
                    Message("For {label!r}: {reason}", label=label, reason=error.message), error.field
                ) from None
            raise
        # Which of two errors leads could differ between the arms, whose rows would then not pair.
        split = planned.spec.split.model_copy(update={"also_by": None})
        return replace(planned, spec=planned.spec.model_copy(update={"split": split}))

    def seeded(self, planned: Plan, seed: int, offset: int) -> Plan:
        spec = planned.spec.model_copy(update={"seed": seed % (MAX_SEED + 1)})
        if offset and _design(spec) == "resampled":
            # The seed draws the split too, so the rows that the other arms test on are written out.
            partition = partition_rows(self.table, spec)
            split = Split(test_rows=tuple(partition.source_rows[partition.test].tolist()), by=spec.split.by)
            spec = spec.model_copy(update={"split": split})
        return replace(planned, spec=spec.model_copy(update={"seed": (seed + offset) % (MAX_SEED + 1)}))


def _design(spec: JobSpec) -> Design:
    if spec.task == "forecast":
        return "forecast"
    if spec.split.by == "time" and spec.split.is_drawn:
        return "later_rows"
    if spec.split.folds:
        return "cross_validated"
    return "resampled" if spec.split.test_fraction else "fixed_rows"


def _is_plain(contender: Contender) -> bool:
    return not (contender.overrides or resolve(contender.method).searches)


def _cost_class(label: str, settings: NetworkMethod) -> str:
    """The same for searches that score every individual anew, and differ only in how they move."""
    search = settings.weight_search
    if not search or search.stop or settings.hyper_search or isinstance(search, GeneticSpec):
        return label
    others = settings.model_dump_json(exclude={"weight_search"})
    return f"{search.population} {search.generations} {search.fitness} {others}"


def _add_controls(planner: _Planner, plans: dict[str, Plan], plain: str | None) -> dict[str, tuple[str, ...]]:
    """Adds the controls to `plans`, and says which of them each search is judged against."""
    against: dict[str, tuple[str, ...]] = {}
    firsts: dict[str, str] = {}
    if plain is None:
        plain = _free_label(PLAIN, plans)
        plans[plain] = planner.plan(plain, Contender(method=PLAIN))
    for label, one in [(label, one) for label, one in plans.items() if one.spec.settings.searches]:
        settings = one.spec.settings
        if isinstance(settings, EnsembleMethod):
            control = _free_label(f"{label} (0)", plans)
            unsearched = settings.model_copy(
                update={"hyper_search": settings.hyper_search.model_copy(update={"generations": 0})}
            )
            plans[control] = replace(
                one, spec=one.spec.model_copy(update={"settings": unsearched, "learners": ()})
            )
            against[label] = (control,)
        elif (first := firsts.setdefault(_cost_class(label, settings), label)) != label:
            against[label] = against[first]
        else:
            # Until the search has run, and if it fails, its expected cost stands in.
            restarts = {"restarts": MOST_RESTARTS, "restart_work": one.work or 1.0}
            control = _free_label(f"{PLAIN} ~ {label}", plans)
            plans[control] = planner.plan(control, Contender(method=PLAIN, overrides=restarts))
            against[label] = (plain, control)
    return against


def at_the_cost_of(spec: JobSpec, search: Report) -> JobSpec:
    """A restarted control, given what its search was measured to spend on one fit."""
    settings = spec.settings.model_copy(update={"restart_work": search.work / search.fits})
    return spec.model_copy(update={"settings": settings})


def plan_comparison(
    table: Table, request: ComparisonRequest, test_table: Table | None = None
) -> ComparisonPlan:
    if request.split.test_fraction == 0:
        raise InvalidInputError("A comparison needs test rows, and this split leaves none.", "split")
    contenders = _contenders(request)
    seed = request.given_or_drawn_seed()
    # A caller's subclass may carry fields of its own.
    request = ComparisonRequest(
        **{name: getattr(request, name) for name in ComparisonRequest.model_fields} | {"seed": seed}
    )
    methods = {one.method for one in contenders.values()} | ({PLAIN} if request.controls else set())
    question = {name: getattr(request, name) for name in Question.model_fields}
    planner = _Planner(table, test_table, question, _shared_overrides(request, methods))

    learners = tuple(name for name in LEARNERS if name in request.methods)
    plans = {
        label: planner.plan(label, one, () if at else learners)
        for at, (label, one) in enumerate(contenders.items())
    }
    plain = next((label for label, one in contenders.items() if _is_plain(one)), None)
    if request.controls:
        against = _add_controls(planner, plans, plain)
    else:
        against = {
            label: (plain,)
            for label, one in plans.items()
            if plain and isinstance(one.spec.settings, NetworkMethod) and one.spec.settings.searches
        }
    arms = tuple(
        Arm(
            label=label,
            method=one.spec.method,
            role="method" if label in contenders else "control",
            settings=one.spec.settings,
            seed_offset=contenders[label].seed_offset if label in contenders else 0,
            against=against.get(label, ()),
        )
        for label, one in plans.items()
    )
    first = plans[arms[0].label]
    spec = ComparisonSpec(
        target=first.spec.target,
        inputs=first.spec.inputs,
        past_inputs=first.spec.past_inputs,
        task=first.spec.task,
        split=first.spec.split,
        design=_design(first.spec),
        seed=seed,
        repeats=request.repeats,
        level=request.level,
        arms=arms,
        learners=learners,
        request=request,
        notes=first.notes,
    )
    # Repeat by repeat, so that the runs finished at any time are paired.
    follows = {controls[1]: label for label, controls in reversed(against.items()) if len(controls) > 1}
    runs = tuple(
        Run(
            arm.label,
            repeat,
            planner.seeded(plans[arm.label], seed + repeat, arm.seed_offset),
            follows.get(arm.label),
        )
        for repeat in range(request.repeats)
        for arm in arms
    )
    return ComparisonPlan(spec, runs)
