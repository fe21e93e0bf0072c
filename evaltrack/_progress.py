"""Progress on standard error: a bar where someone is watching, and a few plain lines in a log."""

import datetime
import time

from rich import progress
from rich.console import Console

_SECONDS_BETWEEN_LINES = 5
_MOST_LINES = 10


class Progress:
    """Counts fits, or `what`. `total` includes those that were `already_done` before a resume."""

    def __init__(self, total: int, already_done: int = 0, what: str = "fits") -> None:
        self._total, self._what = total, what
        self._done = self._done_at_start = self._done_at_line = already_done
        self._started = self._time_at_line = time.monotonic()
        self._console = Console(stderr=True)
        self._bar: progress.Progress | None = None

    def __enter__(self) -> "Progress":
        console = self._console
        if self._done >= self._total:
            return self
        if console.is_jupyter or (console.is_terminal and not console.is_dumb_terminal):
            self._bar = progress.Progress(
                progress.BarColumn(bar_width=30),
                progress.TextColumn("{task.description}"),
                console=console,
                transient=True,
                refresh_per_second=4,
                redirect_stdout=False,  # or the results would end up on standard error
            )
            self._task = self._bar.add_task(self._state(), total=self._total, completed=self._done)
            self._bar.start()
        else:
            console.out(self._state(), highlight=False)
        return self

    def advance(self, count: int = 1, spared: int = 0) -> None:
        """`spared` fits turned out not to be needed."""
        self._done += count
        self._total -= spared
        if self._bar is not None:
            self._bar.update(
                self._task, total=self._total, completed=self._done, description=self._state()
            )
        elif count and (self._done >= self._total or self._line_is_due()):
            self._done_at_line, self._time_at_line = self._done, time.monotonic()
            self._console.out(self._state(), highlight=False)

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def _line_is_due(self) -> bool:
        waited = time.monotonic() - self._time_at_line >= _SECONDS_BETWEEN_LINES
        return waited and (self._done - self._done_at_line) * _MOST_LINES >= self._total

    def _state(self) -> str:
        elapsed, left = time.monotonic() - self._started, self._total - self._done
        if left <= 0:
            return f"{self._done:,} of {self._total:,} {self._what} done in {_clock(elapsed)}"
        state = f"{self._done:,} of {self._total:,} {self._what} done, {left:,} left"
        if fitted := self._done - self._done_at_start:
            state += f", about {_clock(elapsed / fitted * left)} to go"
        return state


def _clock(seconds: float) -> str:
    return str(datetime.timedelta(seconds=max(1, round(seconds)))).removeprefix("0:")
