"""Runs clang-tidy on each of our source files in the given build folders, once.

A file is skipped if it has passed since its object was built and the checks were changed.
Most of the time goes on headers, so files with the same flags are checked in batches.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# The flags that decide what the code means. GCC's warnings and precompiled headers are left out.
MEANING = re.compile(r"-[DIO].*|-std=.*|-isystem|-fno-(exceptions|rtti)")


@dataclass(frozen=True)
class Unit:
    source: Path
    flags: tuple[str, ...]
    object: Path

    @property
    def stamp(self) -> Path:
        return self.object.with_suffix(".tidy")

    def has_passed(self) -> bool:
        inputs = (self.object, ROOT / ".clang-tidy")
        return self.stamp.exists() and all(
            self.stamp.stat().st_mtime > path.stat().st_mtime for path in inputs
        )


def units_of(build: Path) -> Iterator[Unit]:
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags = tuple(
            word
            for before, word in pairwise(words)
            if MEANING.fullmatch(word) or before == "-isystem"
        )
        output = Path(entry["directory"], words[words.index("-o") + 1])
        source = Path(entry["file"]).resolve()
        is_ours = source.is_relative_to(ROOT) and not source.is_relative_to(ROOT / "build")
        if output.exists() and is_ours:
            yield Unit(source, flags, output)


def batches_of(units: list[Unit]) -> Iterator[list[Unit]]:
    alike = defaultdict(list)
    for unit in units:
        alike[unit.flags].append(unit)
    for group in alike.values():
        sources = ";".join(str(unit.source) for unit in group)
        command = ["cmake", f"-DSOURCES={sources}", "-P", str(ROOT / "cmake/batches.cmake")]
        batches = defaultdict(list)
        for unit, number in zip(group, subprocess.check_output(command).split(), strict=True):
            batches[int(number) or unit].append(unit)
        yield from batches.values()


def failures_in(batch: list[Unit]) -> int:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir=ROOT / "build") as joined:
        joined.writelines(f'#include "{unit.source}"\n' for unit in batch)
        joined.flush()
        source = joined.name if len(batch) > 1 else str(batch[0].source)
        command = ["clang-tidy", "--quiet", source, "--", "-w", *batch[0].flags]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        for unit in batch:
            unit.stamp.touch()
        return 0
    if len(batch) > 1:
        # The verdict on a file is the one that it gets alone.
        return sum(failures_in([unit]) for unit in batch)
    print(done.stdout or done.stderr, end="", flush=True)
    return 1


def main() -> int:
    units: dict[Path, Unit] = {}
    for build in sys.argv[1:]:
        for unit in units_of(Path(build)):
            units.setdefault(unit.source, unit)
    batches = batches_of([unit for unit in units.values() if not unit.has_passed()])
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", os.cpu_count() or 1))
    with ThreadPoolExecutor(jobs) as pool:
        failures = sum(pool.map(failures_in, sorted(batches, key=len, reverse=True)))
    print(f"clang-tidy: {len(units) - failures} of {len(units)} files pass")
    return int(not units or failures > 0)


if __name__ == "__main__":
    sys.exit(main())
