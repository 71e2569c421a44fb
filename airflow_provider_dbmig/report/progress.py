"""Observers of a run: lines for a log, and bars for a terminal."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from ..model.redaction import redact_text
from .text import printable

Tables = Mapping[str, tuple[int, int]]


class Lines:
    """Writes a progress line now and then."""

    def __init__(
        self,
        write: Callable[[str], object],
        every: float = 10.0,
        show: Callable[[dict[str, int]], object] | None = None,
    ) -> None:
        self._write, self._every, self._show = write, every, show
        self._started = self._last = time.monotonic()

    def say(self, message: str) -> None:
        self._write(printable(redact_text(message)))

    def progress(self, tables: Tables) -> None:
        now = time.monotonic()
        if now - self._last < self._every:
            return
        self._last = now
        done, expected = (sum(counts[side] for counts in tables.values()) for side in (0, 1))
        subject = next(iter(tables)) if len(tables) == 1 else f"{len(tables)} tables"
        rate = done / (now - self._started)
        self.say(f"{subject}: {done:,} of about {expected:,} rows, {rate:,.0f} a second")
        if self._show:
            self._show({table: rows for table, (rows, _) in tables.items()})

    def close(self) -> None:
        pass


class Bars:
    """A bar for the run and one for each table under way, on standard error."""

    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

        self._bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.completed:,.0f} rows"),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            auto_refresh=False,  # which takes a thread, and workers are forked
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._tasks: dict[str, Any] = {}

    def say(self, message: str) -> None:
        line = printable(redact_text(message))
        self._bars.console.print(line, markup=False, highlight=False, emoji=False)

    def progress(self, tables: Tables) -> None:
        self._bars.start()
        done, expected = (sum(counts[side] for counts in tables.values()) for side in (0, 1))
        overall = {"all tables": (done, expected)} if len(tables) > 1 else {}
        for name, (done, expected) in (overall | dict(tables)).items():
            shown = 0 < done < expected or name in overall or len(tables) == 1
            if shown and name not in self._tasks:
                self._tasks[name] = self._bars.add_task(printable(redact_text(name)))
            if name in self._tasks:
                self._bars.update(self._tasks[name], completed=done, total=expected, visible=shown)
        self._bars.refresh()

    def close(self) -> None:
        self._bars.stop()
