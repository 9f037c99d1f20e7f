"""Arrays skip the slow checks and are read where they lie, which must change no answer or error."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from moonlet import MLPClassifier, MLPRegressor, TabularRegressor, UnusualRowsWarning

ROWS = np.random.default_rng(0).normal(size=(900, 11)).astype(np.float32)
NAMES = [f"column{i + 1}" for i in range(11)]
LAYOUTS = {
    "by column": np.asfortranarray,
    "float64": lambda X: X.astype(np.float64),
    "every other": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "backwards": lambda X: X[::-1].copy()[::-1],
    "other byte order": lambda X: X.astype(X.dtype.newbyteorder()),
    "unaligned": lambda X: np.frombuffer(b" " + X.tobytes(), X.dtype, offset=1).reshape(X.shape),
    "frame": pd.DataFrame,
    "mixed frame": lambda X: pd.DataFrame(X).astype({3: np.float64}),
}


@pytest.fixture(scope="module", params=["all columns", "one left out"])
def model(request):
    X = ROWS.copy()
    X[::7, 2] = np.nan
    ignore = ["column5"] if request.param == "one left out" else None
    return TabularRegressor(preset="plain", epochs=2, ignore=ignore).fit(X, ROWS[:, 0])


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_table_in_any_layout_or_number_of_rows(model, layout):
    X = ROWS.copy()
    X[::50, 2] = np.nan
    wanted = model.predict(X)
    for rows in (1, 5, 385, 900):
        assert_array_equal(model.predict(layout(X[:rows])), wanted[:rows])


def test_an_array_gets_the_commands_predictions(model, command, tmp_path):
    model.save(tmp_path / "m.moonlet")
    pd.DataFrame(ROWS.astype(float), columns=NAMES).to_csv(tmp_path / "rows.csv", index=False)
    wanted = pd.read_csv(io.StringIO(command("predict", "m.moonlet", "rows.csv")))
    assert_allclose(model.predict(ROWS), wanted.iloc[:, 0], atol=1e-6)


@pytest.mark.parametrize("layout", [np.asarray, pd.DataFrame])
def test_one_odd_cell_in_a_late_row_is_named(model, layout):
    X = ROWS.copy()
    for value, words in [(np.nan, "a gap"), (-1e3, "far outside")]:
        X[800, 9] = value
        with pytest.warns(UnusualRowsWarning, match=f"{words}.*row 801.*column10"):
            assert np.isfinite(model.predict(layout(X))).all()
    X[800, 9] = np.inf
    with pytest.raises(ValueError, match=r"row 801.*column10.*infinity"):
        model.predict(layout(X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_mlp_in_any_layout_and_by_name():
    mlp = MLPRegressor(max_iter=1, random_state=0).fit(ROWS, ROWS[:, 0])
    wanted = np.maximum(ROWS @ mlp.coefs_[0] + mlp.intercepts_[0], 0) @ mlp.coefs_[1][:, 0]
    for layout in LAYOUTS.values():
        assert_allclose(mlp.predict(layout(ROWS)), wanted + mlp.intercepts_[1], atol=1e-5)
    frame = pd.DataFrame(ROWS, columns=NAMES)
    assert_array_equal(mlp.predict(ROWS), mlp.fit(frame, ROWS[:, 0]).predict(frame))
    with pytest.raises(ValueError, match="same order"):
        mlp.predict(frame[NAMES[::-1]])


def test_partial_fit_goes_on_checking_its_input():
    labels = np.arange(900) % 3 * 2
    mlp = MLPClassifier().partial_fit(ROWS, labels, classes=[0, 2, 4]).partial_fit(ROWS, labels)
    for X, y, words in [
        (ROWS, labels + 1, "classes not in"),
        (ROWS, labels * np.nan, "NaN"),
        (ROWS * np.inf, labels, "infinity"),
        (ROWS[:, 1:], labels, "10 features"),
        (ROWS[1:], labels, "inconsistent"),
    ]:
        with pytest.raises(ValueError, match=words):
            mlp.partial_fit(X, y)
    with pytest.raises(ValueError, match="alpha"):
        mlp.set_params(alpha=-1).partial_fit(ROWS, labels)
