"""Every operator can be chosen and combined through overrides, and the trace tells what it did."""

from itertools import product
from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gabp.core.search.genetic.crossover import CROSSOVERS
from gabp.core.search.genetic.mutation import MUTATIONS, SITES
from gabp.core.search.genetic.rates import RATES
from gabp.core.search.genetic.selection import SELECTIONS
from gabp.core.search.genetic.shaping import SHAPINGS
from gabp.core.search.stopping import STOPS
from gabp.errors import InvalidInputError
from gabp.spec.methods import METHODS, NetworkMethod
from gabp.spec.trainers import Trainer
from gabp.tables.table import Table
from support.method_cases import curved_table, generations_of, operators_of, run, sphere

TABLE = curved_table()
TRAINERS = [kind.model_fields["kind"].default for kind in get_args(get_args(Trainer)[0])]
PAPER_METHODS = [name for name, method in METHODS.items() if method.family is NetworkMethod]
VARIATIONS = [
    {"coding": coding, "crossover": crossover, "mutation": mutation, "mutation_unit": unit}
    for coding, crossover, mutation, unit in product(["real", "binary"], CROSSOVERS, MUTATIONS, SITES)
    if (coding == "binary") == (mutation == "bit_flip") and (coding, crossover) != ("binary", "arithmetic")
]
PRESSURES = [
    {"shaping": shaping, "selection": selection, "rates": rates}
    for shaping, selection, rates in product(SHAPINGS, SELECTIONS, RATES)
]


def name_of(settings):
    return "-".join(settings.values())


def shortened(method, **more):
    searches = [name for name in ("hyper_search", "weight_search") if name in METHODS[method].settings]
    return {
        "trainer": {"epochs": 5},
        **{name: {"population": 6, "generations": 4} for name in searches},
        **more,
    }


@pytest.mark.parametrize("variation", VARIATIONS, ids=name_of)
def test_every_combination_of_operators_evolves(variation):
    for pressure in PRESSURES:
        operators = operators_of("ga-bp", 5, population=9, generations=4, **variation, **pressure)
        states = generations_of(operators)
        genes = operators.coding.decode(states[-1].population.genes)
        assert genes.shape == (9, 5) and np.abs(genes).max() <= 1, pressure
        assert_allclose(states[-1].population.losses, sphere(genes), rtol=1e-6, err_msg=str(pressure))
        assert states[-1].population.losses.min() <= states[0].population.losses.min(), pressure


@pytest.mark.parametrize("search", ["weight_search", "hyper_search"])
def test_every_operator_runs_in_a_job_and_changes_it(search):
    choices = [{}, {"elites": 3}, {"generation_gap": 0.5}, {"mutation_unit": "gene"}]
    choices += [{"coding": "binary", "crossover": "uniform", "mutation": "bit_flip"}]
    choices += [{"mutation": kind} for kind in MUTATIONS if kind not in ("uniform", "bit_flip")]
    choices += [{"crossover": kind} for kind in CROSSOVERS if kind != "arithmetic"]
    choices += [{"selection": kind} for kind in SELECTIONS if kind != "roulette"]
    choices += [{"shaping": kind} for kind in SHAPINGS if kind != "inverse"]
    choices += [{"rates": kind} for kind in RATES if kind != "fixed"]
    choices += [{"stop": {"kind": kind, "window": 2, "tolerance": 10}} for kind in STOPS]
    common = {"population": 8, "generations": 5, "selection": "roulette"}
    if search == "hyper_search":
        common["genes"] = {"hidden": [2, 4], "rate": [0.01, 0.5], "momentum": [0.1, 0.9]}
    traces = set()
    for choice in choices:
        overrides = {search: {**common, **choice}, "trainer": {"kind": "momentum", "epochs": 2}}
        outcome, trace = run(TABLE, method="bp", overrides=overrides)
        assert np.isfinite(outcome.report.metrics.test.rmse)
        traces.add(tuple((row.mean_loss, row.diversity) for row in trace.generations))
    assert len(traces) == len(choices)


@pytest.mark.parametrize(
    "search", [{"coding": "binary"}, {"mutation": "bit_flip"}, {"coding": "binary", "mutation": "bit_flip"}]
)
def test_operators_that_do_not_fit_the_coding_are_refused(search):
    with pytest.raises(InvalidInputError, match="binary coding"):
        operators_of("ga-bp", **search)


