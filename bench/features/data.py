"""Seeded rows. Their targets follow a smooth function of the inputs, with noise."""

import functools
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse


def numbers(rows: int, columns: int) -> Any:
    return np.random.default_rng(0).standard_normal((rows, columns), np.float32)


def sparse_numbers(rows: int, columns: int, per_row: int) -> Any:
    random = np.random.default_rng(0)
    places = np.sort(random.integers(columns, size=(rows, per_row), dtype=np.int32)).ravel()
    starts = np.arange(rows + 1, dtype=np.int32) * per_row
    return scipy.sparse.csr_array((numbers(rows, per_row).ravel(), places, starts), (rows, columns))


def signal(X: Any, outputs: int) -> Any:
    random = np.random.default_rng(1)
    sums = X @ random.standard_normal((X.shape[1], outputs), np.float32)
    sums /= sums.std()
    return sums + np.sin(2 * sums[:, ::-1]) + 0.1 * random.standard_normal(sums.shape, np.float32)


def targets(X: Any, kind: str, outputs: int) -> Any:
    values = signal(X, outputs)
    if kind == "classes":
        return values.argmax(axis=1).astype(np.int32)
    if kind == "labels":
        return (values > 0.5).astype(np.int32)
    if kind == "counts":
        values = np.random.default_rng(2).poisson(np.exp(values / 2)).astype(np.float32)
    return values[:, 0] if outputs == 1 else values


@functools.cache
def table(rows: int, columns: int, texts: int = 0, classes: int = 3) -> pd.DataFrame:
    """The target `y` comes last, and depends on the first 12 columns. `texts` of them are words.

    Tables that differ only in their rows follow one rule, and share no row.
    """
    X = np.random.default_rng(rows).standard_normal((rows, columns), np.float32).round(3)
    frame = pd.DataFrame(X, columns=[f"x{i}" for i in range(columns)])
    for i, name in enumerate(frame.columns[:texts]):
        levels = 4 * 3**i
        words = np.array([f"{name}_{level}" for level in range(levels)])
        frame[name] = words[np.clip((X[:, i] + 2) / 4 * levels, 0, levels - 1).astype(int)]
    frame["y"] = targets(X[:, :12], "classes", classes)
    return frame
