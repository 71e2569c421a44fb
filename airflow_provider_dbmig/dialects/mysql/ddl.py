import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...model.plans import Layout
from ...model.tables import Column, Index, Name, Table
from ...model.types import Kind, Type
from ..ddl import Ddl
from ..session import Session
from .syntax import SYNTAX, briefly
from .types import KEY_BYTES, is_long, stored_bytes

_PREFIX_BYTES = 1020  # of a long string, enough for an index to narrow a search
_NOW = re.compile(r"current_timestamp(\(\d?\))?", re.I)


class MySqlDdl(Ddl):
    index_names_per_table = like_types_in_links = scans_on_one_core = True
    constraint_names_per_table = deferrable = False
    on_delete = on_update = Ddl.on_delete - {"SET DEFAULT"}
    functions: Mapping[str, str] = {
        "today": "(CURDATE())",
        "clock": "(CURTIME())",
        "uuid": "(UUID())",
    }

    def create_schema(self, schema: str) -> str:
        return f"CREATE DATABASE IF NOT EXISTS {SYNTAX.quote(schema)} CHARACTER SET utf8mb4"

    def create_like(self, table: Name, stage: Name) -> str:
        return f"CREATE TABLE {SYNTAX.table(table)} LIKE {SYNTAX.table(stage)}"

    def table_options(self, layout: Layout) -> str:
        comment = _comment(layout.definition.comment, 2048)
        return f" ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4 {comment}".rstrip()

    def nullability(self, table: Name, column: Column) -> str:
        if column.generated and column.type.dialect == "mariadb":
            return ""
        # Without a word, older servers make a TIMESTAMP NOT NULL.
        return "NULL" * (column.type.kind is Kind.TIMESTAMP) if column.nullable else "NOT NULL"

    def column_extras(self, column: Column) -> list[str]:
        return [
            "AUTO_INCREMENT" * bool(column.counter),
            column.attributes,
            _comment(column.comment, 1024),
        ]

    def default(self, expression: str, of: Type) -> str:
        return f"({expression})" if is_long(of) else expression

    def function(self, name: str, of: Type) -> str | None:
        if name == "now" and of.kind is Kind.TIMESTAMP and not of.zoned:
            return f"CURRENT_TIMESTAMP({of.scale})"
        return f"(UTC_TIMESTAMP({of.scale or 0}))" if name == "now" else super().function(name, of)

    def can_count(self, column: Column, key: Sequence[str]) -> bool:
        return column.type.kind is Kind.INTEGER and tuple(key[:1]) == (column.name,)

    def can_check(self, columns: Sequence[Column]) -> bool:
        return not any(column.counter for column in columns)

    def takes(self, index: Index) -> bool:
        return index.native.startswith(("FULLTEXT", "SPATIAL"))

    def alter_column(self, table: Name, old: Column, new: Column, convert: bool) -> list[str]:
        if new.default and is_long(new.type) and not new.default.startswith("("):
            new = replace(new, default=self.default(new.default, new.type))
        if new.type.kind is Kind.TIMESTAMP:  # the clock has to have the column's precision
            now = f"CURRENT_TIMESTAMP({new.type.scale})"
            default, attributes = (_NOW.sub(now, text) for text in (new.default, new.attributes))
            new = replace(new, default=default, attributes=attributes)
        return [f"ALTER TABLE {SYNTAX.table(table)} MODIFY {self.column(table, new)}"]

    def patiently(self, statement: str) -> list[str]:
        return briefly(statement, seconds=1)

    def create_index(self, table: Name, layout: Layout, index: Index) -> str:
        kind, _, columns = index.native.partition("(")
        body = f"({columns}" if columns else f"({self.index_columns(layout, index)})"
        kind = kind or "UNIQUE " * index.unique
        return f"CREATE {kind}INDEX {SYNTAX.quote(index.name)} ON {SYNTAX.table(table)} {body}"

    def index_columns(self, layout: Layout, index: Index) -> str:
        types = {column.name: column.type for column in layout.columns}
        total = sum(stored_bytes(types[name]) for name in index.columns)
        share = min(KEY_BYTES if index.unique else _PREFIX_BYTES, KEY_BYTES // len(index.columns))
        parts = []
        for name in index.columns:
            of, part = types[name], SYNTAX.quote(name)
            if is_long(of) or (total > KEY_BYTES and stored_bytes(of) > share):
                part += f"({share // 4 if of.kind is Kind.TEXT else share})"
            parts.append(part + " DESC" * (name in index.descending))
        return ", ".join(parts)

    def advance(self, session: Session, table: Table, column: str, at_least: int) -> bool:
        if at_least > table.counters[column]:  # the server keeps it past every row by itself
            change = f"ALTER TABLE {SYNTAX.table(table.name)} AUTO_INCREMENT = {at_least}"
            for statement in briefly(change, seconds=1):
                session.run(statement)
        return True


def _comment(text: str, most: int) -> str:
    # The catalog holds three-byte characters only.
    text = "".join(c if ord(c) <= 0xFFFF else "\ufffd" for c in text[:most])
    return f"COMMENT {SYNTAX.literal(text)}" if text else ""


DDL = MySqlDdl(SYNTAX)
