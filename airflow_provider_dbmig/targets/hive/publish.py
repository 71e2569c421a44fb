"""Replaces a table or a partition by INSERT OVERWRITE, which is safe to repeat.

Hive and the ledger cannot commit together. A run that dies between the two leaves rows that match
the tally of its prepared plan, and by that the next run knows them for ours.
"""

from dataclasses import dataclass, replace
from functools import cache

from ...dialects.session import Session
from ...model.deliveries import Delivery, mingled
from ...model.errors import Overtaken, Refused, StalePlan
from ...model.guards import EMPTY_SOURCE, foreign_rows, overtakes
from ...model.increments import Changes
from ...model.plans import Entry, Plan, State, Tally
from ...sql.ledger_tables import gone
from . import syntax
from .catalog import HiveTable, describe
from .client import Client
from .design import adds, creation, unfit
from .ledger import HiveLedger
from .stage import staged_rows, staged_values
from .syntax import Partition
from .tally import tally

_DEFAULT_PARTITION = "__HIVE_DEFAULT_PARTITION__"  # of rows with NULL in a partition column


def publish(hive: Client, ledger: HiveLedger, plan: Plan) -> None:
    # Even into an empty table, a file only adds: another may be landing beside it.
    plan = replace(plan, increment=replace(plan.increment, whole=not adds(plan.extract)))
    with ledger.state.writing([ledger.lock(plan.table)]) as session:
        entry = ledger.entry_in(session, plan)
        if entry.state is State.OVERTAKEN:
            raise Overtaken
        if entry.state in (State.OPEN, State.ABANDONED):
            raise gone()
        if not entry.state.pending:
            return
        # A correction touches only its own partitions, so other files do not overtake it.
        plain = replace(plan, increment=replace(plan.increment, corrects=None))
        if entry.lane and any(overtakes(e, plain) for e in ledger.landed_since(session, plan)):
            raise Overtaken
        found = _Landing(hive, ledger, session, plan, entry, _table(hive, plan)).land()
    if found != entry.tally:
        what = "other values" if found.rows == entry.tally.rows else f"{found.rows:,} rows"
        raise StalePlan(
            f"{entry.tally.rows:,} rows were written to {plan.table}, but Hive reads back {what}; "
            "they stay there until a later run replaces them"
        )


def _table(hive: Client, plan: Plan) -> HiveTable:
    if not plan.layout.exists:
        hive.run(creation(plan))
    table = describe(hive, plan.table)
    if table and not unfit(table, plan.extract):
        if all(table.every.get(column.name) == column for column in plan.layout.columns):
            return table
    kind = Overtaken if plan.increment.lane else StalePlan  # perhaps another file created it
    raise kind(f"the target {plan.table} was altered or dropped after planning")


