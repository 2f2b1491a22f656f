"""Tables of settings, with a column for each method, or one for all the methods that agree."""

from collections.abc import Mapping

from gabp.charts.manuscript.draft import Draft
from gabp.charts.manuscript.study import Contestant, Study, searches_of
from gabp.messages.message import Message
from gabp.messages.numbers import ABSENT, exact
from gabp.messages.terms import CHOICES
from gabp.spec import operators
from gabp.spec.methods import NetworkMethod
from gabp.spec.searches import TRAINER_GENES, GeneticSpec, HyperSearch, SearchSpec, WeightSearch
from gabp.spec.trainers import PENALISED_MIN_CHANGE, UNPENALISED_MIN_CHANGE, LevenbergMarquardt

MAX_COLUMNS = 4  # of methods. With more, their words no longer fit the page.

# The genes of a search over settings, within a sentence.
SEARCHED = {
    "window": Message("the window's length"),
    "hidden": Message("the number of hidden units"),
    "momentum": Message("the momentum"),
    "rate": Message("the learning rate"),
}
_RANGES = {
    "window": Message("Range of the window"),
    "hidden": Message("Range of the hidden units"),
    "momentum": Message("Range of the momentum"),
    "rate": Message("Range of the learning rate"),
}
# Each setting's name and its symbol in the formulas. A setting of 0 is switched off, and is left out.
_TRAINER_SETTINGS = {
    "rate": (Message("Learning rate"), "η"),
    "momentum": (Message("Momentum"), "β"),
    "rate_increase": (Message("Factor that raises the rate"), "k_{inc}"),
    "rate_decrease": (Message("Factor that lowers the rate"), "k_{dec}"),
    "max_error_ratio": (Message("Largest rise of the loss"), "ρ"),
    "mu": (Message("First damping"), "μ"),
    "mu_decrease": (Message("Factor that lowers the damping"), ""),
    "mu_increase": (Message("Factor that raises the damping"), ""),
    "mu_max": (Message("Largest damping"), ""),
    "batch_size": (Message("Rows in a mini-batch"), ""),
    "weight_decay": (Message("Weight decay"), "λ"),
    "dropout": (Message("Dropout"), ""),
    "warmup": (Message("Share of the steps for warming up"), ""),
    "goal": (Message("Goal for the loss"), ""),
    "min_gradient": (Message("Smallest gradient"), ""),
    "min_change": (Message("Smallest relative change of the loss"), ""),
    "epochs": (Message("Most epochs"), ""),
}
_SWARM_SETTINGS = {
    "first_inertia": (Message("First inertia"), "ω"),
    "last_inertia": (Message("Last inertia"), "ω"),
    "own_pull": (Message("Pull to its own best"), "c_1"),
    "shared_pull": (Message("Pull to the swarm's best"), "c_2"),
    "top_speed": (Message("Top speed, as a share of the range"), ""),
    "weight": (Message("Differential weight"), "F"),
    "crossover_rate": (Message("Crossover rate"), "P_c"),
    "spiral": (Message("Shape of the spiral"), "b"),
    "producers": (Message("Share of producers"), ""),
    "scouts": (Message("Share of scouts"), ""),
    "safety": (Message("Safety threshold"), "ST"),
}

Column = dict[str, str]  # the cells of one method, by the labels of their rows


def _label(draft: Draft, name: str, symbol: str = "") -> str:
    return f"{draft.say(name)} {draft.symbol(symbol)}" if symbol else draft.say(name)


