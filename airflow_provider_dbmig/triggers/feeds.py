"""Waits for a file, and then for its turn."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any
from weakref import WeakKeyDictionary

from airflow.triggers.base import BaseTrigger, TriggerEvent
from asgiref.sync import sync_to_async

from ..model.errors import DbmigError, TransientError

# Deferred tasks store this path and the keys in `serialize`, so both have to keep working.
_CLASS_PATH = "airflow_provider_dbmig.triggers.feeds.FileTrigger"
_AT_ONCE = 4  # looks in one triggerer, as servers limit their connections
_RETRY_SECONDS = 10
_gates: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


class FileTrigger(BaseTrigger):
    """Fires when its task has something to do. The task looks for itself, and does any failing."""

    def __init__(self, control_conn_id: str, errand: dict[str, Any], seconds: float) -> None:
        super().__init__()
        self.control_conn_id, self.errand, self.seconds = control_conn_id, errand, seconds

    def serialize(self) -> tuple[str, dict[str, Any]]:
        arguments = {"control_conn_id": self.control_conn_id, "errand": self.errand}
        return _CLASS_PATH, {**arguments, "seconds": self.seconds}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        gate = _gates.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(_AT_ONCE))
        seconds, failure = self.seconds, None
        while seconds:
            await asyncio.sleep(seconds)
            async with gate:
                seconds, failure = await sync_to_async(self._look, thread_sensitive=False)()
        yield TriggerEvent({"failure": failure})

    def _look(self) -> tuple[float, str | None]:
        from ..feeds.control import open_control
        from ..feeds.errands import ERRAND_FORMAT
        from ..feeds.flow import Courier
        from ..hooks.remotes import remote_for

        courier = None
        try:
            with open_control(self.control_conn_id) as control:
                courier = Courier(control, ERRAND_FORMAT.from_dict(self.errand), remote_for)
                return courier.wait(queued=True), None
        except TransientError:  # the task has retries for what goes on
            return 0 if courier else _RETRY_SECONDS, None
        except DbmigError as error:
            return 0, str(error)
