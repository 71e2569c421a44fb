"""A target's limits, shared by all workers. A place is a lease, so a dead worker's comes free."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from ..model.errors import Cancelled, DbmigError
from .control import Control
from .errands import Feed
from .tables import Place, Stage, get_cells

LEASE_SECONDS = 60
ASK_SECONDS = 0.5


class Places:
    """Those of one errand. Its retry has the same name, and so takes them over."""

    def __init__(self, control: Control, feed: Feed) -> None:
        self._control, self._feed = control, feed
        self.holder = feed.errand.compute_lease_owner()
        self._ours = {"target_server": feed.target.name, "holder": self.holder}

    def ask(self, stage: Stage, seconds: float = LEASE_SECONDS) -> bool:
        """Take a place if our turn has come, and else queue: by priority, then as they asked."""
        control, target = self._control, self._feed.target
        limits = {Stage.DOWNLOADING: target.max_downloads, Stage.UNPACKING: target.max_unpacks}
        with control.writing() as session:
            now, queue = control.database.dialect.activity.clock(session), []
            for place in control.rows(session, Place, target_server=target.name, stage=stage.value):
                if place.expires_at > now:
                    queue.append(place)
                else:
                    cells = get_cells(place)
                    control.delete(session, Place, **{name: cells[name] for name in Place.KEY})
            fresh = Place(
                target.name, stage.value, self.holder, self._feed.settings.priority, now, 0, False
            )
            ours = next((place for place in queue if place.holder == self.holder), fresh)
            ahead = [p for p in queue if p is not ours and (p.held or _rank(p) < _rank(ours))]
            held = ours.held or len(ahead) < limits.get(stage, target.max_loads)
            expires = now + (seconds if held else LEASE_SECONDS)
            control.put(session, Place, get_cells(replace(ours, held=held, expires_at=expires)))
        return held

    def take(self, stage: Stage, stopped: threading.Event) -> None:
        while not self.ask(stage):
            if stopped.wait(ASK_SECONDS):
                raise Cancelled

    def give_up(self, *stages: Stage) -> None:
        with self._control.writing() as session:
            for stage in stages:
                self._control.delete(session, Place, **self._ours, stage=stage.value)

    @contextmanager
    def renewed(self) -> Iterator[None]:
        """Keep our places for as long as we live, and leave them at the end."""
        done = threading.Event()

        def renew() -> None:
            control = self._control
            while not done.wait(LEASE_SECONDS / 4):
                with suppress(DbmigError), control.writing() as session:
                    expires = control.database.dialect.activity.clock(session) + LEASE_SECONDS
                    for place in control.rows(session, Place, **self._ours):
                        control.put(session, Place, get_cells(replace(place, expires_at=expires)))

        # A killed try's later places must not wait with us for an earlier one.
        self.give_up(Stage.UNPACKING, Stage.LOADING)
        thread = threading.Thread(target=renew, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            with suppress(DbmigError):  # they run out by themselves
                self.give_up(Stage.DOWNLOADING, Stage.UNPACKING, Stage.LOADING)


def _rank(place: Place) -> tuple[int, float, str]:
    return place.priority, place.asked_at, place.holder
