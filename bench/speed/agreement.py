"""Did a library compute or learn the right thing? The judge is NumPy in double precision."""

from collections.abc import Callable

import numpy as np

from .case import Array, Case, forward

# Of a prediction, relative to the largest output.
LARGEST_ERROR = {"float32": 1e-4, "bfloat16": 1e-2, "int8": 5e-2}
LOSS_SPREAD = 0.1  # between two libraries, as a share of the loss's fall: their shuffles differ

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "gelu": lambda x: x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x))),
}


class Judge:
    def __init__(self, case: Case) -> None:
        self._workload = w = case.workload
        self._targets = case.targets()[: w.checked_rows]
        values = case.inputs(w.checked_rows).astype(np.float64)
        values = forward(w, _ACTIVATIONS[w.activation], case.layers(), values)
        self._expected = values
        self.initial_loss = self._loss(values)

    def score(self, outputs: Array) -> float:
        """The loss after training, or the error of inference."""
        outputs = outputs.astype(np.float64).reshape(self._expected.shape)
        if self._workload.trains:
            return self._loss(outputs)
        return float(np.abs(outputs - self._expected).max() / np.abs(self._expected).max())

    def agrees(self, score: float, peer_score: float | None) -> bool:
        if not self._workload.trains:
            return all(e <= LARGEST_ERROR[self._workload.weights] for e in (score, peer_score or 0))
        if peer_score is None:
            return score < self.initial_loss
        return abs(score - peer_score) <= LOSS_SPREAD * abs(self.initial_loss - peer_score)

    def _loss(self, outputs: Array) -> float:
        if self._workload.loss == "mse":
            return float(np.mean((outputs - self._targets) ** 2))
        chosen = outputs[np.arange(len(outputs)), self._targets]
        return float(np.mean(np.logaddexp.reduce(outputs, axis=1) - chosen))
