"""moonlet's presets, through the command that users run."""

import os
import resource
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from bench.accuracy.tables import Fit, Table


def command() -> Path:
    return Path(os.environ["MOONLET_COMMAND"])


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def moonlet(*arguments: object) -> None:
    done = subprocess.run(
        [command(), *map(str, arguments)], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(done.stderr.strip())


def fit(preset: str, table: Table, seed: int) -> Fit:
    """The time is that of the whole `train` command, from reading the file to saving the model."""
    task = "classify" if table.classifies else "regress"
    with tempfile.TemporaryDirectory() as folder:
        model, output = Path(folder, "model.moonlet"), Path(folder, "predictions.csv")
        start = children_seconds()
        options = [f"--preset={preset}", f"--task={task}", f"--seed={seed}", "--threads=1"]
        moonlet("train", table.train_path, "-o", model, *options)
        seconds = children_seconds() - start
        moonlet("predict", model, table.test_path, "-o", output, *["--proba"] * table.classifies)
        columns = [f"p_{label}" for label in table.classes] if table.classifies else table.target
        return Fit(pd.read_csv(output)[columns].to_numpy(dtype=np.float64), seconds)


PRESETS: dict[str, Callable[[Table, int], Fit]] = {
    name: partial(fit, name) for name in ("plain", "fast", "tuned", "best")
}
