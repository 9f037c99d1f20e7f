"""A workload's rows and initial weights as files, so that every library starts from the same."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .workloads import LEARNING_RATE, Workload

Array = NDArray[Any]
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist


@dataclass(frozen=True)
class Case:
    """native/harness.hpp reads the same files."""

    workload: Workload
    folder: Path

    def write(self) -> None:
        w = self.workload
        inputs, targets = _fashion_mnist() if w.dataset == "fashion-mnist" else _random_rows(w)
        inputs.tofile(self.folder / "inputs")
        targets.tofile(self.folder / "targets")
        _glorot_parameters(w).tofile(self.folder / "parameters")
        fields = (w.rows, w.batch, w.activation, w.loss, LEARNING_RATE)
        fields_and_dims = (
            *fields,
            w.checked_epochs,
            w.checked_rows,
            w.weights,
            int(w.gated),
            *w.dims,
        )
        (self.folder / "shape").write_text(" ".join(map(str, fields_and_dims)))

    def inputs(self, rows: int | None = None) -> Array:
        width = self.workload.dims[0]
        count = (rows or self.workload.rows) * width
        return np.fromfile(self.folder / "inputs", np.float32, count).reshape(-1, width)

    def targets(self) -> Array:
        if self.workload.loss == "mse":
            return np.fromfile(self.folder / "targets", np.float32).reshape(self.workload.rows, -1)
        return np.fromfile(self.folder / "targets", np.int32)

    def layers(self) -> list[tuple[Array, Array]]:
        """Each layer's weights[in, out] and bias[out]."""
        with (self.folder / "parameters").open("rb") as file:
            return [
                (
                    np.fromfile(file, np.float32, n_in * n_out).reshape(n_in, n_out),
                    np.fromfile(file, np.float32, n_out),
                )
                for n_in, n_out in self.workload.shapes
            ]

    @property
    def outputs_path(self) -> Path:
        """Where a library leaves its raw outputs for the checked rows."""
        return self.folder / "outputs"


def forward(w: Workload, activation: Callable[[Any], Any], layers: Any, x: Any) -> Any:
    """The network, on NumPy's or JAX's arrays."""
    if w.gated:
        gate, up = (x @ weights + bias for weights, bias in layers[:2])
        x = activation(gate) * up
    else:
        for weights, bias in layers[:-1]:
            x = activation(x @ weights + bias)
    return x @ layers[-1][0] + layers[-1][1]


def _fashion_mnist() -> tuple[Array, Array]:
    def read(name: str, header: int) -> Array:
        raw = gzip.decompress((FASHION_MNIST / f"train-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(raw, np.uint8, offset=header)

    return read("images-idx3", 16) / np.float32(255), read("labels-idx1", 8).astype(np.int32)


def _random_rows(w: Workload) -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((w.rows, w.dims[0]), dtype=np.float32)
    teacher = rng.standard_normal((w.dims[0], w.dims[-1]), dtype=np.float32)
    values = np.sin(inputs @ teacher / w.dims[0] ** 0.5)
    return inputs, values if w.loss == "mse" else values.argmax(axis=1).astype(np.int32)


def _glorot_parameters(w: Workload) -> Array:
    rng = np.random.default_rng(1)
    parts = []
    for n_in, n_out in w.shapes:
        weights = (rng.random(n_in * n_out, dtype=np.float32) - 0.5) * (24 / (n_in + n_out)) ** 0.5
        # Training starts from the usual zero bias. For inference, zeros would hide a dropped one.
        bias = np.zeros(n_out) if w.trains else rng.uniform(-0.1, 0.1, n_out)
        parts += [weights, bias.astype(np.float32)]
    return np.concatenate(parts)
