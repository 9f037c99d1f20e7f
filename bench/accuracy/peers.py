"""Other libraries with their defaults, each on one thread."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bench.accuracy.tables import Fit, Table


def split_dates(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """The inputs, with each date as the numbers that a careful user would make of it."""
    rows = rows.drop(columns=table.target)
    for name in table.about.get("date_columns", []):
        times = pd.to_datetime(rows.pop(name))
        rows[f"{name}: seconds"] = (times - pd.Timestamp("1970")).dt.total_seconds()
        rows[f"{name}: month"] = times.dt.month
        rows[f"{name}: weekday"] = times.dt.weekday
        rows[f"{name}: hour"] = times.dt.hour
    return rows


def inputs(table: Table, fill_gaps: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training and test rows. Free text stays text, and other words become categories."""
    train, test = split_dates(table, table.train), split_dates(table, table.test)
    for name in train.columns:
        if pd.api.types.is_numeric_dtype(train[name]):
            filler = train[name].median() if fill_gaps else np.nan
            train[name], test[name] = (
                rows[name].astype(float).fillna(filler) for rows in (train, test)
            )
        else:
            both = pd.concat([train[name], test[name]]).astype(object).fillna("").astype(str)
            if name not in table.about.get("text_columns", []):
                both = both.astype("category")
            train[name], test[name] = both.iloc[: len(train)], both.iloc[len(train) :]
    return train, test


def with_texts_encoded(model: Any, table: Table) -> Any:
    """For a library that takes no text: skrub's numbers for each text, under plain names."""
    from sklearn.compose import ColumnTransformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer
    from skrub import StringEncoder

    steps = [
        FunctionTransformer(
            lambda rows: rows.set_axis([f"x{i}" for i in range(rows.shape[1])], axis=1)
        ),
        model,
    ]
    if texts := table.about.get("text_columns"):
        encoders = [(name, StringEncoder(random_state=0), name) for name in texts]
        encoder = ColumnTransformer(encoders, remainder="passthrough")
        steps.insert(0, encoder.set_output(transform="pandas"))
    return make_pipeline(*steps)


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
    return run(with_texts_encoded(make_pipeline(encoder, network), table), table)


def lightgbm(table: Table, seed: int) -> Fit:
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMClassifier if table.classifies else LGBMRegressor
    model = with_texts_encoded(kind(random_state=seed, n_jobs=1, verbose=-1), table)
    return run(model, table, fill_gaps=False)


def catboost(table: Table, seed: int) -> Fit:
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if table.classifies else CatBoostRegressor
    model = kind(
        random_seed=seed,
        thread_count=1,
        verbose=False,
        allow_writing_files=False,
        cat_features=list(inputs(table, fill_gaps=False)[0].select_dtypes("category")),
        text_features=table.about.get("text_columns") or None,
    )
    return run(model, table, fill_gaps=False)


def tabkit(family: str, table: Table, seed: int, **settings: int) -> Fit:
    import torch

    # pytabkit decorates functions that it never calls with this, which PyTorch has removed.
    vars(torch.jit).setdefault("script", lambda function: function)
    import pytabkit

    kind = getattr(pytabkit, f"{family}_{'Classifier' if table.classifies else 'Regressor'}")
    model = kind(random_state=seed, device="cpu", n_threads=1, verbosity=0, **settings)
    return run(with_texts_encoded(model, table), table)


PEERS: dict[str, Callable[[Table, int], Fit]] = {
    "sklearn_mlp": scikit_learn,
    "lightgbm": lightgbm,
    "catboost": catboost,
    "realmlp_td": partial(tabkit, "RealMLP_TD"),
    "realmlp_td_cv5": partial(tabkit, "RealMLP_TD", n_cv=5),
    "tabm": partial(tabkit, "TabM_D"),
}
