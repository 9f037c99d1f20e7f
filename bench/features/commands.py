"""The command, from start to exit, beside Polars and ONNX Runtime in a Python that is running."""

import functools
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import polars
from sklearn import metrics

from .data import table
from .race import Race, case, moonlet_command, run, same_values, scratch
from .tables import CLASSES, NUMBERS, Shape, fitted, importances, runtime

PEERS = "Polars, ONNX Runtime, scikit-learn"
ONE_ROW_SCRIPT = """
import sys, numpy, onnxruntime
row = numpy.loadtxt(sys.argv[2], "f4", delimiter=",", skiprows=1, ndmin=2)[:, :-1]
print(*onnxruntime.InferenceSession(sys.argv[1]).run(["probabilities"], {"input": row})[0][0])
"""


@functools.cache
def model_and_rows(rows: int, shape: Shape, preset: str) -> tuple[Path, Path]:
    model, data = (scratch(f"{rows}-{shape}-{preset}.{kind}") for kind in ("moonlet", "csv"))
    fitted(shape, preset).save(model)
    frame = table(rows, *shape)
    polars.from_pandas(frame[frame.y.isin(fitted(shape, preset).classes_)]).write_csv(data)
    return model, data


def read(path: Path) -> polars.DataFrame:
    return polars.read_csv(path).cast({polars.Float64: polars.Float32})


@case("start-command", "`predict` of one row by an ensemble, in a new process")
def start_command() -> Race:
    model, data = model_and_rows(1, NUMBERS, "tuned")
    fitted(NUMBERS, "tuned").export(exported := scratch("start.onnx"))
    return Race(
        lambda: moonlet_command("predict", model, data, "--proba").split()[1].split(",")[1:],
        {
            "ONNX Runtime": lambda _: run(
                sys.executable, "-c", ONE_ROW_SCRIPT, exported, data
            ).split()
        },
        lambda *both: same_values(*np.array(both, float)),
    )


@case("start-python", "`from moonlet import MLPClassifier`, in a new process")
def start_python() -> Race:
    def start(module: str) -> str:
        script = f"from {module} import MLPClassifier; print(MLPClassifier().max_iter)"
        return run(sys.executable, "-c", script)

    return Race(
        lambda: start("moonlet"),
        {"scikit-learn": lambda _: start("sklearn.neural_network")},
        lambda *both: same_values(*map(int, both)),
    )


@case("command-predict", "`predict --proba`, `plain`, 500,000 × 23", 500_000, NUMBERS, "plain")
def predict(rows: int, shape: Shape, preset: str) -> Race:
    model, data = model_and_rows(rows, shape, preset)
    ours, theirs = scratch("ours.csv"), scratch("theirs.csv")

    def peer(threads: int) -> None:
        found = runtime(shape, preset, threads)(read(data).drop("y").to_numpy(order="c"))
        polars.DataFrame(found).insert_column(0, polars.Series("y", found.argmax(1))).write_csv(
            theirs
        )

    return Race(
        lambda: moonlet_command("predict", model, data, "--proba", "-o", ours),
        {"Polars, ONNX Runtime": peer},
        lambda *_: same_values(*(read(path).drop("y").to_numpy() for path in (ours, theirs))),
    )


def scores(data: Path, shape: Shape, preset: str, threads: int, with_importance: bool) -> float:
    """The log loss, having worked out the rest of what `eval` shows."""
    frame, predict = read(data), runtime(shape, preset, threads)
    found = predict(frame.drop("y").to_numpy(order="c"))
    y = np.searchsorted(fitted(shape, preset).classes_, frame["y"])
    metrics.confusion_matrix(y, found.argmax(axis=1))
    for label in np.unique(y):
        # One sort serves for the curve, its area and the average precision.
        metrics.roc_curve(y == label, found[:, label])
    if with_importance:
        importances(predict, frame[:5000].to_pandas())
    return float(-np.log(found[np.arange(len(y)), y].clip(1e-15)).mean())


@case("command-eval", "`eval`, `plain`, 500,000 × 23", 500_000, NUMBERS, "plain")
@case("command-eval-classes", "`eval`, `plain`, 5,000 × 23, 1,000 classes", 5000, CLASSES, "plain")
def evaluate(rows: int, shape: Shape, preset: str) -> Race:
    model, data = model_and_rows(rows, shape, preset)
    return Race(
        lambda: moonlet_command("eval", model, data, "--json", "--importance", 0),
        {PEERS: lambda threads: scores(data, shape, preset, threads, False)},
        lambda ours, theirs: same_values(json.loads(ours)["scores"]["log_loss"], theirs),
    )


@case("command-report", "`report`, an ensemble, 200,000 × 23", 200_000, NUMBERS, "tuned")
def report(rows: int, shape: Shape, preset: str) -> Race:
    """The peer draws nothing, and leaves out the columns' effects."""
    model, data = model_and_rows(rows, shape, preset)
    page = scratch("report.html")

    def check(_: Any, theirs: float) -> str:
        assert f"{theirs:.3g}" in page.read_text(), f"the page lacks a log loss of {theirs:.3g}"
        return f"loss {theirs:.3g} in both"

    return Race(
        lambda: moonlet_command("report", model, data, "-o", page),
        {PEERS: lambda threads: scores(data, shape, preset, threads, True)},
        check,
    )
