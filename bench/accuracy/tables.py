"""Finds tables in folders, and scores predictions on their test rows."""

import json
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MOST_NUMBERED_CLASSES = 20
# So that one class which a library never saw does not decide its log loss.
SMALLEST_PROBABILITY = 1e-7


@dataclass(frozen=True)
class Fit:
    """Predictions for the test rows: values, or a probability for each of `Table.classes`."""

    predictions: NDArray[np.float64]
    seconds: float


@dataclass
class Table:
    """NAME.train.csv and NAME.test.csv, perhaps gzipped, each with a header and the target last."""

    name: str
    train_path: Path
    test_path: Path
    about: dict[str, Any]
    """Its entry in the folder's tables.json or scores.json, of which every field may be absent:
    `task`, and for the peers `date_columns`, `text_columns` and earlier scores under `peers`."""

    @cached_property
    def key(self) -> str:
        """Tells apart tables that share a name, and versions of one table."""
        checksum = zlib.crc32(self.train_path.read_bytes() + self.test_path.read_bytes())
        return f"{self.name}-{checksum:08x}"

    @cached_property
    def train(self) -> pd.DataFrame:
        return read(self.train_path)

    @cached_property
    def test(self) -> pd.DataFrame:
        return read(self.test_path)

    @property
    def target(self) -> str:
        return str(self.train.columns[-1])

    @cached_property
    def classifies(self) -> bool:
        if "task" in self.about:
            return bool(self.about["task"] != "regression")
        target = self.train[self.target]
        if not pd.api.types.is_numeric_dtype(target) or target.nunique() == 2:
            return True
        return bool(target.nunique() <= MOST_NUMBERED_CLASSES and (target % 1 == 0).all())

    @cached_property
    def classes(self) -> list[str]:
        return sorted(set(labels(self.train_path)))

    def targets(self) -> NDArray[Any]:
        """The training rows' values, or their positions in `classes`."""
        if self.classifies:
            return np.asarray(pd.Index(self.classes).get_indexer(labels(self.train_path)))
        return np.asarray(self.train[self.target], dtype=np.float64)

    def score(self, fit: Fit) -> dict[str, float]:
        if not self.classifies:
            misses = fit.predictions - self.test[self.target].to_numpy()
            return {"rmse": float(np.sqrt(np.mean(misses**2))), "seconds": fit.seconds}
        truth = pd.Index(self.classes).get_indexer(labels(self.test_path))
        likelihoods = np.where(truth < 0, 0, fit.predictions[np.arange(len(truth)), truth])
        return {
            "error": float(np.mean(fit.predictions.argmax(axis=1) != truth)),
            "log_loss": float(-np.mean(np.log(np.maximum(likelihoods, SMALLEST_PROBABILITY)))),
            "seconds": fit.seconds,
        }


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, keep_default_na=False, na_values=[""], low_memory=False)


def labels(path: Path) -> "pd.Series[str]":
    return pd.read_csv(path, dtype=str, keep_default_na=False).iloc[:, -1]


def descriptions(folder: Path) -> Any:
    if (folder / "tables.json").exists():
        return json.loads((folder / "tables.json").read_text())
    if (folder / "scores.json").exists():
        return json.loads((folder / "scores.json").read_text())["tables"]
    return {}


def find_tables(folders: list[Path]) -> list[Table]:
    """Smallest first, so that a run that is cut short has covered the most tables."""
    tables = []
    for folder in folders:
        about = descriptions(folder)
        paths = sorted([*folder.glob("*.train.csv"), *folder.glob("*.train.csv.gz")])
        if not paths:
            raise SystemExit(f"{folder} holds no NAME.train.csv")
        for path in paths:
            name, _, ending = path.name.rpartition(".train.")
            test_path = folder / f"{name}.test.{ending}"
            if not test_path.exists():
                raise SystemExit(f"{path} has no {test_path.name} beside it")
            tables.append(Table(name, path, test_path, about.get(name, {})))
    return sorted(tables, key=lambda table: len(table.train))
