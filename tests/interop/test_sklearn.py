import numpy as np
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)

X = (np.random.RandomState(0).normal(size=(120, 4)) * [1, 10, 100, 0.1] + 5).astype("f")
SMALL = {"hidden_layer_sizes": (8, 5), "max_iter": 30, "random_state": 0, "solver": "lbfgs"}


def convert(command, fitted, rows, **options):
    graph = to_onnx(fitted, rows[:1], **options)
    (command.folder / "m.onnx").write_bytes(graph.SerializeToString())
    command("import", "m.onnx")


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize(
    ("scaler", "activation", "labels"),
    [
        (StandardScaler(), "relu", np.where(X[:, 0] > 5, "yes", "no")),
        (RobustScaler(), "logistic", np.digitize(X[:, 1], [0, 10]) * 7),
        (MinMaxScaler(clip=True), "tanh", (X[:, 0] > 5).astype(int)),
    ],
)
def test_classifiers(command, agree, scaler, activation, labels, zipmap):
    fitted = make_pipeline(scaler, MLPClassifier(activation=activation, **SMALL))
    convert(command, fitted.fit(X[:30], labels[:30]), X, options={"zipmap": zipmap})
    agree(command.probabilities("m.moonlet", X), fitted.predict_proba(X), 1e-4)
    assert command.predict("m.moonlet", X).column5.tolist() == fitted.predict(X).tolist()


def test_several_labels(command, agree):
    fitted = make_pipeline(StandardScaler(), MLPClassifier(**SMALL)).fit(X, X[:, :3] > 5)
    convert(command, fitted, X)
    agree(command.probabilities("m.moonlet", X), fitted.predict_proba(X), 1e-4)


def test_several_values_in_double_precision(command, agree):
    rows = X.astype("d") + 1e9
    fitted = make_pipeline(StandardScaler(), MLPRegressor(**SMALL)).fit(rows, X[:, [0, 3]])
    convert(command, fitted, rows)
    agree(command.predict("m.moonlet", rows), fitted.predict(rows))


def test_named_columns_with_categories_and_gaps(command, agree, shop):
    rows = shop[["age", "street", "visits", "grade"]].astype({"age": "f", "visits": "f"})
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["street", "grade"]),
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), ["visits", "age"]),
    )
    fitted = make_pipeline(columns, MLPRegressor(**SMALL)).fit(rows[:99], shop.likes_a[:99])
    convert(command, fitted, rows)
    agree(command.predict("m.moonlet", rows), fitted.predict(rows))


def one_hot():
    return OneHotEncoder(handle_unknown="ignore", sparse_output=False)


def ordinal():
    return OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-3, encoded_missing_value=5
    )


@pytest.mark.parametrize("encoder", [one_hot, ordinal])
@pytest.mark.parametrize(
    ("gap", "imputer"),
    [
        ("", None),
        (np.nan, None),
        ("", {"strategy": "most_frequent"}),
        ("?", {"strategy": "constant", "fill_value": "unknown"}),
    ],
)
def test_gaps_and_new_values_in_text(command, agree, encoder, gap, imputer):
    random = np.random.RandomState(0)
    rows = pd.DataFrame(
        {
            "size": random.choice(np.array(["S", "M", " L", gap], object), 120),
            "fit": random.choice(np.array(["slim", "wide", gap], object), 120),
        },
        dtype=object,
    ).assign(price=X[:, 0])
    steps = [SimpleImputer(missing_values=gap, **imputer)] if imputer else []
    columns = make_column_transformer(
        (make_pipeline(*steps, encoder()), ["size", "fit"]), ("passthrough", ["price"])
    )
    fitted = make_pipeline(columns, StandardScaler(), MLPRegressor(activation="tanh", **SMALL))
    convert(command, fitted.fit(rows, X[:, 1] / 10), rows.fillna(""))
    rows.loc[:9, "size"] = "XL"
    agree(command.predict("m.moonlet", rows), fitted.predict(rows), 1e-4)


def test_ordinal_codes_in_digits(command, agree):
    rows = pd.DataFrame({"store": np.arange(120) % 5 * 11, "aisle": np.arange(120) % 3})
    fitted = make_pipeline(OrdinalEncoder(), MLPRegressor(**SMALL)).fit(rows, X[:, 1] / 10)
    convert(command, fitted, rows)
    agree(command.predict("m.moonlet", rows), fitted.predict(rows), 1e-4)
