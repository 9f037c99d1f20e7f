"""Estimators that release 0.1.0 pickled, with the answers that it gave. Never regenerate them."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

TESTS = Path(__file__).parents[1]
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture
def released():
    return pickle.loads((TESTS / "python/data/estimators-0.1.0.pickle").read_bytes())


@pytest.fixture
def rows():
    return pd.read_csv(TESTS / "model/data/rows.csv")


def test_they_give_the_same_answers(released, rows):
    models, numbers = released["estimators"], np.array(released["numbers"])
    found = {
        "classifier": models["classifier"].predict_proba(rows[:12]),
        "regressor": models["regressor"].predict(rows[:12]),
        "mlp": models["mlp"].predict_proba(numbers),
        "block": models["block"](numbers),
    }
    for name, answers in released["answers"].items():
        assert_allclose(found[name], answers, rtol=1e-5, atol=1e-6)
    assert models["classifier"].predict(rows[:12]).tolist() == released["labels"]


def test_they_keep_their_parameters_and_train_again(released, rows):
    model = released["estimators"]["classifier"]
    assert model.get_params()["hidden"] == (6,) and "random_state=3" in repr(model)
    X = rows[model.feature_names_in_]
    assert clone(model).fit(X, rows.kind).classes_.tolist() == model.classes_.tolist()
