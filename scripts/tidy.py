"""Runs clang-tidy on each of our source files in the given build folders, once.

A file is skipped if it has passed since its object was built and the checks were changed.
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Unit:
    source: Path
    build: Path
    object: Path

    def passes(self) -> bool:
        stamp = self.object.with_suffix(".tidy")
        configurations = [folder / ".clang-tidy" for folder in self.source.parents]
        inputs = [path for path in (self.object, *configurations) if path.exists()]
        if stamp.exists() and all(stamp.stat().st_mtime > path.stat().st_mtime for path in inputs):
            return True
        # The compile commands are GCC's, and its warnings are the build's to report.
        command = ["clang-tidy", "--quiet", "--extra-arg=-w", f"-p={self.build}", str(self.source)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            print(done.stdout or done.stderr, end="", flush=True)
            return False
        stamp.touch()
        return True


def main() -> int:
    units: dict[Path, Unit] = {}
    for build in map(Path, sys.argv[1:]):
        for entry in json.loads((build / "compile_commands.json").read_text()):
            source = Path(entry["file"]).resolve()
            output = Path(entry["directory"], re.findall(r" -o (\S+)", entry["command"])[0])
            if output.exists() and not source.is_relative_to(ROOT / "build"):
                units.setdefault(source, Unit(source, build, output))
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", os.cpu_count() or 1))
    with ThreadPoolExecutor(jobs) as pool:
        passed = sum(pool.map(Unit.passes, units.values()))
    print(f"clang-tidy: {passed} of {len(units)} files pass")
    return int(not units or passed < len(units))


if __name__ == "__main__":
    sys.exit(main())
