"""Promises about speed that need no peer. Each check gives a figure and the most it may be."""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .native_libraries import MOONLET
from .race import written
from .toolchain import build_moonlet
from .trial import CORES, Trial
from .workloads import BY_NAME


@dataclass(frozen=True)
class Check:
    what: str
    value: float
    most: float
    unit: str

    @property
    def met(self) -> bool:
        return self.value <= self.most


def busy_core() -> list[Check]:
    checks = []
    spinner = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        os.sched_setaffinity(spinner.pid, CORES[-1:])
        for name in ("T3", "T4-b32", "T5"):
            with written(BY_NAME[name]) as case:
                # Medians: here the noise is what we measure.
                default, single = (
                    MOONLET.run(Trial(case, "default", threads, 1.0, math.inf)).median
                    for threads in (0, 1)
                )
            what = f"{name} beside a busy core: default threads against one"
            checks.append(Check(what, default / single, 1.25, "×"))
    finally:
        spinner.kill()
        spinner.wait()
    return checks


def denormals() -> list[Check]:
    # Denormals would slow the end of every run; noise does not.
    with written(BY_NAME["T2"]) as case:
        runs = [MOONLET.run(Trial(case, "default", 0, 1.5, math.inf)) for _ in range(3)]
    start = min(min(run.samples[:3]) for run in runs)
    end = min(min(run.samples[-3:]) for run in runs)
    epochs = min(run.repeats for run in runs)
    return [Check(f"T2 after {epochs:,} epochs, against its start", end / start, 1.1, "×")]


def start_up() -> list[Check]:
    command = build_moonlet("moonlet_cli") / "moonlet"
    with tempfile.TemporaryDirectory(prefix="moonlet-bench-") as folder:

        def run(*arguments: str) -> float:
            start = time.perf_counter()
            subprocess.run([command, *arguments], cwd=folder, check=True, capture_output=True)
            return time.perf_counter() - start

        rows = [f"{i % 7},{i % 11 / 4},{'yes' if i % 7 > 3 else 'no'}\n" for i in range(200)]
        Path(folder, "table.csv").write_text("a,b,label\n" + "".join(rows))
        Path(folder, "row.csv").write_text("a,b\n1,2.5\n")
        run("train", "table.csv")
        times = sorted(run("predict", "table.moonlet", "row.csv") for _ in range(51))
    return [Check("`moonlet predict` on one row, start to end", times[25] * 1e3, 10, " ms")]


CHECKS: dict[str, Callable[[], list[Check]]] = {
    "busy-core": busy_core,
    "denormals": denormals,
    "start-up": start_up,
}
