"""Publishes each server's leaves in one transaction, once every server is ready to."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, replace

from ...model.errors import DbmigError, StalePlan
from ...model.guards import EMPTY_SOURCE, Loss, standing_mark
from ...model.increments import Changes
from ...model.plans import Entry, Plan, State, Tally
from ...sql.duplicates import duplicate, naming_duplicates
from ...sql.stages import whole
from .shares import Share, keeps_roll, may_clash, replaces_all


class _HeldBack(DbmigError):
    """Another server has failed."""


def at_once[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], most: int = 0
) -> list[Result]:
    with ThreadPoolExecutor(min(most or len(items), len(items))) as pool:
        futures = [pool.submit(work, item) for item in items]
    errors = [error for future in futures if (error := future.exception())]
    for error in sorted(errors, key=lambda error: isinstance(error, _HeldBack)):
        raise error
    return [future.result() for future in futures]


def prepare(plan: Plan, shares: Sequence[Share], workers: int) -> list[str]:
    first = shares[0].server
    with first.database.writing([first.ledger.lock(plan.table)]) as session:
        if (receipts := whole(session, first.ledger, [plan]).get(plan.id)) is None:
            return []

    if may_clash(plan):
        with first.database.reading() as session:
            key, roll = plan.layout.key, first.ledger.stage(plan)
            if clash := duplicate(first.database, session, roll, key, key):
                raise StalePlan(f"{clash}, from another source; set origin_column to keep both")

    def prepare_share(share: Share) -> list[str]:
        server, streams = share.server, max(1, workers // len(shares))
        if keeps_roll(plan):
            roll = server.ledger.stage(share.trunk)
            with server.database.writing() as session:
                for statement in server.database.syntax.analyse(roll, plan.layout.key):
                    session.run(statement)
        found = at_once(lambda leaf: server.prepare([leaf], 1), share.plans, streams)
        return [note for by_id in found for notes in by_id.values() for note in notes]

    found = at_once(prepare_share, shares)
    with first.database.writing([first.ledger.lock(plan.table)]) as session:
        if whole(session, first.ledger, [plan]):
            rows = Tally(sum(receipt.rows for receipt in receipts))
            first.ledger.update(session, plan, state=State.PREPARED, tally=rows)
    return list(dict.fromkeys(note for notes in found for note in notes))


def publish(plan: Plan, shares: Sequence[Share], filled: Callable[[], bool]) -> None:
    first = shares[0].server
    with first.turn([plan.table]):
        with first.publisher().locked([plan]) as (_, entries):
            if not entries:
                return
        if replaces_all(plan) and not (entries[plan.id].tally.rows or plan.overwrite) and filled():
            raise StalePlan(EMPTY_SOURCE)
        # Before any transaction begins, as one on a neighbouring database would count as a reader.
        renames = [share.server.publisher().may_rename(share.plans) for share in shares]
        gate = _Gate(plan, len(shares))
        at_once(lambda pair: _publish_share(*pair, gate), [*zip(shares, renames, strict=True)])
        _land(plan, shares)


class _Gate:
    """Where each server waits for the others, with its work done and not committed."""

    def __init__(self, plan: Plan, servers: int) -> None:
        self._plan, self._barrier = plan, threading.Barrier(servers)
        self._losses: list[Loss] = []
        self._own = threading.local()

    def __call__(self, losses: Sequence[Loss]) -> None:
        if getattr(self._own, "passed", False):  # and has had to try again in another way
            return
        self._losses += losses
        try:
            self._barrier.wait()
        except threading.BrokenBarrierError:
            raise _HeldBack from None
        self._own.passed = True
        Loss(*map(sum, zip(*self._losses, strict=True))).check(self._plan)

    def fail(self) -> None:
        if not getattr(self._own, "passed", False):
            self._barrier.abort()


def _publish_share(share: Share, rename: bool, gate: _Gate) -> None:
    server = share.server
    try:
        keys = server.foreign_keys([plan.table for plan in share.plans])
        with naming_duplicates(server.database, server.ledger, share.plans):
            server.publisher(gate).publish(share.plans, keys, rename)
        gate([])  # if an earlier attempt has published here
    except BaseException:
        gate.fail()
        raise


def _land(plan: Plan, shares: Sequence[Share]) -> None:
    """Only now does the mark move."""
    entries: list[Entry] = []
    for share in shares:
        histories = share.server.ledger.histories([each.table for each in share.plans])
        mains = (histories[each.table] for leaf, each in share.leaves if not leaf.branch)
        entries += [history.landed for history in mains if history.landed]
    [(method, _)] = Counter(entry.method for entry in entries).most_common(1)
    counts = (astuple(entry.changes or Changes(entry.tally.rows)) for entry in entries)
    step, changes = plan.increment, Changes(*map(sum, zip(*counts, strict=True)))
    for share in reversed(shares):
        ledger = share.server.ledger
        # A run that has been planned meanwhile does not undo what the servers have committed.
        with share.server.database.writing([ledger.lock(share.trunk.table)]) as session:
            before = None if step.whole else ledger.history(session, share.trunk.table).landed
            mark = step.mark and replace(step.mark, witness="the leaves'")
            ledger.land(
                *(session, share.trunk, method, mark or standing_mark(plan, before)),
                changes=None if step.whole else changes,
                tombstones=sum(entry.tombstones for entry in entries),
            )
