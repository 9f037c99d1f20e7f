"""Columns, rows, options and labels are not lost in silence, and no thread hangs the process."""

import os
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neural_network
from sklearn.base import clone

import moonlet
from moonlet import LeftOutWarning, MLPClassifier, TabularClassifier, TabularRegressor

QUICK = {"preset": "plain", "epochs": 20}


def test_a_lost_column_or_row_is_a_warning(customers):
    with pytest.warns(LeftOutWarning, match="'constant'") as caught:
        TabularRegressor(**QUICK).fit(customers[["age", "constant"]], customers.spend)
    assert caught[0].filename == __file__
    with pytest.warns(LeftOutWarning, match="5 of 300 rows"):
        TabularRegressor(**QUICK).fit(customers[["age"]], customers.spend.shift(5))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        asked = TabularRegressor(**QUICK, ignore="constant", split="group:zip")
        asked.fit(customers[["age", "constant", "zip"]], customers.spend)


def test_a_loaded_model_is_cloned_with_its_options(customers, tmp_path):
    X = customers[["age", "balance", "zip", "member"]]
    options = {"hidden": (7, 3), "lr": 0.02, "seed": 5, "class_weight": {"stays": 3}}
    reading = {"type": {"age": "category"}, "missing": "10001"}
    model = TabularClassifier(**QUICK, **options, **reading, ignore="member")
    model.fit(X, customers.churn).save(tmp_path / "m")
    loaded = moonlet.load(tmp_path / "m")
    assert (loaded.hidden, loaded.lr, loaded.epochs, loaded.batch) == ((7, 3), 0.02, 20, None)
    again = clone(loaded).fit(X, customers.churn)
    assert_array_equal(again.predict_proba(X), model.predict_proba(X))


def test_known_groups_have_scores_of_their_own():
    random = np.random.RandomState(0)
    store = random.randint(0, 40, 1200)
    X = pd.DataFrame({"store_id": [f"s{n}" for n in store], "price": random.normal(size=1200)})
    y = 3 * random.normal(size=40)[store] + X.price.to_numpy()
    model = TabularRegressor(preset="plain").fit(X, y)
    assert model.scores_["r2"] < 0.5 < 0.9 < model.scores_known_groups_["r2"]
    assert TabularRegressor(**QUICK, split="random").fit(X, y).scores_known_groups_ == {}


def test_score_matches_labels_as_evaluate_does(numbers):
    X, y = numbers[0], numbers[1]["classes"]
    model = TabularClassifier(**QUICK).fit(X, y)
    right, weights = model.predict(X) == y, np.arange(len(y)) % 3
    assert model.score(X, y) == model.score(X, y.astype(str)) == pytest.approx(right.mean())
    assert model.score(X, y, weights) == pytest.approx(np.average(right, weights=weights))
    assert model.score(X, np.where(right, y, 77)) == pytest.approx(right.mean())
    assert model.score(X, np.where(right, y, np.nan)) == 1


@pytest.mark.parametrize("target", ["binary", "classes", "labels"])
def test_log_probabilities_reach_into_the_tails(numbers, target):
    X, y = numbers[0], numbers[1][target]
    ours = MLPClassifier(max_iter=20, random_state=0).fit(X, y)
    theirs = neural_network.MLPClassifier(max_iter=1).fit(X, y)
    theirs.coefs_, theirs.intercepts_ = ours.coefs_, ours.intercepts_
    assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-5)
    far = ours.predict_log_proba(1e4 * X)
    assert np.isfinite(far).all() and far.min() < -200


@pytest.mark.parametrize("in_pandas", [False, True])
def test_arrow_columns(customers, in_pandas):
    def given(table):
        return table.to_pandas(types_mapper=pd.ArrowDtype) if in_pandas else table

    frame = customers[["age", "country", "member", "joined", "churn"]].assign(
        code=pd.Categorical(np.arange(300) % 4 * 7).astype(str).astype("category")
    )
    table = pa.Table.from_pandas(frame)
    expected = TabularClassifier(**QUICK).fit(frame, "churn").predict_proba(frame)
    model = TabularClassifier(**QUICK).fit(given(table), "churn")
    assert_array_equal(model.predict_proba(given(table.select([5, 3, 2, 1, 0]))), expected)
    for cells in ([[1, 2]] * 300, [b"\xff"] * 300):
        with pytest.raises(ValueError, match="odd"):
            model.fit(given(table.append_column("odd", pa.array(cells))), "churn")


WHILE_THREADS_WORK = """
import os, signal, threading, time, numpy as np, moonlet
X = np.random.RandomState(0).normal(size=(400, 3))
def table(): moonlet.TabularRegressor(preset="plain", epochs=1).fit(X, X[:, 0]).predict(X)
def network(): moonlet.MLPRegressor(max_iter=1).fit(X, X[:, 0]).predict(X)
def large(): moonlet.FeedForward(500, 4000).with_weights("int8")
def repeat(work):
    while True: work()
for work in (table, network, large):
    work()
    threading.Thread(target=repeat, args=[work], daemon=True).start()
time.sleep(0.1)
"""


def status_of(source):
    return subprocess.run([sys.executable, "-W", "ignore", "-c", source], timeout=300).returncode


def test_python_exits_while_daemon_threads_work():
    assert status_of(WHILE_THREADS_WORK) == 0


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_works_though_forked_while_other_threads_did():
    forks = """
for _ in range(30):
    time.sleep(0.005)
    if not (child := os.fork()):
        signal.alarm(60); moonlet.FeedForward(2, 2); os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""
    assert status_of(WHILE_THREADS_WORK + forks) == 0
