"""PyTorch and ONNX networks as moonlet models. This module never imports PyTorch."""

import math
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._frames import text_of
from ._tabular import Path, TabularClassifier, TabularRegressor, estimator_of

_Module = tuple[str, str, dict[str, float], dict[str, Any]]


def _modules(module: Any, name: str) -> Iterator[_Module]:
    kind = type(module)
    if not kind.__module__.startswith("torch.nn.modules."):
        why = "is not one of torch.nn's own"
    elif module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module):
        why = "has hooks"
    else:
        why = ""
    if why:
        raise ValueError(
            f"from_torch cannot tell what {kind.__name__} computes, as it {why}. "
            "Export the network with torch.onnx.export, and open that with moonlet.import_model."
        )
    if kind.__name__ == "Sequential":
        for position, child in enumerate(module):
            yield from _modules(child, f"{name}.{position}" if name else str(position))
        return
    settings = {key: float(x) for key, x in vars(module).items() if isinstance(x, int | float)}
    settings["tanh"] = getattr(module, "approximate", None) == "tanh"
    if hasattr(module, "normalized_shape"):
        settings["normalized_size"] = math.prod(module.normalized_shape)
    tensors = {}
    for key, tensor in module.state_dict().items():
        values = tensor.cpu().float().contiguous().numpy()
        tensors[key] = values if kind.__name__ == "Linear" else values.ravel()
    yield name or "0", kind.__name__, settings, tensors


def from_torch(
    sequential: Any,
    task: str | None = None,
    *,
    columns: Sequence[str] = (),
    targets: Sequence[str] = (),
    classes: Sequence[Any] = (),
) -> TabularClassifier | TabularRegressor:
    """Convert an `nn.Sequential`, as it computes in evaluation mode.

    `task` is "classify", "multilabel" or "regress". Without it, `classes` or a last softmax or
    sigmoid makes a classifier, and any other network gives its outputs as they are. `columns`,
    `targets` and `classes` name the inputs and outputs, in order.
    """
    modules = list(_modules(sequential, ""))
    options, labels = _options(task, columns, targets, classes)
    return estimator_of(_native.model_of_modules(modules, options), labels)


def import_model(
    path: Path,
    task: str | None = None,
    *,
    activation: str | Sequence[str] = (),
    columns: Sequence[str] = (),
    targets: Sequence[str] = (),
    classes: Sequence[Any] = (),
) -> TabularClassifier | TabularRegressor:
    """Open an ".onnx" file or a ".safetensors" state dict, as `moonlet import` does.

    A state dict needs `activation`: one name for all hidden layers, or one for each place. The
    other arguments are `from_torch`'s. The estimator's `notes_` say what was assumed.
    """
    os.stat(path)  # For FileNotFoundError and its kin.
    activations = [activation] if isinstance(activation, str) else list(activation)
    options, labels = _options(task, columns, targets, classes)
    model, notes = _native.model_of_file(os.fsencode(path), activations, options)
    estimator = estimator_of(model, labels)
    estimator.notes_ = notes
    return estimator


def _options(
    task: str | None, columns: Sequence[str], targets: Sequence[str], classes: Sequence[Any]
) -> tuple[_native.ImportOptions, NDArray[Any] | None]:
    """And the classes, if any are given, with their own type."""
    labels = np.asarray(classes)
    texts = [text_of(label) for label in labels.tolist()]
    options = _native.ImportOptions(task, list(columns), list(targets), texts)
    return options, labels if texts else None
