"""`MLPClassifier` and `MLPRegressor`, with the parameters and meaning of scikit-learn's."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_expit, log_softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils import column_or_1d
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import _check_partial_fit_first_call, type_of_target, unique_labels

from ._mlp_base import BaseMLP, as_float32
from ._mlp_docs import with_shared_docs
from ._native import CLASSES, PROBABILITIES, VALUES

if TYPE_CHECKING:
    from typing_extensions import Self


def _dense(y: Any) -> NDArray[Any]:
    """With a single column flattened, as scikit-learn does, with a warning."""
    array: NDArray[Any] = y.toarray() if scipy.sparse.issparse(y) else y
    return column_or_1d(array, warn=True) if array.shape[1:] == (1,) else array


@with_shared_docs
class MLPClassifier(ClassifierMixin, BaseMLP):
    """A multilayer perceptron that lowers the log loss, in place of scikit-learn's class.

    Parameters
    ----------
    {parameters}
    class_weight : dict or "balanced", default=None
        A factor on the weight of each class's rows. "balanced" makes every class count the same.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of `predict_proba`'s columns.
    {attributes}
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseMLP._parameter_constraints,
        "class_weight": [Mapping, StrOptions({"balanced"}), None],
    }

    classes_: NDArray[Any]
    loss = "log_loss"

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] | NDArray[np.integer[Any]] = (100,),
        activation: str = "relu",
        *,
        solver: Literal["lbfgs", "sgd", "adam"] = "adam",
        alpha: float = 0.0001,
        batch_size: int | Literal["auto"] = "auto",
        learning_rate: Literal["constant", "invscaling", "adaptive"] = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: int | np.random.RandomState | None = None,
        tol: float = 1e-4,
        verbose: bool | int = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: float = 10,
        max_fun: int = 15000,
        dropout: float = 0.0,
        n_jobs: int | None = None,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> "Self":
        """Learn from dense or sparse rows. `y` holds labels, or a 0 or 1 for each of several."""
        self._check_parameters(incremental=False)
        self._fit(X, y, sample_weight, incremental=False)
        return self

    @available_if(BaseMLP._is_stochastic)
    def partial_fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> "Self":
        """Make one pass over these rows. The first call names all the `classes`."""
        self._check_parameters(incremental=True)
        are_known = hasattr(self, "classes_") and np.array_equal(np.asarray(classes), self.classes_)
        if not are_known and _check_partial_fit_first_call(self, classes):
            is_multilabel = type_of_target(y).startswith("multilabel")
            self._label_binarizer = LabelBinarizer().fit(y if is_multilabel else classes)
        self._fit(X, y, sample_weight, incremental=True)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest label of each row, or a 0 or 1 for each of several labels."""
        if self.__dict__.get("out_activation_") == "logistic" and len(self.intercepts_[-1]) > 1:
            labels: NDArray[Any] = self._label_binarizer.inverse_transform(self._predict(X, VALUES))
            return labels
        positions = self._predict(X, CLASSES)
        # Training on a single class leaves an output for a second.
        return self.classes_.take(positions, mode="clip")

    def predict_proba(self, X: Any) -> NDArray[np.floating[Any]]:
        """The probability of each of `classes_`, for each row."""
        return self._predict(X, PROBABILITIES)

    def predict_log_proba(self, X: Any) -> NDArray[np.floating[Any]]:
        """The logarithm of `predict_proba`, which stays finite where that rounds to 0."""
        logits = self._predict(X, VALUES, self._current_weights().without_last_activation())
        if logits.ndim == 1:
            logits = np.stack([-logits, logits], axis=1)
        is_softmax = self.out_activation_ == "softmax"
        return np.asarray(log_softmax(logits, axis=1) if is_softmax else log_expit(logits))

    def _encode_targets(self, y: Any, is_first: bool, incremental: bool) -> NDArray[Any]:
        labels = _dense(y)
        if is_first and not incremental:
            self._label_binarizer = LabelBinarizer().fit(y if labels.ndim > 1 else labels)
            self.classes_ = self._label_binarizer.classes_
        elif not (incremental and self._are_known_integers(labels)):
            self._check_classes(unique_labels(labels), incremental)
        if labels.ndim == 1 and self._label_binarizer.y_type_ != "multilabel-indicator":
            return np.searchsorted(self.classes_, labels).astype(np.int32)
        return as_float32(self._label_binarizer.transform(labels) != 0, "y")

    def _are_known_integers(self, labels: NDArray[Any]) -> bool:
        """A quick way to pass `_check_classes`."""
        if labels.ndim > 1 or not labels.dtype.kind == self.classes_.dtype.kind == "i":
            return False
        nearest = self.classes_.take(np.searchsorted(self.classes_, labels), mode="clip")
        return bool((nearest == labels).all())

    def _check_classes(self, found: NDArray[Any], incremental: bool) -> None:
        if not incremental and set(found) != set(self.classes_):
            raise ValueError(
                "warm_start can only be used where `y` has the same classes as in the previous "
                f"call to fit. Previously got {self.classes_}, `y` has {found}"
            )
        if not set(found) <= set(self.classes_):
            raise ValueError(
                f"`y` has classes not in `self.classes_`. `self.classes_` has {self.classes_}. "
                f"'y' has {found}."
            )

    def _output_layer(self, targets: NDArray[Any]) -> tuple[int, str]:
        if targets.ndim > 1:
            return targets.shape[1], "logistic"
        return (len(self.classes_), "softmax") if len(self.classes_) > 2 else (1, "logistic")

    def _class_weights(
        self, targets: NDArray[Any], incremental: bool
    ) -> NDArray[np.float64] | None:
        if self.class_weight is None:
            return None
        if targets.ndim > 1:
            raise ValueError("class_weight is for one label in a row. Use sample_weight.")
        if incremental and self.class_weight == "balanced":
            raise ValueError(
                "partial_fit cannot balance classes from one batch. Give class_weight as a dict."
            )
        by_class: NDArray[np.float64] = compute_class_weight(
            self.class_weight if isinstance(self.class_weight, str) else dict(self.class_weight),
            classes=self.classes_,
            y=self.classes_[targets],
        )
        return by_class.take(targets)

    def _strata(self, targets: NDArray[Any]) -> NDArray[Any] | None:
        is_binary = targets.ndim == 1 and len(self.classes_) == 2
        return targets if is_binary and np.bincount(targets, minlength=2).min() > 1 else None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@with_shared_docs
class MLPRegressor(RegressorMixin, BaseMLP):
    """A multilayer perceptron for numeric targets, in place of scikit-learn's class.

    Parameters
    ----------
    loss : {"squared_error", "poisson"}, default="squared_error"
        "poisson" is for counts: it needs y >= 0, and predicts the exponential of the last layer.
    {parameters}

    Attributes
    ----------
    {attributes}
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseMLP._parameter_constraints,
        "loss": [StrOptions({"squared_error", "poisson"})],
    }

    def __init__(
        self,
        loss: Literal["squared_error", "poisson"] = "squared_error",
        hidden_layer_sizes: int | Sequence[int] | NDArray[np.integer[Any]] = (100,),
        activation: str = "relu",
        *,
        solver: Literal["lbfgs", "sgd", "adam"] = "adam",
        alpha: float = 0.0001,
        batch_size: int | Literal["auto"] = "auto",
        learning_rate: Literal["constant", "invscaling", "adaptive"] = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: int | np.random.RandomState | None = None,
        tol: float = 1e-4,
        verbose: bool | int = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: float = 10,
        max_fun: int = 15000,
        dropout: float = 0.0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> "Self":
        """Learn from dense or sparse rows. `y` has one or several columns."""
        self._check_parameters(incremental=False)
        self._fit(X, y, sample_weight, incremental=False)
        return self

    @available_if(BaseMLP._is_stochastic)
    def partial_fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> "Self":
        """Make one pass over these rows."""
        self._check_parameters(incremental=True)
        self._fit(X, y, sample_weight, incremental=True)
        return self

    def predict(self, X: Any) -> NDArray[np.floating[Any]]:
        """One value for each row, or a row of them if `y` had several columns."""
        return self._predict(X, VALUES)

    def _encode_targets(self, y: Any, is_first: bool, incremental: bool) -> NDArray[Any]:
        targets = as_float32(_dense(y), "y")
        if self.loss == "poisson" and targets.min() < 0:
            raise ValueError("loss='poisson' needs y >= 0, but y has negative values.")
        return targets.reshape(len(targets), -1)

    def _output_layer(self, targets: NDArray[Any]) -> tuple[int, str]:
        return targets.shape[1], "exp" if self.loss == "poisson" else "identity"
