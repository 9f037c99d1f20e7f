"""Times T3 on one and two single-threaded ranks, beside PyTorch's DistributedDataParallel."""

import argparse
import statistics
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from ..speed.case import Case
from ..speed.units import duration
from ..speed.workloads import BY_NAME
from . import ensemble, scaling
from .runs import Epoch, loopback_bytes, run_ddp, run_moonlet

T3 = BY_NAME["T3"]
WAYS = {
    "one": "One rank",
    "window": "Two ranks, shared window",
    "messages": "Two ranks, MPI's messages",
    "tcp": "Two ranks, TCP on loopback",
}
DDP_VARIANTS = ("eager", "eager-pinned", "compiled", "compiled-pinned")
CHECKED_EPOCH = 4

Runs = list[list[Epoch]]


def warm(runs: Runs) -> list[Epoch]:
    return [epoch for run in runs for epoch in run[1:]]


def best(runs: Runs) -> float:
    return min(epoch.seconds for epoch in warm(runs))


def median(runs: Runs) -> float:
    return statistics.median(epoch.seconds for epoch in warm(runs))


def measure(case: Case, rounds: int, ddp_variants: list[str]) -> scaling.Measured:
    runs: dict[str, Runs] = defaultdict(list)
    sent = []
    for _ in range(rounds):
        for way, name in WAYS.items():
            before = loopback_bytes()
            runs[name].append(run_moonlet(case, 1 if way == "one" else 2, way))
            if way == "tcp":
                steps = len(runs[name][-1]) * case.workload.steps
                sent.append((loopback_bytes() - before) / steps / 2)
    for variant in ddp_variants:
        runs[f"PyTorch DDP, {variant}"].append(run_ddp(case, variant))

    def communicating(name: str) -> float:
        return statistics.median(e.communicating for e in warm(runs[name])) / case.workload.steps

    one = runs[WAYS["one"]]
    print(f"\nBatch {case.workload.batch} in all, so {case.workload.batch // 2} on each of two\n")
    print("| | Best epoch | Median | Speed-up, best | Median | Communication in a step | Loss |")
    print("|---|---|---|---|---|---|---|")
    for name, own in runs.items():
        print(
            f"| {name} | {duration(best(own))} | {duration(median(own))} "
            f"| {best(one) / best(own):.2f}× | {median(one) / median(own):.2f}× "
            f"| {duration(communicating(name)) if communicating(name) else ''} "
            f"| {own[0][CHECKED_EPOCH - 1].loss:.3f} |"
        )
    print(f"\nOver TCP, each rank sends {min(sent):,.0f} bytes in a step.")
    return scaling.Measured(
        best(one) / T3.rows, min(sent), communicating(WAYS["tcp"]), communicating(WAYS["messages"])
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench cluster", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="runs of each of moonlet's ways")
    parser.add_argument("--ddp", nargs="*", choices=DDP_VARIANTS, default=DDP_VARIANTS)
    arguments = parser.parse_args()
    print(f"T3: {T3}. The gradient has {T3.parameter_bytes:,} bytes.")
    measured = []
    with tempfile.TemporaryDirectory() as scratch:
        for batch in (T3.batch, 2 * T3.batch):
            case = Case(replace(T3, batch=batch), Path(scratch))
            case.write()
            measured.append(measure(case, arguments.rounds, arguments.ddp))
        ensemble.compare(case, min(arguments.rounds, 2))
    print("\nA model, from the first table and from assumed networks\n")
    print("\n".join(scaling.table(measured[0])))


if __name__ == "__main__":
    main()
