"""What every step works with."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from ..model.increments import Occasion
from ..model.options import Settings
from ..model.protocols import Ledger, MarkStore, Source, Target


class Observer(Protocol):
    """Hears how a run is going. Called from one thread at a time."""

    def say(self, message: str) -> None: ...

    def progress(self, tables: Mapping[str, tuple[int, int]]) -> None:
        """Rows copied and rows expected, by table."""


@dataclass(frozen=True)
class Job:
    source: Source
    target: Target
    ledger: Ledger
    settings: Settings
    observer: Observer
    occasion: Occasion = field(default_factory=Occasion)
    marks: MarkStore | None = None
    sharers: int = 0  # streams that share max_rows_per_second, if some are in other processes
    # Connects to no source, so it works when they are unreachable.
    list_source_addresses: Callable[[], list[str]] = list
    stopped: threading.Event = field(default_factory=threading.Event)

    @property
    def workers(self) -> int:
        return min(self.settings.workers, self.target.max_writers or self.settings.workers)

    def cancel(self) -> None:
        self.stopped.set()
        self.source.cancel()
        self.target.cancel()

    def close(self) -> None:
        self.source.close()
        self.target.close()
