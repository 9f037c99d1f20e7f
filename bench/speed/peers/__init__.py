"""The Python libraries, one a file. Each has `prepare(trial) -> Job`, its fastest known form."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..case import Array

CHUNK_ROWS = 1024  # the "chunked" variants keep their activations in cache


@dataclass(frozen=True)
class Job:
    run: Callable[[], object]  # does `repeats` epochs or calls, and waits for them
    outputs: Callable[[Array], Array]  # before any softmax
    repeats: int = 1


def chunks(rows: Any, variant: str) -> list[Any]:
    size = CHUNK_ROWS if variant == "chunked" else len(rows)
    return [rows[start : start + size] for start in range(0, len(rows), size)]
