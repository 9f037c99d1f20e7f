"""A case is a function that prepares a `Race`. Only the race's own calls are timed."""

import functools
import math
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from ..speed.trial import environment

Clock = Callable[[], float]
SAMPLING_SECONDS = 0.25


@dataclass(frozen=True)
class Race:
    ours: Callable[[], Any]
    peers: dict[str, Callable[[int], Any]]  # Each is given a number of threads.
    check: Callable[[Any, Any], str]  # Takes both results. It raises, or says how alike they are.


CASES: dict[str, tuple[str, Callable[[], Race]]] = {}


def case(name: str, work: str, *arguments: Any, **options: Any) -> Callable[[Any], Any]:
    def register(prepare: Any) -> Any:
        CASES[name] = work, functools.partial(prepare, *arguments, **options)
        return prepare

    return register


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def scratch(name: str) -> Path:
    return Path(_scratch().name, name)


def run(*command: object) -> str:
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=environment()
    )
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return done.stdout


def moonlet_command(*arguments: object) -> str:
    return run(os.environ["MOONLET_COMMAND"], *arguments)


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best_time(work: Callable[[], Any], clock: Clock) -> tuple[float, Any]:
    """Work that takes under a second runs at least twice, since a first call may compile."""
    best, spent, calls = math.inf, 0.0, 0
    while spent < SAMPLING_SECONDS or (calls < 2 and spent < 1):
        start = clock()
        result = work()
        seconds = clock() - start
        best, spent, calls = min(best, seconds), spent + seconds, calls + 1
    return best, result


def fastest_peer(race: Race, threads: list[int], clock: Clock) -> tuple[float, str, Any]:
    pools, finishes = ThreadpoolController(), []
    for name, peer in race.peers.items():
        for count in threads:
            with pools.limit(limits=count):
                seconds, result = best_time(functools.partial(peer, count), clock)
            finishes.append((seconds, name, result))
    return min(finishes, key=lambda finish: finish[0])


def same_values(ours: Any, theirs: Any, tolerance: float = 1e-4) -> str:
    gap = np.max(
        np.abs(np.ravel(ours) - np.ravel(theirs)) / np.maximum(1, np.abs(np.ravel(theirs)))
    )
    if not gap <= tolerance:
        raise AssertionError(f"the values differ by {gap:.2g}")
    return f"values within {gap:.0e}" if gap else "equal values"


def as_low(measure: str, ours: float, theirs: float, allowance: float = 0.15) -> str:
    """Shuffles and first weights differ between libraries, so losses differ as two seeds' do."""
    remark = f"{measure} {ours:.3g} and {theirs:.3g}"
    if not ours <= theirs + allowance * abs(theirs):
        raise AssertionError(f"moonlet learnt less: {remark}")
    return remark
