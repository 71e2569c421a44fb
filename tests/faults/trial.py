"""One seed: a rehearsal that counts the moments, a run with a fault at one of them, and a retry."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from random import Random

from .child import Child
from .faults import SERVERS
from .proxy import Proxy
from .scene import Scene


class Trial(ExitStack):
    def __init__(self, hosts, fault, seed):
        super().__init__()
        self.fault, self.random = fault, Random(seed)
        self.scene = Scene.pick(self.random, SERVERS, fault.targets)
        self.source_host, self.target_host = hosts[self.scene.source], hosts[self.scene.target]
        # Most messages only read the catalog, so most trials count just those that do more.
        self.late = self.random.random() < 0.7 and self.scene.target != "sqlite"
        self.share = self.random.random()
        self.first, self.struck, self.stalled, self.complained = True, None, None, False
        self.outcomes = []
        self.over, self._counting = threading.Event(), threading.Lock()
        self._seen, self._moment, self._children, self._chores = 0, None, [], []

    def __exit__(self, *error):
        self._dismiss()  # first, as a run that hangs would keep its databases from being dropped
        return super().__exit__(*error)

    def play(self, earlier=1):
        """Whether the fault was felt. If not, try an `earlier` moment."""
        scene = self.scene
        self.source = self.enter_context(self.source_host.database())
        self.target = self.enter_context(self.target_host.database())
        self._pool = self.enter_context(ThreadPoolExecutor(2))
        self._proxies = [
            host.port and self.enter_context(closing(Proxy(host, side, self._hear)))
            for host, side in ((self.source_host, "source"), (self.target_host, "target"))
        ]
        self._at_source(scene.create)
        self._succeed()
        if scene.reload:
            self.first = False
            self._at_source(scene.change, 1)
            self._succeed()
            self._at_source(scene.change, 2)
        definition = self._at_target(scene.definition)
        if not scene.reload:
            self.target = self.enter_context(self.target_host.database())
        old = self._at_target(scene.read)
        new = scene.expected(old, self._at_source(scene.read))

        self._moment = int(self._seen * self.share / earlier)
        self.outcomes = self._run()
        ends, now = {end for end, _ in self.outcomes}, self._at_target(scene.read)
        assert ends <= ({"done"} if self.fault.harmless else {"done", "failed", "killed"}), (
            self.outcomes
        )
        for name in scene.tables:
            assert now[name] in (old[name], new[name]), f"{name} is a mix"
        if scene.reload:
            assert len({now[name] == new[name] for name in scene.tied}) < 2, "tied tables differ"
        if "done" in ends:
            assert now == new, "it reported success too soon"

        self._moment = None
        self._succeed()
        assert self._at_target(scene.read) == new
        assert self._at_target(scene.definition) == definition
        assert self._at_target(lambda db: db.stages()) == []
        return bool(self.struck) and self.fault.felt(self)

    def start(self, source, target, **options):
        self._children.append(Child(source, target, **self.scene.options(self.first), **options))
        return self._children[-1]

    def meanwhile(self, work, seconds):
        self._chores.append(chore := self._pool.submit(work))
        wait([chore], seconds)
        return chore

    def _hear(self, message):
        if self.stalled and message.side == "target":
            self.stalled.wait()
        if not self.fault.at(self, message):
            return None
        with self._counting:
            self._seen += 1
            if self._seen - 1 != self._moment:
                return None
        self.struck = message
        return self.meanwhile(lambda: self.fault.strike(self), None).result()

    def _run(self):
        """The outcomes of a run and of any that its fault starts, once they have let go of all."""
        self._seen = 0
        self.over.clear()
        urls = zip(self._proxies, (self.source, self.target), strict=True)
        with self._counting:
            self.child = self.start(*(proxy.url(url) if proxy else url for proxy, url in urls))
        outcomes = [self.child.outcome()]
        self.over.set()
        for chore in self._chores:
            chore.result(60)
        outcomes += [child.outcome() for child in self._children[1:]]
        hosts = {self.source_host, self.target_host}
        deadline = time.monotonic() + 10
        self.target_host.revive()  # a full disk can bring it down
        while left := [
            *(thing for host in hosts for thing in host.leftovers()),
            *(pid for child in self._children for pid in child.workers()),
        ]:
            assert time.monotonic() < deadline, f"left behind: {left}, after {outcomes}"
            time.sleep(0.02)
        self._dismiss()
        return outcomes

    def _succeed(self):
        [(end, detail)] = self._run()
        assert end == "done", detail
        return detail

    def _dismiss(self):
        while self._children:
            self._children.pop().close()

    def _at_source(self, work, *arguments):
        with self.source_host.connect(self.source) as db:
            return work(db, *arguments)

    def _at_target(self, work):
        with self.target_host.connect(self.target) as db:
            return work(db)
