"""`TabularClassifier` and `TabularRegressor`: the command's models, on data frames."""

import json
import os
import sys
import warnings
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import _check_sample_weight, check_is_fitted

from . import _native
from ._frames import Column, Frame, Rows, positional_names
from ._options import (
    option_values,
    set_recorded_options,
    threads_of,
    with_options,
)
from ._progress import ProgressBar, is_watched
from ._targets import (
    Named,
    classes_from_text,
    grown_classes,
    label_column,
    number_column,
    split_targets,
)

if TYPE_CHECKING:
    from typing_extensions import Self

Path = str | os.PathLike[str]
_MOST_NAMED_COLUMNS = 10


class UnusualRowsWarning(UserWarning):
    """Rows got a prediction, but hold a category, a gap or a value unlike any in training."""


class LeftOutWarning(UserWarning):
    """Training left out a column or some rows, without being asked to."""


class ExportReport(TypedDict):
    usage: list[str]
    flash_bytes: int
    ram_bytes: int
    float_scores: dict[str, float]
    int8_scores: dict[str, float]
    fidelity: dict[str, float]
    notes: list[str]


class BaseTabular(BaseEstimator):
    model_: _native.Model
    scores_: dict[str, float]
    scored_on_: str
    left_out_: dict[str, str]
    notes_: list[str]
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]

    def __init__(self, **options: Any) -> None:
        """`with_options` replaces this."""

    def _target_columns(self, targets: Named) -> tuple[str, list[Column], NDArray[Any] | None]:
        """The task, the columns, and the classes if there are any."""
        raise NotImplementedError

    def fit(
        self, X: Any, y: Any, *, X_val: Any = None, y_val: Any = None,
        start_from: "BaseTabular | None" = None, checkpoint: Path | None = None,
        checkpoint_every: float | None = None,
    ) -> "Self":  # fmt: skip
        """Learn from a pandas or Polars frame, or an array.

        `y` holds the targets, or is the name of one of X's columns. Rows with no target are
        skipped. `X_val` and `y_val` are rows to score on, in place of held-out ones.
        `start_from` is a fitted estimator whose model goes on learning in this one.

        `checkpoint` is a folder in which a long run saves its state, by default every 10 seconds.
        If the run stops, the same call goes on from there. The folder is removed at the end.
        """
        if checkpoint_every is not None and (checkpoint is None or not checkpoint_every >= 0):
            raise ValueError("checkpoint_every takes 0 or more seconds, and needs checkpoint.")
        folder = None if checkpoint is None else _destination(os.path.abspath(checkpoint))
        fit_options, read_options = option_values(self)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        y_val = y if y_val is None and X_val is not None and isinstance(y, str) else y_val
        if (X_val is None) != (y_val is None):
            raise ValueError("Give X_val and y_val together.")
        frame = start_from._frame(X) if start_from else Frame(X, min_rows=2)
        targets, skipped = split_targets(frame, y)
        if start_from:
            targets = _renamed(targets, [name for name, _ in start_from.model_.targets()])
        names = [name for name, _ in targets]
        if not skipped and (inside := set(names) & set(frame.names)):
            raise ValueError(
                f"X has a column {inside.pop()!r}, which is y's name. Drop it from X, or pass "
                "that name as y."
            )
        task, columns, classes = self._target_columns(targets)
        rows = Rows(frame, columns, skipped)
        validation = None
        if X_val is not None:
            held_out = self._named_like(Frame(X_val), rows.input_names(), frame.has_names)
            validation = self._rows_with_targets(held_out, y_val, names)
        fit_options += [("task", task), *(("target", name) for name in names)]
        # As with an array file, every column of an array of numbers is an input.
        is_array = isinstance(frame.data, np.ndarray) and frame.data.dtype.kind in "iuf"
        is_shown = is_watched() if self.verbose == "auto" else bool(self.verbose)
        with ProgressBar(is_shown) as bar:
            model = _native.fit_model(
                rows, validation, start_from.model_ if start_from else None, fit_options,
                read_options, frame.names if is_array else [], folder, checkpoint_every, bar,
            )  # fmt: skip
        earlier = getattr(start_from, "classes_", None)
        if earlier is not None and classes is not None:
            classes = grown_classes(earlier, classes, model)
        self._adopt(model, rows.input_names(), frame.has_names, classes)
        if is_shown:
            left_out = [f"Left out {name!r}: {why}." for name, why in self.left_out_.items()]
            sys.stderr.writelines(f"{line}\n" for line in left_out + self.notes_)
        self._warn_of_losses(frame.rows)
        return self

    def _warn_of_losses(self, given_rows: int) -> None:
        lost = [
            f"{name!r} ({why})"
            for name, why in self.left_out_.items()
            if self.split != f"group:{name}"
        ]
        if len(lost) > _MOST_NAMED_COLUMNS:
            lost[_MOST_NAMED_COLUMNS:] = [f"{len(lost) - _MOST_NAMED_COLUMNS} more in left_out_"]
        if skipped := given_rows - self.model_.facts()["rows"]:
            lost.append(f"{skipped} of {given_rows} rows (no target)")
        if lost:
            warnings.warn(f"Training left out {', '.join(lost)}.", LeftOutWarning, stacklevel=3)

    def _adopt(
        self, model: _native.Model, names: list[str], has_names: bool, classes: NDArray[Any] | None
    ) -> None:
        facts = model.facts()
        self.model_, self.scores_, self.scored_on_ = model, facts["scores"], facts["scored_on"]
        self.left_out_ = facts["left_out"]
        self.notes_ = facts["notes"]
        self.n_features_in_ = len(names)
        places = {name: position for position, name in enumerate(names)}
        self._positions = [places.get(name, -1) for name in facts["columns"]]
        self.__dict__.pop("feature_names_in_", None)
        if has_names:
            self.feature_names_in_ = np.array(names, object)
        if classes is not None:
            self.classes_ = classes

    @property
    def scores_known_groups_(self) -> dict[str, float]:
        """Scores on held-out rows of groups that training saw. Empty if rows are not in groups."""
        return dict(self.model_.facts()["scores_known_groups"])

    def _named_like(self, frame: Frame, names: list[str], has_names: bool) -> Frame:
        """Columns go by name if both sides have names, and otherwise by position."""
        if frame.has_names and (has_names or set(names) <= set(frame.names)):
            return frame
        if len(frame.names) != len(names):
            raise ValueError(
                f"X has {len(frame.names)} features, but {type(self).__name__} is expecting "
                f"{len(names)} features as input."
            )
        frame.names, frame.has_names = names, has_names
        return frame

    def _frame(self, X: Any) -> Frame:
        if "model_" not in self.__dict__:
            check_is_fitted(self, "model_")
        has_names = hasattr(self, "feature_names_in_")
        names = list(self.feature_names_in_) if has_names else positional_names(self.n_features_in_)
        return self._named_like(Frame(X), names, has_names)

    def _rows_with_targets(self, frame: Frame, y: Any, names: list[str]) -> Rows:
        targets = _renamed(split_targets(frame, y)[0], names)
        return Rows(frame, self._target_columns(targets)[1])

    def _scored_rows(self, X: Any, y: Any) -> Rows:
        """Without `y`, the targets are X's columns of their names."""
        frame = self._frame(X)
        names = [name for name, _ in self.model_.targets()]
        if y is not None:
            return self._rows_with_targets(frame, y, names)
        targets = _renamed([split_targets(frame, name)[0][0] for name in names], names)
        return Rows(frame, self._target_columns(targets)[1])

    def _outputs(self, X: Any) -> NDArray[np.float64]:
        found = None
        # The checks of a frame take far longer than a small prediction, so an array skips them.
        if type(X) is np.ndarray and X.shape[1:] == (self.__dict__.get("n_features_in_"),):
            found = _native.predict_array(self.model_, X, self._positions, threads_of(self))
        if found and found[1]:
            return found[0]
        rows = Rows(self._frame(X))
        outputs, is_usual = found or _native.predict_frame(self.model_, rows, threads_of(self))
        notes = [] if is_usual else _native.unusual_rows(self.model_, rows)
        for note in notes:
            warnings.warn(note, UnusualRowsWarning, stacklevel=3)
        return outputs

    def jacobian(self, X: Any) -> NDArray[np.float64]:
        """The derivatives of each row's probabilities or values by its columns, in their own units.

        The shape is [rows, outputs, X's columns]. A date's derivative is for a second. That of a
        category, a text, a gap or a column that the model does not use is 0.
        """
        frame = self._frame(X)
        slopes, used = self.model_.jacobian(Rows(frame))
        outputs = slopes.shape[1] // len(used)
        result = np.zeros((frame.rows, outputs, len(frame.names)))
        result[..., _native.find_names(frame.names, used)] = slopes.reshape(-1, outputs, len(used))
        return result

    def evaluate(
        self, X: Any, y: Any = None, *, weight: str | None = None, importance: int | None = None
    ) -> dict[str, Any]:
        """What `moonlet eval --json` gives: scores, a baseline, each class's, and importances.

        Without `y`, X holds the targets. `weight` names a column of row weights. `importance` is
        the number of rows to sample for the columns' importance, or 0 for none.
        """
        settings = self._scoring(weight, importance)
        return dict(json.loads(self.model_.evaluate_json(self._scored_rows(X, y), *settings)))

    def _scoring(
        self, weight: str | None, importance: int | None
    ) -> tuple[str | None, int | None, int]:
        check_is_fitted(self, "model_")
        if importance is not None and importance < 0:
            raise ValueError(f"importance must be 0 or more rows, got {importance}.")
        return weight, importance, threads_of(self)

    def feature_importance(self, X: Any, y: Any = None, *, rows: int = 10_000) -> dict[str, float]:
        """How much the loss rises when each column is shuffled, the most important first.

        It samples up to `rows` rows, which are best ones that training did not see.
        """
        if rows < 1:
            raise ValueError(f"rows must be at least 1, got {rows}.")
        found = self.evaluate(X, y, importance=rows)
        return {item["column"]: item["increase"] for item in found["importance"]}

    def report(
        self, X: Any, y: Any = None, path: Path = "report.html", *, weight: str | None = None,
        importance: int | None = None,
    ) -> None:  # fmt: skip
        """Write the page of `moonlet report` for these rows. The arguments are `evaluate`'s."""
        settings = self._scoring(weight, importance)
        self.model_.report(_destination(path), self._scored_rows(X, y), *settings)

    def describe(self) -> dict[str, Any]:
        """What `moonlet summary --json` gives: the columns, the scores and the learning curve."""
        check_is_fitted(self, "model_")
        return dict(json.loads(self.model_.summary_json()))

    def summary(self) -> str:
        """What `moonlet summary` prints: the columns, the layers and the held-out scores."""
        check_is_fitted(self, "model_")
        return self.model_.summary_text()

    def save(self, path: Path) -> None:
        """Write the model's file, for `moonlet.load` and the command."""
        check_is_fitted(self, "model_")
        self.model_.save(_destination(path))

    def export(
        self,
        path: Path,
        *,
        int8: bool = False,
        calibrate: Any = None,
        y: Any = None,
        name: str = "",
    ) -> ExportReport:
        """Write the format that the extension names, as `moonlet export` does.

        ".h" is C, ".onnx" is ONNX, and ".safetensors" is a PyTorch state dict.

        `int8` needs typical rows in `calibrate`; with their targets in `y`, it also scores the
        integer model beside the float one. `name` starts the names in C.
        """
        check_is_fitted(self, "model_")
        if int8 != (calibrate is not None):
            raise ValueError("int8=True and calibrate=ROWS go together.")
        rows = None
        if int8:
            rows = Rows(self._frame(calibrate)) if y is None else self._scored_rows(calibrate, y)
        return self.model_.export(_destination(path), name, rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _destination(path: Path) -> bytes:
    os.stat(os.path.dirname(path) or ".")  # For FileNotFoundError and its kin.
    return os.fsencode(path)


def _renamed(targets: Named, names: list[str]) -> Named:
    if len(targets) != len(names):
        raise ValueError(f"y has {len(targets)} columns, but the model has {len(names)} targets.")
    if {name for name, _ in targets} == set(names):
        return [(name, dict(targets)[name]) for name in names]
    return [(name, cells) for name, (_, cells) in zip(names, targets, strict=True)]


@with_options("loss", "log_target")
class TabularClassifier(ClassifierMixin, BaseTabular):
    """Learns classes from a raw table, and gives the model that `moonlet train` would.

    Columns may hold numbers, text, categories, booleans, dates and gaps. A `y` with several
    columns of 0 and 1 is a multilabel task.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of `predict_proba`'s columns.
    scores_ : dict
        Scores on held-out rows, which `scored_on_` describes.
    scores_known_groups_ : dict
        Where rows come in groups, `scores_` is for new groups and this for known ones.
    left_out_ : dict
        The columns that the model does not use, and why.
    notes_ : list of str
        What training decided or noticed.
    """

    classes_: NDArray[Any]

    def predict(self, X: Any) -> NDArray[Any]:
        """The label of each row, or a 0 or 1 for each of several labels."""
        probabilities = self._outputs(X)
        chosen = self.model_.choose(probabilities)
        return chosen if chosen.ndim > 1 else self.classes_[chosen]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each of `classes_`, for each row."""
        return self._outputs(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, with labels matched to classes and gaps skipped as in `evaluate`."""
        rows, weight = self._scored_rows(X, y), None
        if len(rows.targets) > 1:
            return float(super().score(X, y, sample_weight))
        if sample_weight is not None:
            weight = "sample_weight"
            while weight in [*rows.frame.names, rows.targets[0].name]:
                weight += "_"
            rows.extra = number_column(weight, _check_sample_weight(sample_weight, X))
        found = self.model_.evaluate_json(rows, *self._scoring(weight, importance=0))
        return float(json.loads(found)["scores"]["accuracy"])

    def _target_columns(self, targets: Named) -> tuple[str, list[Column], NDArray[Any] | None]:
        labelled = [label_column(*target) for target in targets]
        if len(targets) > 1:
            return "multilabel", [column for column, _ in labelled], np.arange(len(targets))
        return "classify", [labelled[0][0]], labelled[0][1]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@with_options("class_weight", "positive", "threshold")
class TabularRegressor(RegressorMixin, BaseTabular):
    """Learns numbers from a raw table, and gives the model that `moonlet train` would.

    Columns may hold numbers, text, categories, booleans, dates and gaps. `y` may have several
    columns.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    scores_ : dict
        Scores on held-out rows, which `scored_on_` describes.
    scores_known_groups_ : dict
        Where rows come in groups, `scores_` is for new groups and this for known ones.
    left_out_ : dict
        The columns that the model does not use, and why.
    notes_ : list of str
        What training decided or noticed.
    """

    def predict(self, X: Any) -> NDArray[np.float64]:
        """One value for each row, or a row of them if `y` had several columns."""
        return _flattened(self._outputs(X))

    def predict_interval(
        self, X: Any, coverage: float = 0.9
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The low and the high ends of ranges that hold about this share of the true values."""
        if not 0 < coverage < 1:
            raise ValueError(f"coverage must lie between 0 and 1, got {coverage}.")
        predictions = self._outputs(X)
        low, high = self.model_.intervals(predictions, coverage)
        return _flattened(low), _flattened(high)

    def _target_columns(self, targets: Named) -> tuple[str, list[Column], NDArray[Any] | None]:
        return "regress", [number_column(*target) for target in targets], None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _flattened(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return values[:, 0] if values.shape[1] == 1 else values


def estimator_of(
    model: _native.Model, classes: NDArray[Any] | None = None
) -> TabularClassifier | TabularRegressor:
    facts = model.facts()
    if facts["task"] == "multilabel":
        classes = np.arange(len(model.targets()))
    elif facts["task"] == "classify" and classes is None:
        classes = classes_from_text(facts["classes"], model.targets()[0][1] == "number")
    estimator = TabularRegressor() if classes is None else TabularClassifier()
    set_recorded_options(estimator, facts["options"])
    names, unused = facts["columns"], list(facts["left_out"])
    by_position = positional_names(len(names + unused))
    has_names = set(names + unused) != set(by_position)
    estimator._adopt(model, names if has_names else by_position, has_names, classes)
    return estimator


def load(path: Path) -> TabularClassifier | TabularRegressor:
    """Open a model's file, whoever trained it."""
    os.stat(path)  # For FileNotFoundError and its kin.
    return estimator_of(_native.Model.load(os.fsencode(path)))
