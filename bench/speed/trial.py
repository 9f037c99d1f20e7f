"""One timing of one library in one configuration."""

import os
import statistics
from dataclasses import dataclass
from typing import Protocol

from .case import Case
from .workloads import Workload

CORES = sorted(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Trial:
    case: Case
    variant: str
    threads: int  # 0 leaves the choice to the library
    seconds: float  # how long to keep sampling
    hopeless: float  # stop sampling early if an epoch or call still takes longer than this


@dataclass(frozen=True)
class Timing:
    samples: list[float]  # seconds per epoch or call, in order; each spans 10 ms or more
    repeats: int  # epochs or calls in all the samples
    peak_bytes: int  # of the whole process, data included

    @property
    def best(self) -> float:
        """Noise only ever adds time, so the fastest sample stands for the library."""
        return min(self.samples)

    @property
    def median(self) -> float:
        return statistics.median(self.samples)


class Library(Protocol):
    name: str

    def configurations(self, workload: Workload) -> list[tuple[str, int]]:
        """Variants and thread counts to try; none if the library cannot do this work."""

    def run(self, trial: Trial) -> Timing:
        """Times the trial, and leaves the outputs at `trial.case.outputs_path`."""


def thread_counts() -> list[int]:
    return sorted({len(CORES), min(2, len(CORES)), 1})


def environment() -> dict[str, str]:
    """Ours, less the settings that would hold a library to fewer threads or an older kernel."""
    limits = ("OPENBLAS_", "OMP_", "MKL_")
    return {name: value for name, value in os.environ.items() if not name.startswith(limits)}
