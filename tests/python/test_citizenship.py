"""Living with scikit-learn's tools, threads, processes and signals."""

import multiprocessing
import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_methods_subset_invariance, parametrize_with_checks

from moonlet import MLPClassifier, MLPRegressor, TabularClassifier, TabularRegressor

QUICK = [
    MLPClassifier(max_iter=20, random_state=0),
    MLPRegressor(max_iter=20, random_state=0),
    TabularClassifier(preset="plain"),
    TabularRegressor(preset="plain"),
]
ENDLESS = {"max_iter": 10**9, "n_iter_no_change": np.inf}


@parametrize_with_checks([MLPClassifier(), MLPRegressor(), *QUICK[2:]])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [TabularClassifier(), TabularRegressor()], ids=str)
def test_the_default_preset_gives_a_row_the_same_answer_in_any_batch(estimator):
    """All the checks are slow with it, and this one depends on the kinds of layer."""
    check_methods_subset_invariance(type(estimator).__name__, estimator)


@pytest.mark.parametrize("estimator", QUICK, ids=lambda estimator: type(estimator).__name__)
def test_parallel_search_over_a_pipeline_and_pickling(numbers, estimator):
    X, y = numbers[0], (numbers[0][:, 0] > 0).astype(int)
    rate = "model__lr" if hasattr(estimator, "lr") else "model__learning_rate_init"
    pipeline = Pipeline([("scale", StandardScaler()), ("model", estimator)])
    search = GridSearchCV(pipeline, {rate: [1e-9, 0.01]}, cv=2, n_jobs=2, error_score="raise")
    assert search.fit(X, y).best_params_ == {rate: 0.01}
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def heavy_fit(n_jobs):
    X = np.random.RandomState(0).normal(size=(3000, 200))
    model = MLPRegressor(hidden_layer_sizes=256, max_iter=2, random_state=0, n_jobs=n_jobs)
    before = len(os.listdir("/proc/self/task"))
    return model.fit(X, X[:, 0]).predict(X), len(os.listdir("/proc/self/task")) - before


@pytest.mark.skipif(not os.path.exists("/proc/self/task"), reason="counts threads in /proc")
def test_forked_workers_train_and_take_threads_only_when_asked(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    expected, _ = heavy_fit(2)
    with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
        default, asked = pool.map_async(heavy_fit, [None, 2], chunksize=1).get(timeout=120)
    assert (default[1], asked[1]) == (0, 1)
    assert_array_equal(default[0], expected)
    assert_array_equal(asked[0], expected)


@pytest.mark.parametrize("estimator", QUICK[::2], ids=lambda estimator: type(estimator).__name__)
def test_many_threads_predict_on_one_model(numbers, estimator):
    X = np.tile(numbers[0], (10, 1))
    expected = estimator.fit(numbers[0], numbers[1]["classes"]).predict_proba(X)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(estimator.predict_proba, [X] * 16):
            assert_array_equal(found, expected)


@pytest.fixture
def ctrl_c():
    """The signal comes from a Python thread, which can run only if `fit` has released the GIL."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    yield timer.start
    timer.cancel()
    signal.signal(signal.SIGINT, previous)


def test_ctrl_c_ends_a_stochastic_fit_and_keeps_what_it_learnt(numbers, ctrl_c):
    X, y = numbers[0], numbers[1]["value"]
    ctrl_c()
    with pytest.warns(UserWarning, match="Training interrupted by user"):
        model = MLPRegressor(**ENDLESS).fit(X, y)
    assert model.n_iter_ == len(model.loss_curve_) > 0
    assert model.loss_ < model.loss_curve_[0]


@pytest.mark.parametrize(
    "estimator",
    [
        MLPRegressor(hidden_layer_sizes=(300, 300), solver="lbfgs", tol=0, max_iter=10**9),
        TabularRegressor(hidden=(1000, 1000), epochs=10**6),
    ],
    ids=["lbfgs", "tabular"],
)
def test_ctrl_c_is_raised_from_other_fits(estimator, ctrl_c):
    X = np.random.RandomState(0).normal(size=(20_000, 20))
    ctrl_c()
    with pytest.raises(KeyboardInterrupt):
        estimator.fit(X[:, 1:], X[:, 0])
