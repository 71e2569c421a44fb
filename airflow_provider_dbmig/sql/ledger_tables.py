"""Where the ledger, the stages and the locks of a table are, and how a plan's row is found."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import msgspec

from ..dialects.session import VALUE, Lock, Session
from ..model.errors import StalePlan
from ..model.lots import lots
from ..model.names import digest
from ..model.plans import Plan
from ..model.tables import Name
from .database import Database
from .ledger_format import LEDGER, PLANS, RECEIPTS, STAGE, encode_plan_column
from .ledger_protection import LedgerProtection

LISTED = 500  # bound values, of which every server takes two such lists
THIS_PLAN = f"target_key = {VALUE} AND generation = {VALUE}"


class LedgerTables:
    def __init__(self, database: Database, work_schema: str | None) -> None:
        self._database, self._work_schema = database, work_schema
        self.protection = LedgerProtection(database)
        self._present: set[str] = set()  # the schemas whose ledger has the current format

    def home(self, table: Name) -> str:
        return self._database.schema(self._work_schema) if self._work_schema else table.schema

    def stage(self, plan: Plan, prefix: str = STAGE) -> Name:
        return Name(self.home(plan.table), prefix + plan.id)

    def quoted_stage(self, plan: Plan) -> str:
        return self._database.syntax.table(self.stage(plan))

    def lock(self, table: Name) -> Lock:
        return Lock(str(table).lower(), self.home(table))

    def turn(self, table: Name) -> Lock:
        """A lock that only publishers take. It sorts first, so no one waits for it with another."""
        return Lock(f"\x01turn {self.lock(table).name}", self.home(table))

    def create(self, table: Name) -> None:
        """Make sure that the ledger for this table exists, and the schemas for both."""
        if not {home := self.home(table), table.schema} <= self._present:
            protect = self.protection.protect_new_format
            LEDGER.create(self._database, home, table.schema, protect=protect)
            self._present.add(home)
        self.protection.protect_existing(home)

    def update(self, session: Session, plan: Plan, **changes: Any) -> None:
        self._set(session, plan.table, plan.generation, **changes)

    def _existing(self, session: Session, tables: Sequence[Name]) -> set[str]:
        return {home for home in {*map(self.home, tables)} if self._exists(session, home)}

    def _exists(self, session: Session, home: str) -> bool:
        return self._read_format(session, home) > 0

    def _read_format(self, session: Session, home: str) -> int:
        """0 if there is no ledger. An older format is read as it is, until `create` upgrades it."""
        if home in self._present:
            return LEDGER.format
        stored_format = LEDGER.read_format(self._database, session, home)
        if stored_format == 0:
            self.protection.restore_backups(home)
            stored_format = LEDGER.read_format(self._database, session, home)
        if stored_format == LEDGER.format:
            self._present.add(home)
        return stored_format or 0

    def _resolve_table(self, session: Session, home: str, key: str, stored: Name) -> Name | None:
        """The table that has `key` today. None for one in a Hive, whose ledger this database keeps."""
        # A table beside the ledger has followed it, if its schema was renamed.
        candidates = Name(home, stored.table), stored
        return next((table for table in candidates if self._key(session, table) == key), None)

    def _by_home[Item](
        self, items: Iterable[Item], table: Callable[[Item], Name]
    ) -> Iterator[tuple[str, Sequence[Item]]]:
        """As many as one query of one ledger can ask about."""
        homes = defaultdict(list)
        for item in items:
            homes[self.home(table(item))].append(item)
        return ((home, some) for home, own in homes.items() for some in lots(own, LISTED))

    def _set(self, session: Session, table: Name, generation: int, **changes: Any) -> None:
        changes["changed_at"] = time.time()
        stored = [encode_plan_column(name, value) for name, value in changes.items()]
        pairs = ", ".join(f"{column} = {VALUE}" for column, _ in stored)
        session.defer(
            f"UPDATE {self._plans(table)} SET {pairs} WHERE {THIS_PLAN}",
            *(value for _, value in stored),
            *(self._key(session, table), generation),
        )

    def _this(self, session: Session, plan: Plan) -> tuple[Any, ...]:
        return self._key(session, plan.table), plan.generation

    def _key(self, session: Session, table: Name) -> str:
        """Leaves out the ledger's own schema, so that a database can be restored under any name."""
        schema = "" if table.schema == self.home(table) else table.schema
        return digest(f"{schema}\0{self._database.syntax.fold_table(session, table.table)}", 32)

    def _plans(self, table: Name) -> str:
        return self._table(self.home(table), PLANS)

    def _receipts(self, table: Name) -> str:
        return self._table(self.home(table), RECEIPTS)

    def _table(self, home: str, name: str) -> str:
        return self._database.syntax.table(Name(home, name))


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def gone() -> StalePlan:
    return StalePlan("its plan was given up or replaced by a later run; plan again")
