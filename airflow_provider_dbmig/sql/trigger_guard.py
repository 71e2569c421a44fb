"""Lets a target's triggers fire, but refuses a load in which they change copied values."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from ..dialects.session import Session
from ..dialects.syntax import Syntax
from ..dialects.triggers import Trigger
from ..model.errors import BadValue, StalePlan
from ..model.plans import Plan
from ..model.tables import Column, Name, Table
from ..model.types import Kind, Type
from .append import Append
from .database import Database
from .ledger import SqlLedger
from .replace import Replacement
from .trigger_writes import TriggerWrites

type Checksum = tuple[int, int]  # row count, and the sum of the rows' hashes

_ALL_ROWS = "1 = 1"
_MOST_WATCHED_BYTES = 64 << 20  # scanned twice for each table that has a hidden trigger
_FINGERPRINT = Type(Kind.BINARY, 32)


@dataclass(frozen=True)
class _Expectation:
    table: Name
    triggers: Sequence[Trigger]  # that could break it; empty if they are hidden
    expected: Checksum
    compute_actual: Callable[[], Checksum]


@dataclass(frozen=True)
class TriggerGuard:
    """For the tables that one transaction changes in place."""

    database: Database
    ledger: SqlLedger
    session: Session
    loads: Sequence[tuple[Plan, Replacement]]

    def run_write[Result](self, write: Callable[[], Result]) -> Result:
        part, session = self.database.dialect.triggers, self.session
        policies = {plan.table: plan.triggers for plan, _ in self.loads}
        having = [plan.table for plan, job in self.loads if job.table.triggers]
        triggers = part.list_triggers(session, having) if having else []
        disabled = [each for each in triggers if policies[each.table] == "disable"]
        checked = [each for each in triggers if policies[each.table] == "check"]
        expectations = list(self._build_expectations(checked))
        self._disable_triggers(disabled)
        writes_before = part.count_writes(session) if checked else {}
        try:
            is_hidden = any(self._may_hide_triggers(plan) for plan, _ in self.loads)
            result = self._run_watching_all_tables(write, checked) if is_hidden else write()
        except BadValue as error:
            if not checked:
                raise
            cause = f"{error}, possibly in {_name_triggers(checked)}; see triggers (--triggers)"
            raise BadValue(cause) from None
        if triggers:
            part.fire_deferred(session)
        for trigger in disabled:
            session.run(trigger.enable)
        for each in expectations:
            if each.compute_actual() != each.expected:
                raise _build_refusal(each.triggers, each.table)
        known = {*policies, *(each.table for each in expectations)}
        for table, count in part.count_writes(session).items() if checked else ():
            is_written = count > writes_before.get(table, 0) and table not in known
            if is_written and self.ledger.find_loaded_columns(session, table):
                raise _build_refusal(checked, table)
        return result

    def _may_hide_triggers(self, plan: Plan) -> bool:
        if not plan.layout.exists or plan.triggers == "fire":
            return False
        return self.database.dialect.triggers.may_be_hidden(self.session, plan.table.schema)

    def _run_watching_all_tables[Result](
        self, write: Callable[[], Result], triggers: Sequence[Trigger]
    ) -> Result:
        """If a trigger whose text is hidden runs a statement, that can reach any loaded table."""
        dialect, session = self.database.dialect, self.session
        set_savepoint, roll_back, _ = session.savepoints
        session.run(set_savepoint)
        statement_count = dialect.triggers.count_nested_statements(session)
        result = write()
        if dialect.triggers.count_nested_statements(session) == statement_count:
            return result
        own = [plan.table for plan, _ in self.loads]
        others = self.ledger.list_latest_plans(own[0]).keys() - set(own)
        tables = dialect.catalog.tables(session, others).values() if others else []
        if sum(table.size for table in tables) > _MOST_WATCHED_BYTES:
            raise StalePlan(
                f"{_name_triggers(triggers)} runs statements, and the other loaded tables are too "
                "large to check them all; grant TRIGGER, or set triggers (--triggers) to fire"
            )
        watched = list(self._watch_tables(tables, lambda _: triggers))
        if not watched:
            return result
        session.run(roll_back)
        for each in watched:
            if each.compute_actual() != each.expected:
                raise _build_refusal(triggers, each.table)
        return write()

    def _watch_tables(
        self, tables: Iterable[Table], get_triggers: Callable[[Name], Sequence[Trigger]]
    ) -> Iterator[_Expectation]:
        """Expect the copied columns of tables outside this transaction to stay as they are now."""
        for table in tables:
            copied = self.ledger.find_loaded_columns(self.session, table.name)
            if columns := [column for column in table.columns if column.name in copied]:
                rows = self.database.syntax.own_rows(table)
                compute = partial(self._compute_checksum, columns, [rows])
                yield _Expectation(table.name, get_triggers(table.name), compute(), compute)

    def _disable_triggers(self, triggers: Sequence[Trigger]) -> None:
        for trigger in triggers:
            if not trigger.disable:
                raise StalePlan(
                    f"{self.database.dialect.name} cannot disable the trigger {trigger.name} on "
                    f"{trigger.table} within a transaction; set triggers to check or fire"
                )
            self.session.run(trigger.disable)

    def _build_expectations(self, checked: Sequence[Trigger]) -> Iterator[_Expectation]:
        dialect, loaded = self.database.dialect, [plan.table for plan, _ in self.loads]
        analysis = TriggerWrites(dialect, self.session, loaded)
        writers: dict[Name, list[Trigger]] = {}
        for trigger in checked:
            for name in analysis.find_written_tables(trigger):
                writers.setdefault(name, []).append(trigger)
        for plan, job in self.loads:
            own = [each for each in checked if each.table == plan.table]
            others = writers.pop(plan.table, [])
            if own or others or self._may_hide_triggers(plan):
                # A trigger that writes to the table can reach rows that the load leaves alone.
                region = _ALL_ROWS if others else _build_region(plan, job)
                yield self._expect_load(job, region, others or own)
        if writers:
            tables = dialect.catalog.tables(self.session, writers).values()
            yield from self._watch_tables(tables, writers.__getitem__)

    def _expect_load(
        self, job: Replacement, region: str, triggers: Sequence[Trigger]
    ) -> _Expectation:
        rows = f"{job.syntax.own_rows(job.table)} WHERE ({region})"
        expected_rows = job.list_new_rows() if isinstance(job, Append) else [job.new]
        if job.partial:
            expected_rows.append(f"{rows} AND {job.unstaged()} AND NOT ({job.doomed()})")
        expected = self._compute_checksum(job.columns, expected_rows)
        compute_actual = partial(self._compute_checksum, job.columns, [rows])
        return _Expectation(job.table.name, triggers, expected, compute_actual)

    def _compute_checksum(self, columns: Sequence[Column], relations: Iterable[str]) -> Checksum:
        syntax = self.database.dialect.syntax
        row_count = hash_sum = 0
        for relation in relations:
            hashes = f"SELECT {_hash_row(syntax, columns)} AS dbmig_hash FROM {relation}"
            query = (
                f"SELECT {syntax.count}, {syntax.total('dbmig_hash')} FROM ({hashes}) dbmig_rows"
            )
            [(count, total)] = self.session.rows(query)
            row_count, hash_sum = row_count + int(count), hash_sum + int(total or 0)
        return row_count, hash_sum


def _hash_row(syntax: Syntax, columns: Sequence[Column]) -> str:
    return syntax.hash([syntax.brief(syntax.fingerprint_columns(columns), _FINGERPRINT)])


def _build_region(plan: Plan, job: Replacement) -> str:
    """A condition for the rows that a load adds, changes or deletes, so as not to scan the others."""
    if not job.partial:
        return _ALL_ROWS
    if isinstance(job, Append):
        return job.build_overlap_condition()
    tests = list(job.scopes)
    if key := plan.layout.key:
        staged = f"SELECT {job.syntax.quote_all(key)} FROM {job.syntax.table(job.stage)}"
        tests.append(job.syntax.listed(key, staged))
    elif plan.increment.mode != "window":  # a file's or a mirror's rows can fall outside its scopes
        return _ALL_ROWS
    return " OR ".join(f"({test})" for test in tests)


def _name_triggers(triggers: Sequence[Trigger]) -> str:
    if not triggers:
        return "a trigger that this login cannot see without the TRIGGER privilege"
    names = dict.fromkeys(f"{trigger.name} on {trigger.table}" for trigger in triggers)
    return f"the trigger {' or '.join(names)}"


def _build_refusal(triggers: Sequence[Trigger], table: Name) -> StalePlan:
    can_disable = triggers and all(trigger.disable for trigger in triggers)
    disable = "to disable for the load, or " if can_disable else ""
    return StalePlan(
        f"{_name_triggers(triggers)} would make {table} differ from its source; "
        f"set triggers (--triggers) {disable}to fire to accept its changes"
    )
