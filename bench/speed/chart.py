"""A bar chart of each workload's speed-up over its fastest peer."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .machine import Machine
from .race import Result
from .report import NAMES

TEAL, OCHRE, INK = "#1b8a84", "#c98a1b", "#333333"


def draw(machine: Machine, results: Sequence[Result], path: Path) -> None:
    rows = [(r, r.peer, r.speed_up, r.target) for r in results]
    figure = Figure(figsize=(9, 1.3 + 0.3 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for place, (result, peer, speed_up, target) in enumerate(rows):
        assert peer and speed_up and target
        wanted = peer.seconds / target
        axes.barh(place, speed_up, height=0.65, color=TEAL if result.met else OCHRE)
        axes.plot(wanted, place, "|", color=INK, markersize=15)
        label = f"  {speed_up:.2f}× {NAMES[peer.library]}"
        axes.text(max(speed_up, wanted), place, label, va="center", fontsize=9, color=INK)
    labels = [f"{result.workload.name}: {result.workload}" for result in results]
    axes.set_yticks(range(len(rows)), labels, fontsize=9)
    axes.invert_yaxis()
    axes.axvline(1, color=INK, linewidth=0.6, linestyle=":")
    axes.margins(x=0.3, y=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Speed-up. The tick is the target: teal meets it, ochre does not.", fontsize=9)
    figure.suptitle(f"moonlet against the fastest peer: {machine.cpu}, {machine.cores} cores")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "moonlet"}):
        figure.savefig(path, metadata={"Date": None})
