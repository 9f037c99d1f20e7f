from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from ._frames import Rows
from ._progress import ProgressBar
from ._tabular import ExportReport

__version__: str

class Error(ValueError): ...
class Diverged(Error): ...

def simd_target() -> str: ...

# Values, their columns, the rows' starts, and the width.
SparseParts: TypeAlias = tuple[NDArray[np.float32], NDArray[np.int32], NDArray[np.int64], int]

ACTIVATIONS: list[str]
# The forms of a network's prediction.
VALUES: int
PROBABILITIES: int
CLASSES: int

class FitOutcome(TypedDict):
    iterations: int
    out_of_iterations: bool
    out_of_evaluations: bool
    losses: list[float]
    scores: list[float]
    progress: dict[str, Any]  # For the next call of fit.
    interruption: BaseException | None  # What a signal's handler raised.

class Network:
    def __init__(self, sizes: list[int], activation: str, out_activation: str, /) -> None: ...
    def parameters(self) -> NDArray[np.float32]: ...
    # Both give None unless the input fits as it is, and it and the outputs are finite.
    def predict(self, X: object, form: int, threads: int, /) -> NDArray[Any] | None: ...
    def predict_sparse(
        self, X: SparseParts, as_float64: bool, form: int, threads: int, /
    ) -> NDArray[Any] | None: ...
    def fit(
        self,
        X: NDArray[np.float32] | SparseParts,
        targets: NDArray[np.int32] | NDArray[np.float32],
        weights: NDArray[np.float32] | None,
        training_and_validation_rows: tuple[NDArray[np.int32], NDArray[np.int32]] | None,
        settings: dict[str, Any],
        progress: dict[str, Any],
        /,
    ) -> FitOutcome: ...

class FeedForward:
    @staticmethod
    def make(
        width: int,
        hidden: int,
        activation: str,
        gated: bool,
        bias: bool,
        norm: str,
        norm_after: bool,
        epsilon: float,
        residual: bool,
        seed: int,
        /,
    ) -> FeedForward: ...
    @staticmethod
    def load(
        path: bytes,
        prefix: str,
        activation: str | None,
        weights: str,
        norm: bool,
        residual: bool,
        epsilon: float | None,
        /,
    ) -> FeedForward: ...
    def settings(self) -> dict[str, Any]: ...
    def width(self) -> int: ...
    def weight_type(self) -> str: ...
    def parameter_count(self) -> int: ...
    def parameter_bytes(self) -> int: ...
    def parameters(self) -> NDArray[np.float32]: ...
    def layout(self) -> list[tuple[str, int, int, int]]: ...  # Name, offset, rows and columns.
    def converted(self, weights: str, /) -> FeedForward: ...
    def predict(self, x: NDArray[np.float32], threads: int, /) -> NDArray[np.float32]: ...
    def gradients(
        self, x: NDArray[np.float32], grad_output: NDArray[np.float32], /
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]: ...
    def fit(
        self,
        x: NDArray[np.float32],
        y: NDArray[np.float32],
        epochs: int,
        batch_size: int,
        learning_rate: float,
        seed: int,
        threads: int,
        /,
    ) -> list[float]: ...

def all_finite(values: NDArray[np.float32], threads: int, /) -> bool: ...
def holds_these(candidate: object, items: tuple[object, ...], /) -> bool: ...

# The name, the name of its value or "" for a switch, whether it repeats, and the help.
FIT_OPTIONS: list[tuple[str, str, bool, str]]
READ_OPTIONS: list[tuple[str, str, bool, str]]

class Model:
    @staticmethod
    def load(path: bytes, /) -> Model: ...
    def save(self, path: bytes, /) -> None: ...
    def export(self, path: bytes, name: str, calibration: Rows | None, /) -> ExportReport: ...
    def report(
        self,
        path: bytes,
        rows: Rows,
        weight: str | None,
        importance_rows: int | None,
        threads: int,
        /,
    ) -> None: ...
    def targets(self) -> list[tuple[str, str]]: ...  # Names and types.
    def facts(self) -> dict[str, Any]: ...
    def summary_json(self) -> str: ...
    def summary_text(self) -> str: ...
    def jacobian(self, rows: Rows, /) -> tuple[NDArray[np.float64], list[str]]: ...
    def choose(self, probabilities: NDArray[np.float64], /) -> NDArray[np.int64]: ...
    def intervals(
        self, predictions: NDArray[np.float64], coverage: float, /
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
    def evaluate_json(
        self, rows: Rows, weight: str | None, importance_rows: int | None, threads: int, /
    ) -> str: ...

class ImportOptions:
    def __init__(
        self, task: str | None, columns: list[str], targets: list[str], classes: list[str], /
    ) -> None: ...

# Both also say whether all rows were usual. If not, unusual_rows raises or gives the notes.
def predict_frame(
    model: Model, rows: Rows, threads: int, /
) -> tuple[NDArray[np.float64], bool]: ...
def predict_array(
    model: Model, X: object, positions: list[int], threads: int, /
) -> tuple[NDArray[np.float64], bool] | None: ...
def unusual_rows(model: Model, rows: Rows, /) -> list[str]: ...
def find_names(names: list[str], wanted: list[str], /) -> list[int]: ...
def fit_model(
    rows: Rows,
    validation: Rows | None,
    start_from: Model | None,
    fit_options: list[tuple[str, str]],
    read_options: list[tuple[str, str]],
    kept_columns: list[str],
    checkpoint: bytes | None,
    checkpoint_every: float | None,
    bar: ProgressBar,
    /,
) -> Model: ...
def model_of_modules(
    modules: list[tuple[str, str, dict[str, float], dict[str, Any]]],
    options: ImportOptions,
    /,
) -> Model: ...
def model_of_file(
    path: bytes, activations: list[str], options: ImportOptions, /
) -> tuple[Model, list[str]]: ...
def model_of_network(
    network: Network,
    columns: list[str],
    centers: list[float],
    scales: list[float],
    task: str,
    targets: list[str],
    classes: list[str],
    classes_are_numbers: bool,
    /,
) -> Model: ...
