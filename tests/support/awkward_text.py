"""Names that a page, a chart or a shell could take for code, in simulated tables."""

import csv
import io

import numpy as np

FILENAME = "<img src=x onerror=alert(1)>'$x'[1].csv"
TARGET = "</script><script>alert(1)</script> a.b[0] \"q\" 'p' $&"
INPUTS = ["<b>x.y</b>['z'] \\", "{{ 7*7 }} ${x} $(id) {0} %s"]
CLASSES = ["<script>alert(2)</script>", 'a.b["c"] $1 \'', "constructor"]


def _csv(header, *columns):
    file = io.StringIO()
    csv.writer(file).writerows([header, *zip(*columns, strict=True)])
    return file.getvalue().encode()


def awkward_csv(task):
    a, b = np.random.default_rng(0).uniform(0, 1, (2, 60)).round(4)
    if task == "forecast":
        return _csv([INPUTS[0], TARGET], range(1950, 2010), (5 + np.sin(np.arange(60) / 2)).round(4))
    labels = np.array(CLASSES)[(a * 3).astype(int)]
    if task == "classification":
        return _csv([*INPUTS, TARGET], a, b, labels)
    return _csv([*INPUTS, TARGET], labels, b, (1 + a + b).round(4))


def awkward_question(task):
    return {"target": TARGET, "task": task} | ({"time_column": INPUTS[0]} if task == "forecast" else {})
