"""Fast multilayer perceptrons, with scikit-learn's interface.

`MLPClassifier` and `MLPRegressor` stand in for scikit-learn's classes of those names.
`TabularClassifier` and `TabularRegressor` learn from raw data frames, as `moonlet train` does.
`FeedForward` is a transformer's MLP, which loads from Hugging Face checkpoints.
"""

from ._convert import from_sklearn
from ._feed_forward import FeedForward
from ._import import from_torch, import_model
from ._mlp import MLPClassifier, MLPRegressor
from ._native import __version__, simd_target
from ._tabular import LeftOutWarning, TabularClassifier, TabularRegressor, UnusualRowsWarning, load

__all__ = [
    "FeedForward",
    "LeftOutWarning",
    "MLPClassifier",
    "MLPRegressor",
    "TabularClassifier",
    "TabularRegressor",
    "UnusualRowsWarning",
    "__version__",
    "from_sklearn",
    "from_torch",
    "import_model",
    "load",
    "simd_target",
]

# Pickles then name the public module, and survive a change to the private ones.
for _public in (FeedForward, MLPClassifier, MLPRegressor, TabularClassifier, TabularRegressor):
    _public.__module__ = __name__
