import os
import subprocess

import numpy as np
import pandas as pd
import pytest


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore")


class Command:
    """Runs `moonlet` in a test's folder."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, arguments, status):
        done = subprocess.run(
            [os.environ["MOONLET_COMMAND"], *map(str, arguments)],
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        return done

    def __call__(self, *arguments):
        return self.run(arguments, 0).stdout

    def refusal(self, *arguments):
        return self.run(arguments, 1).stderr

    def predict(self, model, rows, *options):
        """`rows` is a frame, or an array of unnamed columns."""
        if isinstance(rows, pd.DataFrame):
            rows.to_csv(self.folder / (name := "rows.csv"), index=False)
        else:
            np.save(self.folder / (name := "rows.npy"), np.reshape(rows, (len(rows), -1)))
        self("predict", model, name, "-o", "out.csv", *options)
        return pd.read_csv(self.folder / "out.csv", keep_default_na=False)

    def probabilities(self, model, rows):
        return self.predict(model, rows, "--proba").filter(regex="^p_")


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command(tmp_path)


@pytest.fixture
def agree():
    def check(found, expected, tolerance=1e-5):
        found, expected = np.asarray(found, float), np.asarray(expected, float)
        errors = np.abs(found - expected.reshape(found.shape)) / np.maximum(1, np.abs(found))
        assert errors.max() <= tolerance
        assert expected.std() > 100 * tolerance, "constant answers would prove nothing"

    return check


@pytest.fixture
def shop():
    """Every kind of column, and of target. Floats hold its numbers exactly."""
    random, rows = np.random.RandomState(0), 400
    frame = pd.DataFrame(
        {
            "age": np.where(random.rand(rows) < 0.1, np.nan, random.randint(18, 80, rows)),
            "value": random.lognormal(3, 3, rows).astype("f").astype("d"),
            "town": random.choice(["Ærø", "</script>", "a,b", None], rows),
            "street": [f"s{n}" for n in random.zipf(1.2, rows) % 90],
            "seen": pd.Timestamp("2021-01-01")
            + pd.to_timedelta(random.randint(0, 9 * 10**7, rows), "s"),
            "clock": 1.7e9 + random.rand(rows).round(3) * 500,
        }
    )
    score = np.log(frame.value) / 3 + (frame.town == "Ærø") + random.normal(0, 0.3, rows) - 1
    frame["spend"], frame["visits"] = np.exp(score).round(1), 50 - 20 * score
    frame["churn"] = np.where(score > 0.5, "leaves", "stays")
    frame["grade"] = np.digitize(score, [-1, 1]) * 10
    frame["likes_a"], frame["likes_b"] = (score > 0).astype(int), (frame.age > 40).astype(int)
    return frame
