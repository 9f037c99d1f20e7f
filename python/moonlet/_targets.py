"""The `y` of the Tabular estimators as columns, and a model's classes as Python values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from . import _native
from ._frames import Column, Frame, from_numpy, is_frame, is_gap, labels_of, text_of

_LARGEST_EXACT = 2**53
Named = list[tuple[str, NDArray[Any]]]


def split_targets(frame: Frame, y: Any) -> tuple[Named, list[int]]:
    """The targets by name, and their places in the frame if `y` named some of its columns."""
    if isinstance(y, str):
        (position,) = _native.find_names(frame.names, [y])
        return [(frame.names[position], frame.cells(position))], [position]
    if is_frame(y) and y.shape[1] > 1:
        table = Frame(y)
        labels = table.names if table.has_names else [None] * len(table.names)
        columns = [table.cells(position) for position in range(len(labels))]
    else:
        array = np.asarray(y)
        if array.dtype.kind == "U" and isinstance(y, list):  # NumPy spells out a NaN among text.
            array = np.asarray(y, object)
        if array.ndim == 2 and array.shape[1] > 1:
            labels, columns = [None] * array.shape[1], list(array.T)
        else:
            labels = [labels_of(y)[0] if is_frame(y) else getattr(y, "name", None)]
            columns = [array if array.ndim == 1 else column_or_1d(array, warn=not is_frame(y))]
    if len(columns[0]) != frame.rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: X has {frame.rows} "
            f"rows, and y has {len(columns[0])}."
        )
    named = []
    for number, (label, cells) in enumerate(zip(labels, columns, strict=True), 1):
        if not (isinstance(label, str) and label):
            label = "target" + (str(number) if len(columns) > 1 else "")
            while label in frame.names:
                label += "_"
        named.append((label, cells))
    return named, []


def _gaps(cells: NDArray[Any]) -> NDArray[np.bool_]:
    if cells.dtype.kind == "O":
        return np.array([type(cell) is not str and is_gap(cell) for cell in cells.tolist()], bool)
    gaps: NDArray[np.bool_] = cells != cells
    return gaps


def number_column(name: str, cells: NDArray[Any]) -> Column:
    if cells.dtype.kind in "cmM":
        raise ValueError(f"The target {name!r} holds {cells.dtype}, but must be real numbers.")
    if cells.dtype.kind == "O":
        cells = np.where(_gaps(cells), np.nan, cells)
    return from_numpy(name, cells.astype(np.float64))


def label_column(name: str, cells: NDArray[Any]) -> tuple[Column, NDArray[Any]]:
    """The column, and its distinct labels in the order in which a model lists them."""
    present = ~_gaps(cells)
    labels = cells[present]
    if labels.dtype.kind == "O" and not all(isinstance(label, str) for label in labels):
        if any(isinstance(label, str) for label in labels):
            raise ValueError(f"The labels in {name!r} mix text and other types. Make them all one.")
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise ValueError(f"The labels in {name!r} contain infinity.")
    classes, positions = np.unique(labels, return_inverse=True)
    if len(classes) > 0:
        check_classification_targets(np.repeat(classes, 2))
    if classes.dtype.kind in "iuf" and np.abs(classes).max(initial=0) <= _LARGEST_EXACT:
        return number_column(name, cells), classes
    codes = np.full(len(cells), -1, np.int32)
    codes[present] = positions
    texts = [text_of(label) for label in classes.tolist()]
    return Column(name, "category", codes, texts), classes[np.argsort(np.array(texts, object))]


def classes_from_text(texts: list[str], are_numbers: bool) -> NDArray[Any]:
    """As a frame would hold the labels of a model from a file."""
    if are_numbers:
        numbers = np.array(texts, np.float64)
        is_whole = (numbers % 1 == 0).all() and np.abs(numbers).max() <= _LARGEST_EXACT
        return numbers.astype(np.int64) if is_whole else numbers
    if [text.lower() for text in texts] == ["false", "true"]:
        return np.array([False, True])
    return np.array(texts, object)


def grown_classes(earlier: NDArray[Any], given: NDArray[Any], model: _native.Model) -> NDArray[Any]:
    """The labels of a model that went on from one with the `earlier` ones, on rows with `given`."""
    texts = model.facts().get("classes", [])
    if len(texts) <= len(earlier):
        return earlier
    labels = {text_of(label): label for label in [*given.tolist(), *earlier.tolist()]}
    if all(text in labels for text in texts):
        return np.array([labels[text] for text in texts], np.result_type(earlier, given))
    return classes_from_text(texts, model.targets()[0][1] == "number")
