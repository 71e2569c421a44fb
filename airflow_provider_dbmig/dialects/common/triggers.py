"""Triggers that one catalog query lists."""

from collections.abc import Collection
from dataclasses import dataclass

from ...model.tables import Name
from ..session import Session
from ..syntax import Syntax
from ..triggers import Trigger, Triggers


@dataclass(frozen=True)
class QueriedTriggers(Triggers):
    syntax: Syntax
    query: str  # binds a schema, and gives the table, name and body of each enabled trigger
    can_disable: bool = False  # within a transaction

    def list_triggers(self, session: Session, tables: Collection[Name]) -> list[Trigger]:
        fold, triggers = self.syntax.fold_table, []
        for schema in sorted({table.schema for table in tables}):
            by_name = {fold(session, each.table): each for each in tables if each.schema == schema}
            for table_name, name, body in session.rows(self.query, schema):
                if table := by_name.get(fold(session, table_name)):
                    triggers.append(self._build_trigger(name, table, body or ""))
        return triggers

    def _build_trigger(self, name: str, table: Name, body: str) -> Trigger:
        if not self.can_disable:
            return Trigger(name, table, body)
        alter, quoted = f"ALTER TABLE {self.syntax.table(table)}", self.syntax.quote(name)
        disable, enable = (f"{alter} {verb} TRIGGER {quoted}" for verb in ("DISABLE", "ENABLE"))
        return Trigger(name, table, body, disable, enable)