@pytest.mark.parametrize(("method", "trainer"), list(product(PAPER_METHODS, TRAINERS)))
def test_every_method_takes_every_trainer(method, trainer):
    overrides = shortened(method, trainer={"kind": trainer, "epochs": 20})
    if (method, trainer) == ("rate-ga-bp", "lm"):
        with pytest.raises(InvalidInputError, match="no gene to tune"):
            run(TABLE, method=method, overrides=overrides)
        return
    outcome, trace = run(TABLE, method=method, overrides=overrides)
    assert outcome.report.networks[0].recipe["trainer"] == trainer
    assert min(row.train_loss for row in trace.epochs[1:]) != trace.epochs[0].train_loss


@pytest.mark.parametrize("method", PAPER_METHODS)
def test_test_rows_reach_neither_the_search_nor_the_training(method):
    spoiled = Table(tuple(column.take(np.arange(60)) for column in TABLE.columns))
    for column in spoiled.columns:
        column.values[-10:] *= -100
    (clean, clean_trace), (other, other_trace) = (
        run(table, method=method, split={"last": 10}, overrides=shortened(method))
        for table in (TABLE, spoiled)
    )
    assert clean_trace.generations == other_trace.generations
    assert_array_equal(clean.model.members[0].weights, other.model.members[0].weights)
    assert clean.report.metrics.test.rmse != other.report.metrics.test.rmse


def trace_of(method, **search):
    return run(TABLE, method=method, overrides={"weight_search": search, "trainer": {"epochs": 1}})[
        1
    ].generations


def test_a_trace_carries_fixed_rates_from_the_first_bred_generation():
    first, *rest = trace_of("ga-bp", generations=5, rates={"crossover": 0.6, "mutation": 0.1})
    assert (first.crossover_rate, first.mutation_rate) == (None, None)
    assert_allclose([(row.crossover_rate, row.mutation_rate) for row in rest], [(0.6, 0.1)] * 5)


def test_a_trace_shows_iagas_four_stages_and_agas_moving_rates():
    staged = np.array([(row.crossover_rate, row.mutation_rate) for row in trace_of("iaga-bp")[1:]])
    staged /= np.repeat([1, 0.75, 0.5, 0.25], 50)[:, None]
    assert (staged > [0.599, 0.249]).all() and (staged < [0.901, 0.501]).all()
    assert len({row.crossover_rate for row in trace_of("aga-bp", generations=4)}) == 5


def test_diversity_is_the_genes_spread_and_falls_to_nothing_without_mutation():
    operators = operators_of("ga-bp", generations=3, low=-2, high=3)
    state = generations_of(operators)[-1]
    assert operators.survey(state.population).diversity == pytest.approx(
        state.population.genes.var(axis=0).mean() ** 0.5 / 5, 1e-4
    )
    trace = trace_of("ga-bp", rates={"crossover": 0, "mutation": 0})
    assert trace[0].diversity == pytest.approx(12**-0.5, rel=0.06) and trace[-1].diversity == 0
    assert trace_of("binary-ga-bp", generations=0)[0].diversity == pytest.approx(0.5, rel=0.03)


def test_the_trained_score_is_not_written_back_into_the_genes():
    overrides = {
        "weight_search": {"population": 6, "generations": 2},
        "trainer": {"epochs": 8, "validation_fraction": 0},
    }
    _, trace = run(TABLE, method="binary-ga-bp", overrides=overrides)
    assert trace.epochs[-1].train_loss == pytest.approx(trace.generations[-1].best_loss)
    assert trace.epochs[0].train_loss > 2 * trace.generations[-1].best_loss


@pytest.mark.parametrize(("rows", "validates"), [(60, True), (20, False)])
def test_a_trained_start_is_scored_on_validation_rows_where_there_are_enough(rows, validates):
    overrides = {"weight_search": {"population": 6, "generations": 2}, "trainer": {"epochs": 8}}
    _, trace = run(curved_table(rows), method="binary-ga-bp", split={"last": 5}, overrides=overrides)
    assert (trace.epochs[0].validation_loss is not None) == validates
    lowest = min(row.validation_loss if validates else row.train_loss for row in trace.epochs)
    assert trace.generations[-1].best_loss == pytest.approx(lowest)
