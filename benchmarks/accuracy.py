"""Test error of `auto` beside CatBoost, extra trees and scikit-learn's MLP, on a folder of tables.

    python benchmarks/accuracy.py FOLDER [--contenders auto catboost ...] [--record results.jsonl]

Each NAME.csv has a header and its target last. Each line of NAME.test_rows, if there is one, lists a split's
test rows counted from 0; otherwise the splits are the folds of a seeded five-fold cross-validation.
"""

import argparse
import json
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gabp.learning.fit import fit
from gabp.learning.plan import plan
from gabp.spec.job import JobRequest
from gabp.tables.records import table_from_columns
from measuring import print_table


def is_text(column):
    return not pd.api.types.is_numeric_dtype(column)


def gabp(frame, test, seed, threads, classes, **request):
    table = table_from_columns({name: frame[name].to_numpy() for name in frame})
    request |= {"target": frame.columns[-1], "seed": seed, "split": {"test_rows": test.tolist()}}
    request["task"] = "classification" if classes else "regression"
    outcome = fit(table, plan(table, JobRequest(**request)).spec, threads=threads)
    metrics = outcome.report.metrics.test
    if classes:
        return {"error": 1 - metrics.accuracy, "work": outcome.report.work}
    return {"error": metrics.rmse, "coverage": metrics.coverage, "work": outcome.report.work}


def score(model, inputs, target, test, classes):
    train = np.setdiff1d(np.arange(len(target)), test)
    with warnings.catch_warnings(action="ignore"):
        predicted = np.ravel(model.fit(inputs.iloc[train], target.iloc[train]).predict(inputs.iloc[test]))
    actual = target.iloc[test].to_numpy()
    error = np.mean(predicted != actual) if classes else np.mean((predicted - actual) ** 2) ** 0.5
    return {"error": float(error)}


def catboost(frame, test, seed, threads, classes):
    inputs = frame.iloc[:, :-1]
    categories = [name for name in inputs if is_text(inputs[name])]
    model = (CatBoostClassifier if classes else CatBoostRegressor)(
        cat_features=categories, random_seed=seed, thread_count=threads, verbose=0, allow_writing_files=False
    )
    return score(model, inputs.fillna(dict.fromkeys(categories, "")), frame.iloc[:, -1], test, classes)


def extra_trees(frame, test, seed, threads, classes):
    model = (ExtraTreesClassifier if classes else ExtraTreesRegressor)(200, random_state=seed, n_jobs=threads)
    return score(model, pd.get_dummies(frame.iloc[:, :-1], dtype=float), frame.iloc[:, -1], test, classes)


def mlp(frame, test, seed, threads, classes):
    network = (MLPClassifier if classes else MLPRegressor)(random_state=seed, max_iter=1000)
    model = make_pipeline(SimpleImputer(), StandardScaler(), network)
    model = model if classes else TransformedTargetRegressor(model, transformer=StandardScaler())
    return score(model, pd.get_dummies(frame.iloc[:, :-1], dtype=float), frame.iloc[:, -1], test, classes)


CONTENDERS = {
    "auto": gabp,
    "quick": partial(gabp, effort="quick"),
    "starting_recipes": partial(gabp, overrides={"hyper_search": {"generations": 0}}),
    "random_search": partial(gabp, overrides={"hyper_search": {"strategy": "random"}}),
    # Random recipes are dropped sooner, so they need more generations to use as much work.
    "longer_random": partial(gabp, overrides={"hyper_search": {"strategy": "random", "generations": 15}}),
    "ga-bp": partial(gabp, method="ga-bp"),
    "catboost": catboost,
    "extra_trees": extra_trees,
    "mlp": mlp,
}


def splits(path, rows):
    listed = path.with_suffix(".test_rows")
    if listed.exists():
        return [np.array(line.replace(",", " ").split(), int) for line in listed.read_text().splitlines()]
    return np.array_split(np.random.default_rng(0).permutation(rows), 5)


def runs(options):
    """Each run's record. Those already in the record file are not repeated."""
    lines = options.record.read_text().splitlines() if options.record and options.record.exists() else []
    known = {(one["table"], one["split"], one["contender"]): one for one in map(json.loads, lines)}
    for path in sorted(options.folder.glob("*.csv")):
        if path.stem in options.skip or (options.only and path.stem not in options.only):
            continue
        frame = pd.read_csv(path)
        classes = is_text(frame.iloc[:, -1]) or path.stem in options.classes
        for number, test in enumerate(splits(path, len(frame))[: options.splits]):
            for name in options.contenders:
                if (run := known.get((path.stem, number, name))) is None:
                    started = time.perf_counter()
                    run = CONTENDERS[name](frame, test, number, options.threads, classes)
                    run |= {"table": path.stem, "split": number, "contender": name, "classes": classes}
                    run |= {"rows": len(frame), "test_rows": len(test)}
                    run |= {"seconds": time.perf_counter() - started}
                    if options.record:
                        with options.record.open("a") as record:
                            print(json.dumps(run), file=record)
                yield run


def summarise(results, contenders):
    for classes, part in results.groupby("classes"):
        errors = part.pivot_table("error", ["table", "rows"], "contender")[contenders]
        rows = [[*key, *(f"{error:.4g}" for error in own)] for key, own in errors.iterrows()]
        if classes:
            rows.append(["Mean", "", *(f"{error:.4f}" for error in errors.mean())])
        else:
            base = "catboost" if "catboost" in contenders else contenders[0]
            ratios = np.exp(np.log(errors.div(errors[base], axis=0)).mean())
            rows.append([f"Geometric mean, to {base}", "", *(f"{ratio:.3f}" for ratio in ratios)])
        print_table(["Error rate" if classes else "RMSE", "Rows", *contenders], rows)
    for name, own in results.groupby("contender"):
        if "work" in own and own.work.notna().any():
            print(f"{name}: {own.work.sum():.3g} multiply-adds in all.")
        if "coverage" in own and len(own := own[own.coverage.notna()]):
            share = np.average(own.coverage, weights=own.test_rows)
            low, high = own.groupby("table").coverage.mean().agg(["min", "max"])
            print(f"{name}: intervals cover {share:.1%} of test rows; by table {low:.1%} to {high:.1%}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    default = ["auto", "catboost", "extra_trees", "mlp"]
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=default)
    parser.add_argument("--only", nargs="+", default=[], help="tables to run")
    parser.add_argument("--skip", nargs="+", default=["peers"], help="files that are no tables to learn")
    parser.add_argument("--classes", nargs="+", default=[], help="tables whose numeric target is a class")
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--record", type=Path, help="keeps each result, so that a long run can go on later")
    options = parser.parse_args()
    summarise(pd.DataFrame(runs(options)), options.contenders)


if __name__ == "__main__":
    main()
