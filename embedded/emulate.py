"""Builds a program for a microcontroller, and runs it under QEMU."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from embedded.rig import CHIPS, RV32IMC, RigError, build, build_core


def main() -> None:
    chips = {chip.name: chip for chip in CHIPS}
    parser = argparse.ArgumentParser(prog="./run emulate", description=__doc__)
    parser.add_argument("sources", metavar="SOURCE", nargs="+", type=Path, help=".c or .cpp")
    parser.add_argument("--chip", choices=chips, default="m4f", help="default: m4f")
    arguments = parser.parse_args()
    chip, sources = chips[arguments.chip], arguments.sources
    is_c = all(source.suffix == ".c" for source in sources)
    if chip is RV32IMC and not is_c:
        parser.error("the rv32imc has no C++ library here, so give it only .c files")
    with tempfile.TemporaryDirectory() as folder:
        try:
            firmware = build(chip, sources, Path(folder), (), [] if is_c else build_core(chip))
        except RigError as error:
            sys.exit(str(error))
        sys.exit(subprocess.call(firmware.command(), stdin=subprocess.DEVNULL))


if __name__ == "__main__":
    main()
