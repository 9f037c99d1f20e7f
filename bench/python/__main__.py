"""Times the Python package beside the C++ library, ONNX Runtime and scikit-learn."""

import argparse
import functools
import math
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn import neural_network
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import moonlet

from ..speed.case import Case
from ..speed.machine import Machine, measure_machine
from ..speed.native_libraries import MOONLET
from ..speed.peers import Job, onnxruntime
from ..speed.race import written
from ..speed.trial import Trial, thread_counts
from ..speed.units import duration
from ..speed.worker import measure
from ..speed.workloads import BY_NAME, LEARNING_RATE

EPOCHS = 10
TRAINING = ("T3", "T4", "T5")
PREDICTION = ("I1", "I2", "I3", "I4-small", "I4-wide")
OTHERS = ("lbfgs", "sparse")


@functools.cache
def this_machine() -> Machine:
    return measure_machine(None)


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def show(name: str, ours: float, peer: str, theirs: float, target: float, remark: str = "") -> None:
    verdict = "met" if ours <= target else "MISSED"
    print(
        f"{name:10}{duration(ours):>9}  {peer:13}{duration(theirs):>9}{theirs / ours:7.2f}x"
        f"{duration(target):>10}  {verdict:7}{remark}",
        flush=True,
    )


def race_training(case: Case, rounds: int) -> None:
    """A whole `fit`, with its checks, over its epochs, beside the C++ driver's median epoch."""
    w, X, y = case.workload, case.inputs(), case.targets().squeeze()
    make = moonlet.MLPRegressor if w.loss == "mse" else moonlet.MLPClassifier
    model = make(
        hidden_layer_sizes=w.dims[1:-1], batch_size=w.batch, learning_rate_init=LEARNING_RATE,
        max_iter=EPOCHS, random_state=0,
    )  # fmt: skip
    ours = theirs = math.inf
    for _ in range(rounds):
        ours = min(ours, seconds_of(lambda: model.fit(X, y)) / EPOCHS)
        theirs = min(theirs, MOONLET.run(Trial(case, "default", 0, ours * EPOCHS, math.inf)).median)
    losses = f"loss {model.loss_curve_[0]:.3g} to {model.loss_:.3g}"
    show(w.name, ours, "C++", theirs, 1.1 * theirs, losses)


def race_prediction(case: Case, rounds: int) -> None:
    w, X = case.workload, case.inputs()
    model = moonlet.MLPRegressor(hidden_layer_sizes=w.dims[1:-1], max_iter=1)
    model.fit(X[:1], np.zeros((1, w.dims[-1])))
    for layer, (weights, bias) in enumerate(case.layers()):
        model.coefs_[layer][...], model.intercepts_[layer][...] = weights, bias
    job = Job(lambda: [model.predict(piece) for piece in (X,)], model.predict)
    variants = ("default",) if w.rows == 1 else ("default", "chunked")
    trials = [Trial(case, v, count, 0.1, math.inf) for v in variants for count in thread_counts()]
    ours = theirs = math.inf
    for _ in range(rounds):
        ours = min(ours, measure(job, trials[0]).best)
        for trial in trials:
            peer = onnxruntime.prepare(trial)
            theirs = min(theirs, measure(peer, trial).best)
            np.testing.assert_allclose(model.predict(X[:99]), peer.outputs(X[:99]), atol=1e-4)
            del peer  # Its threads would go on spinning.
    target = theirs
    if w.rows > 1:
        target = min(theirs, max(theirs / 2, this_machine().limit(w) / 0.8))
    show(w.name, ours, "ONNX Runtime", theirs, target)


def race_sklearn(name: str, rows: list[Any], speed_up: float, rounds: int, **options: Any) -> None:
    """`rows` is X and y to learn from, and X and y to score on."""
    ours, theirs = (
        library.MLPClassifier(random_state=0, **options) for library in (moonlet, neural_network)
    )
    our_time = min(seconds_of(lambda: ours.fit(*rows[:2])) for _ in range(rounds))
    their_time = math.inf
    for count in thread_counts():
        with threadpool_limits(count):
            their_time = min(their_time, seconds_of(lambda: theirs.fit(*rows[:2])))
    remark = "; ".join(
        f"{label} {model.n_iter_} iterations, accuracy {model.score(*rows[2:]):.3f}"
        for label, model in (("ours", ours), ("theirs", theirs))
    )
    show(name, our_time, "scikit-learn", their_time, their_time / speed_up, remark)


def read_table(train_path: Path) -> list[Any]:
    test_path = train_path.with_name(train_path.name.replace(".train.", ".test."))
    train, test = pd.read_csv(train_path), pd.read_csv(test_path)
    scale = StandardScaler().fit(train.iloc[:, :-1]).transform
    return [part for f in (train, test) for part in (scale(f.iloc[:, :-1]), f.iloc[:, -1])]


def random_rows(is_sparse: bool) -> list[Any]:
    random = np.random.default_rng(0)
    if is_sparse:
        X = scipy.sparse.random_array((6000, 20_000), density=0.003, format="csr", rng=random)
    else:
        X = random.normal(size=(6000, 50))
    y = np.sin(X @ random.normal(size=(X.shape[1], 10)) / 7).argmax(axis=1)
    return [X[:5000], y[:5000], X[5000:], y[5000:]]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench python", description=__doc__)
    parser.add_argument(
        "work", nargs="*", default=TRAINING + PREDICTION + OTHERS,
        help=f"{', '.join(TRAINING + PREDICTION + OTHERS)}, or a NAME.train.csv of numbers with "
        "the class last and a NAME.test.csv beside it",
    )  # fmt: skip
    parser.add_argument("--rounds", type=int, default=3, help="the best of this many counts")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    print(f"{'work':10}{'moonlet':>9}  {'beside':13}{'time':>9}{'ratio':>8}{'target':>10}")
    for name in arguments.work:
        if name in TRAINING + PREDICTION:
            with written(BY_NAME[name]) as case:
                (race_training if name in TRAINING else race_prediction)(case, arguments.rounds)
        elif name in OTHERS:
            options = {"max_iter": 3} if name == "sparse" else {"solver": name, "max_iter": 100}
            race_sklearn(name, random_rows(name == "sparse"), 2, arguments.rounds, **options)
        elif name.endswith(".train.csv"):
            table = Path(name)
            race_sklearn(table.name.split(".")[0], read_table(table), 8, arguments.rounds)
        else:
            parser.error(f"{name} is neither a workload nor a NAME.train.csv")


if __name__ == "__main__":
    main()
