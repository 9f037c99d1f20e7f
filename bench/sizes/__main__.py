"""Measures the command's time and memory as rows, columns and categories grow."""

import argparse
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

DISTINCT_CELLS = 400_000
# A small network and one epoch, so that the figures are those of handling the table.
TRAINING = ("--preset", "plain", "--hidden", "16", "--epochs", "1")


class Shape(NamedTuple):
    rows: int
    numbers: int
    categories: int


SHAPES = {
    "rows": [Shape(rows, 4, 10) for rows in (100_000, 1_000_000, 10_000_000)],
    "columns": [Shape(2_000, numbers, 10) for numbers in (100, 1_000, 10_000)],
    "categories": [Shape(100_000, 4, categories) for categories in (100, 1_000, 10_000)],
}


def write_table(path: Path, shape: Shape) -> None:
    source = random.Random(0)
    lines = []
    for _ in range(min(shape.rows, DISTINCT_CELLS // shape.numbers)):
        values = [source.gauss(0, 1) for _ in range(shape.numbers)]
        cells = ",".join(f"{value:.4f}" for value in values)
        label = "yes" if values[0] * values[1] > 0 else "no"
        lines.append(f"{cells},c{source.randrange(shape.categories)},{label}\n")
    with path.open("w") as file:
        file.write("".join(f"x{i}," for i in range(shape.numbers)) + "kind,label\n")
        block = "".join(lines)
        for _ in range(shape.rows // len(lines)):
            file.write(block)


def measure(*arguments: str | Path) -> str:
    # A child of this process would count our memory as its own.
    command = ["/usr/bin/time", "-f", "%M", os.environ["MOONLET_COMMAND"], *arguments]
    start = time.perf_counter()
    done = subprocess.run(
        command, check=True, text=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    seconds = time.perf_counter() - start
    return f"{seconds:10.2f}{int(done.stderr.split()[-1]) * 1024 / 1e6:6.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench sizes", description=__doc__)
    parser.add_argument("--only", choices=SHAPES, action="append", help="one thing that grows")
    arguments = parser.parse_args()
    print("      rows numbers categories file MB   train s    MB predict s    MB")
    with tempfile.TemporaryDirectory() as scratch:
        table, model = Path(scratch, "table.csv"), Path(scratch, "model.moonlet")
        for name in arguments.only or SHAPES:
            for shape in SHAPES[name]:
                write_table(table, shape)
                print(
                    f"{shape.rows:10}{shape.numbers:8}{shape.categories:11}"
                    f"{table.stat().st_size / 1e6:8.0f}"
                    + measure("train", table, "-o", model, *TRAINING)
                    + measure("predict", model, table)
                )


if __name__ == "__main__":
    main()
