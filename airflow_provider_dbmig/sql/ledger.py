"""The ledger: a few small tables beside the stages, in the target itself."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..dialects.session import VALUE, Session, marks
from ..model.cursors import Window
from ..model.deliveries import Delivery
from ..model.errors import DbmigError, Overtaken, Refused
from ..model.increments import CURSOR_MODES, Mark
from ..model.lots import lots
from ..model.plans import Entry, History, Past, Plan, State
from ..model.provenance import Provenance
from ..model.tables import Name
from ..serialization.formats import (
    CHANGES_FORMAT,
    MARK_FORMAT,
    PLAN_FORMAT,
    PROVENANCE_FORMAT,
    TALLY_FORMAT,
    WINDOW_FORMAT,
)
from .deliveries import DELIVERIES, Deliveries
from .failures import FailureLog
from .ledger_format import PLANS, SPARE, STAGE
from .ledger_tables import LISTED, THIS_PLAN, gone
from .receipts import Receipts

KEPT_GENERATIONS = 30  # with their documents and receipts
_REMEMBERED_GENERATIONS = 1000  # as one short row, so that a cleared run finds its window
_DEAD_SECONDS = 7 * 24 * 3600  # after which nobody will come back to a plan
SEALED = "sealed"  # the token of a plan whose stage was filled from one snapshot

_ENTRY = """id, generation, state, migration, filter_digest, planned_at, changed_at, tally, method,
ours, token, load_mode, lane, run, span, landing, mark, changes, tombstones"""


class SqlLedger(Receipts, FailureLog):
    def histories(self, tables: Sequence[Name]) -> dict[Name, History]:
        with self._database.glancing() as session:
            homes = self._existing(session, tables)
            known = [table for table in tables if self.home(table) in homes]
            return dict.fromkeys(tables, History()) | self.histories_in(session, known)

    def histories_in(self, session: Session, tables: Sequence[Name]) -> dict[Name, History]:
        found: dict[Name, History] = {}
        for home, some in self._by_home(tables, lambda table: table):
            keys = {self._key(session, table): table for table in some}
            rows = session.rows(
                f"""SELECT target_key, {self._list_entry_columns(session, home)}
                FROM {self._table(home, PLANS)}
                WHERE target_key IN ({marks([*keys])}) AND recent = 1 ORDER BY generation""",
                *keys,
            )
            entries = defaultdict(list)
            for key, *row in rows:
                entries[key].append(self._entry(session, home, row))
            found |= {table: History(tuple(entries[key])) for key, table in keys.items()}
        return found

    def history(self, session: Session, table: Name) -> History:
        return self.histories_in(session, [table])[table]

    def entries(self, plans: Sequence[Plan]) -> list[Entry]:
        with self._database.glancing() as session:
            return self.entries_in(session, plans)

    def entries_in(self, session: Session, plans: Sequence[Plan]) -> list[Entry]:
        found = {}
        for home, some in self._by_home(plans, lambda plan: plan.table):
            keys = [self._key(session, plan.table) for plan in some]
            generations = sorted({plan.generation for plan in some})
            rows = session.rows(
                f"""SELECT target_key, {self._list_entry_columns(session, home)}
                FROM {self._table(home, PLANS)}
                WHERE target_key IN ({marks(keys)}) AND generation IN ({marks(generations)})""",
                *(*keys, *generations),
            )
            listed = {(key, *row[:2]): row for key, *row in rows}
            for key, plan in zip(keys, some, strict=True):
                if not (row := listed.get((key, plan.id, plan.generation))):
                    raise gone()
                found[plan.id] = self._entry(session, home, row)
        return [found[plan.id] for plan in plans]

    def entry(self, plan: Plan) -> Entry:
        return self.entries([plan])[0]

    def entry_in(self, session: Session, plan: Plan) -> Entry:
        return self.entries_in(session, [plan])[0]

    def load(self, table: Name, plan_id: str) -> Plan | None:
        return self.load_all([(table, plan_id)]).get(plan_id)

    def load_all(self, wanted: Sequence[tuple[Name, str]]) -> dict[str, Plan]:
        with self._database.glancing() as session:
            homes = self._existing(session, [table for table, _ in wanted])
            known = [pair for pair in wanted if self.home(pair[0]) in homes]
            return self._load_all(session, known)

    def past(self, session: Session, table: Name) -> Past:
        if not self._exists(session, self.home(table)):
            return Past()
        landed = self.history(session, table).landed
        return Past(landed.ours, self._load(session, table, landed.id)) if landed else Past()

    def find_loaded_columns(self, session: Session, table: Name) -> set[str]:
        """The columns of a table that a migration fills. Empty if none does."""
        if not self._exists(session, self.home(table)):
            return set()
        history = self.history(session, table)
        entry = history.landed or next((e for e in history.entries if e.state.pending), None)
        if entry is None or entry.state is State.RELEASED:
            return set()
        plan = self._load(session, table, entry.id)
        return {column.name for column in plan.layout.written} if plan else set()

    def intact(self, plan: Plan) -> bool:
        return self.all_intact([plan])

    def all_intact(self, plans: Sequence[Plan]) -> bool:
        with self._database.reading() as session:
            states = [entry.state for entry in self.entries_in(session, plans)]
            pairs = zip(plans, states, strict=True)
            wanted = [self.stage(plan) if state.pending else plan.table for plan, state in pairs]
            alive = all(state.pending or state.landed for state in states)
            return alive and len(self._database.dialect.catalog.tables(session, wanted)) == len(
                plans
            )

    def window_of(self, table: Name, run: str, due: float) -> Window | None:
        with self._database.glancing() as session:
            if not self._exists(session, self.home(table)):
                return None
            where = f"FROM {self._plans(table)} WHERE target_key = {VALUE}"
            key = self._key(session, table)
            ours = f"(run = {VALUE} OR heir = {VALUE}) AND landing > 0"
            query = f"SELECT span {where} AND {ours} ORDER BY landing"
            if span := session.value(query, key, run, run):
                return WINDOW_FORMAT.decode(span)
            [(generation, since)] = session.rows(
                f"SELECT min(generation), min(planned_at) {where}", key
            )
        return Window() if generation and generation > 1 and due < since else None

    def record_resume(self, plan: Plan, resumed_by: str) -> None:
        self.create(plan.table)
        provenance = plan.provenance
        with self._database.writing() as session:
            if self.entry_in(session, plan).state.pending:
                self.update(
                    session,
                    plan,
                    dbmig_version=provenance.dbmig_version,
                    dag_id=provenance.dag_id,
                    run_id=provenance.run_id,
                    provenance=provenance,
                )
            if resumed_by:
                self.update(session, plan, heir=resumed_by)

    def landed_since(self, session: Session, plan: Plan) -> list[Entry]:
        columns = self._list_entry_columns(session, self.home(plan.table))
        query = f"""SELECT {columns} FROM {self._plans(plan.table)}
                    WHERE target_key = {VALUE} AND landing > {VALUE}"""
        rows = session.rows(query, self._key(session, plan.table), plan.increment.base)
        entries = (self._entry(session, self.home(plan.table), row) for row in rows)
        return [entry for entry in entries if entry.state.landed]

    def list_latest_plans(self, table: Name) -> dict[Name, Plan]:
        home = self.home(table)
        with self._database.reading() as session:
            if not self._exists(session, home):
                return {}
            plans = self._table(home, PLANS)
            rows = session.rows(
                f"""SELECT target_key, document FROM {plans} p WHERE generation =
                (SELECT max(generation) FROM {plans} q WHERE q.target_key = p.target_key)"""
            )
            latest = ((key, PLAN_FORMAT.decode(text)) for key, text in rows)
            return {
                name: plan
                for key, plan in latest
                if (name := self._resolve_table(session, home, key, plan.table))
            }

    def finish(self, plans: Sequence[Plan], statements: Sequence[str]) -> None:
        if not plans:
            return
        # One lock for all, or two runs that share these plans could both see them as news.
        with self._database.writing([self.lock(min(plan.table for plan in plans))]) as session:
            pairs = zip(plans, self.entries_in(session, plans), strict=True)
            news = [plan for plan, entry in pairs if entry.state is State.PUBLISHED]
            for statement in statements if news else ():
                session.run_for_user(statement)
            for plan in sorted(news, key=lambda plan: plan.table):
                self.update(session, plan, state=State.FINISHED)
                self._back_up(session, plan.table)

    def release(self, table: Name, undo: bool) -> None:
        """Retire the table's migration, or with `undo` bring it back."""
        if self.histories([table])[table].landed is None:
            raise DbmigError(f"no migration has loaded {table}")
        with self._database.writing([self.lock(table)]) as session:
            history = self.history(session, table)
            assert history.landed is not None
            for entry in history.entries:
                if entry.state.pending:
                    self._set(session, table, entry.generation, state=State.ABANDONED)
            state = State.FINISHED if undo else State.RELEASED
            self._set(session, table, history.landed.generation, state=state)
            self._back_up(session, table)

    def open(self, session: Session, plans: Sequence[Plan]) -> list[Plan]:
        """Enter new plans, each in place of its lane's pending one. Needs the tables' locks."""
        histories = self.histories_in(session, [plan.table for plan in plans])
        return [self._open(session, plan, histories[plan.table]) for plan in plans]

    def _open(self, session: Session, plan: Plan, history: History) -> Plan:
        step, now = plan.increment, time.time()
        if history.landed and history.landed.state is State.RELEASED:
            raise Refused(
                f"{self._database.role}: {plan.table} was released; undo that with dbmig release --undo"
            )
        if (rival := history.latest(step.lane)) and rival.generation >= plan.generation:
            raise Overtaken("another run planned this table at the same moment")
        for entry in (entry for entry in history.entries if entry.state.pending):
            if entry.lane == step.lane != "":
                self._set(session, plan.table, entry.generation, state=State.OVERTAKEN)
            elif "" in (step.lane, entry.lane) or now - entry.changed_at > _DEAD_SECONDS:
                self._set(session, plan.table, entry.generation, state=State.ABANDONED)
        provenance = plan.provenance
        if history.landed and plan.layout.origins:  # other runs load the other sources' rows
            servers = history.landed.provenance.source_servers | provenance.source_servers
            provenance = replace(provenance, source_servers=servers)
        plan = replace(plan, generation=history.next_generation)
        values = (*self._this(session, plan), plan.id, str(plan.table), State.OPEN.value)
        values += (plan.migration, plan.extract.filter, now, now, "{}", "", "")
        values += (int(not plan.layout.exists or bool(history.landed and history.landed.ours)),)
        values += (
            PLAN_FORMAT.encode(plan),
            step.mode,
            step.lane,
            step.run,
            WINDOW_FORMAT.encode(step.window),
        )
        values += (0, "null", "null", 0, 1, "")
        values += (provenance.dbmig_version, provenance.dag_id, provenance.run_id)
        values += (PROVENANCE_FORMAT.encode(provenance),)
        session.defer(f"INSERT INTO {self._plans(plan.table)} VALUES ({marks(values)})", *values)
        if plan.generation > KEPT_GENERATIONS:
            self._prune(session, plan, history)
        return plan

    def land(
        self,
        session: Session,
        plan: Plan,
        method: str,
        mark: Mark | None,
        history: History | None = None,
        state: State = State.PUBLISHED,
        **more: Any,
    ) -> None:
        """Record that a plan's rows are published, with the mark that the table then has."""
        landing = (history or self.history(session, plan.table)).landings + 1
        self.update(session, plan, method=method, mark=mark, landing=landing, state=state, **more)
        if state is State.PUBLISHED:
            self._delivered(session, plan)

    def published(self, session: Session, plan: Plan) -> None:
        """Conclude a landing that was recorded as SWAPPING."""
        self.update(session, plan, state=State.PUBLISHED)
        self._delivered(session, plan)

    def _delivered(self, session: Session, plan: Plan) -> None:
        if delivery := plan.extract.delivery:
            [receipts] = self.receipts_in(session, [plan])
            delivery = replace(delivery, rows=sum(receipt.rows for receipt in receipts))
        if delivery or (plan.increment.whole and plan.generation > 1):
            self._deliveries(session, plan.table).record(delivery, alone=plan.increment.whole)
        self._back_up(session, plan.table)

    def _back_up(self, session: Session, table: Name) -> None:
        self.protection.back_up(session, self.home(table), self._key(session, table))

    def deliveries(self, table: Name, new: Delivery) -> list[Delivery]:
        with self._database.reading() as session:
            if not self._exists(session, self.home(table)):
                return []
        with self._database.writing([self.lock(table)]) as session:
            # A rename may have gone through whose client did not live to record it.
            query = f"SELECT state FROM {self._plans(table)} WHERE {THIS_PLAN}"
            if last := self.history(session, table).landed:
                if (
                    session.value(query, self._key(session, table), last.generation)
                    == State.SWAPPING
                ):
                    if plan := self._load(session, table, last.id):
                        self.published(session, plan)
            return self._deliveries(session, table).near(new)

    def _deliveries(self, session: Session, table: Name) -> Deliveries:
        return Deliveries(
            session, self._table(self.home(table), DELIVERIES), self._key(session, table)
        )

    def leftovers(self, session: Session, home: str) -> list[Name]:
        """Stages and replaced tables of the plans that have ended."""
        names = self._database.dialect.catalog.names(session, home)
        ours = {name: name.rpartition("_")[2] for name in names if name.startswith((STAGE, SPARE))}
        if not ours or not self._exists(session, home):
            return []
        ids, ended = list(ours.values()), set[str]()
        for some in lots(ids, LISTED):
            query = f"""SELECT {self._list_entry_columns(session, home)}
                FROM {self._table(home, PLANS)} WHERE id IN ({marks(some)})"""
            entries = (self._entry(session, home, row) for row in session.rows(query, *some))
            ended |= {entry.id for entry in entries if not entry.state.pending}
        return [Name(home, name) for name, plan_id in ours.items() if plan_id in ended]

    def _load(self, session: Session, table: Name, plan_id: str) -> Plan | None:
        return self._load_all(session, [(table, plan_id)]).get(plan_id)

    def _load_all(self, session: Session, wanted: Sequence[tuple[Name, str]]) -> dict[str, Plan]:
        documents = []
        for _, some in self._by_home(wanted, lambda pair: pair[0]):
            documents += session.rows(
                f"""SELECT document FROM {self._plans(some[0][0])}
                WHERE target_key IN ({marks(some)}) AND id IN ({marks(some)})""",
                *(self._key(session, table) for table, _ in some),
                *(plan_id for _, plan_id in some),
            )
        plans = (PLAN_FORMAT.decode(text) for (text,) in documents if text)
        return {plan.id: plan for plan in plans}

    def _list_entry_columns(self, session: Session, home: str) -> str:
        return f"{_ENTRY}, provenance" if self._read_format(session, home) >= 2 else _ENTRY

    def _entry(self, session: Session, home: str, row: Sequence[Any]) -> Entry:
        provenance = row[19] if len(row) > 19 else None
        entry = Entry(*["" if cell is None else cell for cell in row])  # type: ignore[arg-type]
        state, stage = State(entry.state), Name(home, STAGE + entry.id)
        # The rename went through, but its client did not live to say so.
        if state is State.SWAPPING and not self._database.dialect.catalog.tables(session, [stage]):
            state = State.PUBLISHED
        return replace(
            entry,
            state=state,
            tally=TALLY_FORMAT.decode(row[7]),
            ours=bool(entry.ours),
            window=WINDOW_FORMAT.decode(row[14]),
            mark=MARK_FORMAT.decode_optional(row[16]),
            changes=CHANGES_FORMAT.decode_optional(row[17]),
            provenance=PROVENANCE_FORMAT.decode(provenance) if provenance else Provenance(),
        )

    def _prune(self, session: Session, plan: Plan, history: History) -> None:
        for entry in history.entries[: 1 - KEPT_GENERATIONS]:
            awaited = entry.state not in (State.FINISHED, State.ABANDONED)
            if entry is history.landed or entry.state.pending:
                continue
            if awaited and time.time() - entry.changed_at < _DEAD_SECONDS:
                continue
            # No later run reads again the rows that a window set aside.
            passed = entry.state.landed and entry.mode in CURSOR_MODES
            self.forget_slices(session, plan.table, entry.id, rejects=not passed)
            self._set(session, plan.table, entry.generation, document="", mark=None, recent=0)
        session.defer(
            f"""DELETE FROM {self._plans(plan.table)}
            WHERE target_key = {VALUE} AND generation <= {VALUE} AND recent = 0""",
            *(self._key(session, plan.table), plan.generation - _REMEMBERED_GENERATIONS),
        )
