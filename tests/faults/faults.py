"""The kinds of fault. Each strikes while the proxy holds back one message of a running trial."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from .proxy import CUT_AFTER, CUT_BEFORE

SERVERS = ("postgres", "mysql")


@dataclass(frozen=True)
class Fault:
    strike: Callable  # given the trial; may return a cut
    at: Callable = lambda trial, message: message.writes or not trial.late
    targets: tuple[str, ...] = (*SERVERS, "sqlite")
    felt: Callable = lambda trial: True
    harmless: bool = False  # the run has to succeed all the same


def kill(trial):
    # Either the message is never sent, or the server is at work on it.
    if trial.random.random() < 0.4:
        trial.child.kill()
        return CUT_BEFORE
    trial.meanwhile(lambda: (time.sleep(trial.random.random() / 200), trial.child.kill()), 0)
    return None


def fill(trial):
    host, full = trial.target_host, ExitStack()
    before = host.complaints()
    full.enter_context(host.full())

    def clear():
        with full:
            deadline = time.monotonic() + 4
            while host.complaints() == before and time.monotonic() < deadline:
                if trial.over.wait(0.05):
                    break
            trial.over.wait(trial.random.random())
        trial.complained = host.complaints() > before

    trial.meanwhile(clear, 0)


def stall(trial):
    trial.stalled = threading.Event()
    time.sleep(trial.random.uniform(0.2, 1.2))
    trial.stalled.set()


def alter(trial):
    table, mysql = trial.random.choice(trial.scene.tables), trial.scene.source == "mysql"
    changes = ["ADD extra integer", "MODIFY n bigint" if mysql else "ALTER n TYPE bigint"]
    # Rewriting a table hides its rows from older snapshots.
    changes += ["FORCE, ALGORITHM = COPY" if mysql else "ALTER n TYPE integer USING n + 0"]
    statement = f"ALTER TABLE {table} {trial.random.choice(changes)}"

    def run():
        with trial.source_host.connect(trial.source) as db:
            db.run(statement)

    trial.meanwhile(run, 0.3)  # it may have to wait for the run


def second_run(**options):
    def strike(trial):
        trial.start(trial.source, trial.target, **options).ended(trial.random.uniform(0.05, 0.7))

    return strike


def at_commit(trial, message):
    return message.commits


def at_slice(trial, message):
    return message.rows and (message.side == "target" or trial.scene.target == "sqlite")


def at_source(trial, message):
    return message.side == "source" and (message.rows or not trial.late)


def at_target(trial, message):
    return message.side == "target" and (message.writes or not trial.late)


FAULTS = {
    "kill": Fault(kill, felt=lambda trial: trial.outcomes[0][0] == "killed"),
    "cut before commit": Fault(lambda trial: CUT_BEFORE, at_commit, SERVERS),
    "cut after commit": Fault(lambda trial: CUT_AFTER, at_commit, SERVERS),
    "cut anywhere": Fault(lambda trial: CUT_BEFORE),
    "source restart": Fault(lambda trial: trial.source_host.restart(), at_source),
    "target restart": Fault(lambda trial: trial.target_host.restart(), at_target, SERVERS),
    "full disk": Fault(fill, felt=lambda trial: trial.complained or "full" in trial.outcomes[0][1]),
    "stall": Fault(stall, at_target, SERVERS, harmless=True),
    # With the same settings, it takes up the first run's plan and so the slice that is held.
    "twin": Fault(second_run(), at_slice, harmless=True),
    "source DDL": Fault(alter, at_source),
    "rival": Fault(second_run(restart=True)),
}
