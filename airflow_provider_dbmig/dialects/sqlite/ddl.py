from collections.abc import Sequence

from ...model.plans import Layout
from ...model.tables import Column, Index, Table
from ...model.types import Kind, Type
from ..ddl import Ddl
from ..session import VALUE, Session
from .syntax import SYNTAX


class SqliteDdl(Ddl):
    inline_foreign_keys = like_types_in_links = True
    comments = False

    def function(self, name: str, of: Type) -> str | None:
        if name == "now" and of.zoned:
            return "(datetime('now') || '+00:00')"
        return super().function(name, of)

    def can_count(self, column: Column, key: Sequence[str]) -> bool:
        return column.type.native.upper() == "INTEGER" and tuple(key) == (column.name,)

    def can_check(self, columns: Sequence[Column]) -> bool:
        return all(column.type.kind is not Kind.ANY for column in columns)

    def index_columns(self, layout: Layout, index: Index) -> str:
        counted = not index.name and any(c.attributes == "AUTOINCREMENT" for c in layout.columns)
        return super().index_columns(layout, index) + " AUTOINCREMENT" * counted

    def add_primary_key(self, layout: Layout, key: Sequence[str]) -> str:
        """A table cannot gain one, so a unique index takes its place."""
        index = Index(f"{layout.table.table}_pkey", tuple(key), unique=True)
        return self.create_index(layout.table, layout, index)

    def advance(self, session: Session, table: Table, column: str, at_least: int) -> bool:
        if table.column(column).attributes and at_least > table.counters[column]:
            name = table.name.table
            session.run(f"DELETE FROM sqlite_sequence WHERE name = {VALUE}", name)
            session.run(
                f"INSERT INTO sqlite_sequence VALUES ({VALUE}, {VALUE})", name, at_least - 1
            )
        return True


DDL = SqliteDdl(SYNTAX)
