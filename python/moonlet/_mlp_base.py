"""What `MLPClassifier` and `MLPRegressor` share: checking input and keeping fitted attributes."""

import warnings
from numbers import Integral, Real
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier as _ScikitClassifier
from sklearn.utils import assert_all_finite, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from . import _native
from ._convert import from_sklearn
from ._frames import is_from
from ._threads import thread_count
from ._weights import HIDDEN_ACTIVATIONS, Weights

if TYPE_CHECKING:
    from ._tabular import ExportReport

_LARGEST_INT = 2**31 - 1
_AUTO_BATCH_SIZE = 200
_LOSSES = {"softmax": "cross_entropy", "logistic": "binary_ce", "identity": "mse", "exp": "poisson"}
_REAL_SETTINGS = (
    *("alpha", "learning_rate_init", "power_t", "momentum", "beta_1", "beta_2", "epsilon"),
    *("tol", "n_iter_no_change", "dropout"),
)
_NOT_FINITE = (
    "Solver produced non-finite parameter weights. The input data may contain large values and "
    "need to be preprocessed"
)


def _sparse_parts(X: Any) -> "_native.SparseParts":
    if X.shape[1] >= _LARGEST_INT:
        raise ValueError("A sparse matrix must have fewer than 2**31 columns.")
    return (
        as_float32(X.data, "X"),
        np.require(X.indices, np.int32, ["C", "A"]),
        np.require(X.indptr, np.int64, ["C", "A"]),
        X.shape[1],
    )


def as_float32(values: Any, name: str, threads: int = 1) -> NDArray[np.float32]:
    """Finite and in C order. It is `values` itself where that will do."""
    with np.errstate(over="ignore"):
        narrow: NDArray[np.float32] = np.require(values, np.float32, ["C", "A", "E"])
    if not _native.all_finite(narrow, threads):
        assert_all_finite(narrow, input_name=name)
        raise ValueError(f"Input {name} contains NaN or infinity.")  # Even under assume_finite.
    return narrow


