"""A progress bar that terminals and notebooks both redraw in place."""

import math
import sys
import time

from ._threads import in_worker

_CELLS = 24
_SECONDS_BETWEEN_DRAWS = 0.2


def is_watched() -> bool:
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    return (on_terminal or "ipykernel" in sys.modules) and not in_worker()


class ProgressBar:
    def __init__(self, is_shown: bool) -> None:
        self._is_shown = is_shown
        self._drawn_at = time.monotonic()
        self._width = 0

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *_: object) -> None:
        self._erase()

    def interrupt(self, note: str) -> None:
        self._erase()
        print(note, file=sys.stderr, flush=True)

    def _erase(self) -> None:
        if self._width > 0:
            self._draw("")
            print(end="\r", file=sys.stderr, flush=True)

    def show(self, done: float, loss: float, seconds_left: float) -> None:
        if not self._is_shown or time.monotonic() - self._drawn_at < _SECONDS_BETWEEN_DRAWS:
            return
        left = f"  {math.ceil(seconds_left)} s left" if 0 < seconds_left < math.inf else ""
        self._draw(f"[{'#' * round(done * _CELLS):.<{_CELLS}}] {done:4.0%}  loss {loss:.3g}{left}")

    def _draw(self, line: str) -> None:
        print(end=f"\r{line:{self._width or ''}}", file=sys.stderr, flush=True)
        self._width = max(self._width, len(line))
        self._drawn_at = time.monotonic()
