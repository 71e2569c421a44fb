"""After any fault the target is old or new, a retry finishes the job, and nothing is left."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from .child import Child
from .faults import FAULTS
from .hosts import Host, MySql, Postgres
from .proxy import Proxy
from .trial import Trial

KINDS = list(FAULTS)
SEEDS = range(int(os.environ.get("DBMIG_TEST_FAULTS", len(KINDS))))


@pytest.fixture(scope="session")
def hosts():
    with ExitStack() as stack:
        servers = [Postgres(stack), MySql(stack)]
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda server: server.create(), servers))
        yield {host.dialect: host for host in (*servers, Host(stack))}


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: f"{KINDS[seed % len(KINDS)]}-{seed}")
def test_a_fault_does_no_lasting_harm(hosts, seed):
    kind = KINDS[seed % len(KINDS)]
    if kind == "full disk" and not hosts["sqlite"].fillable:
        pytest.skip("a disk to fill takes the right to mount a tmpfs")
    for earlier in (1, 3, 10_000):
        with Trial(hosts, FAULTS[kind], seed) as trial:
            try:
                if trial.play(earlier):
                    return
            finally:
                print(f"seed {seed}, {kind}: {trial.scene}\nat {str(trial.struck)[:300]}")
                print("outcomes", trial.outcomes)
    pytest.fail("the fault never fired")


@pytest.mark.parametrize("route", [("postgres", "mysql"), ("mysql", "postgres")], ids="-".join)
def test_a_stalled_target_does_not_make_memory_grow(hosts, route):
    source_host, target_host = (hosts[name] for name in route)
    stalled, freed = threading.Event(), threading.Event()

    def stall(message):
        if stalled.is_set():  # the rows themselves, once the server has asked for them
            freed.wait(60)
        elif message.rows:
            stalled.set()

    with ExitStack() as stack:
        source, target = (stack.enter_context(hosts[name].database()) for name in route)
        with source_host.connect(source) as db:
            db.fill(rows=20_000)
        reading = stack.enter_context(closing(Proxy(source_host, "source", lambda message: None)))
        writing = stack.enter_context(closing(Proxy(target_host, "target", stall)))
        options = {"columns": ["*", "pad=repeat('x', 3000)"], "slices": 1}  # 60 MB
        child = Child(reading.url(source), writing.url(target), **options)
        stack.callback(child.close)
        stack.callback(freed.set)
        assert stalled.wait(30)
        before, read = child.megabytes(), -1
        while read < reading.answered or read < 1 << 20:
            assert not child.ended(0)
            read = reading.answered
            time.sleep(0.4)
        # Not the bytes read, as the kernel alone may buffer half of them.
        assert child.megabytes() - before < 30
        freed.set()
        assert child.outcome() == ("done", {"created"})
        with target_host.connect(target) as db:
            totals = db.rows("SELECT count(*), count(DISTINCT id), min(length(pad)) FROM t")
        assert totals == [(20_000, 20_000, 3000)]
