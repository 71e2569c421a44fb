"""The part of the ledger that commits with a slice's rows: its receipt, and its rejects."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple

import msgspec

from ..dialects.session import VALUE, Session, marks
from ..model.errors import DbmigError
from ..model.lots import lots
from ..model.plans import Plan, Receipt, Reject, State
from ..model.tables import Name
from .ledger_format import PLANS, RECEIPTS, REJECTS
from .ledger_tables import THIS_PLAN, LedgerTables, as_json, gone
from .own_tables import insert_once

_RECEIPT = tuple[int, int, int, float, float, int, dict[str, int], tuple[int, ...] | None]


class Receipts(LedgerTables):
    def receipts(self, plans: Sequence[Plan]) -> list[list[Receipt]]:
        with self._database.glancing() as session:
            return self.receipts_in(session, plans)

    def receipts_in(self, session: Session, plans: Sequence[Plan]) -> list[list[Receipt]]:
        found = defaultdict(list)
        for _, some in self._by_home(plans, lambda plan: plan.table):
            for plan_id, *row in session.rows(
                f"""SELECT plan_id, slice, row_count, byte_count, started_at, duration, rejected,
                changed, buckets FROM {self._receipts(some[0].table)}
                WHERE plan_id IN ({marks(some)}) ORDER BY slice""",
                *(plan.id for plan in some),
            ):
                parsed = [*row[:6], *map(msgspec.json.decode, row[6:])]
                found[plan_id].append(Receipt(*msgspec.convert(parsed, _RECEIPT)))
        return [found[plan.id] for plan in plans]

    def rows_read(self, home: str) -> dict[str, int]:
        """By plan id."""
        table = self._table(home, RECEIPTS)
        with self._database.reading() as session:
            rows = session.rows(f"SELECT plan_id, sum(row_count) FROM {table} GROUP BY plan_id")
        return {plan_id: int(count) for plan_id, count in rows}

    def count_rejected_rows(self, home: str, tables: Sequence[Name]) -> dict[Name, int]:
        """Those of each table's latest full load, and of the loads that merged rows since."""
        plans = self._table(home, PLANS)
        # A merge by cursor reads only new rows. Any other load reads the rejected ones again.
        rereads = "(q.changes LIKE 'null' OR q.load_mode = 'mirror')"

        def count_rows(count: str, counted_table: str) -> dict[Name, int]:
            statement = f"""SELECT p.target_key, {count}
                FROM {self._table(home, counted_table)} r JOIN {plans} p ON p.id = r.plan_id
                WHERE p.landing > 0 AND NOT EXISTS (SELECT 1 FROM {plans} q
                    WHERE q.target_key = p.target_key AND q.landing > p.landing AND {rereads})
                GROUP BY p.target_key"""
            with self._database.reading() as session:
                counts = dict(session.rows(statement))
                return {table: int(counts.get(self._key(session, table), 0)) for table in tables}

        try:
            return count_rows("count(*)", REJECTS)
        except DbmigError as error:  # the rejected rows are private to the role that loads them
            if type(error) is not DbmigError:
                raise
            return count_rows("sum(r.rejected)", RECEIPTS)

    def claim(self, session: Session, plan: Plan, number: int, token: str) -> bool:
        """Take a slice, unless it is done. A twin waits here until the first commits or dies."""
        if not self._admits(session, plan, token):
            return False
        row = (
            f"{self._receipts(plan.table)} VALUES ({VALUE}, {VALUE}, 0, 0, 0, 0, 0, '{{}}', 'null')"
        )
        return insert_once(self._database, session, row, plan.id, number)

    def _admits(self, session: Session, plan: Plan, token: str) -> bool:
        syntax = self._database.syntax
        query = f"SELECT id, state, token FROM {self._plans(plan.table)} WHERE {THIS_PLAN}"
        rows = session.rows(query + syntax.share_lock, *self._this(session, plan))
        if not rows or rows[0][0] != plan.id or rows[0][1] == State.ABANDONED:
            raise gone()
        if rows[0][1] != State.OPEN:
            return False
        if (rows[0][2] or "") != token:
            raise DbmigError("another task has taken over this table")
        return True

    def sign(self, session: Session, plan: Plan, receipt: Receipt, token: str) -> None:
        if token and not self._database.syntax.share_lock:  # nothing has kept the token ours
            self.update(session, plan)
            self._admits(session, plan, token)
        session.defer(
            f"""UPDATE {self._receipts(plan.table)} SET row_count = {VALUE}, byte_count = {VALUE},
            started_at = {VALUE}, duration = {VALUE}, rejected = {VALUE}, changed = {VALUE},
            buckets = {VALUE} WHERE plan_id = {VALUE} AND slice = {VALUE}""",
            *(receipt.rows, receipt.size, receipt.started_at, receipt.seconds, receipt.rejected),
            *(as_json(receipt.changed), as_json(receipt.buckets), plan.id, receipt.slice),
        )

    def add_receipts(self, session: Session, signed: Sequence[tuple[Plan, Receipt]]) -> None:
        """For plans beside one whose slice this session has claimed."""
        rows = [
            (plan.id, *astuple(each)[:6], as_json(each.changed), as_json(each.buckets))
            for plan, each in signed
        ]
        for some in lots(rows, 50):
            session.insert(self._receipts(signed[0][0].table), some)

    def set_aside(
        self, session: Session, plan: Plan, number: int, rejects: Sequence[Reject], start: int
    ) -> None:
        table = self._table(self.home(plan.table), REJECTS)
        for offset in range(0, len(rejects), 50):
            rows = [
                (plan.id, number, start + offset + n, str(plan.table), *astuple(reject))
                for n, reject in enumerate(rejects[offset : offset + 50])
            ]
            session.insert(table, rows)

    def forget_slices(
        self, session: Session, table: Name, plan_id: str, rejects: bool = True
    ) -> None:
        for name in (self._receipts(table), *[self._table(self.home(table), REJECTS)] * rejects):
            session.defer(f"DELETE FROM {name} WHERE plan_id = {VALUE}", plan_id)
