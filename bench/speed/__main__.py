"""Time moonlet beside its peers. With no names: T1-T6, I1-I4, some random shapes and the checks."""

import argparse
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

from . import report
from .checks import CHECKS
from .machine import measure_machine
from .native_libraries import DYNAMIC_EIGEN, EIGEN, LOOPS, MLPACK, MOONLET
from .python_peers import JAX, ONNX_RUNTIME, SKLEARN, TORCH
from .race import race
from .toolchain import CACHE
from .trial import Library
from .workloads import BY_NAME, STANDARD, Workload, random_workload

# Likely winners come first, so that the others can be given up early.
LIBRARIES: tuple[Library, ...] = (
    MOONLET,
    EIGEN,
    LOOPS,
    DYNAMIC_EIGEN,
    ONNX_RUNTIME,
    JAX,
    MLPACK,
    TORCH,
    SKLEARN,
)
RANDOM_SHAPES = 6


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    names = ", ".join([*BY_NAME, "I4", "R1, R2, ... (random shapes)", *CHECKS])
    parser.add_argument("names", nargs="*", metavar="NAME", help=names)
    libraries = [library.name for library in LIBRARIES]
    parser.add_argument("--only", action="append", choices=libraries, help="run just this library")
    parser.add_argument("--skip", action="append", choices=libraries, default=[])
    parser.add_argument("--random", type=int, metavar="N", help="add the random shapes R1 to RN")
    parser.add_argument("--simd", help="hold moonlet, but not its peers, to a target such as AVX2")
    parser.add_argument("--seconds", type=float, default=0.5, help="to sample each configuration")
    parser.add_argument("--exhaustive", action="store_true", help="give up on no configuration")
    parser.add_argument("--output", type=Path, default=CACHE, help="folder for speed.{json,md,svg}")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in CHECKS and not workloads_named(name):
            parser.error(f"there is no {name!r}. The names are {names}.")
    return arguments


def workloads_named(name: str) -> list[Workload]:
    if re.fullmatch(r"R[0-9]+", name):
        return [random_workload(int(name[1:]))]
    if name in BY_NAME:
        return [BY_NAME[name]]
    return [workload for key, workload in BY_NAME.items() if key.startswith(f"{name}-")]


def main() -> int:
    arguments = parse_arguments()
    if arguments.simd:
        os.environ["MOONLET_SIMD"] = arguments.simd
    libraries = [
        library
        for library in LIBRARIES
        if library.name in (arguments.only or [library.name]) and library.name not in arguments.skip
    ]
    names, shapes = arguments.names, arguments.random
    if not names and shapes is None:
        names, shapes = [*(workload.name for workload in STANDARD), *CHECKS], RANDOM_SHAPES
    workloads = [workload for name in names for workload in workloads_named(name)]
    workloads += [random_workload(number + 1) for number in range(shapes or 0)]

    simd = os.environ.get("MOONLET_SIMD")
    machine = measure_machine(simd)
    results = [
        race(workload, libraries, machine, arguments.seconds, arguments.exhaustive)
        for workload in workloads
    ]
    if any(result.peers for result in results):
        machine |= measure_machine(simd)
        results = [replace(result, limit=machine.limit(result.workload)) for result in results]
    if machine.flops.all_cores < 0.8 * machine.cores * machine.flops.one_core:
        print("The cores were busy or shared, which slows several threads.", file=sys.stderr)
    checks = [
        c for name in names if name in CHECKS and MOONLET in libraries for c in CHECKS[name]()
    ]

    text = report.markdown(machine, results, checks)
    print(text, end="")
    arguments.output.mkdir(parents=True, exist_ok=True)
    (arguments.output / "speed.md").write_text(text)
    (arguments.output / "speed.json").write_text(report.to_json(machine, results, checks))
    (arguments.output / "speed.svg").unlink(missing_ok=True)
    if compared := [r for r in results if r.speed_up and not r.workload.drawn]:
        from .chart import draw  # Matplotlib is slow to import

        draw(machine, compared, arguments.output / "speed.svg")
    print(f"Results are in {arguments.output}/speed.*", file=sys.stderr)
    return int(any(result.agrees is False for result in results))


if __name__ == "__main__":
    sys.exit(main())
