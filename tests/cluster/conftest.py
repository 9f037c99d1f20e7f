import os
import random
import subprocess
from pathlib import Path

import pytest

COMMAND = Path(os.environ["MOONLET_COMMAND"])
MPIRUN = "mpirun --bind-to none --mca mpi_yield_when_idle 1 --mca odls_base_sigkill_timeout 0"
TCP = "--mca btl self,tcp -x MOONLET_SHARED_WINDOW=0"


class Shell:
    """Commands in the test's own folder."""

    program = COMMAND

    def __init__(self, folder):
        self.folder = folder

    def line(self, words, ranks=1, tcp=False, program=COMMAND):
        launcher = f"{MPIRUN} {TCP * tcp} -n {ranks}".split() if ranks > 1 else []
        return [*launcher, program, *(words.split() if isinstance(words, str) else words)]

    def run(self, words, status=0, variables=None, **launch):
        done = subprocess.run(
            self.line(words, **launch),
            cwd=self.folder,
            env=os.environ | (variables or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=200,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def complaints(self, words, status, **launch):
        lines = self.run(words, status, **launch).stderr.splitlines()
        return [line for line in lines if line.startswith("moonlet: ")]

    def write_parts(self, sizes, name="part", seed=0):
        """Files of these sizes, sorted by class so that each lacks some. Returns their names."""
        source, rows = random.Random(seed), []
        for _ in range(sum(sizes)):
            a, b, town = source.gauss(0, 1), source.gauss(0, 1), source.choice("pqr")
            label = "low" if a * b + (town == "p") < 0 else "left" if a < 0 else "right"
            rows.append((label, f"{a:.4f},{b:.4f},{town},{label}\n"))
        rows.sort(key=lambda row: row[0])
        names = [f"{name}-{i}.csv" for i in range(len(sizes))]
        for file, size in zip(names, sizes, strict=True):
            text = "".join(line for _, line in rows[:size])
            (self.folder / file).write_text("a,b,town,label\n" + text)
            del rows[:size]
        return " ".join(names)


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)
