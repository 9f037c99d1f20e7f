"""Runs a workload on every library, and holds moonlet's time to the target."""

import math
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .agreement import Judge
from .case import Case
from .machine import Machine
from .trial import Library, Trial
from .units import duration
from .workloads import Workload

HOPELESS = 2.0  # a configuration this far behind the fastest peer is not sampled further
FINALISTS = 3
SPEED_UPS = {"T1": 4.0, "T2": 3.0}  # rl-tools, which is not among the peers, is faster on these


@dataclass(frozen=True)
class Entry:
    library: str
    variant: str
    threads: int
    seconds: float
    median_seconds: float
    peak_bytes: int
    score: float  # the loss after the checked epochs, or the error of inference


@dataclass(frozen=True)
class Result:
    workload: Workload
    limit: float
    initial_loss: float
    moonlet: Entry | None
    peers: list[Entry]  # fastest first
    agrees: bool | None

    @property
    def peer(self) -> Entry | None:
        return self.peers[0] if self.peers else None

    @property
    def speed_up(self) -> float | None:
        return self.peer.seconds / self.moonlet.seconds if self.peer and self.moonlet else None

    @property
    def target(self) -> float | None:
        if not self.peer:
            return None
        name, peer = self.workload.name, self.peer.seconds
        if self.workload.drawn:
            return peer
        if name == "I1":  # the peers' sizes are fixed at compile time, as exported C's are
            return 2 * peer
        if name in SPEED_UPS:
            return peer / SPEED_UPS[name]
        return min(peer, max(peer / 2, self.limit / 0.8))

    @property
    def met(self) -> bool | None:
        if not self.moonlet or not self.target:
            return None
        return bool(self.agrees) and self.moonlet.seconds <= self.target

    @property
    def memory_allowed(self) -> int:
        """The data and 20 MB, with the weights; to train, also gradients, moments and a batch."""
        w = self.workload
        targets = 1 if w.trains and w.loss == "cross_entropy" else w.dims[-1]
        floats = w.rows * (w.dims[0] + targets) + w.parameters
        if w.name.startswith("I5"):  # a tenth of the weights, in place of the 20 MB
            return 4 * (floats - w.parameters) + w.parameter_bytes * 11 // 10
        if w.trains:
            floats += 3 * w.parameters + w.batch * sum(w.dims)
        return 4 * floats + 20 * 10**6


@contextmanager
def written(workload: Workload) -> Iterator[Case]:
    with tempfile.TemporaryDirectory(prefix="moonlet-bench-") as folder:
        case = Case(workload, Path(folder))
        case.write()
        yield case


def race(
    workload: Workload,
    libraries: Sequence[Library],
    machine: Machine,
    seconds: float,
    exhaustive: bool,
) -> Result:
    print(f"{workload.name}: {workload}", file=sys.stderr)
    ours: list[Entry] = []
    peers: list[Entry] = []
    with written(workload) as case:
        judge = Judge(case)

        def enter(library: Library, variant: str, threads: int, hopeless: float = math.inf) -> None:
            entry = _enter(library, Trial(case, variant, threads, seconds, hopeless), judge)
            (ours if library.name == "moonlet" else peers).append(entry)

        for library in libraries:
            for variant, threads in library.configurations(workload):
                lead = math.inf if exhaustive else _fastest(peers)
                earlier = [entry for entry in peers if entry.library == library.name]
                if not _cannot_win(variant, threads, earlier, lead):
                    enter(library, variant, threads, HOPELESS * lead)

        # A virtual machine's speed drifts, so moonlet and the leading peers run a second time.
        if peers:
            by_name = {library.name: library for library in libraries}
            for entry in ours + sorted(peers, key=lambda entry: entry.seconds)[:FINALISTS]:
                if entry.library == "moonlet" or entry.seconds < HOPELESS * _fastest(peers):
                    enter(by_name[entry.library], entry.variant, entry.threads)

    peers.sort(key=lambda entry: entry.seconds)
    moonlet = min(ours, key=lambda entry: entry.seconds, default=None)
    agrees = judge.agrees(moonlet.score, peers[0].score if peers else None) if moonlet else None
    return Result(workload, machine.limit(workload), judge.initial_loss, moonlet, peers, agrees)


def _cannot_win(variant: str, threads: int, earlier: list[Entry], lead: float) -> bool:
    """Whether a slow trial can be left out, given the library's earlier ones and the best time."""
    if variant == "compiled":  # torch.compile takes long, and leaves the matrix products alone
        return _fastest(earlier) > 1.25 * lead
    alone = [entry for entry in earlier if entry.variant == variant and entry.threads == 1]
    return any(entry.seconds > max(0.1, 1.25 * threads * lead) for entry in alone)


def _fastest(entries: list[Entry]) -> float:
    return min((entry.seconds for entry in entries), default=math.inf)


def _enter(library: Library, trial: Trial, judge: Judge) -> Entry:
    trial.case.outputs_path.unlink(missing_ok=True)
    timing = library.run(trial)
    score = judge.score(np.fromfile(trial.case.outputs_path, np.float32))
    trains = trial.case.workload.trains
    outcome = f"loss {judge.initial_loss:.4g} to {score:.4g}" if trains else f"error {score:.0e}"
    label = f"{library.name} {trial.variant}, threads: {trial.threads or 'default'}"
    print(f"  {label:<40}{duration(timing.best):>9}  {outcome}", file=sys.stderr)
    measured = (timing.best, timing.median, timing.peak_bytes, score)
    return Entry(library.name, trial.variant, trial.threads, *measured)
