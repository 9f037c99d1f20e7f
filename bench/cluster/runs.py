"""Starts each kind of training, on this machine's loopback alone, and reads what it prints."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from ..speed.case import Case
from ..speed.trial import environment


class Epoch(NamedTuple):
    seconds: float
    loss: float
    communicating: float = 0.0  # seconds, with those of waiting for the other rank


def run_moonlet(case: Case, ranks: int, way: str) -> list[Epoch]:
    driver = Path(os.environ["MOONLET_BUILD"], "bench/cluster_driver")
    transport = ["--mca", "btl", "self,tcp"] if way == "tcp" else []
    command = ["mpirun", *transport, "-n", ranks, driver, case.folder, way, 1, 0, 0]
    return _epochs(subprocess.check_output(list(map(str, command)), text=True))


def run_ddp(case: Case, variant: str) -> list[Epoch]:
    (case.folder / "store").unlink(missing_ok=True)
    command = [sys.executable, "-m", "bench.cluster.ddp", case.folder, str(case.workload.batch)]
    variables = environment() | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    with subprocess.Popen([*map(str, command), "1", variant], env=variables):
        first = subprocess.check_output(
            [*map(str, command), "0", variant], env=variables, text=True
        )
    return _epochs(first)


def loopback_bytes() -> int:
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())


def _epochs(output: str) -> list[Epoch]:
    return [Epoch(*map(float, line.split())) for line in output.splitlines()]
