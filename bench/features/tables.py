"""The Tabular estimators. ONNX Runtime runs the file that the same model exports."""

import functools
from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import moonlet

from .data import table
from .race import Race, as_low, case, same_values, scratch

Shape = tuple[int, int, int]  # Columns, how many of them are words, and classes.
NUMBERS, MIXED, WIDE, CLASSES = (23, 0, 3), (23, 4, 3), (300, 0, 3), (23, 0, 1000)
ROWS_IN_CACHE = 512


def inputs(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.drop(columns="y")


@functools.cache
def fitted(shape: Shape, preset: str = "tuned") -> Any:
    rows, epochs = (12_000, 1) if shape == CLASSES else (3000, 8)
    model = moonlet.TabularClassifier(preset=preset, epochs=epochs)
    return model.fit(table(rows, *shape), "y")


def open_session(path: object, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


@functools.cache
def runtime(shape: Shape, preset: str, threads: int) -> Callable[[Any], Any]:
    """Probabilities for a frame or an array, in pieces, which is faster than all at once."""
    fitted(shape, preset).export(scratch("runtime.onnx"))
    session = open_session(scratch("runtime.onnx"), threads)
    names = [given.name for given in session.get_inputs()]

    def predict(X: Any) -> Any:
        if names == ["input"]:
            feed = {"input": np.ascontiguousarray(X, np.float32)}
        else:
            feed = {name: X[name].to_numpy()[:, None] for name in names}
        size = ROWS_IN_CACHE * threads**2
        pieces = [
            session.run(["probabilities"], {name: x[i : i + size] for name, x in feed.items()})[0]
            for i in range(0, len(X), size)
        ]
        return np.concatenate(pieces) if len(pieces) > 1 else pieces[0]

    return predict


def scikit_pipeline(frame: pd.DataFrame, **options: Any) -> Any:
    words = list(frame.select_dtypes("str"))
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", dtype=np.float32), words),
        remainder=StandardScaler(),
        sparse_threshold=0,
    )
    return make_pipeline(encoder, MLPClassifier(random_state=0, **options))


@case("table-fit", "`tuned` on 4,000 × 23, with words", 4000, MIXED)
@case("table-fit-wide", "`tuned` on 120 × 8,000", 120, (8000, 0, 3))
def fit_tuned(rows: int, shape: Shape) -> Race:
    frame, test = table(rows, *shape), table(999, *shape)

    def coded(rows: pd.DataFrame) -> pd.DataFrame:
        return inputs(rows).astype(dict.fromkeys(rows.select_dtypes("str"), "category"))

    def boost(threads: int) -> Any:
        """Like ours, it ends with a model for each of five folds, and a held-out score."""
        settings = {"objective": "multiclass", "num_class": 3, "verbose": -1, "n_jobs": threads}
        stop = lightgbm.early_stopping(10, verbose=False)
        data = lightgbm.Dataset(coded(frame), frame.y)
        return lightgbm.cv(settings, data, callbacks=[stop], return_cvbooster=True)["cvbooster"]

    return Race(
        lambda: moonlet.TabularClassifier().fit(frame, "y"),
        {"LightGBM, 5 folds": boost},
        lambda ours, theirs: as_low(
            "test loss",
            metrics.log_loss(test.y, ours.predict_proba(test)),
            metrics.log_loss(test.y, np.mean(theirs.predict(coded(test)), axis=0)),
        ),
    )


@case("table-fit-plain", "`plain`, 2 epochs of 100,000 × 23, with words", 100_000, MIXED)
@case("table-fit-classes", "`plain`, 2 epochs of 20,000 × 23, 1,000 classes", 20_000, CLASSES)
@case("table-fit-columns", "`plain`, 10 epochs of 600 × 10,000", 600, (10_000, 0, 3), 10)
def fit_plain(rows: int, shape: Shape, epochs: int = 2) -> Race:
    """With rows to score on, ours trains one network, as the peer does."""
    frame = table(rows, *shape)
    X, y = inputs(frame), frame.y
    ours = moonlet.TabularClassifier(preset="plain", hidden=(100,), epochs=epochs, batch=200)
    return Race(
        lambda: ours.fit(X, y, X_val=X[:100], y_val=y[:100]),
        {"scikit-learn": lambda _: scikit_pipeline(X, max_iter=epochs).fit(X, y)},
        lambda *both: as_low("error", *(1 - model.score(X[:5000], y[:5000]) for model in both)),
    )


@case("table-predict", "An ensemble on 50,000 × 23", 50_000, NUMBERS, "tuned")
@case("table-predict-row", "An ensemble on an array of one row", 1, NUMBERS, "tuned", as_array=True)
@case("table-predict-words", "An ensemble on 50,000 × 23, with words", 50_000, MIXED, "tuned")
@case("table-predict-words-row", "An ensemble on a frame of one row, with words", 1, MIXED, "tuned")
@case("table-predict-plain", "`plain` on 300,000 × 23, with words", 300_000, MIXED, "plain")
@case("table-predict-array", "`plain` on an array of 50,000 × 300", 50_000, WIDE, "plain", True)
@case("table-predict-classes", "`plain` on 20,000 × 23, 1,000 classes", 20_000, CLASSES, "plain")
def predict(rows: int, shape: Shape, preset: str, as_array: bool = False) -> Race:
    model, X = fitted(shape, preset), inputs(table(rows, *shape))
    X = np.ascontiguousarray(X) if as_array else X
    return Race(
        lambda: model.predict_proba(X),
        {"ONNX Runtime": lambda threads: runtime(shape, preset, threads)(X)},
        same_values,
    )


def importances(predict: Callable[[Any], Any], frame: pd.DataFrame) -> Any:
    """As scikit-learn's `permutation_importance` with one repeat, less its checks and copies."""
    X, y = np.ascontiguousarray(inputs(frame)), frame.y.to_numpy()

    def loss() -> float:
        return float(-np.log(predict(X)[np.arange(len(y)), y]).mean())

    intact, rises = loss(), []
    for column in X.T:
        kept = column.copy()
        column[:] = np.roll(kept, 1)
        rises.append(loss() - intact)
        column[:] = kept
    return np.array(rises)


@case("table-importance", "Importance for an ensemble, 3,000 × 23", 3000, NUMBERS, "tuned")
@case("table-importance-wide", "For `plain`, 1,000 × 300", 1000, WIDE, "plain")
def importance(rows: int, shape: Shape, preset: str) -> Race:
    model, frame = fitted(shape, preset), table(rows + 1, *shape)

    def check(ours: dict[str, float], theirs: Any) -> str:
        likeness = np.corrcoef([ours[name] for name in inputs(frame)], theirs)[0, 1]
        assert likeness > 0.95, f"the importances have a correlation of {likeness:.3f}"
        return f"correlation {likeness:.3f}"

    return Race(
        lambda: model.feature_importance(frame),
        {"ONNX Runtime": lambda threads: importances(runtime(shape, preset, threads), frame)},
        check,
    )
