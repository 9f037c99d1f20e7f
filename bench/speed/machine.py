"""What this machine can do at best, and so the least time that a workload could take."""

import math
import platform
import re
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from .toolchain import CPU_INFO, WITHOUT_AVX512, compile_for_this_cpu
from .trial import CORES
from .workloads import Workload


@dataclass(frozen=True)
class Rate:
    one_core: float
    all_cores: float

    def __or__(self, other: "Rate") -> "Rate":
        return Rate(max(self.one_core, other.one_core), max(self.all_cores, other.all_cores))


@dataclass(frozen=True)
class Level:
    name: str
    capacity: int | None  # bytes that one core sees; None for main memory
    shared: bool
    bytes_per_second: Rate


@dataclass(frozen=True)
class Machine:
    cpu: str
    cores: int
    simd: str | None  # the target that moonlet is held to, if any
    flops: Rate
    levels: list[Level]
    narrow_flops: dict[str, Rate]  # of the dot-product instructions, or `flops` without them

    def __or__(self, other: "Machine") -> "Machine":
        """The best of two measurements. A rate that noise had lowered would ease the targets."""
        levels = [
            replace(ours, bytes_per_second=ours.bytes_per_second | theirs.bytes_per_second)
            for ours, theirs in zip(self.levels, other.levels, strict=True)
        ]
        narrow = {name: rate | other.narrow_flops[name] for name, rate in self.narrow_flops.items()}
        return replace(self, flops=self.flops | other.flops, levels=levels, narrow_flops=narrow)

    def limit(self, workload: Workload) -> float:
        """Seconds for the arithmetic, or to read the weights once a step, whichever is more."""
        cores = 1 if workload.rows == 1 else self.cores
        size = workload.parameter_bytes
        peak = self.narrow_flops.get(workload.weights, self.flops)
        bandwidth = next(
            level.bytes_per_second
            for level in self.levels
            if size <= (level.capacity or math.inf) * (1 if level.shared else cores)
        )
        if cores == 1:
            return max(workload.flops / peak.one_core, size / bandwidth.one_core)
        reading = workload.steps * size / bandwidth.all_cores
        return max(workload.flops / peak.all_cores, reading)


def measure_machine(simd: str | None) -> Machine:
    probe = compile_for_this_cpu("machine.cpp", WITHOUT_AVX512 if simd == "AVX2" else [])
    cores = len(CORES)

    def rate(threads: int, *what: int | str) -> float:
        return float(subprocess.check_output([probe, *map(str, (threads, *what))]))

    def bandwidth(size: int, shared: bool) -> Rate:
        return Rate(rate(1, size), rate(cores, size // cores if shared else size))

    levels = []
    for cache in sorted(Path(f"/sys/devices/system/cpu/cpu{CORES[0]}/cache").glob("index*")):
        if (cache / "type").read_text().strip() != "Instruction" and (cache / "size").exists():
            number = int((cache / "level").read_text())
            size = int((cache / "size").read_text().strip().removesuffix("K")) * 1024
            levels.append(Level(f"L{number}", size, number > 2, bandwidth(size // 2, number > 2)))
    levels.append(Level("memory", None, True, bandwidth(512 * 2**20, shared=True)))
    narrow = {name: Rate(rate(1, name), rate(cores, name)) for name in ("bfloat16", "int8")}
    return Machine(_cpu_name(), cores, simd, Rate(rate(1), rate(cores)), levels, narrow)


def _cpu_name() -> str:
    fields = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", CPU_INFO, re.MULTILINE))
    if len(fields) < 3:
        return platform.machine()
    return "{model name} (family {cpu family}, model {model})".format_map(fields)
