"""Moonlet and the C++ peers: which configurations each has, and how it is built and run."""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

from .toolchain import CACHE, HAS_AVX512, WITHOUT_AVX512, build_moonlet, compile_for_this_cpu
from .trial import Timing, Trial, environment, thread_counts
from .workloads import Workload

EIGEN_FLAGS = ("-I/usr/include/eigen3",)
WIDTHS = (" 512-bit", " 256-bit") if HAS_AVX512 else ("",)


def _run(program: Path, trial: Trial, **variables: str) -> Timing:
    arguments = (trial.case.folder, trial.variant, trial.threads, trial.seconds, trial.hopeless)
    reply = subprocess.check_output([program, *map(str, arguments)], env=environment() | variables)
    return Timing(**json.loads(reply))


def _width_flags(trial: Trial) -> list[str]:
    return ["-mprefer-vector-width=512"] if "512" in trial.variant else WITHOUT_AVX512


def _compile_exported(trial: Trial) -> Path:
    """The case's network as a C header, compiled as the fixed-size peers are."""
    driver = build_moonlet("export_driver") / "bench" / "export_driver"
    text = subprocess.check_output([driver, trial.case.folder, "", "1", "0", "0"])
    header = CACHE / f"net-{hashlib.sha256(text).hexdigest()[:12]}.h"
    header.write_bytes(text)
    return compile_for_this_cpu("exported.cpp", ["-include", str(header), *_width_flags(trial)])


class Moonlet:
    name = "moonlet"

    def configurations(self, workload: Workload) -> list[tuple[str, int]]:
        if workload.exported:
            return [("exported" + width, 1) for width in WIDTHS]
        return [("default", 0)]

    def run(self, trial: Trial) -> Timing:
        if trial.case.workload.exported:
            return _run(_compile_exported(trial), trial)
        return _run(build_moonlet("speed_driver") / "bench" / "speed_driver", trial)


class FixedSizes:
    """A one-row peer, compiled for one shape, with each vector width that the CPU has."""

    def __init__(self, name: str, variants: tuple[str, ...], flags: tuple[str, ...] = ()) -> None:
        self.name, self._variants, self._flags = name, variants, flags

    def configurations(self, workload: Workload) -> list[tuple[str, int]]:
        if workload.rows > 1 or workload.drawn or workload.activation != "relu":
            return []
        return [(variant + width, 1) for width in WIDTHS for variant in self._variants]

    def run(self, trial: Trial) -> Timing:
        flags = [*self._flags, "-DSIZES=" + ",".join(map(str, trial.case.workload.dims))]
        flags += _width_flags(trial)
        return _run(compile_for_this_cpu(f"{self.name}.cpp", flags), trial)


class DynamicEigen:
    """For inference on random shapes, where calls are too short to time from Python."""

    name = "eigen-dynamic"

    def configurations(self, workload: Workload) -> list[tuple[str, int]]:
        return [("default", 1)] if workload.drawn and not workload.trains else []

    def run(self, trial: Trial) -> Timing:
        return _run(compile_for_this_cpu("eigen_dynamic.cpp", EIGEN_FLAGS), trial)


class Mlpack:
    name = "mlpack"
    _prefix = CACHE / "mlpack"

    def configurations(self, workload: Workload) -> list[tuple[str, int]]:
        if not workload.trains or not self._install():
            return []
        return [("default", threads) for threads in thread_counts()]

    def run(self, trial: Trial) -> Timing:
        include, lib = self._prefix / "include", self._prefix / "lib"
        flags = [f"-I{include}", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lopenblas"]
        flags += ["-DARMA_DONT_USE_WRAPPER", "-DARMA_NO_DEBUG"]
        program = compile_for_this_cpu("mlpack.cpp", flags)
        return _run(program, trial, OPENBLAS_NUM_THREADS=str(trial.threads))

    def _install(self) -> bool:
        if (self._prefix / "include" / "mlpack.hpp").exists():
            return True
        if not shutil.which("micromamba"):
            print("  mlpack is left out: installing it needs micromamba", file=sys.stderr)
            return False
        print(f"Installing mlpack from conda-forge into {self._prefix}", file=sys.stderr)
        command = ["micromamba", "create", "-qy", "-p", str(self._prefix), "-c", "conda-forge"]
        subprocess.run([*command, "mlpack", "cereal"], check=True, stdout=sys.stderr)
        return True


MOONLET = Moonlet()
MLPACK = Mlpack()
EIGEN = FixedSizes("eigen", ("columns", "rows", "lazy"), EIGEN_FLAGS)
DYNAMIC_EIGEN = DynamicEigen()
LOOPS = FixedSizes("loops", ("default", "rolled"))
