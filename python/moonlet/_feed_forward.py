"""A transformer's feed-forward block."""

from __future__ import annotations

import os
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._threads import thread_count

Floats = NDArray[np.float32]
WeightType = Literal["float32", "bfloat16", "int8"]


class FeedForward:
    """`down(f(up(x)))`, or `down(f(gate(x)) * up(x))` if `gated`, with random weights.

    `gated` with "silu" is SwiGLU, and with "gelu" it is GeGLU. With `norm` and `residual` the block
    gives `x + mlp(norm(x))`, or `norm(x + mlp(x))` if `norm_after`.
    """

    def __init__(
        self,
        width: int,
        hidden: int,
        *,
        activation: str = "gelu",
        gated: bool = False,
        bias: bool = True,
        norm: Literal["layer", "rms"] | None = None,
        norm_after: bool = False,
        epsilon: float = 1e-5,
        residual: bool = False,
        seed: int = 0,
    ) -> None:
        form = norm or "none"
        self._block = _native.FeedForward.make(
            width, hidden, activation, gated, bias, form, norm_after, epsilon, residual, seed
        )

    @classmethod
    def from_safetensors(
        cls,
        path: str | os.PathLike[str],
        prefix: str,
        *,
        activation: str | None = None,
        weights: WeightType = "float32",
        norm: bool = False,
        residual: bool = False,
        epsilon: float | None = None,
    ) -> FeedForward:
        """One block of a GPT-2, BERT or Llama checkpoint, such as the prefix "h.0.mlp".

        `path` is a .safetensors file, an .index.json or their folder. `activation` and `epsilon`
        default to those in the config.json beside it. `norm` also loads the layer's norm.
        """
        file = os.fsencode(path)
        return cls._around(
            _native.FeedForward.load(file, prefix, activation, weights, norm, residual, epsilon)
        )

    def __call__(self, x: ArrayLike, *, n_jobs: int | None = None) -> Floats:
        """The block's outputs, in the shape of `x`, whose last axis is the width."""
        values = np.asarray(x)
        return self._block.predict(self._rows(values), thread_count(n_jobs)).reshape(values.shape)

    def with_weights(self, weights: WeightType) -> FeedForward:
        """A copy of this float32 block, with its weights rounded to that type."""
        return self._around(self._block.converted(weights))

    def fit(
        self,
        x: ArrayLike,
        y: ArrayLike,
        *,
        epochs: int = 10,
        batch_size: int = 128,
        learning_rate: float = 1e-3,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> list[float]:
        """Trains on from the present weights, by Adam. Returns each epoch's mean squared error."""
        rows, targets = self._paired_rows(x, y)
        threads = thread_count(n_jobs)
        return self._block.fit(rows, targets, epochs, batch_size, learning_rate, seed, threads)

    def gradients(self, x: ArrayLike, grad_output: ArrayLike) -> tuple[Floats, dict[str, Floats]]:
        """A loss's gradients for `x` and for `parameters()`, given the one for the outputs."""
        of_input, of_parameters = self._block.gradients(*self._paired_rows(x, grad_output))
        return of_input.reshape(np.shape(x)), self._named(of_parameters)

    def parameters(self) -> dict[str, Floats]:
        """Writable views, such as "up.weight", which is [inputs, outputs], and "norm.scale"."""
        return self._named(self._block.parameters())

    @property
    def weights(self) -> str:
        """The type of the weights."""
        return self._block.weight_type()

    @property
    def parameter_count(self) -> int:
        return self._block.parameter_count()

    @property
    def nbytes(self) -> int:
        """The memory that the parameters take."""
        return self._block.parameter_bytes()

    def __repr__(self) -> str:
        settings = self._block.settings() | {"weights": self.weights}
        settings["epsilon"] = float(f"{settings['epsilon']:g}")
        return f"FeedForward({', '.join(f'{key}={value!r}' for key, value in settings.items())})"

    def __getstate__(self) -> dict[str, Any]:
        return {"settings": self._block.settings(), "parameters": self.parameters()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._block = FeedForward(**state["settings"])._block
        for name, values in self.parameters().items():
            values[...] = state["parameters"][name]

    @classmethod
    def _around(cls, block: _native.FeedForward) -> FeedForward:
        wrapper = cls.__new__(cls)
        wrapper._block = block
        return wrapper

    def _rows(self, values: NDArray[Any]) -> Floats:
        width = self._block.width()
        if values.shape[-1:] != (width,):
            raise ValueError(
                f"The last axis must have {width} values; the shape is {values.shape}."
            )
        floats = values.astype(np.float32, casting="same_kind", copy=False)
        return np.require(floats, requirements=["C", "A"]).reshape(-1, width)

    def _paired_rows(self, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        if np.shape(x) != np.shape(y):
            raise ValueError(f"The shapes must be equal, but are {np.shape(x)} and {np.shape(y)}.")
        return self._rows(np.asarray(x)), self._rows(np.asarray(y))

    def _named(self, flat: Floats) -> dict[str, Floats]:
        return {
            name: flat[start : start + rows * cols].reshape(
                (rows, cols) if name.endswith("weight") else (cols,)
            )
            for name, start, rows, cols in self._block.layout()
        }
