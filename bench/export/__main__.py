"""Scores exported C on test rows: the float header against the library, and int8 against float.

A table is NAME.train.csv and NAME.test.csv, with the target last and no dates. The training rows
are also the calibration rows.
"""

import argparse
import ast
import ctypes
import io
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bench.accuracy.tables import Fit, Table, find_tables

LITERAL = r'"(?:[^"\\]|\\.)*"'
WRAPPER = """#include "net.h"
void predict(const float* in, float* out, long rows) {
  for (long r = 0; r < rows; ++r) net_predict(in + r * NET_INPUTS, out + r * NET_OUTPUTS);
}
"""


def moonlet(*arguments: object) -> str:
    command = [os.environ["MOONLET_COMMAND"], *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return done.stdout


def texts_after(header: str, marker: str) -> list[str]:
    """The string literals from the end of the line with `marker` to the end of its list."""
    listing = header.partition(marker)[2].partition("\n")[2].partition("\n};")[0]
    return [ast.literal_eval("b" + text).decode() for text in re.findall(LITERAL, listing)]


def raw_rows(header: str, table: Table) -> NDArray[np.float32]:
    if "LESS ITS ORIGIN" in header:
        raise SystemExit(f"{table.name} has a column with an origin, such as a date")
    cells = pd.read_csv(table.test_path, dtype=str, keep_default_na=False, na_values=[""])
    columns = []
    for name in texts_after(header, "The positions in in[]"):
        column = cells[name]
        if categories := texts_after(header, f'The values of "{name}"'):
            codes = pd.Index(categories).get_indexer(column.str.strip())
            columns.append(np.where(column.isna(), np.nan, codes))
        else:
            columns.append(column.to_numpy(dtype=float))
    return np.ascontiguousarray(np.transpose(columns), dtype=np.float32)


def predict_in_c(table: Table, model: Path, *options: object) -> pd.DataFrame:
    """The header's outputs for the test rows, under its labels."""
    folder = Path(tempfile.mkdtemp(dir=model.parent))
    moonlet("export", model, "-o", folder / "net.h", *options)
    (folder / "net.c").write_text(WRAPPER)
    compiler = [os.environ.get("CC", "cc"), "-std=c99", "-O2", "-shared", "-fPIC"]
    subprocess.run([*compiler, "net.c", "-lm", "-o", "net.so"], cwd=folder, check=True)
    header = (folder / "net.h").read_text()
    rows, labels = raw_rows(header, table), texts_after(header, "net_labels[")
    out = np.empty((len(rows), len(labels)), np.float32)
    ctypes.CDLL(str(folder / "net.so")).predict(rows.ctypes, out.ctypes, ctypes.c_long(len(rows)))
    return pd.DataFrame(out.astype(float), columns=labels)


def score(table: Table, outputs: pd.DataFrame) -> float:
    if table.classifies:
        return 100 - 100 * table.score(Fit(outputs[table.classes].to_numpy(), 0))["error"]
    return table.score(Fit(outputs.to_numpy()[:, 0], 0))["rmse"]


def measure(table: Table, preset: str, seed: int, folder: Path) -> list[str]:
    model = folder / "model"
    task = "classify" if table.classifies else "regress"
    moonlet(
        "train", table.train_path, "-o", model, "--preset", preset, "--task", task, "--seed", seed
    )
    floats = predict_in_c(table, model)
    text = moonlet("predict", model, table.test_path, *(["--proba"] if table.classifies else []))
    wanted = pd.read_csv(io.StringIO(text)).iloc[:, -floats.shape[1] :].to_numpy()
    error = np.max(np.abs(floats.to_numpy() - wanted) / np.maximum(1, np.abs(wanted)))
    exact = score(table, floats)
    row = [table.name, f"{error:.0e}", "accuracy" if table.classifies else "RMSE", f"{exact:.5g}"]
    if preset != "plain":
        return [*row, "", "", ""]
    integers = predict_in_c(table, model, "--int8", "--calibrate", table.train_path)
    rounded = score(table, integers)
    changed = (integers.idxmax(axis=1) != floats.idxmax(axis=1)).mean()
    loss = f"{exact - rounded:.2f} points" if table.classifies else f"{rounded / exact - 1:.2%}"
    return [*row, f"{rounded:.5g}", loss, f"{changed:.2%}" if table.classifies else ""]


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run bench export", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--preset", default="plain", help="only plain has an int8 form")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print("| Table | Largest error of float C | Score | Float | int8 | Loss | Labels changed |")
    print("|---" * 7 + "|")
    for table in find_tables(arguments.folders):
        with tempfile.TemporaryDirectory() as folder:
            row = measure(table, arguments.preset, arguments.seed, Path(folder))
        print(f"| {' | '.join(row)} |", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
