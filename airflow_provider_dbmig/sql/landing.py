"""The checks before and after a table's rows change, and the ledger's record of it."""

from dataclasses import dataclass, replace

from ..dialects.session import Session
from ..model.deliveries import mingled
from ..model.errors import Overtaken, Refused, StalePlan
from ..model.guards import (
    EMPTY_SOURCE,
    Loss,
    check_source_servers,
    emptied_window,
    foreign_rows,
    standing_mark,
)
from ..model.increments import REFRESH_LANE, Changes, Mark
from ..model.plans import Entry, History, Plan, Tally
from . import design, witness
from .database import Database
from .ledger import SqlLedger
from .merge import merge_for
from .partial import Merge
from .replace import Replacement
from .side import origin_scope
from .tally import tallied, tally, tally_in_ranges

_ROWS_PER_LOOKUP = 20  # that a scan gets through in the same time


@dataclass(frozen=True)
class Landing:
    """One plan, in the transaction that publishes it."""

    database: Database
    ledger: SqlLedger
    session: Session
    plan: Plan
    history: History  # the table's, before this plan

    def guard(self, entry: Entry, job: Replacement, lock: str = "") -> int | None:
        """Refuse to destroy rows that others have added to the target. Returns the rows counted.

        `lock` makes the server read the latest rows, not those of the transaction's snapshot.
        """
        if self.plan.overwrite:
            return None
        syntax, rows = job.syntax, job.syntax.own_rows(job.table)
        owner = self.history.landed
        if owner and owner.landing > self.plan.increment.base:  # planning did not see it
            check_source_servers(self.plan, owner)
        ours = owner.tally if owner and owner.migration == self.plan.migration else None
        known = {column.name: column for column in job.table.columns}
        columns = [known[name] for name in ours.columns if name in known] if ours else []
        found, large = None, job.table.size >= design.SWAP_BYTES
        if ours and large and self.database.dialect.ddl.scans_on_one_core and not lock:
            found = tally_in_ranges(self.database, rows, columns, job.key, ours.rows)
        if found is None or found != ours:  # what follows needs it from this transaction
            found = tally(self.session, syntax, rows + lock, columns)
        if found.rows and not entry.tally.rows and not self.plan.layout.is_leaf:
            raise StalePlan(EMPTY_SOURCE)
        if found.rows and found != ours:
            # Someone may merely have deleted rows. Then it is enough that none more would go.
            doomed = syntax.first(f"SELECT 1 FROM {rows} WHERE {job.unstaged()}") + lock
            # A refresh is asked to drop rows, so there only a count can tell of added ones.
            if not ours or found.rows > ours.rows:
                raise Refused(foreign_rows(self.plan.table))
            swapped = found.rows == ours.rows and ours.columns
            if swapped if self.plan.increment.lane == REFRESH_LANE else self.session.rows(doomed):
                raise Refused(foreign_rows(self.plan.table))
        return found.rows

    def land_whole(self, job: Replacement, staged: int | None) -> None:
        """`staged` is the number of rows to expect, or None if triggers may change it."""
        rows = job.syntax.own_rows(job.table)
        landed = tally(self.session, job.syntax, rows, tallied(self.plan.layout))
        if staged is not None and landed.rows != staged:
            raise StalePlan(
                f"{self.plan.table} would hold {landed.rows} rows instead of {staged}: "
                "a trigger there drops or adds rows"
            )
        method = "in place" if self.plan.layout.exists else "created"
        self.ledger.land(
            self.session, self.plan, method, self.witnessed(rows), self.history, tally=landed
        )

    def merge(self, entry: Entry, whole: Replacement) -> Merge:
        syntax, mark = whole.syntax, self.plan.increment.mark
        if mark and not witness.stands(self.session, syntax, self.plan, whole.old, mark.witness):
            raise Overtaken(f"{self.plan.table} was emptied or restored meanwhile; run again")
        if entry.tally.rows < whole.table.rows // _ROWS_PER_LOOKUP:
            for statement in syntax.favour_indexes():
                self.session.defer(statement)
        [receipts] = self.ledger.receipts_in(self.session, [self.plan])
        raced = self.history.landings > self.plan.increment.base
        return merge_for(self.session, self.database, self.plan, whole, receipts, raced)

    def land_merge(self, job: Merge, changes: Changes) -> Loss:
        """Returns what a mirror has deleted."""
        step, rows = self.plan.increment, job.syntax.own_rows(job.table)
        before = self.history.landed
        # Only a count of our rows is kept up, as a checksum would take a scan.
        count = (before.tally.rows if before else 0) + changes.inserted - changes.deleted
        loss = Loss()
        if step.mode == "mirror" and not step.renews:
            ours = origin_scope(job.syntax, self.plan.layout)
            query = f"SELECT {job.syntax.count} FROM {rows}"
            left = self.session.value(query + f" WHERE {ours}" * bool(ours))
            count = count if ours else left
            gone = changes.deleted - changes.inserted * (not job.key)
            loss = Loss(gone, left - changes.inserted + changes.deleted)
        if step.renews:
            ours_before, count = count, self.session.value(f"SELECT {job.syntax.count} FROM {rows}")
            if count > ours_before and changes.deleted and not self.plan.overwrite:
                raise Refused(foreign_rows(self.plan.table))
        if step.corrects and changes.deleted > step.corrects.rows:
            raise StalePlan(mingled(step.corrects))
        if step.purged and changes.deleted and not self.plan.overwrite:
            raise StalePlan(emptied_window(self.plan.table))
        mark = self.witnessed(job.new, rows) or standing_mark(self.plan, before)
        self.ledger.land(
            *(self.session, self.plan, "merged", mark, self.history),
            tally=Tally(max(count, 0), "0"),
            changes=changes,
            tombstones=job.tombstones * (step.mode == "sync"),
        )
        return loss

    def witnessed(self, among: str, table: str = "") -> Mark | None:
        step = self.plan.increment
        if (mark := step.mark) is None:
            return step.reset if step.whole else None
        syntax = self.database.syntax
        chosen = witness.choose(self.session, syntax, self.plan, among) or mark.witness
        # It may just have been deleted, and not every value can be found again by its text.
        stands = witness.stands(self.session, syntax, self.plan, table or among, chosen)
        if chosen and table and not stands:
            chosen = witness.choose(self.session, syntax, self.plan, table)
            stands = witness.stands(self.session, syntax, self.plan, table, chosen)
        return replace(mark, witness=chosen * stands)