class BaseMLP(BaseEstimator):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **_ScikitClassifier._parameter_constraints,
        "activation": [StrOptions(HIDDEN_ACTIVATIONS)],
        "dropout": [Interval(Real, 0, 1, closed="left")],
        "n_jobs": [Integral, None],
    }

    coefs_: list[NDArray[np.float32]]
    intercepts_: list[NDArray[np.float32]]
    loss_: float
    loss_curve_: list[float]
    best_loss_: float | None
    validation_scores_: list[float] | None
    best_validation_score_: float | None
    n_iter_: int
    t_: int
    n_layers_: int
    n_outputs_: int
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]
    out_activation_: str

    _weights: Weights | None = None
    _checked_values: tuple[Any, ...] = ()

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        for name in arguments.keys() - {"self", "__class__"}:
            setattr(self, name, arguments[name])

    # ---- What the classifier and the regressor define

    def _encode_targets(self, y: Any, is_first: bool, incremental: bool) -> NDArray[Any]:
        """Class positions as int32, or float32 with one column for each output."""
        raise NotImplementedError

    def _output_layer(self, targets: NDArray[Any]) -> tuple[int, str]:
        raise NotImplementedError

    def _class_weights(
        self, targets: NDArray[Any], incremental: bool
    ) -> NDArray[np.float64] | None:
        return None

    def _strata(self, targets: NDArray[Any]) -> NDArray[Any] | None:
        return None

    # ---- Weights

    def _current_weights(self) -> Weights:
        """Our own if `coefs_` and `intercepts_` are still its views, and otherwise a copy."""
        weights = self._weights
        if (
            weights is not None
            and _native.holds_these(self.coefs_, weights.coefs)
            and _native.holds_these(self.intercepts_, weights.intercepts)
            and weights.activation == self.activation
        ):
            return weights
        check_is_fitted(self)
        return Weights.copy_of(self)

    def _adopt(self, weights: Weights) -> None:
        self._weights = weights
        self.coefs_, self.intercepts_ = list(weights.coefs), list(weights.intercepts)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_")

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in self.__dict__.items()
            if name not in ("_weights", "_checked_values")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if hasattr(self, "coefs_") and hasattr(self, "out_activation_"):
            self._adopt(Weights.copy_of(self))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    # ---- Prediction

    def _unchecked_array(self, X: Any) -> Any:
        """The values of an array or a pandas frame whose names need no remark, or else None."""
        names = self.__dict__.get("feature_names_in_")
        if names is None:
            return X if type(X) is np.ndarray else None
        if is_from("pandas", "DataFrame", X) and X.columns.tolist() == names.tolist():
            return X.to_numpy()
        return None

    def _predict(self, X: Any, form: int, weights: Weights | None = None) -> NDArray[Any]:
        network = (weights or self._current_weights()).native
        threads = thread_count(self.n_jobs)
        # scikit-learn's checks take far longer than a small prediction, so they come second.
        result = network.predict(self._unchecked_array(X), form, threads)
        if result is not None:
            return result
        X = validate_data(
            self, X, reset=False, accept_sparse="csr", dtype=(np.float64, np.float32),
            ensure_all_finite=False,
        )  # fmt: skip
        if scipy.sparse.issparse(X):
            result = network.predict_sparse(_sparse_parts(X), X.dtype == np.float64, form, threads)
        else:
            result = network.predict(np.require(X, requirements="A"), form, threads)
        if result is not None:
            return result
        as_float32(X.data if scipy.sparse.issparse(X) else X, "X")
        if X.shape[1] != len(self.coefs_[0]):
            raise ValueError(
                f"X has {X.shape[1]} features, but coefs_ takes {len(self.coefs_[0])}."
            )
        raise ValueError(
            "The predictions are not finite in float32. Scale X as in training, and check that "
            "coefs_ and intercepts_ are finite."
        )

    # ---- Training

    def _is_stochastic(self) -> bool:
        if self.solver == "lbfgs":
            raise AttributeError(
                "partial_fit is only available for stochastic optimizers. lbfgs is not stochastic."
            )
        return True

    def _hidden_sizes(self) -> list[int]:
        given = self.hidden_layer_sizes
        sizes = list(given) if hasattr(given, "__iter__") else [given]
        if not all(isinstance(size, Integral) and int(size) > 0 for size in sizes):
            raise ValueError(f"hidden_layer_sizes must be > 0, got {sizes}. Give whole numbers.")
        return sizes

    def _check_parameters(self, incremental: bool) -> None:
        # The check takes longer than a small step, so partial_fit repeats it only after a change.
        values = [getattr(self, name) for name in self._parameter_constraints]
        if not _native.holds_these(values, self._checked_values):
            self._validate_params()
            if incremental:
                self._checked_values = tuple(values)
        if incremental and self.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True")
        if self.solver == "lbfgs" and self.dropout > 0:
            raise ValueError("dropout needs a stochastic solver. Use solver='adam' or 'sgd'.")

    def _fit(self, X: Any, y: Any, sample_weight: ArrayLike | None, incremental: bool) -> None:
        hidden, threads = self._hidden_sizes(), thread_count(self.n_jobs)
        is_first = not hasattr(self, "coefs_") or not (self.warm_start or incremental)
        if is_first:
            self._forget_weights()
        if is_first or not self._needs_no_checks(X, y):
            X, y = validate_data(
                self, X, y, reset=is_first, accept_sparse="csr", dtype=(np.float32, np.float64),
                ensure_all_finite=False, multi_output=True,
            )  # fmt: skip
        inputs = _sparse_parts(X) if scipy.sparse.issparse(X) else as_float32(X, "X", threads)
        targets = self._encode_targets(y, is_first, incremental)
        row_weights = self._row_weights(X, targets, sample_weight, incremental)
        outputs, out_activation = self._output_layer(targets)
        sizes = [X.shape[1], *hidden, outputs]
        random = check_random_state(self.random_state)
        if is_first:
            weights = Weights(sizes, self.activation, out_activation)
            weights.draw(random)
        else:
            weights, out_activation = self._current_weights(), self.out_activation_
            if weights.sizes != sizes:
                raise ValueError(
                    f"The fitted layers have sizes {weights.sizes}, but hidden_layer_sizes and the "
                    f"data ask for {sizes}. To change them, call fit with warm_start=False."
                )

        stops_early = self.early_stopping and self.solver != "lbfgs"
        split = self._split_rows(targets, random) if stops_early else None
        settings = self._settings(len(split[0] if split else targets), incremental)
        settings |= {"loss": _LOSSES[out_activation], "threads": threads}
        settings["seed"] = int(random.randint(_LARGEST_INT))
        progress = {} if is_first else dict(getattr(self, "_progress", {}))
        if not incremental:
            progress["steps"] = 0  # As in scikit-learn, only partial_fit keeps the optimiser.
        try:
            outcome = weights.native.fit(inputs, targets, row_weights, split, settings, progress)
        except _native.Diverged as error:
            raise ValueError(f"{_NOT_FINITE}: {error}") from None
        self._adopt(weights)
        self.n_layers_, self.n_outputs_, self.out_activation_ = len(sizes), outputs, out_activation
        self._record(outcome)
        self._report_ending(outcome, incremental)

    def _needs_no_checks(self, X: Any, y: Any) -> bool:
        """Whether these are plain arrays of numbers, in the shapes that the fitted layers take."""
        return (
            type(X) is type(y) is np.ndarray
            and "feature_names_in_" not in self.__dict__
            and X.dtype.kind == "f"
            and y.dtype.kind in "iuf"
            and y.ndim == 1
            and X.shape == (len(y), self.__dict__.get("n_features_in_"))
            and len(y) > 0
            and bool(np.isfinite(y).all())
        )

    def _forget_weights(self) -> None:
        """So that a fit that fails cannot leave old weights beside new classes or columns."""
        for name in (
            *("_weights", "_progress", "coefs_", "intercepts_", "loss_curve_", "best_loss_"),
            *("validation_scores_", "best_validation_score_"),
        ):
            self.__dict__.pop(name, None)

    def _row_weights(
        self, X: Any, targets: NDArray[Any], sample_weight: ArrayLike | None, incremental: bool
    ) -> NDArray[np.float32] | None:
        weights = self._class_weights(targets, incremental)
        if sample_weight is not None:
            given = _check_sample_weight(
                sample_weight, X, dtype=np.float64, ensure_non_negative=True
            )
            weights = given if weights is None else given * weights
        return None if weights is None else as_float32(weights, "sample_weight")

    def _split_rows(
        self, targets: NDArray[Any], random: np.random.RandomState
    ) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        train, validation = train_test_split(
            np.arange(len(targets), dtype=np.int32),
            random_state=random,
            test_size=self.validation_fraction,
            stratify=self._strata(targets),
        )
        if len(validation) < 2:
            raise ValueError(
                "The validation set is too small. Increase 'validation_fraction' or the size of "
                "your dataset."
            )
        return train, validation

    def _settings(self, rows: int, incremental: bool) -> dict[str, Any]:
        batch_size = _AUTO_BATCH_SIZE if self.batch_size == "auto" else int(self.batch_size)
        if self.batch_size != "auto" and batch_size > rows and self.solver != "lbfgs":
            warnings.warn(
                "Got `batch_size` less than 1 or larger than sample size. It is going to be "
                "clipped",
                stacklevel=4,
            )
        return {
            **{name: float(getattr(self, name)) for name in _REAL_SETTINGS},
            "solver": str(self.solver),
            "learning_rate": str(self.learning_rate),
            "nesterovs_momentum": bool(self.nesterovs_momentum),
            "shuffle": bool(self.shuffle),
            "verbose": bool(self.verbose),
            "batch_size": min(batch_size, rows),
            "max_iter": 1 if incremental else min(int(self.max_iter), _LARGEST_INT - 1),
            "max_fun": min(int(self.max_fun), _LARGEST_INT - 1),
        }

    def _record(self, outcome: "_native.FitOutcome") -> None:
        progress = self._progress = outcome["progress"]
        self.n_iter_, self.t_ = outcome["iterations"], progress["rows_seen"]
        if outcome["losses"]:
            self.loss_ = outcome["losses"][-1]
        if self.solver == "lbfgs":
            return
        self.__dict__.setdefault("loss_curve_", []).extend(outcome["losses"])
        if self.early_stopping:
            earlier = getattr(self, "validation_scores_", None) or []
            self.validation_scores_ = earlier + outcome["scores"]
            self.best_validation_score_, self.best_loss_ = progress["best_score"], None
        else:
            self.validation_scores_ = self.best_validation_score_ = None
            self.best_loss_ = progress["best_loss"]

    def _report_ending(self, outcome: "_native.FitOutcome", incremental: bool) -> None:
        interruption = outcome["interruption"]
        if isinstance(interruption, KeyboardInterrupt) and self.solver != "lbfgs":
            warnings.warn("Training interrupted by user.", stacklevel=4)
            return
        if interruption is not None:
            raise interruption
        if incremental or not (outcome["out_of_iterations"] or outcome["out_of_evaluations"]):
            return
        if self.solver == "lbfgs":
            limit = "max_iter" if outcome["out_of_iterations"] else "max_fun"
            message = (
                f"lbfgs failed to converge after {self.n_iter_} iteration(s). Increase {limit} "
                f"(it is {getattr(self, limit)}), or scale the data."
            )
        else:
            message = (
                f"Stochastic Optimizer: Maximum iterations ({self.max_iter}) reached and the "
                "optimization hasn't converged yet."
            )
        warnings.warn(message, ConvergenceWarning, stacklevel=4)

    # ---- Files

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file for `moonlet.load` and the command. To go on training, pickle."""
        from_sklearn(self).save(path)

    def export(self, path: str | PathLike[str], **options: Any) -> "ExportReport":
        """Write the model for another runtime. See `TabularClassifier.export`."""
        return from_sklearn(self).export(path, **options)
