import ast
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd

from moonlet import TabularClassifier

EXAMPLE = Path(__file__).parents[2] / "examples/dask_sweep.py"


def test_a_dask_cluster_predicts_what_one_process_does(customers, tmp_path):
    table = customers.drop(columns="spend")
    rows = table.drop(columns="churn")
    table.to_parquet(tmp_path / "train.parquet")
    (tmp_path / "new").mkdir()
    for i, part in enumerate([rows[:40], rows[:0], rows[40:]]):
        part.to_parquet(tmp_path / f"new/{i}.parquet", index=False)

    command = [sys.executable, EXAMPLE, tmp_path / "train.parquet", "churn"]
    command += [tmp_path / "new", tmp_path / "scored"]
    printed = subprocess.check_output(command, text=True, timeout=300)

    best = ast.literal_eval(re.search(r"\{.*\}", printed)[0])
    expected = TabularClassifier(preset="plain", **best).fit(rows, table.churn).predict(rows)
    scored = pd.read_parquet(tmp_path / "scored").sort_values("customer_id")
    assert list(scored.prediction) == list(expected)
    assert (expected == table.churn).mean() > 0.85
