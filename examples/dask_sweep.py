"""Searches hyperparameters on a Dask cluster, and then scores a partitioned table there."""

import argparse
from typing import Any

import dask
import dask.dataframe as dd
import joblib
import pandas as pd
from distributed import Client, LocalCluster
from sklearn.model_selection import GridSearchCV

from moonlet import TabularClassifier

GRID = {"hidden": [(4,), (64, 32)], "lr": [0.001, 0.01]}


def search(table: pd.DataFrame, target: str) -> GridSearchCV:
    """Each fit is one task, on one thread: Dask fills the cores."""
    model = TabularClassifier(preset="plain", n_jobs=1, verbose=False)
    grid = GridSearchCV(model, GRID, scoring="neg_log_loss", cv=3, n_jobs=-1, error_score="raise")
    with joblib.parallel_config(backend="dask"):
        return grid.fit(table.drop(columns=target), table[target])


def with_predictions(rows: pd.DataFrame, model: TabularClassifier) -> pd.DataFrame:
    labels: Any = model.predict(rows) if len(rows) else []
    return rows.assign(prediction=pd.array(labels, dtype="string"))


def score(table: Any, model: TabularClassifier) -> Any:
    """The model travels to each worker once, and the rows stay where they are."""
    shape = with_predictions(table.head(0), model)
    return table.map_partitions(with_predictions, dask.delayed(model), meta=shape)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", help="Parquet rows to learn from, which fit in memory")
    parser.add_argument("target", help="their column of classes")
    parser.add_argument("new", help="a folder of Parquet files to score")
    parser.add_argument("output", help="a folder for those rows with their predictions")
    parser.add_argument("--scheduler", help="its address (default: two workers on this machine)")
    arguments = parser.parse_args()
    cluster = arguments.scheduler or LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with Client(cluster):
        best = search(pd.read_parquet(arguments.train), arguments.target)
        print(f"Best: {best.best_params_}, with a log loss of {-best.best_score_:.4f}")
        score(dd.read_parquet(arguments.new), best.best_estimator_).to_parquet(arguments.output)
    if not arguments.scheduler:
        cluster.close()


if __name__ == "__main__":
    main()
