import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neural_network
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

import moonlet


@pytest.mark.parametrize("kind", ["binary", "classes", "labels", "value", "values", "counts"])
@pytest.mark.parametrize("library", [neural_network, moonlet], ids=["theirs", "ours"])
def test_predicts_the_same_after_saving(numbers, kind, library, tmp_path):
    X, y = numbers[0], numbers[1][kind]
    classifies = kind in ("binary", "classes", "labels")
    loss = {"loss": "poisson"} if kind == "counts" else {}
    make = library.MLPClassifier if classifies else library.MLPRegressor
    fitted = make(
        hidden_layer_sizes=(7, 7), activation="logistic", max_iter=5, random_state=0, **loss
    )
    moonlet.from_sklearn(fitted.fit(X, y)).save(tmp_path / "model.moonlet")
    loaded = moonlet.load(tmp_path / "model.moonlet")
    if classifies:
        assert_array_equal(loaded.predict(X), fitted.predict(X))
        assert_allclose(loaded.predict_proba(X), fitted.predict_proba(X), atol=1e-5)
    else:
        assert_allclose(loaded.predict(X), fitted.predict(X), atol=1e-5, strict=True)


@pytest.mark.parametrize(
    "scalers",
    [
        [StandardScaler()],
        [StandardScaler(with_mean=False), StandardScaler(with_std=False)],
        [MinMaxScaler((-1, 3)), "passthrough"],
        [RobustScaler(), MaxAbsScaler()],
    ],
    ids=str,
)
def test_folds_in_scalers_and_keeps_the_names(numbers, scalers):
    X = pd.DataFrame(numbers[0] * np.arange(7) + 50, columns=list("abcdefg"))
    pipeline = make_pipeline(*scalers, neural_network.MLPRegressor(max_iter=3))
    converted = moonlet.from_sklearn(pipeline.fit(X, numbers[1]["value"]))
    assert_allclose(converted.predict(X.iloc[:, ::-1]), pipeline.predict(X), atol=1e-5)


def test_refuses_what_it_cannot_reproduce(numbers):
    with pytest.raises(NotFittedError):
        moonlet.from_sklearn(neural_network.MLPRegressor())
    for step, word in ((PCA(), "PCA"), (MinMaxScaler(clip=True), "clip")):
        pipeline = make_pipeline(step, neural_network.MLPRegressor(max_iter=1))
        with pytest.raises(ValueError, match=word):
            moonlet.from_sklearn(pipeline.fit(numbers[0], numbers[1]["value"]))


def test_our_own_mlp_exports(numbers, tmp_path):
    model = moonlet.MLPClassifier(8, max_iter=2).fit(numbers[0], numbers[1]["binary"])
    model.export(tmp_path / "sensor.h")
    assert "sensor_classify" in (tmp_path / "sensor.h").read_text()
