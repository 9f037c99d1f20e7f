import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore::sklearn.exceptions.ConvergenceWarning")
    config.addinivalue_line("filterwarnings", "ignore::moonlet.UnusualRowsWarning")
    config.addinivalue_line("filterwarnings", "ignore::moonlet.LeftOutWarning")


@pytest.fixture
def numbers():
    """Rows, and a target of each kind that depends on them."""
    random = np.random.RandomState(0)
    X = random.normal(size=(330, 7))
    score = X[:, 0] + X[:, 1] * X[:, 2]
    return X, {
        "binary": np.where(score > 0, "yes", "no"),
        "classes": np.digitize(score, [-1, 0, 1]) * 10,
        "labels": (X[:, :3] > 0).astype(int),
        "value": score,
        "values": np.c_[score, X[:, 3] - 1],
        "counts": random.poisson(np.exp(X[:, :2] / 2)),
    }


@pytest.fixture
def customers():
    """A table with every kind of column."""
    random, rows = np.random.RandomState(1), 300
    frame = pd.DataFrame(
        {
            "customer_id": np.arange(rows) + 5000,
            "age": np.where(random.rand(rows) < 0.1, np.nan, random.randint(18, 80, rows)),
            "balance": random.lognormal(5, 1, rows).round(2),
            "country": random.choice(["NA", "Côte d'Ivoire", "</script>", None], rows),
            "zip": random.choice(["02134", "10001", "00501"], rows),
            "member": random.rand(rows) < 0.5,
            "joined": pd.Timestamp("2021-01-01")
            + pd.to_timedelta(random.randint(0, 900, rows), "D"),
            "constant": 14.62,
        }
    )
    score = 2 * frame.member + (frame.country == "NA") + np.log(frame.balance) - 6.2
    frame["spend"] = (100 + 20 * score + random.normal(0, 4, rows)).round(2)
    frame["churn"] = np.where(score + random.normal(0, 0.3, rows) > 0, "leaves", "stays")
    return frame


@pytest.fixture
def command(tmp_path):
    program = os.environ.get("MOONLET_COMMAND") or shutil.which("moonlet")

    def run(*arguments):
        done = subprocess.run([program, *map(str, arguments)], cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    return run