def _value(value: float) -> str:
    """Return a setting as it was given, with a power of ten in place of an exponent."""
    mantissa, _, power = f"{value:g}".partition("e") if "e" in f"{value:g}" else (exact(value), "", "")
    raised = str(int(power or 0)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    text = f"{mantissa}×10{raised}".removeprefix("1×") if power else mantissa
    return text.replace("-", "−")


def _default_min_change(draft: Draft, is_penalised: bool) -> str:
    if is_penalised:
        return draft.say("{least}, or 1 / rows if that is more", least=_value(PENALISED_MIN_CHANGE))
    return _value(UNPENALISED_MIN_CHANGE)


def _tables(draft: Draft, title: str, columns: Mapping[str, tuple[Contestant, Column]]) -> dict[str, str]:
    """Return the mark of the table that holds each method, by label."""
    groups: dict[tuple[tuple[str, str], ...], list[Contestant]] = {}
    for contestant, column in columns.values():
        groups.setdefault(tuple(column.items()), []).append(contestant)
    distinct = list(groups.items())
    marks: dict[str, str] = {}
    for start in range(0, len(distinct), MAX_COLUMNS):
        part = distinct[start : start + MAX_COLUMNS]
        names = [draft.say("{items}", items=[method.name for method in methods]) for _, methods in part]
        if len(distinct) == 1:
            names = [draft.say("Value used")]
        cells = [dict(column) for column, _ in part]
        rows = [[label, *(column.get(label, ABSENT) for column in cells)] for label in _merged_labels(cells)]
        its_title = draft.say("{title} (continued)", title=title) if start else title
        mark = draft.table(its_title, [[draft.say("Setting"), *names], *rows])
        marks |= {method.label: mark for _, methods in part for method in methods}
    return marks


def _merged_labels(columns: list[Column]) -> list[str]:
    """Return the labels of all the columns. A new one goes before the next that its column shares."""
    labels: list[str] = []
    for column in columns:
        place = len(labels)
        for label in reversed(column):
            if label in labels:
                place = labels.index(label)
            else:
                labels.insert(place, label)
    return labels


def training_tables(draft: Draft, study: Study) -> list[str]:
    """Return the marks of the tables of the networks and their trainers."""
    columns = {
        contestant.label: (contestant, _training_column(draft, contestant, settings, not study.comparison))
        for contestant, settings in study.single_networks
    }
    return list(
        dict.fromkeys(_tables(draft, draft.say("Settings of the network and its training"), columns).values())
    )


def _training_column(
    draft: Draft, contestant: Contestant, settings: NetworkMethod, is_one_run: bool
) -> Column:
    say = draft.say
    column = {}
    if networks := contestant.record.networks:
        layers = [
            "–".join(map(str, dict.fromkeys((min(sizes), max(sizes)))))
            for sizes in zip(*networks, strict=True)
        ]
        column[say("Inputs of the network")] = layers[0]
        column[say("Hidden units")] = say("{items}", items=layers[1:-1] or ["0"])
        column[say("Outputs")] = layers[-1]
    name = contestant.trainers[0]
    trainer = settings.trainer
    column[say("Trainer")] = "Muon" if name == "muon" else say(CHOICES[trainer.kind])
    if name == "adaptive":
        column[say("Trainer")] = say("Gradient descent with an adaptive rate")
    if isinstance(trainer, LevenbergMarquardt):
        prior = trainer.prior if trainer.bayesian else "none"
        column[say("Bayesian penalty")] = say(CHOICES[prior])
    searched = settings.hyper_search.genes.ranges if settings.hyper_search else {}
    for field, (label, symbol) in _TRAINER_SETTINGS.items():
        if field in TRAINER_GENES and field in searched:
            column[_label(draft, label, symbol)] = contestant.span(field) or say("Searched")
        elif value := getattr(trainer, field, 0):
            column[_label(draft, label, symbol)] = _value(value)
        elif field == "min_change" and trainer.min_change is None:
            column[say(label)] = _default_min_change(draft, trainer.bayesian)
    if contestant.span("validation_rows") not in ("", "0"):
        column[say("Epochs without a better validation loss")] = str(trainer.patience)
    if is_one_run and (epochs := contestant.span("training.steps")):
        column[say("Epochs run")] = epochs
    return column


def search_tables(draft: Draft, study: Study) -> dict[str, list[str]]:
    """Return the marks of the tables of each method's searches, by its label."""
    titles = {
        "hyper_search": draft.say("Settings of the search over the network's settings"),
        "weight_search": draft.say("Settings of the search over starting weights"),
    }
    marks: dict[str, list[str]] = {}
    for stage, title in titles.items():
        columns = {
            contestant.label: (
                contestant,
                _search_column(draft, contestant, stage, searches_of(settings)[stage]),
            )
            for contestant, settings in study.single_networks
            if (record := contestant.search(stage)) and record.generations
        }
        for label, mark in _tables(draft, title, columns).items():
            marks.setdefault(label, []).append(mark)
    return marks


def _search_column(draft: Draft, contestant: Contestant, stage: str, search: SearchSpec) -> Column:
    say = draft.say
    column = {
        say("Search"): say(CHOICES[search.kind]),
        _label(draft, Message("Individuals"), "N"): f"{search.population:,}",
        _label(draft, Message("Most generations"), "G"): f"{search.generations:,}",
    }
    if isinstance(search, WeightSearch):
        column[say("Range of the weights")] = f"[{_value(search.low)}, {_value(search.high)}]"
    if isinstance(search, HyperSearch):
        for gene, span in search.genes.ranges.items():
            ends = f"[{_value(span.low)}, {_value(span.high)}]"
            column[say(_RANGES[gene])] = say("{ends}, logarithmic", ends=ends) if span.log else ends
        if search.epochs:
            column[say("Most epochs for an individual")] = f"{search.epochs:,}"
    if isinstance(search, GeneticSpec):
        column |= _genetic_cells(draft, search)
    for field, (label, symbol) in _SWARM_SETTINGS.items():
        if hasattr(search, field):
            column[_label(draft, label, symbol)] = _value(getattr(search, field))
    if generations := contestant.span(f"{stage}.steps"):
        column[say("Generations run")] = generations
        column[say("Individuals scored")] = contestant.span(f"{stage}.evaluations")
    return column


def _genetic_cells(draft: Draft, search: GeneticSpec) -> Column:
    say = draft.say
    rates = search.rates
    crossover_rate = mutation_rate = say(CHOICES[rates.kind])
    if isinstance(rates, operators.FixedRates):
        crossover_rate = _value(rates.crossover)
        mutation_rate = _value(rates.mutation)
    return {
        say("Coding"): say(CHOICES[search.coding.kind]),
        say("Fitness"): say(CHOICES[search.shaping.kind]),
        say("Selection"): say(CHOICES[search.selection.kind]),
        say("Crossover"): say("{items}", items=[CHOICES[crossover.kind] for crossover in search.crossover]),
        say("Mutation"): say("{items}", items=[CHOICES[mutation.kind] for mutation in search.mutation]),
        _label(draft, Message("Crossover rate"), "P_c"): crossover_rate,
        _label(draft, Message("Mutation rate"), "P_m"): mutation_rate,
        say("Elites"): str(search.elites),
    }
