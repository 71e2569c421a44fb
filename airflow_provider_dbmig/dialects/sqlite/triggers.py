"""SQLite's triggers. One is disabled by dropping it and creating it again in one transaction."""

from collections.abc import Collection

from ...model.tables import Name
from ..session import Session
from ..triggers import Trigger, Triggers
from .syntax import SYNTAX


class SqliteTriggers(Triggers):
    def list_triggers(self, session: Session, tables: Collection[Name]) -> list[Trigger]:
        by_name = {SYNTAX.fold_table(session, table.table): table for table in tables}
        query = (
            "SELECT name, tbl_name, sql FROM sqlite_master WHERE type = 'trigger' ORDER BY rowid"
        )
        return [
            Trigger(name, table, sql, f"DROP TRIGGER {SYNTAX.quote(name)}", sql)
            for name, table_name, sql in session.rows(query)
            if (table := by_name.get(SYNTAX.fold_table(session, table_name)))
        ]
