"""`MLPClassifier` and `MLPRegressor`, beside scikit-learn's with the same parameters."""

import pickle
from typing import Any

import numpy as np
import pandas as pd
from sklearn import neural_network

import moonlet

from .data import numbers, sparse_numbers, targets
from .race import Race, as_low, case, same_values


def estimator(library: Any, kind: str, **options: Any) -> Any:
    make = library.MLPClassifier if kind in ("classes", "labels") else library.MLPRegressor
    return make(**{"random_state": 0, "max_iter": 5} | options)


def as_low_a_loss(ours: Any, theirs: Any) -> str:
    return as_low("loss", ours.loss_, theirs.loss_)


def rows_of(shape: tuple[int, ...]) -> Any:
    """A third size is the count of values in each row of a sparse matrix."""
    return numbers(*shape) if len(shape) == 2 else sparse_numbers(*shape)


@case("mlp-small", "adam, 200 epochs of 130 × 5", (130, 5), max_iter=200)
@case("mlp-adam", "adam, 5 epochs of 30,000 × 37", (30_000, 37))
@case("mlp-sgd", "`mlp-adam` with sgd", (30_000, 37), solver="sgd")
@case("mlp-tanh", "`mlp-adam` with tanh", (30_000, 37), activation="tanh")
@case("mlp-early-stopping", "`mlp-adam` with early stopping", (30_000, 37), early_stopping=True)
@case("mlp-squared", "`mlp-adam` for 3 values", (30_000, 37), "values", 3)
@case("mlp-poisson", "`mlp-adam` for counts", (30_000, 37), "counts", 1, loss="poisson")
@case("mlp-labels", "`mlp-adam` for 30 labels", (30_000, 37), "labels", 30)
@case(
    "mlp-classes", "1,000 classes, 2 epochs of 15,000 × 60", (15_000, 60), outputs=1000, max_iter=2
)
@case("mlp-columns", "5 epochs of 1,500 × 10,000", (1500, 10_000))
@case("mlp-sparse", "An epoch of 5,000 × 50,000, sparse", (5000, 50_000, 40), max_iter=1)
@case("mlp-lbfgs", "lbfgs, 30 iterations of 9,000 × 37", (9000, 37), solver="lbfgs", max_iter=30)
@case(
    "mlp-lbfgs-wide",
    "lbfgs, 20 of 300 × 3,000",
    (300, 3000),
    "values",
    solver="lbfgs",
    max_iter=20,
    tol=0,
)
def fit(shape: tuple[int, ...], kind: str = "classes", outputs: int = 5, **options: Any) -> Race:
    X = rows_of(shape)
    y = targets(X, kind, outputs)
    return Race(
        lambda: estimator(moonlet, kind, **options).fit(X, y),
        {"scikit-learn": lambda _: estimator(neural_network, kind, **options).fit(X, y)},
        as_low_a_loss,
    )


@case("mlp-partial", "100 `partial_fit` calls of 32 × 37", (3200, 37), 100)
@case("mlp-partial-sparse", "10 calls of 100 × 50,000, sparse", (1000, 50_000, 40), 10)
def partial_fit(shape: tuple[int, ...], calls: int) -> Race:
    X, size = rows_of(shape), shape[0] // calls
    y = targets(X, "classes", 5)
    batches = [(X[i : i + size], y[i : i + size]) for i in range(0, len(y), size)]

    def learn(library: Any) -> Any:
        model = estimator(library, "classes").partial_fit(*batches[0], classes=np.arange(5))
        for batch in batches[1:]:
            model.partial_fit(*batch)
        return model

    return Race(
        lambda: learn(moonlet), {"scikit-learn": lambda _: learn(neural_network)}, as_low_a_loss
    )


def twins(X: Any, classes: int) -> tuple[Any, Any]:
    """Ours and theirs, with the same weights."""
    first, labels = X[: classes * 2], np.arange(classes * 2) % classes
    ours, theirs = (
        estimator(library, "classes", max_iter=1).fit(first, labels)
        for library in (moonlet, neural_network)
    )
    theirs.coefs_, theirs.intercepts_ = pickle.loads(pickle.dumps((ours.coefs_, ours.intercepts_)))
    return ours, theirs


@case("mlp-predict-frame", "`predict_proba`, a frame of 200,000 × 37", (200_000, 37), as_frame=True)
@case("mlp-predict-frame-row", "A frame of one row", (10, 37), as_frame=True, rows=1)
@case("mlp-predict-classes", "20,000 × 60, 1,000 classes", (20_000, 60), 1000)
@case("mlp-predict-sparse", "50,000 × 50,000, sparse", (50_000, 50_000, 40))
def predict(
    shape: tuple[int, ...], classes: int = 5, as_frame: bool = False, rows: int | None = None
) -> Race:
    X = pd.DataFrame(rows_of(shape)).add_prefix("x") if as_frame else rows_of(shape)
    ours, theirs = twins(X, classes)
    X = X[:rows]
    return Race(
        lambda: ours.predict_proba(X),
        {"scikit-learn": lambda _: theirs.predict_proba(X)},
        same_values,
    )
