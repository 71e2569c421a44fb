"""The ledger's record of the files that a table holds. It is never pruned."""

from dataclasses import dataclass

from ..dialects.session import VALUE, Session
from ..dialects.syntax import Syntax
from ..model.deliveries import Delivery
from ..model.names import digest, find
from ..model.tables import Table
from ..serialization.digests import hash_values
from ..serialization.formats import DELIVERY_FORMAT

DELIVERIES = "_dbmig_deliveries"


@dataclass(frozen=True)
class Deliveries:
    """Those of one table."""

    session: Session
    table: str  # the ledger's
    key: str

    def near(self, new: Delivery) -> list[Delivery]:
        """All that have a bearing on a new one."""
        same = self._select(f"name_key = {VALUE}", digest(new.name, 32))
        later = f"file_date >= {VALUE}" + " AND adds = 0" * new.adds
        found = same + (self._select(later, new.date) if new.date else [])
        for each in (new, *same):
            found += self._select(f"batch = {VALUE}", _batch(each)) if each.scope else []
        if new.adds and new.content_digest:
            # Digests are hexadecimal, so neither holds a wildcard.
            either = f"(document LIKE {VALUE} OR document LIKE {VALUE})"
            found += self._select(either, f"%{new.digest}%", f"%{new.content_digest}%")
        return list(dict.fromkeys(found))

    def record(self, new: Delivery | None, alone: bool) -> None:
        """`alone` if all of the table's rows were replaced."""
        delete = f"DELETE FROM {self.table} WHERE target_key = {VALUE}"
        if alone:
            self.session.defer(delete, self.key)
        if new:
            name, document = digest(new.name, 32), DELIVERY_FORMAT.encode(new)
            self.session.run(f"{delete} AND name_key = {VALUE}", self.key, name)
            row = self.key, name, new.date or "-", _batch(new), int(new.adds), document
            self.session.insert(self.table, [row])

    def _select(self, condition: str, *values: str) -> list[Delivery]:
        query = f"SELECT document FROM {self.table} WHERE target_key = {VALUE} AND {condition}"
        rows = self.session.rows(query, self.key, *values)
        return [DELIVERY_FORMAT.decode(text) for (text,) in rows]


def scope_of(syntax: Syntax, table: Table, old: Delivery) -> str | None:
    """A condition for a delivery's rows. None if the table has lost a column that it needs."""
    tests = []
    for name, value in old.scope:
        if (found := find(name, [column.name for column in table.columns])) is None:
            return None
        tests.append(f"{syntax.quote(found)} = {syntax.typed(value, table.column(found).type)}")
    return " AND ".join(tests) or "1 = 1"


def _batch(delivery: Delivery) -> str:
    return hash_values(delivery.scope[:1], 32)