@dataclass(frozen=True)
class _Landing:
    """One plan, under its table's lock."""

    hive: Client
    ledger: HiveLedger
    session: Session
    plan: Plan
    entry: Entry
    table: HiveTable

    def land(self) -> Tally:
        """Returns what Hive holds afterwards. The plan has landed only if that is what it staged."""
        plan, staged = self.plan, self.entry.tally
        place = self.table.partition(plan.extract.delivery)
        delivery, changes = plan.extract.delivery, None
        if delivery and delivery.adds:
            doomed = self._former(delivery, place)
            deleted = self._guard_partition(delivery, place) + sum(doomed.values())
            changes = Changes(inserted=staged.rows, deleted=deleted)
        else:
            doomed = self._guard_table(place)
        # Twice, as the statement of a run that was killed may still have been at work.
        for _ in range(2):
            self._overwrite(place)
            if (found := tally(self.hive, self.table, place, staged.columns)) == staged:
                break
        else:
            self.ledger.update(self.session, plan, state=State.ABANDONED, tally=found)
            return found
        for partition in doomed:
            drop = f"DROP IF EXISTS{syntax.clause(partition)}"
            self.hive.run(f"ALTER TABLE {syntax.table(plan.table)} {drop}")
        if delivery and (owner := self._owner(delivery, place)):
            self.ledger.forget(self.session, plan.table, owner)
        method = "overwritten" if plan.layout.exists else "created"
        self.ledger.land(self.session, plan, method, None, changes=changes)
        return found

    def _overwrite(self, place: Partition) -> None:
        sql = staged_values(self.plan)
        values = ", ".join(syntax.cast(sql.get(c.name, "NULL"), c) for c in self.table.columns)
        self.hive.run(
            f"INSERT OVERWRITE TABLE {syntax.table(self.table.name)}{syntax.clause(place)} "
            f"SELECT {values} FROM {staged_rows(self.plan)}"
        )

    def _guard_table(self, place: Partition) -> dict[Partition, int]:
        """Refuse to destroy rows that are not ours. Returns the other partitions, which have to go."""
        plan, landed = self.plan, self.ledger.history(self.session, self.plan.table).landed
        attempts = self.ledger.unrecorded(self.session, plan.table, None)
        owners = [(p.migration, p.extract.filter, each) for p, each in attempts]
        owners += [(landed.migration, landed.filter, landed.tally)] if landed else []
        ours = [each for *who, each in owners if who == [plan.migration, plan.extract.filter]]
        others = {other: rows for other, rows in self._partitions().items() if other != place}
        for partition in () if plan.overwrite else (place, *others):
            rows, known = self._look(partition, ours)
            if rows and not self.entry.tally.rows:
                raise StalePlan(EMPTY_SOURCE)
            if rows and not known:
                raise Refused(foreign_rows(plan.table))
        return others

    def _guard_partition(self, new: Delivery, place: Partition) -> int:
        """Refuse to destroy rows that are not this file's. Returns how many there are."""
        plan, owner = self.plan, self._owner(new, place)
        attempts = self.ledger.unrecorded(self.session, plan.table, self.entry.lane)
        rows, known = self._look(place, [each for _, each in attempts])
        if rows and not plan.overwrite:
            label = "/".join(f"{column.name}={value}" for column, value in place)
            if owner and owner.name != new.name and owner.rows:
                raise Refused(
                    f"the partition {label} of {plan.table} has the rows of {owner.name}; to keep "
                    "both files, set file_column and partition by it too, or to replace those "
                    "rows, set overwrite (--overwrite)"
                )
            if not (known or (owner and rows <= owner.rows)):
                raise Refused(f"partition {label}: {foreign_rows(plan.table)}")
        return rows

    def _former(self, new: Delivery, place: Partition) -> dict[Partition, int]:
        """The partitions that have this file's rows under another batch date, and have to go."""
        plan, found = self.plan, {}
        for earlier, staged in self.ledger.unrecorded(self.session, plan.table, self.entry.lane):
            old = earlier.extract.delivery
            if old and (there := self.table.partition(old)) not in ((), place):
                owner, (rows, known) = self._owner(old, there), self._look(there, [staged])
                if known and (owner or new).name == new.name:
                    found[there] = rows
        old = plan.increment.corrects
        if old and (there := self.table.partition(old)) not in ((), place, *found):
            found[there], _ = self._look(there, [])
            if self._owner(old, there) != old:
                raise Overtaken
            if found[there] > old.rows and not plan.overwrite:
                raise StalePlan(mingled(old))
        return found

    def _owner(self, like: Delivery, place: Partition) -> Delivery | None:
        near = self.ledger.near(self.session, self.plan.table, like)
        return next((each for each in near if self.table.partition(each) == place), None)

    def _look(self, partition: Partition, ours: list[Tally]) -> tuple[int, bool]:
        """How many rows there are, and whether one of the tallies is theirs."""
        found = cache(lambda names: tally(self.hive, self.table, partition, names))
        rows = found(ours[0].columns if ours else ()).rows
        return rows, any(found(each.columns) == each for each in ours)

    def _partitions(self) -> dict[Partition, int]:
        if not (keys := self.table.partitioned_by):
            return {}
        values = ", ".join(f"CAST({syntax.quote(key.name)} AS string)" for key in keys)
        name = self.table.name
        rows = self.hive.rows(
            f"SELECT {values}, count(*) FROM {syntax.table(name)} GROUP BY {values}"
        )
        if any(value in (None, _DEFAULT_PARTITION) for row in rows for value in row):
            raise Refused(
                f"the target {name} has a partition for NULL; copy its rows to another table to "
                "keep them, and then drop that partition, which deletes them"
            )
        return {tuple(zip(keys, row, strict=True)): count for *row, count in rows}
