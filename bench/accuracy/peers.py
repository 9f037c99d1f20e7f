"""Other libraries with their defaults, each on one thread."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bench.accuracy.tables import Fit, Table


def inputs(table: Table, fill_gaps: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training and test rows, with text as categories that are numbered alike in both."""
    train = table.train.drop(columns=table.target)
    test = table.test.drop(columns=table.target)
    for name in train.columns:
        if pd.api.types.is_numeric_dtype(train[name]):
            filler = train[name].median() if fill_gaps else np.nan
            train[name], test[name] = (
                rows[name].astype(float).fillna(filler) for rows in (train, test)
            )
        else:
            both = pd.concat([train[name], test[name]]).astype(object)
            both = (both.fillna("(missing)") if fill_gaps else both).astype("category")
            train[name], test[name] = both.iloc[: len(train)], both.iloc[len(train) :]
    train.columns = test.columns = pd.Index([f"x{i}" for i in range(train.shape[1])])
    return train, test


def run(model: Any, table: Table, fill_gaps: bool = True) -> Fit:
    train, test = inputs(table, fill_gaps)
    targets = table.targets()
    start = time.process_time()
    model.fit(train, targets)
    seconds = time.process_time() - start
    predictions = model.predict_proba(test) if table.classifies else model.predict(test)
    return Fit(np.asarray(predictions, dtype=np.float64), seconds)


def scikit_learn(table: Table, seed: int) -> Fit:
    from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = ColumnTransformer(
        [("categories", one_hot, make_column_selector(dtype_include="category"))],
        remainder=StandardScaler(),
    )
    network = (
        MLPClassifier(random_state=seed)
        if table.classifies
        else TransformedTargetRegressor(
            MLPRegressor(random_state=seed), transformer=StandardScaler()
        )
    )
    return run(make_pipeline(encoder, network), table)


def lightgbm(table: Table, seed: int) -> Fit:
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMClassifier if table.classifies else LGBMRegressor
    return run(kind(random_state=seed, n_jobs=1, verbose=-1), table, fill_gaps=False)


def tabkit(family: str, table: Table, seed: int, **settings: int) -> Fit:
    import torch

    # pytabkit decorates functions that it never calls with this, which PyTorch has removed.
    vars(torch.jit).setdefault("script", lambda function: function)
    import pytabkit

    kind = getattr(pytabkit, f"{family}_{'Classifier' if table.classifies else 'Regressor'}")
    return run(kind(random_state=seed, device="cpu", n_threads=1, verbosity=0, **settings), table)


PEERS: dict[str, Callable[[Table, int], Fit]] = {
    "sklearn_mlp": scikit_learn,
    "lightgbm": lightgbm,
    "realmlp_td": partial(tabkit, "RealMLP_TD"),
    "realmlp_td_cv5": partial(tabkit, "RealMLP_TD", n_cv=5),
    "tabm": partial(tabkit, "TabM_D"),
}
