"""Fitted scikit-learn MLPs as moonlet models."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._frames import positional_names, text_of
from ._tabular import TabularClassifier, TabularRegressor, estimator_of
from ._weights import Weights

_Scaling = NDArray[np.float64] | float


def _steps(estimator: Any) -> list[Any]:
    if not isinstance(estimator, Pipeline):
        return [estimator]
    steps = [step for _, step in estimator.steps if step not in (None, "passthrough")]
    return [inner for step in steps for inner in _steps(step)]


def _scaling(scaler: Any) -> tuple[_Scaling, _Scaling]:
    """The centre and the factor of (x - centre) × factor."""
    kind = type(scaler)
    if kind not in (StandardScaler, RobustScaler, MinMaxScaler, MaxAbsScaler):
        raise ValueError(
            f"from_sklearn cannot convert the step {kind.__name__}. It takes StandardScaler, "
            "RobustScaler, MinMaxScaler and MaxAbsScaler."
        )
    check_is_fitted(scaler)
    if getattr(scaler, "clip", False):
        raise ValueError(f"from_sklearn cannot convert a {kind.__name__} that has clip=True.")
    scale = np.float64(1) if scaler.scale_ is None else np.asarray(scaler.scale_, np.float64)
    if kind is MinMaxScaler:
        return -scaler.min_ / scale, scale
    if kind is StandardScaler and scaler.with_mean:
        return scaler.mean_, 1 / scale
    return scaler.center_ if kind is RobustScaler and scaler.with_centering else 0.0, 1 / scale


def from_sklearn(fitted: Any) -> TabularClassifier | TabularRegressor:
    """Convert a fitted MLP, scikit-learn's or ours, alone or after scalers in a `Pipeline`.

    The result predicts the same, and can be saved and exported.
    """
    steps = _steps(getattr(fitted, "best_estimator_", fitted))
    *scalers, mlp = steps
    if not hasattr(mlp, "hidden_layer_sizes"):
        raise ValueError(f"from_sklearn takes an MLPClassifier or MLPRegressor, not {mlp!r}.")
    check_is_fitted(mlp)
    weights = Weights.copy_of(mlp)
    inputs, outputs = weights.sizes[0], weights.sizes[-1]
    centers, factors = np.zeros(inputs), np.ones(inputs)
    for center, factor in map(_scaling, scalers):
        centers, factors = centers + center / factors, factors * factor

    classes = getattr(mlp, "classes_", None)
    is_multilabel = mlp.out_activation_ == "logistic" and outputs > 1
    task = "regress" if classes is None else "multilabel" if is_multilabel else "classify"
    labels = np.asarray(classes if task == "classify" else [])
    several = task != "classify" and outputs > 1
    names = list(getattr(steps[0], "feature_names_in_", positional_names(inputs)))
    targets = [f"target{number + 1}" for number in range(outputs)] if several else ["target"]
    while set(targets) & set(names):
        targets = [f"{target}_" for target in targets]
    are_numbers = task == "classify" and labels.dtype.kind in "iuf"
    texts = [text_of(int(label) if are_numbers else label) for label in labels.tolist()]
    model = _native.model_of_network(
        weights.native, names, centers.tolist(), factors.tolist(), task, targets, texts,
        are_numbers,
    )  # fmt: skip
    return estimator_of(model, classes)
