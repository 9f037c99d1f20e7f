"""Both libraries start from the same weights, so without shuffles they take the same steps."""

import inspect
import pickle
import re
import warnings

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neural_network

import moonlet

KINDS = ["binary", "classes", "labels", "value", "values", "counts"]
COMMON = {"hidden_layer_sizes": (12, 9), "random_state": 3, "shuffle": False, "alpha": 0.3}


def pair(kind, **parameters):
    name = "MLPClassifier" if kind in KINDS[:3] else "MLPRegressor"
    parameters = COMMON | {"batch_size": 64, "max_iter": 8} | parameters
    if kind == "counts":
        parameters["loss"] = "poisson"
    return getattr(moonlet, name)(**parameters), getattr(neural_network, name)(**parameters)


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def assert_same(ours, theirs, X, tolerance=2e-4):
    for a, b in zip(
        ours.coefs_ + ours.intercepts_, theirs.coefs_ + theirs.intercepts_, strict=True
    ):
        assert_allclose(a, b, atol=tolerance)
    assert_allclose(outputs(ours, X), outputs(theirs, X), atol=10 * tolerance, strict=True)
    public = {name for name in vars(theirs) if name.endswith("_") and name[0] != "_"}
    assert public == {name for name in vars(ours) if name.endswith("_") and name[0] != "_"}
    for name in public - {"coefs_", "intercepts_"}:
        if "loss" in name or "score" in name:
            expected = np.array(getattr(theirs, name), float)
            assert_allclose(
                np.array(getattr(ours, name), float), expected, 2e-3, 1e-4, err_msg=name
            )
        else:
            assert_array_equal(getattr(ours, name), getattr(theirs, name), err_msg=name)


@pytest.mark.parametrize("name", ["MLPClassifier", "MLPRegressor"])
def test_takes_every_parameter_in_its_place_with_its_default(name):
    ours, theirs = (
        inspect.signature(getattr(m, name)).parameters for m in (moonlet, neural_network)
    )
    described = [[(p.name, p.kind, p.default) for p in side.values()] for side in (ours, theirs)]
    assert described[0][: len(theirs)] == described[1]
    assert all(parameter in getattr(moonlet, name).__doc__ for parameter in ours)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csc_array])
@pytest.mark.parametrize("weighted", [False, True])
def test_takes_the_same_steps(numbers, kind, solver, form, weighted):
    X, y = form(numbers[0] * (abs(numbers[0]) > 0.5)), numbers[1][kind]
    weights = np.arange(len(y)) % 5 * 0.7 if weighted else None
    ours, theirs = (model.fit(X, y, weights) for model in pair(kind, solver=solver))
    assert_same(ours, theirs, X)
    assert ours.predict(X).dtype == theirs.predict(X).dtype
    assert np.isclose(ours.score(X, y), theirs.score(X, y), atol=0.01)


@pytest.mark.parametrize(
    "parameters",
    [
        {"activation": "logistic"},
        {"activation": "tanh", "beta_1": 0.5, "beta_2": 0.9, "epsilon": 0.01},
        {"activation": "identity", "hidden_layer_sizes": 5},
        {"hidden_layer_sizes": ()},
        {"batch_size": 330, "max_iter": 30},
        {"batch_size": "auto", "tol": 0.05, "n_iter_no_change": 2, "max_iter": 50},
        {"solver": "sgd", "momentum": 0},
        {"solver": "sgd", "momentum": 1, "nesterovs_momentum": False},
        {
            "solver": "sgd",
            "learning_rate": "invscaling",
            "power_t": 0.2,
            "learning_rate_init": 0.05,
        },
        {
            "solver": "sgd",
            "learning_rate": "adaptive",
            "tol": 1,
            "n_iter_no_change": 1,
            "max_iter": 99,
        },
    ],
    ids=str,
)
def test_each_parameter_has_the_same_meaning(numbers, parameters):
    X, y = numbers[0], numbers[1]["classes"]
    assert_same(*(model.fit(X, y) for model in pair("classes", **parameters)), X)


