"""How many threads a call may use."""

import multiprocessing
import os
from numbers import Integral

import joblib

_MOST_THREADS = 1024
_LIBRARY_DEFAULT = 0
_was_forked = False


def _note_fork() -> None:
    global _was_forked
    _was_forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def in_worker() -> bool:
    return _was_forked or multiprocessing.parent_process() is not None


def thread_count(n_jobs: int | None) -> int:
    """Every core by default, but one in a worker process whose pool has not set its share."""
    if n_jobs is None:
        if in_worker() and not {"MOONLET_THREADS", "OMP_NUM_THREADS"} & os.environ.keys():
            return 1
        return _LIBRARY_DEFAULT
    if not isinstance(n_jobs, (int, Integral)) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, got {n_jobs!r}.")
    if n_jobs == -1:
        return _LIBRARY_DEFAULT
    count = n_jobs if n_jobs > 0 else joblib.cpu_count() + 1 + n_jobs
    return min(max(int(count), 1), _MOST_THREADS)
