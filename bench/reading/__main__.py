"""Times reading CSV files beside pandas and pyarrow."""

import argparse
import json
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv

TARGET = 2.0


def narrow(random: np.random.Generator, scale: float) -> pd.DataFrame:
    rows = int(1_000_000 * scale)
    return pd.DataFrame(
        {
            "count": random.integers(0, 1000, rows),
            "price": random.lognormal(3, 1, rows).round(2),
            "x": random.normal(size=rows).round(6),
            "y": random.normal(size=rows),
            "label": random.choice(["no", "yes", "maybe"], rows),
        }
    )


def wide(random: np.random.Generator, scale: float) -> pd.DataFrame:
    values = random.normal(size=(int(2_500 * scale), 2_000)).round(4)
    return pd.DataFrame(values).add_prefix("x")


def text(random: np.random.Generator, scale: float) -> pd.DataFrame:
    rows = int(300_000 * scale)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = ["".join(random.choice(letters, random.integers(5, 12))) for _ in range(20_000)]
    columns = {f"word{n}": random.choice(words[:n], rows) for n in (3, 10, 50, 300, 2_000, 20_000)}
    columns["remark"] = np.array([", ".join(row) for row in random.choice(words, (rows, 5))])
    return pd.DataFrame({**columns, "amount": random.integers(0, 100, rows)})


SHAPES = {"narrow": narrow, "wide": wide, "text": text}


def best_seconds(work: Callable[[], object], repeats: int) -> float:
    best = math.inf
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
        del result
    return best


def run_moonlet(driver: Path, path: Path, threads: int, repeats: int) -> dict[str, float]:
    command = [str(driver), str(path), str(threads), str(repeats)]
    result: dict[str, float] = json.loads(subprocess.check_output(command))
    return result


def check_agreement(ours: dict[str, float], frame: pd.DataFrame) -> None:
    numbers = frame.select_dtypes("number")
    categories = frame.drop(columns=numbers.columns).nunique().sum()
    same_sum = math.isclose(ours["sum"], np.abs(numbers.to_numpy()).sum(), rel_tol=1e-9)
    if not (same_sum and ours["rows"] == len(frame) and ours["categories"] == categories):
        raise SystemExit("moonlet and pandas read different tables")


def race(driver: Path, path: Path, repeats: int) -> None:
    ours = run_moonlet(driver, path, 0, repeats)
    alone = run_moonlet(driver, path, 1, repeats)
    frame = pd.read_csv(path)
    check_agreement(ours, frame)
    pandas = best_seconds(partial(pd.read_csv, path), repeats)
    arrow = best_seconds(partial(pyarrow.csv.read_csv, path), repeats)
    # By default pandas leaves text as strings; moonlet also numbers the categories.
    coded = dict.fromkeys(frame.select_dtypes(exclude="number").columns, "category")
    pandas_coded = best_seconds(partial(pd.read_csv, path, dtype=coded or None), repeats)
    times = (ours["read"], alone["read"], pandas, pandas_coded, arrow, ours["write"])
    ratio = pandas / ours["read"]
    print(
        f"{path.stem:8}{path.stat().st_size / 1e6:6.0f}",
        *(f"{seconds * 1e3:10.0f}" for seconds in times),
        f"{ratio:7.1f}x  {'met' if ratio >= TARGET else 'MISSED'}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench reading", description=__doc__)
    parser.add_argument("--only", choices=SHAPES, action="append", help="one shape of file")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keeps the files here, and uses them again")
    arguments = parser.parse_args()

    build = Path(os.environ["MOONLET_BUILD"])
    command = ["cmake", "--build", str(build), "--target", "reading_driver"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    print(f"Best times in ms. pandas {pd.__version__}, pyarrow {pyarrow.__version__}.")
    titles = ("moonlet", "1 thread", "pandas", "+category", "pyarrow", "our write")
    print(f"{'file':8}{'MB':>6}", *(f"{title:>10}" for title in titles), f"  target {TARGET}x")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.folder or Path(scratch)) / f"scale-{arguments.scale:g}"
        folder.mkdir(parents=True, exist_ok=True)
        for name in arguments.only or SHAPES:
            path = folder / f"{name}.csv"
            if not path.exists():
                SHAPES[name](np.random.default_rng(0), arguments.scale).to_csv(path, index=False)
            race(build / "bench" / "reading_driver", path, arguments.repeats)


if __name__ == "__main__":
    main()
