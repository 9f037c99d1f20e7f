"""Compiling, linking and running a program for one chip."""

import fcntl
import hashlib
import os
import re
import shutil
import struct
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from embedded.core import ROOT, SOURCE_ROOT, core_files
from embedded.rig.chips import HERE, Chip

FLAGS = ("-O2", "-fno-math-errno", "-ffunction-sections", "-fdata-sections", "-Wall", "-Wextra")
CXX_FLAGS = ("-std=gnu++20", "-fno-exceptions", "-fno-rtti", "-Wno-psabi")
# These lead to the host's files, such as the configuration of an installed moonlet.
HOST_PATHS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH")


class RigError(Exception):
    """A tool or the program failed. The message holds its output."""


def _call(command: Sequence[str | Path], status: int = 0, seconds: float | None = None) -> str:
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=seconds,
        env={name: value for name, value in os.environ.items() if name not in HOST_PATHS},
    )
    if done.returncode != status:
        words = " ".join(map(str, command))
        raise RigError(f"{words}\nended with status {done.returncode}:\n{done.stdout}")
    return done.stdout


@dataclass(frozen=True)
class Report:
    """All that a program printed, with the values that it gave to rig_report."""

    text: str

    def _values(self, form: str, name: str) -> tuple[float, ...]:
        words = re.findall(rf"@{form} {re.escape(name)} ([0-9a-f]{{8}})$", self.text, re.MULTILINE)
        if not words:
            raise RigError(f"The program did not report {name}:\n{self.text}")
        return struct.unpack(f">{len(words)}{form}", bytes.fromhex("".join(words)))

    def floats(self, name: str) -> list[float]:
        return list(self._values("f", name))

    def integers(self, name: str) -> list[int]:
        return [int(value) for value in self._values("i", name)]

    def integer(self, name: str) -> int:
        (value,) = self.integers(name)
        return value


@dataclass(frozen=True)
class Firmware:
    chip: Chip
    path: Path

    def command(self) -> list[str | Path]:
        """The emulator's. Semihosting gives the program our standard output and files."""
        quiet = ("-display", "none", "-monitor", "none", "-serial", "none", "-semihosting")
        return [*self.chip.emulator, *quiet, "-kernel", self.path]

    def run(self, status: int = 0, seconds: float = 300) -> Report:
        """Fails unless the program exits with `status`."""
        return Report(_call(self.command(), status, seconds))

    def symbols(self) -> dict[str, int]:
        """The bytes of each function and variable that was linked in."""
        listing = _call([self.chip.tools + "nm", "--print-size", "--demangle", self.path])
        rows = re.findall(r"^\w{8} (\w{8})? ?\w (.*)$", listing, re.MULTILINE)
        return {name: int(size or "0", 16) for size, name in rows}

    def flash_bytes(self) -> int:
        """Code, constants and first values, with the C library's and the rig's."""
        text, data = _call([self.chip.tools + "size", self.path]).splitlines()[1].split()[:2]
        return int(text) + int(data)


def _compile(chip: Chip, sources: Sequence[Path], folder: Path, flags: Sequence[str]) -> list[Path]:
    cache = ["ccache"] if shutil.which("ccache") else []

    def compile_one(source: Path) -> Path:
        target = folder / f"{chip.name}-{source.parent.name}-{source.name}.o"
        language = ["gcc"] if source.suffix == ".c" else ["g++", *CXX_FLAGS]
        compiler = [*cache, chip.tools + language[0], *language[1:], *chip.flags, *FLAGS]
        _call([*compiler, f"-I{HERE}", f"-I{SOURCE_ROOT}", *flags, "-c", source, "-o", target])
        return target

    folder.mkdir(parents=True, exist_ok=True)
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or os.cpu_count() or 1)
    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(compile_one, sources))


def build_core(chip: Chip) -> list[Path]:
    """The portable core's objects, for `build`. They are kept until the core or the rig changes."""
    folder = ROOT / "build/chips" / chip.name
    folder.mkdir(parents=True, exist_ok=True)
    inputs = [*core_files(), *sorted(HERE.glob("*.py"))]
    stamp = folder / hashlib.sha256(b"".join(map(Path.read_bytes, inputs))).hexdigest()
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists():
            print(f"Building the library for the {chip.name}", file=sys.stderr)
            for stale in set(folder.iterdir()) - {folder / "lock"}:
                stale.unlink()
            sources = [path for path in inputs if path.suffix == ".cpp"]
            strict = ["-Werror"] if os.environ.get("MOONLET_WERROR") == "ON" else []
            _compile(chip, sources, folder, [*strict, "-Wdouble-promotion"])
            stamp.touch()
    return sorted(folder.glob("*.o"))


def support_objects(chip: Chip, folder: Path) -> list[Path]:
    """The start-up code and the functions of rig.h."""
    return _compile(chip, [HERE / "rig.c", chip.support], folder, ["-fno-builtin"])


def build(
    chip: Chip,
    sources: Sequence[Path],
    folder: Path,
    flags: Sequence[str] = (),
    objects: Sequence[Path] = (),
) -> Firmware:
    """Compiles .c and .cpp files in `folder`, with `flags` after the usual ones, and links them."""
    own = _compile(chip, sources, folder, flags)
    rig = support_objects(chip, folder)
    is_c = not objects and all(source.suffix == ".c" for source in sources)
    program = folder / f"{chip.name}-{sources[0].stem}.elf"
    linker = [chip.tools + ("gcc" if is_c else "g++"), *chip.flags, *chip.link_flags]
    _call([*linker, *own, *objects, *rig, "-lm", "-o", program])
    return Firmware(chip, program)
