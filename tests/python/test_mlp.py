"""What the MLP estimators add, and the input that they take."""

import copy
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from moonlet import MLPClassifier, MLPRegressor


def unaligned(X):
    return np.frombuffer(b"\0" + X.astype(np.float32).tobytes(), np.float32, offset=1).reshape(
        X.shape
    )


def wide_indices(X):
    matrix = scipy.sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


FORMS = {
    **{
        name: lambda X, name=name: X.astype(name)
        for name in ("f2", "f4", "g", ">f4", ">f8", "i1", "O")
    },
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X.astype("f4"), 2, 0), 3, 1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
    "masked": np.ma.array,
    "list": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "coo": scipy.sparse.coo_matrix,
    "int64 indices": wide_indices,
}


@pytest.mark.parametrize("form", FORMS)
def test_any_type_order_or_stride_gives_the_same_answer(numbers, form):
    X, y = numbers[0].round(), numbers[1]["value"]
    plain = MLPRegressor(max_iter=3, random_state=0).fit(X, y)
    other = MLPRegressor(max_iter=3, random_state=0).fit(FORMS[form](X), y)
    assert_allclose(other.predict(FORMS[form](X)), plain.predict(X), atol=1e-5)


@pytest.mark.parametrize("rows", [1, 2, 289, 5000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_predictions_follow_from_the_coefficients(numbers, rows, dtype):
    model = MLPClassifier(max_iter=3).fit(numbers[0], numbers[1]["classes"])
    X = np.random.RandomState(0).normal(size=(rows, 7)).astype(dtype)
    hidden = np.maximum(X.astype(float) @ model.coefs_[0] + model.intercepts_[0], 0)
    powers = np.exp(hidden @ model.coefs_[1] + model.intercepts_[1])
    found = model.predict_proba(X)
    assert found.dtype == dtype
    assert_allclose(found, powers / powers.sum(1, keepdims=True), atol=1e-6)
    assert_array_equal(model.predict(X), model.classes_[found.argmax(1)])


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e39])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_values_that_float32_cannot_hold_are_named(numbers, bad, form):
    X, y = numbers[0], numbers[1]["value"]
    model = MLPRegressor(activation="tanh", max_iter=1).fit(X, y)
    X[-1, -1] = bad
    for call in (model.predict, lambda X: model.fit(X, y)):
        with pytest.raises(ValueError, match=r"Input X contains (NaN|infinity)"):
            call(form(X))


@pytest.mark.parametrize("part", ["indices", "indptr"])
def test_a_damaged_sparse_matrix_is_refused(numbers, part):
    X, y = scipy.sparse.csr_array(numbers[0]), numbers[1]["value"]
    model = MLPRegressor(max_iter=1).fit(X, y)
    getattr(X, part)[5] = 10**9
    for call in (model.predict, lambda X: model.fit(X, y)):
        with pytest.raises(ValueError, match="sparse row"):
            call(X)


def test_c_ordered_float32_is_never_copied():
    X = np.random.default_rng(0).random((8000, 500), np.float32)
    X.flags.writeable = False
    tracemalloc.start()
    MLPClassifier(4, max_iter=1, early_stopping=True).fit(X, X[:, 0] > 0.5).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 8


def test_sparse_rows_that_could_never_be_dense():
    rows, width = 50_000, 1_000_000  # 200 GB of float32
    words = np.random.RandomState(0).randint(0, 100, rows) * 9973
    X = scipy.sparse.csr_array((np.ones(rows), words, np.arange(rows + 1)), (rows, width))
    model = MLPClassifier((), batch_size=5000, learning_rate_init=0.1, max_iter=2, random_state=0)
    assert model.fit(X, words % 2).score(X, words % 2) == 1


def test_coefficients_may_be_changed_or_replaced(numbers):
    X = numbers[0]
    model = MLPRegressor(max_iter=1).fit(X, numbers[1]["value"])
    twin, before = copy.copy(model), model.predict(X)
    model.intercepts_[-1] += 1
    assert_allclose(model.predict(X), before + 1, atol=1e-5)
    assert_array_equal(twin.predict(X), before)
    model.coefs_[-1] = np.zeros((100, 1))
    model.intercepts_ = [np.zeros(100), np.array([7.0])]
    assert_array_equal(model.predict(X), 7)
    model.intercepts_[-1][0] = 8
    assert_allclose(model.partial_fit(X, numbers[1]["value"]).predict(X), 8, atol=0.2)
    model.coefs_[0] = np.zeros((7, 99))
    with pytest.raises(ValueError, match="do not fit"):
        model.predict(X)


def test_divergence_names_the_epoch_and_keeps_the_old_weights(numbers):
    X, y = numbers[0], numbers[1]["value"]
    model = MLPRegressor(solver="sgd", max_iter=20, warm_start=True).fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match=r"non-finite.*epoch \d+.*lower the learning rate"):
        model.set_params(learning_rate_init=1e4).fit(X, y)
    assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize("common", [["a"], ["a", "b"]])
def test_text_labels_and_a_class_of_one_row_work_with_early_stopping(numbers, common):
    y = np.resize(np.array(common, object), 330)
    y[0] = "rare"
    model = MLPClassifier(early_stopping=True).fit(numbers[0], y)
    assert list(model.classes_) == [*common, "rare"]
    assert model.best_validation_score_ == max(model.validation_scores_)


def test_class_weights_are_row_weights(numbers):
    X, y = numbers[0], numbers[1]["binary"]
    by_class = MLPClassifier(class_weight={"yes": 5}, max_iter=5, random_state=0).fit(X, y)
    by_row = MLPClassifier(max_iter=5, random_state=0).fit(X, y, np.where(y == "yes", 5, 1))
    assert_array_equal(by_class.predict_proba(X), by_row.predict_proba(X))
    balanced = MLPClassifier((), class_weight="balanced", solver="lbfgs").fit(X * 0, X[:, 0] > 1)
    assert_allclose(balanced.predict_proba(X * 0), 0.5, atol=0.01)


def test_dropout_acts_only_in_training(numbers):
    X, y = numbers[0], numbers[1]["value"]
    plain, dropped = (
        MLPRegressor(dropout=rate, learning_rate_init=0.01, random_state=0).fit(X, y)
        for rate in (0, 0.5)
    )
    assert dropped.loss_ > 2 * plain.loss_
    assert dropped.score(X, y) > 0.9


@pytest.mark.parametrize("activation", ["gelu", "silu", "leaky_relu", "elu", "softplus"])
def test_other_activations_learn(numbers, activation):
    X, y = numbers[0], numbers[1]["value"]
    model = MLPRegressor(
        hidden_layer_sizes=16, activation=activation, solver="lbfgs", random_state=0
    )
    assert model.fit(X, y).score(X, y) > 0.95


def test_threads_never_change_the_result():
    X = np.random.RandomState(0).normal(size=(2000, 60))
    one, three = (
        MLPClassifier(256, max_iter=2, dropout=0.1, random_state=0, n_jobs=jobs).fit(X, X[:, 0] > 0)
        for jobs in (1, 3)
    )
    assert_array_equal(one.predict_proba(X), three.predict_proba(X))


@pytest.mark.parametrize("sizes", [(2**31,), (10**6, 10**6), (2.5,)])
def test_impossible_layers_are_refused(numbers, sizes):
    with pytest.raises(ValueError, match=r"layer|would take"):
        MLPClassifier(sizes).fit(numbers[0], numbers[1]["binary"])
