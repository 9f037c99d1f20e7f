"""Builds C and C++ programs for microcontrollers, and runs them under QEMU.

    report = build(M4F, [folder / "main.c"], folder).run()
    report.integer("instructions")

A program includes "rig.h" to measure itself and to report. RISC-V has no C++ library: it takes C.
"""

from embedded.rig.chips import CHIPS, M0, M4F, M55, RV32IMC, Chip
from embedded.rig.firmware import Firmware, Report, RigError, build, build_core

__all__ = [
    "CHIPS",
    "M0",
    "M4F",
    "M55",
    "RV32IMC",
    "Chip",
    "Firmware",
    "Report",
    "RigError",
    "build",
    "build_core",
]
