"""Statements that define tables. The defaults are the most common form."""

from collections.abc import Mapping, Sequence

from ..model.plans import Layout
from ..model.tables import Check, Column, ForeignKey, Index, Name, Table
from ..model.types import Type
from .session import Session
from .syntax import Syntax


class Ddl:
    key_before_rows = True  # rows are stored in key order, so the key cannot wait for them
    stage_options = ""
    inline_foreign_keys = False  # they cannot be added to a table later
    indexes_at_once = False  # several connections can index one table
    scans_on_one_core = False  # so ranges of a large stage are counted side by side
    index_names_per_table = False
    constraint_names_per_table = True
    renames_indexes = False  # a stage's indexes get their names when it is published
    like_types_in_links = False  # a foreign key needs the very type of its parent
    comments = True
    moves_tables = True  # to another schema, by renaming
    one_counter = False  # in a table
    writes_counters = True  # even those that are generated always
    deferrable = True
    # What a foreign key can do besides nothing.
    on_delete = on_update = frozenset({"RESTRICT", "CASCADE", "SET NULL", "SET DEFAULT"})
    # What a check or formula cannot carry here or from here: "truth", "length", "dates", "empty".
    lacks: frozenset[str] = frozenset()
    if_absent = "IF NOT EXISTS "
    # Defaults that compute a value: "now", "today", "clock" and "uuid".
    functions: Mapping[str, str] = {
        "now": "CURRENT_TIMESTAMP",
        "today": "CURRENT_DATE",
        "clock": "CURRENT_TIME",
    }

    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax

    def create_schema(self, schema: str) -> str:
        return f"CREATE SCHEMA IF NOT EXISTS {self.syntax.quote(schema)}"

    def create_table(self, layout: Layout, stage: Name | None = None, again: bool = False) -> str:
        """The table, or its stage. Indexes and foreign keys come later where they can."""
        lines = [self.column(layout.table, column) for column in layout.columns]
        if layout.key and (self.key_before_rows or not stage):
            lines.append(
                f"PRIMARY KEY ({self.index_columns(layout, Index('', layout.key, unique=True))})"
            )
        lines += map(self.check, layout.definition.checks)
        if self.inline_foreign_keys:
            lines += map(self.foreign_key, layout.definition.foreign_keys)
        name = self.if_absent * again + self.syntax.table(stage or layout.table)
        options = self.table_options(layout) + self.stage_options * bool(stage)
        return f"CREATE TABLE {name} (\n    " + ",\n    ".join(lines) + f"\n){options}"

    def time_to_count(self, session: Session, stage: str) -> bool:
        """Whether a scan of a stage that is about to be indexed gains nothing by waiting."""
        return True

    def renames(self, layout: Layout) -> bool:
        """Whether such a table can come about by renaming its stage."""
        return True

    def create_like(self, table: Name, stage: Name) -> str | None:
        """One statement for an empty twin of the stage, where several would not be atomic."""
        return None

    def table_options(self, layout: Layout) -> str:
        return ""

    def column(self, table: Name, column: Column) -> str:
        parts = [self.syntax.quote(column.name), column.type.native]
        if column.type.collation:
            parts.append(f"COLLATE {column.type.collation}")
        if column.generated:
            kept = "VIRTUAL" if column.virtual else "STORED"
            parts.append(f"GENERATED ALWAYS AS ({column.formula}) {kept}")
        parts.append(self.nullability(table, column))
        if column.default:
            parts.append(f"DEFAULT {column.default}")
        return " ".join(filter(None, [*parts, *self.column_extras(column)]))

    def nullability(self, table: Name, column: Column) -> str:
        return "" if column.nullable else "NOT NULL"

    def column_extras(self, column: Column) -> list[str]:
        return []

    def default(self, expression: str, of: Type) -> str | None:
        """A literal, in the form that a column of this type takes it."""
        return expression

    def function(self, name: str, of: Type) -> str | None:
        return self.functions.get(name)

    def counter(self, wanted: str) -> str:
        """We have to be able to write such a column, now and on every reload."""
        return wanted if self.writes_counters else "by default"

    def can_count(self, column: Column, key: Sequence[str]) -> bool:
        """Whether the server can number new rows in this column."""
        return True

    def can_index(self, columns: Sequence[Column]) -> bool:
        return True

    def can_check(self, columns: Sequence[Column]) -> bool:
        return True

    def takes(self, index: Index) -> bool:
        """Whether every dialect of the family has this special sort of index."""
        return False

    def weakens(self, key: ForeignKey) -> bool:
        """Whether `foreign_key` has to leave out part of this key's behaviour."""
        lost = {key.on_delete} - self.on_delete | {key.on_update} - self.on_update
        return bool(lost - {"NO ACTION", "RESTRICT"} or (key.deferrable and not self.deferrable))

    def check(self, check: Check) -> str:
        name = f"CONSTRAINT {self.syntax.quote(check.name)} " if check.name else ""
        return f"{name}CHECK ({check.condition})"

    def foreign_key(self, key: ForeignKey) -> str:
        quote_all = self.syntax.quote_all
        parts = [
            f"CONSTRAINT {self.syntax.quote(key.name)} FOREIGN KEY ({quote_all(key.columns)})",
            f"REFERENCES {self.syntax.table(key.parent)} ({quote_all(key.parent_columns)})",
            *(f"ON DELETE {key.on_delete}",) * (key.on_delete in self.on_delete),
            *(f"ON UPDATE {key.on_update}",) * (key.on_update in self.on_update),
            key.deferrable * self.deferrable,
        ]
        return " ".join(filter(None, parts))

    def add_foreign_key(self, key: ForeignKey) -> str:
        return f"ALTER TABLE {self.syntax.table(key.child)} ADD {self.foreign_key(key)}"

    def add_column(self, table: Name, column: Column) -> str:
        return f"ALTER TABLE {self.syntax.table(table)} ADD COLUMN {self.column(table, column)}"

    def drop_column(self, table: Name, name: str) -> str:
        return f"ALTER TABLE {self.syntax.table(table)} DROP COLUMN {self.syntax.quote(name)}"

    def rename_column(self, table: Name, old: str, new: str) -> str:
        names = f"{self.syntax.quote(old)} TO {self.syntax.quote(new)}"
        return f"ALTER TABLE {self.syntax.table(table)} RENAME COLUMN {names}"

    def add_primary_key(self, layout: Layout, key: Sequence[str]) -> str:
        columns = self.index_columns(layout, Index("", tuple(key), unique=True))
        return f"ALTER TABLE {self.syntax.table(layout.table)} ADD PRIMARY KEY ({columns})"

    def drop_index(self, table: Name, name: str) -> str:
        if self.index_names_per_table:
            return f"DROP INDEX {self.syntax.quote(name)} ON {self.syntax.table(table)}"
        return f"DROP INDEX {self.syntax.table(Name(table.schema, name))}"

    def alter_column(self, table: Name, old: Column, new: Column, convert: bool) -> list[str]:
        """Change a column's type or let it be NULL, if the server can."""
        return []

    def add_labels(self, old: Type, new: Type) -> list[str]:
        """Give a named enumeration the labels that it lacks."""
        return []

    def patiently(self, statement: str) -> list[str]:
        """A statement that shuts readers out, given up soon if it cannot start."""
        return [statement]

    def create_index(self, table: Name, layout: Layout, index: Index) -> str:
        name, on = self.syntax.quote(index.name), self.syntax.table(table)
        return f"CREATE {'UNIQUE ' * index.unique}INDEX {name} ON {on} {self.index_body(layout, index)}"

    def index_body(self, layout: Layout, index: Index) -> str:
        return index.native or f"({self.index_columns(layout, index)})"

    def index_columns(self, layout: Layout, index: Index) -> str:
        quote = self.syntax.quote
        return ", ".join(
            quote(name) + " DESC" * (name in index.descending) for name in index.columns
        )

    def finish_stage(self, stage: Name, layout: Layout) -> list[str]:
        """Undo `stage_options`, and add the key if it had to wait for the rows."""
        return []

    def finish_table(self, table: Name, layout: Layout) -> list[str]:
        """Whatever a new table needs that CREATE TABLE cannot say."""
        return []

    def advance(self, session: Session, table: Table, column: str, at_least: int) -> bool:
        """Make a counter's next number at least this, and past every row. False if not allowed."""
        return True
