"""Builds the C++ programs in native/, and keeps them for the next run."""

import functools
import hashlib
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

SOURCES = Path(__file__).parent / "native"
ROOT = Path(__file__).parents[2]
CACHE = ROOT / "build" / "bench"
CPU_INFO = Path("/proc/cpuinfo").read_text()
HAS_AVX512 = " avx512f" in CPU_INFO
WITHOUT_AVX512 = ["-mno-avx512f"] if HAS_AVX512 else []


def compile_for_this_cpu(source: str, flags: Sequence[str] = ()) -> Path:
    """For peers and probes, which get every advantage that the compiler can give."""
    options = ["-std=c++20", "-O3", "-march=native", "-ffp-contract=fast", "-DNDEBUG", "-pthread"]
    command = [os.environ.get("CXX", "c++"), str(SOURCES / source), *options, *flags]
    features = [line for line in CPU_INFO.splitlines() if line.startswith(("flags", "Features"))]
    texts = [(SOURCES / name).read_text() for name in (source, "harness.hpp")]
    key = hashlib.sha256(repr((options, flags, features[:1], texts)).encode()).hexdigest()[:12]
    program = CACHE / f"{Path(source).stem}-{key}"
    if not program.exists():
        print(f"  compiling {source}", file=sys.stderr)
        CACHE.mkdir(parents=True, exist_ok=True)
        subprocess.run([*command, "-w", "-o", program], check=True)
    return program


@functools.cache
def build_moonlet(target: str) -> Path:
    """Builds a target in the folder that `./run` configured, and returns that folder."""
    folder = Path(os.environ.get("MOONLET_BUILD", ROOT / "build" / "release"))
    print(f"  bringing {target} up to date", file=sys.stderr)
    command = ["cmake", "--build", str(folder), "--target", target]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stdout + done.stderr)
    return folder
