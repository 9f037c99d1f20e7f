"""Did a library compute or learn the right thing? The judge is NumPy in double precision."""

from collections.abc import Callable

import numpy as np

from .case import Array, Case

LARGEST_ERROR = 1e-4  # of a prediction, relative to the largest output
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
        for index, (weights, bias) in enumerate(case.layers()):
            values = (_ACTIVATIONS[w.activation](values) if index else values) @ weights + bias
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
            return score <= LARGEST_ERROR and (peer_score or 0) <= LARGEST_ERROR
        if peer_score is None:
            return score < self.initial_loss
        return abs(score - peer_score) <= LOSS_SPREAD * abs(self.initial_loss - peer_score)

    def _loss(self, outputs: Array) -> float:
        if self._workload.loss == "mse":
            return float(np.mean((outputs - self._targets) ** 2))
        chosen = outputs[np.arange(len(outputs)), self._targets]
        return float(np.mean(np.logaddexp.reduce(outputs, axis=1) - chosen))
