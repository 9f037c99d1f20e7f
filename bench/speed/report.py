"""The results as Markdown and as JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from .checks import Check
from .machine import Machine
from .race import Result
from .units import duration, megabytes

NAMES = {
    "eigen": "Eigen",
    "eigen-dynamic": "Eigen",
    "jax": "JAX",
    "loops": "C loops",
    "mlpack": "mlpack",
    "onnxruntime": "ONNX Runtime",
    "sklearn": "scikit-learn",
    "torch": "PyTorch",
}
_COLUMNS = ("Workload", "moonlet", "Fastest peer", "Speed-up", "Limit", "Share of limit", "Target")
_VERDICTS = ("Met", "Same result", "Peak memory", "Peer's memory")


def markdown(machine: Machine, results: Sequence[Result], checks: Sequence[Check]) -> str:
    parts = [_describe(machine)]
    if results:
        parts.append(_table(_COLUMNS + _VERDICTS, [_row(result) for result in results]))
    if checks:
        rows = [
            (c.what, f"{c.value:.2f}{c.unit}", f"{c.most:g}{c.unit}", _yes_or_no(c.met))
            for c in checks
        ]
        parts.append(_table(("Check", "Measured", "At most", "Met"), rows))
    return "\n\n".join(parts) + "\n"


def to_json(machine: Machine, results: Sequence[Result], checks: Sequence[Check]) -> str:
    derived = ("speed_up", "target", "met", "memory_allowed")
    document = {
        "machine": asdict(machine),
        "results": [asdict(r) | {name: getattr(r, name) for name in derived} for r in results],
        "checks": [asdict(check) | {"met": check.met} for check in checks],
    }
    return json.dumps(document, indent=1) + "\n"


def _describe(machine: Machine) -> str:
    reads = ", ".join(
        f"{level.name} {level.bytes_per_second.one_core / 1e9:.0f}" for level in machine.levels
    )
    held = f" Moonlet is held to {machine.simd}, and its peers are not." if machine.simd else ""
    return (
        f"{machine.cpu}, {machine.cores} cores. Peak {machine.flops.one_core / 1e9:.0f} GFLOP/s on"
        f" one core and {machine.flops.all_cores / 1e9:.0f} on all. GB/s read by one core: {reads}."
        + held
    )


def _row(result: Result) -> tuple[str, ...]:
    ours, peer = result.moonlet, result.peer
    over = " (**too much**)" if ours and ours.peak_bytes > result.memory_allowed else ""
    return (
        f"{result.workload.name}: {result.workload}",
        duration(ours.seconds) if ours else "",
        f"{NAMES[peer.library]} {duration(peer.seconds)}" if peer else "",
        f"{result.speed_up:.2f}×" if result.speed_up else "",
        duration(result.limit),
        f"{result.limit / ours.seconds:.0%}" if ours else "",
        duration(result.target) if result.target else "",
        _yes_or_no(result.met),
        _yes_or_no(result.agrees),
        megabytes(ours.peak_bytes) + over if ours else "",
        megabytes(peer.peak_bytes) if peer else "",
    )


def _yes_or_no(verdict: bool | None) -> str:
    return {True: "yes", False: "**no**", None: ""}[verdict]


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Padded, so that it also reads well in a terminal. Empty columns are left out."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    lines = [list(map(str.ljust, line, widths)) for line in zip(*columns, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
