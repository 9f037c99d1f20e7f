"""Scores on disk, one file for each table, method and seed, so that a run can be resumed."""

import json
import zlib
from functools import cache
from pathlib import Path
from statistics import fmean

from bench.accuracy.presets import PRESETS, command
from bench.accuracy.tables import Table

Scores = dict[str, float]


@cache
def version(method: str) -> str:
    """A new build of moonlet must not inherit an old one's scores."""
    return f"{method}-{zlib.crc32(command().read_bytes()):08x}" if method in PRESETS else method


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, table: Table, method: str, seed: int) -> Path:
        return self.folder / table.key / f"{version(method)}.{seed}.json"

    def store(self, table: Table, method: str, seed: int, scores: Scores) -> None:
        path = self.path(table, method, seed)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(scores))
        partial.replace(path)

    def mean(self, table: Table, method: str, seeds: int) -> Scores:
        """Over the seeds that have been run. Empty if none has."""
        paths = (self.path(table, method, seed) for seed in range(seeds))
        runs = [json.loads(path.read_text()) for path in paths if path.exists()]
        return {name: fmean(run[name] for run in runs) for name in runs[0]} if runs else {}


def recorded_scores(table: Table, method: str) -> Scores:
    """From the folder's scores.json. Its times are another machine's, so they are left out."""
    scores = table.about.get("peers", {}).get(method, {})
    return {name: value for name, value in scores.items() if name != "seconds"}
