"""Times the command's default preset, whose members are spread over the ranks."""

import os
import subprocess
import time

import numpy as np

from ..speed.case import Case
from ..speed.units import duration

ROWS = 5_000


def compare(case: Case, rounds: int) -> None:
    table = case.folder / "table.csv"
    rows = np.c_[case.inputs(ROWS), case.targets()[:ROWS]]
    header = ",".join(f"c{i}" for i in range(rows.shape[1]))
    np.savetxt(table, rows, "%.4g", ",", header=header, comments="")
    train = [os.environ["MOONLET_COMMAND"], "train", str(table), "-o", str(case.folder / "model")]

    def seconds(command: list[str]) -> float:
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - start

    print(f"\nThe whole of `moonlet train` on {ROWS:,} of the rows\n")
    for name, command in (
        ("One thread", [*train, "--threads", "1"]),
        ("Two threads", [*train, "--threads", "2"]),
        ("Two ranks", ["mpirun", "-n", "2", *train, "--threads", "1"]),
    ):
        print(f"{name}: {duration(min(seconds(command) for _ in range(rounds)))}")
