"""Notes and errors name Python's parameters, and leave the user's own text alone."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import moonlet

QUICK = {"preset": "plain", "hidden": (4,), "epochs": 1, "verbose": False}


def test_a_column_that_looks_like_a_flag_keeps_its_name() -> None:
    cells = [str(row) for row in range(2000)] + ["see --epochs"]
    frame = pd.DataFrame({"price --ignore": cells})
    with pytest.raises(ValueError) as raised:
        moonlet.TabularRegressor(**QUICK).fit(frame, np.arange(len(cells)) / 7)
    assert str(raised.value).endswith(
        'column "price --ignore" holds numbers, but this cell is "see --epochs". Fix the cell, or '
        "pass `missing='see --epochs'` if it marks a gap, or `type='price --ignore=category'`."
    )


def test_a_saved_note_is_spelt_by_whoever_opens_the_model(tmp_path: Path) -> None:
    random = np.random.default_rng(0)
    y = random.integers(2, size=300)
    frame = pd.DataFrame({"x": random.normal(size=300), "leak": y + random.random(300) / 9})
    moonlet.TabularClassifier(**QUICK).fit(frame, y).save(tmp_path / "m.moonlet")
    loaded = moonlet.load(tmp_path / "m.moonlet")
    assert any("`ignore" in note for note in loaded.notes_)
    assert "`ignore" in loaded.summary() and "--ignore" not in loaded.summary()
