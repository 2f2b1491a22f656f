"""Test error of `auto` and its processor time, beside its peers, on a folder of tables.

    python benchmarks/accuracy.py FOLDER [--contenders auto catboost ...] [--record results.jsonl]

Each NAME.csv has a header and its target last. Each line of NAME.test_rows, if there is one, lists a split's
test rows counted from 0; otherwise the splits are the folds of two seeded five-fold cross-validations.
To record the contender `release`, put that checkout's `app` on PYTHONPATH. `realmlp` needs pytabkit.
"""

import argparse
import json
import math
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor

from gabp.learning.fit import fit
from gabp.learning.plan import plan
from gabp.spec.job import JobRequest
from gabp.tables.records import table_from_columns
from measuring import print_table


def is_text(column):
    return not pd.api.types.is_numeric_dtype(column)


def error_of(predicted, actual):
    """RMSE. For classes it is that of their probabilities, given as a frame: the root of the Brier score."""
    if isinstance(predicted, pd.DataFrame):
        actual = pd.get_dummies(actual, dtype=float).reset_index(drop=True)
        return float(np.sqrt(np.square(predicted.sub(actual, fill_value=0).to_numpy()).sum(axis=1).mean()))
    return float(np.sqrt(np.mean((np.ravel(predicted) - actual.to_numpy()) ** 2)))


def gabp(frame, test, seed, threads, classes, **request):
    table = table_from_columns({name: frame[name].to_numpy() for name in frame})
    request |= {"target": frame.columns[-1], "seed": seed, "split": {"test_rows": test.tolist()}}
    request["task"] = "classification" if classes else "regression"
    outcome = fit(table, plan(table, JobRequest(**request)).spec, threads=threads)
    metrics, model = outcome.report.metrics.test, outcome.model
    if classes:
        chances = pd.DataFrame(model.predict(table.take(test)).values, columns=model.classes)
        return {"error": error_of(chances, frame.iloc[test, -1])}
    return {"error": metrics.rmse, "coverage": metrics.coverage}


def score(model, inputs, target, test, classes):
    train = np.setdiff1d(np.arange(len(target)), test)
    with warnings.catch_warnings(action="ignore"):
        model.fit(inputs.iloc[train], target.iloc[train])
        new = inputs.iloc[test]
        predicted = (
            pd.DataFrame(model.predict_proba(new), columns=model.classes_) if classes else model.predict(new)
        )
    return {"error": error_of(predicted, target.iloc[test])}


def catboost(frame, test, seed, threads, classes):
    inputs = frame.iloc[:, :-1]
    categories = [name for name in inputs if is_text(inputs[name])]
    model = (CatBoostClassifier if classes else CatBoostRegressor)(
        cat_features=categories, random_seed=seed, thread_count=threads, verbose=0, allow_writing_files=False
    )
    return score(model, inputs.fillna(dict.fromkeys(categories, "")), frame.iloc[:, -1], test, classes)


def realmlp(frame, test, seed, threads, classes):
    from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

    inputs = frame.iloc[:, :-1].apply(
        lambda one: one.fillna("").astype("category") if is_text(one) else one.fillna(one.median())
    )
    model = (RealMLP_TD_Classifier if classes else RealMLP_TD_Regressor)(random_state=seed, n_threads=threads)
    if classes:  # Its default, label smoothing, is for accuracy and spoils the probabilities.
        model.set_params(use_ls=False, val_metric_name="cross_entropy")
    return score(model, inputs, frame.iloc[:, -1], test, classes)


CONTENDERS = {
    "auto": gabp,
    "release": gabp,
    "quick": partial(gabp, effort="quick"),
    "thorough": partial(gabp, effort="thorough"),
    "starting_recipes": partial(gabp, overrides={"hyper_search": {"generations": 0}}),
    "random_search": partial(gabp, overrides={"hyper_search": {"strategy": "random"}}),
    "ga-bp": partial(gabp, method="ga-bp"),
    "catboost": catboost,
    "realmlp": realmlp,
}


def splits(path, rows):
    listed = path.with_suffix(".test_rows")
    if listed.exists():
        return [np.array(line.replace(",", " ").split(), int) for line in listed.read_text().splitlines()]
    return [
        fold for seed in (0, 1) for fold in np.array_split(np.random.default_rng(seed).permutation(rows), 5)
    ]


def runs(options):
    """Each run's record. Those already in the record file are not repeated."""
    lines = options.record.read_text().splitlines() if options.record and options.record.exists() else []
    known = {(one["table"], one["split"], one["contender"]): one for one in map(json.loads, lines)}
    for path in sorted(options.folder.glob("*.csv")):
        if path.stem in options.skip or (options.only and path.stem not in options.only):
            continue
        frame = pd.read_csv(path)
        classes = is_text(frame.iloc[:, -1])
        for number, test in enumerate(
            splits(path, len(frame))[: math.ceil(5 * options.test_rows / len(frame))]
        ):
            for name in options.contenders:
                if (run := known.get((path.stem, number, name))) is None:
                    started = time.process_time()
                    run = CONTENDERS[name](frame, test, number, options.threads, classes)
                    run |= {"table": path.stem, "split": number, "contender": name, "classes": classes}
                    run |= {"rows": len(frame), "test_rows": len(test)}
                    run |= {"seconds": time.process_time() - started}
                    if options.record:
                        with options.record.open("a") as record:
                            print(json.dumps(run), file=record)
                yield run


def summarise(results, contenders):
    errors, seconds = (
        results.pivot_table(name, ["rows", "table"], "contender")[contenders] for name in ("error", "seconds")
    )
    lines = [
        [table, rows, *(f"{error:.4g}" for error in own), *(f"{one:.1f}" for one in seconds.loc[rows, table])]
        for (rows, table), own in errors.iterrows()
    ]
    ratios = [np.exp(np.log(one.div(one[contenders[0]], axis=0)).mean()) for one in (errors, seconds)]
    lines.append(
        [f"Geometric mean, to {contenders[0]}", "", *(f"{ratio:.3f}" for one in ratios for ratio in one)]
    )
    print_table(["Error", "Rows", *contenders, *(f"{name}, s" for name in contenders)], lines)
    for name, own in results.dropna(subset=results.columns.intersection(["coverage"])).groupby("contender"):
        if "coverage" in own:
            print(
                f"{name}: intervals cover {np.average(own.coverage, weights=own.test_rows):.1%} of test rows."
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    default = ["catboost", "auto"]
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=default)
    parser.add_argument("--only", nargs="+", default=[], help="tables to run")
    parser.add_argument("--skip", nargs="+", default=["peers"], help="files that are no tables to learn")
    parser.add_argument("--test-rows", type=int, default=10**6, help="run splits until so many are tested")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--record", type=Path, help="keeps each result, so that a long run can go on later")
    options = parser.parse_args()
    summarise(pd.DataFrame(runs(options)), options.contenders)


if __name__ == "__main__":
    main()
