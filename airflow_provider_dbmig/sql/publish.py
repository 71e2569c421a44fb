"""Makes prepared stages the tables that readers see: by renaming if that is safe, else in place."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ..dialects.session import Session
from ..model.errors import DbmigError, LockTimeout, Overtaken, Refused, StalePlan
from ..model.guards import Loss, foreign_rows, overtakes
from ..model.increments import GONE
from ..model.plans import Entry, History, Plan, State
from ..model.tables import ForeignKey, Name, Table
from .database import Database
from .landing import Landing
from .ledger import SqlLedger
from .ledger_format import SPARE
from .ledger_tables import gone
from .partial import Merge
from .prepare import build, index_names
from .replace import Replacement, replace_rows
from .target_columns import refuse_lost_values
from .trigger_guard import TriggerGuard

_SNAPSHOT_WAIT = 1.0, 30.0  # seconds, least and most
_BYTES_PER_SECOND_WAITED = 100 << 20  # a fraction of what changing the rows in place would take
_LOCK_TRIES = 20


# Called when all checks have passed, and nothing is committed. It may wait, and may raise.
Gate = Callable[[Sequence[Loss]], None]


@dataclass(frozen=True)
class Publisher:
    database: Database
    ledger: SqlLedger
    turns: Collection[Name] = ()  # the tables whose turn this run holds already
    gate: Gate | None = None
    patient: bool = True  # with someone who holds a table

    def may_rename(self, plans: Sequence[Plan]) -> bool:
        return self._renamable(plans) and self._unwatched(plans)

    def _renamable(self, plans: Sequence[Plan]) -> bool:
        dialect, first = self.database.dialect, plans[0]
        near = dialect.ddl.moves_tables or self.ledger.home(first.table) == first.table.schema
        atomic = dialect.transactional_ddl or dialect.rename_all
        new = dialect.transactional_ddl and not any(plan.layout.exists for plan in plans)
        untied = len(plans) == 1 or new or (first.layout.is_leaf and atomic)
        swaps = all(plan.layout.swap for plan in plans)
        return bool(near and untied and swaps)

    def publish(self, plans: Sequence[Plan], keys: Sequence[ForeignKey], rename: bool) -> None:
        try:
            if (rename or self._rewritten(plans)) and self._rename(plans):
                return
        except DbmigError as error:
            # A reader that holds the table, or something that we failed to foresee.
            existing = any(plan.layout.exists for plan in plans)
            if not (type(error) in (DbmigError, LockTimeout) and existing):
                raise
        for tries_left in reversed(range(_LOCK_TRIES if self.patient else 1)):
            try:
                self._in_place(plans, keys)
                return
            except LockTimeout:
                if not tries_left:
                    raise
                time.sleep(0.5)  # for whoever queued behind us

    def _unwatched(self, plans: Sequence[Plan]) -> bool:
        """Wait for the snapshots that may predate the last slice, and so would see only some."""
        if not any(plan.layout.exists or len(plan.slicing.slices) > 1 for plan in plans):
            return True
        (least, most), size = _SNAPSHOT_WAIT, sum(plan.extract.size for plan in plans)
        deadline = time.monotonic() + min(least + size / _BYTES_PER_SECOND_WAITED, most)
        older: set[str] | None = None
        while True:
            with self.database.glancing() as session:
                now = self.database.dialect.rename.snapshots(session, self.database.sessions())
            if now is None:
                return False
            older = now if older is None else older & now
            if not older or time.monotonic() > deadline:
                return not older
            time.sleep(0.12)

    def _rewritten(self, plans: Sequence[Plan]) -> bool:
        """Where DDL commits by itself, a new table that is filled in place would first be empty."""
        rewrite = self.database.dialect.rewrite
        if not rewrite or any(plan.layout.exists for plan in plans) or not self._renamable(plans):
            return False
        with self.locked(plans) as (session, entries):
            for plan in plans:
                if plan.id in entries:
                    rewrite(session, self.ledger.stage(plan))
        return True

    def _rename(self, plans: Sequence[Plan]) -> bool:
        dialect, ledger = self.database.dialect, self.ledger
        with self.locked(plans) as (session, entries):
            plans = [plan for plan in plans if plan.id in entries]
            if not plans:
                return True
            histories = ledger.histories_in(session, [plan.table for plan in plans])
            tables, counted = dialect.catalog.tables(session, [p.table for p in plans]), {}
            for plan in plans:
                table = tables.get(plan.table)
                if (table is not None) != plan.layout.exists:
                    return False
                if table and (swap := dialect.swap):
                    if dialect.transactional_ddl:
                        self._exclude_writers(session, table)
                    stage = ledger.stage(plan)
                    if swap.obstacle(session, table) or not swap.alike(session, plan.table, stage):
                        return False
                    job = self._replacement(plan, table)
                    counted[plan.table] = self._landing(session, plan, histories[plan.table]).guard(
                        entries[plan.id], job
                    )
            self._pass_gate(session, [])
            state = State.PUBLISHED if dialect.transactional_ddl else State.SWAPPING
            for plan in plans:
                method = "swapped" if plan.layout.exists else "created"
                mark = self._landing(session, plan, histories[plan.table]).witnessed(
                    ledger.quoted_stage(plan)
                )
                ledger.land(session, plan, method, mark, histories[plan.table], state)
            if not dialect.transactional_ddl:
                session.run("COMMIT")  # keeps the table's lock
            self._move_in(session, plans)
            if not dialect.transactional_ddl:
                self._take_back(session, plans, counted)
                for plan in plans:
                    ledger.published(session, plan)
        return True

    def _move_in(self, session: Session, plans: Sequence[Plan]) -> None:
        dialect = self.database.dialect
        if dialect.rename_all:
            dialect.rename_all(session, self._moves(plans))
            return
        for plan in plans:
            stage = self.ledger.stage(plan)
            if plan.layout.exists and dialect.exchange:
                dialect.exchange(session, plan.table, stage)
            else:
                indexes = index_names(dialect, stage, plan.layout)
                dialect.rename.rename(session, stage, plan.table, indexes)

    def _moves(self, plans: Sequence[Plan]) -> list[tuple[Name, Name]]:
        moves = [(p.table, self.ledger.stage(p, SPARE)) for p in plans if p.layout.exists]
        return moves + [(self.ledger.stage(plan), plan.table) for plan in plans]

    def _in_place(self, plans: Sequence[Plan], keys: Sequence[ForeignKey]) -> None:
        dialect, syntax = self.database.dialect, self.database.syntax
        with self.locked(plans) as (session, entries):
            plans = sorted((plan for plan in plans if plan.id in entries), key=lambda p: p.table)
            if not plans:
                return
            names = [plan.table for plan in plans]
            histories = self.ledger.histories_in(session, names)
            tables = dialect.catalog.tables(session, names)
            for plan in plans:
                if plan.table not in tables and not plan.layout.exists:
                    self._create(session, plan)
                    tables |= dialect.catalog.tables(session, [plan.table])
            if dialect.enforces_foreign_keys:  # one added since we looked could cascade
                keys = dialect.catalog.foreign_keys(session, names)
            keys = [key for key in keys if {key.child, key.parent} & {*names}]
            jobs = []
            for plan in plans:
                job = self._replacement(plan, tables.get(plan.table))
                if plan.increment.whole:
                    self._exclude_writers(session, job.table)
                    self._landing(session, plan, histories[plan.table]).guard(
                        entries[plan.id], job, syntax.range_lock
                    )
                else:
                    if dialect.locks_readers:
                        self._exclude_writers(session, job.table)
                    job = self._landing(session, plan, histories[plan.table]).merge(
                        entries[plan.id], job
                    )
                    # Or a new child could be cascaded away with its parent.
                    if job.deletes and dialect.enforces_foreign_keys:
                        if any(key.parent == plan.table for key in keys):
                            self._exclude_writers(session, job.table)
                if not plan.overwrite:
                    refuse_lost_values(session, dialect, job)
                jobs.append(job)
            loads = list(zip(plans, jobs, strict=True))
            guard = TriggerGuard(self.database, self.ledger, session, loads)
            changes = guard.run_write(lambda: replace_rows(session, dialect, jobs, keys))
            fires = any(plan.triggers == "fire" for plan in plans)
            losses = []
            for plan, job, changed in zip(plans, jobs, changes, strict=True):
                landing, loss = self._landing(session, plan, histories[plan.table]), Loss()
                if isinstance(job, Merge):
                    loss = landing.land_merge(job, replace(changed, kept=job.kept))
                else:
                    landing.land_whole(job, None if fires else entries[plan.id].tally.rows)
                if not self.gate:  # which judges them together
                    loss.check(plan)
                losses.append(loss)
            self._pass_gate(session, losses)

    def _pass_gate(self, session: Session, losses: Sequence[Loss]) -> None:
        if self.gate:
            session.flush()
            self.gate(losses)

    def _create(self, session: Session, plan: Plan) -> None:
        ddl = self.database.dialect.ddl
        if twin := ddl.create_like(plan.table, self.ledger.stage(plan)):
            session.run(twin)
            return
        session.run(ddl.create_table(plan.layout))
        for statement in build(ddl, plan.table, plan.layout):
            session.run(statement)

    def _take_back(
        self, session: Session, plans: Sequence[Plan], counted: Mapping[Name, int | None]
    ) -> None:
        """Where no lock spans the check and the rename, someone may have added rows in between."""
        dialect = self.database.dialect
        for plan in plans:
            rows, spare = counted.get(plan.table), self.ledger.stage(plan, SPARE)
            count = f"SELECT count(*) FROM {dialect.syntax.table(spare)}"
            if dialect.rename_all and rows is not None and session.value(count) > rows:
                dialect.rename_all(session, [(new, old) for old, new in self._moves(plans)[::-1]])
                raise Refused(foreign_rows(plan.table))

    @contextmanager
    def locked(self, plans: Sequence[Plan]) -> Iterator[tuple[Session, dict[str, Entry]]]:
        """A transaction under the tables' locks, and the entries that are still to publish."""
        locks = [self.ledger.lock(plan.table) for plan in plans]
        locks += [self.ledger.turn(plan.table) for plan in plans if plan.table not in self.turns]
        with self.database.writing(locks) as session:
            entries = self.ledger.entries_in(session, plans)
            if any(entry.state is State.OVERTAKEN for entry in entries):
                raise Overtaken
            if any(entry.state in (State.OPEN, State.ABANDONED) for entry in entries):
                raise gone()
            for plan, entry in zip(plans, entries, strict=True):
                if entry.state.pending and plan.increment.lane:
                    if any(overtakes(e, plan) for e in self.ledger.landed_since(session, plan)):
                        raise Overtaken
            yield session, {entry.id: entry for entry in entries if entry.state.pending}

    def _landing(self, session: Session, plan: Plan, history: History) -> Landing:
        return Landing(self.database, self.ledger, session, plan, history)

    def _exclude_writers(self, session: Session, table: Table) -> None:
        for statement in self.database.syntax.exclude_writers(table):
            session.defer(statement)

    def _replacement(self, plan: Plan, table: Table | None) -> Replacement:
        layout = plan.layout
        types = {column.name: column.type for column in table.columns} if table else {}
        # A table that we have only just created reads back in the catalog's own spelling.
        if table is None or any(
            column.name not in types
            or (layout.exists and not types[column.name].same_as(column.type))
            for column in layout.columns
            if column.name != GONE
        ):
            if plan.increment.lane:  # perhaps by a run that followed the source
                raise Overtaken(f"the target {plan.table} was altered or dropped after planning")
            raise StalePlan(f"the target {plan.table} was altered or dropped after planning")
        stage = self.ledger.stage(plan)
        return Replacement(self.database.syntax, table, stage, layout.written, layout.key)
