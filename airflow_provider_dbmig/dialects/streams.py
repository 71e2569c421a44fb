"""Joins drivers that push data to ones that pull it."""

import threading
from collections.abc import Callable, Generator
from contextlib import suppress
from queue import Queue
from typing import Any

from ..model.errors import Cancelled
from ..model.protocols import Batch

Emit = Callable[[Batch], None]


def pulled(produce: Callable[[Emit], None], interrupt: Callable[[], None]) -> Generator[Batch]:
    """Run `produce` in a thread, one batch ahead, so that both servers work at once."""
    queue: Queue[Any] = Queue(1)
    abandoned = threading.Event()

    def emit(batch: Batch) -> None:
        if abandoned.is_set():
            raise Cancelled
        queue.put(batch)

    def run() -> None:
        try:
            produce(emit)
            queue.put(None)
        except BaseException as error:
            queue.put(error)

    threading.Thread(target=run, daemon=True).start()
    item = queue.get()
    try:
        while isinstance(item, Batch):
            yield item
            item = queue.get()
    finally:
        if isinstance(item, Batch):
            abandoned.set()
            with suppress(Exception):
                interrupt()
            while isinstance(queue.get(), Batch):
                pass
    if item is not None:
        raise item
