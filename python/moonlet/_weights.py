"""scikit-learn's `coefs_` and `intercepts_`, as views of a native network's parameters."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native

_NATIVE_NAMES = {"identity": "linear", "logistic": "sigmoid"}
HIDDEN_ACTIVATIONS = (set(_native.ACTIVATIONS) - {"softmax", "exp"}) | _NATIVE_NAMES.keys()


class Weights:
    def __init__(self, sizes: Sequence[int], activation: str, out_activation: str) -> None:
        self.sizes = [int(size) for size in sizes]
        self.activation = activation
        if max(self.sizes) >= 2**31:
            raise ValueError(f"A layer can have fewer than 2**31 units, got sizes {self.sizes}.")
        self.native = _native.Network(
            self.sizes,
            _NATIVE_NAMES.get(activation, activation),
            _NATIVE_NAMES.get(out_activation, out_activation),
        )
        rest = self.native.parameters()
        coefs, intercepts = [], []
        for inputs, outputs in pairwise(self.sizes):
            coefs.append(rest[: inputs * outputs].reshape(inputs, outputs))
            intercepts.append(rest[inputs * outputs : (inputs + 1) * outputs])
            rest = rest[(inputs + 1) * outputs :]
        self.coefs: tuple[NDArray[np.float32], ...] = tuple(coefs)
        self.intercepts: tuple[NDArray[np.float32], ...] = tuple(intercepts)

    @classmethod
    def copy_of(cls, estimator: Any) -> "Weights":
        """From a fitted MLP, ours or scikit-learn's."""
        given = [np.asarray(array) for array in (*estimator.coefs_, *estimator.intercepts_)]
        shapes = [array.shape for array in given]
        matrices = shapes[: len(estimator.coefs_)]
        sizes = [shape[0] for shape in matrices if shape] + list(shapes[-1] if shapes else ())
        if not matrices or shapes != [*pairwise(sizes), *((size,) for size in sizes[1:])]:
            raise ValueError(f"The shapes of coefs_ and intercepts_ do not fit together: {shapes}.")
        weights = cls(sizes, estimator.activation, estimator.out_activation_)
        for view, array in zip(weights.coefs + weights.intercepts, given, strict=True):
            view[...] = array
        return weights

    def without_last_activation(self) -> "Weights":
        copy = Weights(self.sizes, self.activation, "identity")
        copy.native.parameters()[...] = self.native.parameters()
        return copy

    def draw(self, random: np.random.RandomState) -> None:
        """Glorot's rule, in scikit-learn's order, so that one random_state starts both alike."""
        gain = 2.0 if self.activation in ("logistic", "sigmoid") else 6.0
        for coefs, intercepts in zip(self.coefs, self.intercepts, strict=True):
            bound = np.sqrt(gain / sum(coefs.shape))
            coefs[...] = random.uniform(-bound, bound, coefs.shape)
            intercepts[...] = random.uniform(-bound, bound, intercepts.shape)