@pytest.mark.parametrize("kind", KINDS)
def test_stops_early_on_the_same_rows_and_scores(numbers, kind):
    X, y = numbers[0], numbers[1][kind]
    settings = {"early_stopping": True, "n_iter_no_change": 3, "max_iter": 200, "tol": 0.011}
    models = pair(kind, learning_rate_init=0.01, activation="tanh", **settings)
    ours, theirs = (model.fit(X, y, 1 + np.arange(len(y)) % 3) for model in models)
    assert ours.n_iter_ < 200
    assert_allclose(ours.validation_scores_, theirs.validation_scores_, atol=1e-3)
    assert_allclose(outputs(ours, X), outputs(theirs, X), atol=2e-3)


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_partial_fit_takes_batches_that_lack_classes_and_survives_a_reload(numbers, solver):
    X, y = numbers[0], numbers[1]["classes"]
    models = pair("classes", solver=solver, learning_rate="invscaling", batch_size=20)
    for rows in (y < 20, y >= 20, y > 0):
        models = [pickle.loads(pickle.dumps(model)) for model in models]
        for model in models:
            model.partial_fit(X[rows], y[rows], classes=[0, 10, 20, 30])
    assert_same(*models, X)
    with pytest.raises(ValueError, match="classes not in"):
        models[0].partial_fit(X, y + 1)


def test_warm_start_goes_on(numbers):
    X, y = numbers[0], numbers[1]["values"]
    assert_same(*(model.fit(X, y).fit(X, y) for model in pair("values", warm_start=True)), X)


@pytest.mark.parametrize("kind", ["binary", "classes", "labels", "value", "counts"])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix])
def test_lbfgs_finds_the_same_minimum_of_a_convex_loss(numbers, kind, form):
    X, y = form(numbers[0]), numbers[1][kind]
    models = pair(kind, solver="lbfgs", hidden_layer_sizes=(), alpha=10, max_iter=200, tol=1e-6)
    ours, theirs = (model.fit(X, y, 1 + np.arange(len(y)) % 2) for model in models)
    assert ours.loss_ == pytest.approx(theirs.loss_, rel=1e-4)
    assert_allclose(outputs(ours, X), outputs(theirs, X), rtol=5e-3, atol=5e-3)


@pytest.mark.parametrize("solver", ["lbfgs", "adam"])
def test_learns_as_well_with_the_defaults(numbers, solver):
    X, y = numbers[0], numbers[1]["value"]
    ours, theirs = (
        module.MLPRegressor(solver=solver, random_state=0, max_iter=100).fit(X, y)
        for module in (moonlet, neural_network)
    )
    assert ours.loss_ < 1.2 * theirs.loss_ + 1e-3


def test_prints_the_same_lines(numbers, capsys):
    printed = []
    settings = {"solver": "sgd", "learning_rate": "adaptive", "tol": 1, "n_iter_no_change": 1}
    for model in pair("binary", verbose=True, early_stopping=True, max_iter=99, **settings):
        model.fit(numbers[0], numbers[1]["binary"])
        printed.append(re.sub(r"loss = .*", "", capsys.readouterr().out))
    assert printed[0] == printed[1] != ""


@pytest.mark.parametrize(
    "parameters", [{}, {"batch_size": 999}, {"tol": 9, "max_iter": 99}], ids=str
)
def test_gives_the_same_warnings(numbers, parameters):
    given = []
    for model in pair("value", **parameters):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model.fit(numbers[0], numbers[1]["value"][:, None])
        given.append([(warning.category, str(warning.message)) for warning in caught])
    assert given[0] == given[1] != []


@pytest.mark.parametrize(
    "misuse",
    [
        lambda model, X, y: model.predict(X),
        lambda model, X, y: model.fit(X, y).predict(X[:, 1:]),
        lambda model, X, y: model.fit(X, y).predict(X[0]),
        lambda model, X, y: model.fit(X, y).predict(X[:0]),
        lambda model, X, y: model.fit(X, y + 0.5),
        lambda model, X, y: model.fit(X, y[1:]),
        lambda model, X, y: model.fit(X, y, y[1:]),
        lambda model, X, y: model.fit(X * np.nan, y),
        lambda model, X, y: model.partial_fit(X, y),
        lambda model, X, y: model.set_params(solver="lbfgs").partial_fit(X, y),
        lambda model, X, y: model.set_params(alpha=-1).fit(X, y),
        lambda model, X, y: model.set_params(hidden_layer_sizes=(3, 0)).fit(X, y),
        lambda model, X, y: model.set_params(early_stopping=True).partial_fit(X, y, classes=y),
        lambda model, X, y: model.set_params(early_stopping=True, batch_size=2).fit(X[:9], y[:9]),
        lambda model, X, y: model.set_params(warm_start=True).fit(X, y).fit(X, y + 1),
    ],
)
def test_gives_the_same_errors(numbers, misuse):
    errors = []
    for model in pair("classes"):
        with pytest.raises((ValueError, AttributeError)) as caught:
            misuse(model, numbers[0], numbers[1]["classes"])
        errors.append(caught.value)
    assert type(errors[0]) is type(errors[1])
    assert str(errors[0]).startswith(str(errors[1]).splitlines()[0])
