from collections.abc import Iterator, Mapping, Sequence

from ...model.errors import DbmigError
from ...model.plans import Layout
from ...model.tables import Column, Index, Name, Table
from ...model.types import Type
from ..common.ddl import StandardDdl
from ..session import VALUE, Session
from .syntax import SYNTAX, briefly

_NO_GRANT = "(error 2557)"


class MsSqlDdl(StandardDdl):
    index_names_per_table = like_types_in_links = True
    constraint_names_per_table = deferrable = False
    on_delete = on_update = StandardDdl.on_delete - {"RESTRICT"}
    # How a text is read as a date there depends on the session.
    lacks = StandardDdl.lacks | {"dates"}
    comment_bytes = 3700
    if_absent = ""  # the ledger is created under a lock, in one transaction
    functions: Mapping[str, str] = {
        "now": "SYSDATETIMEOFFSET()",  # a column with no offset keeps its local time
        "today": "CAST(SYSDATETIME() AS date)",
        "clock": "CAST(SYSDATETIME() AS time)",
        "uuid": "NEWID()",
    }

    def create_schema(self, schema: str) -> str:
        statement = SYNTAX.literal(f"CREATE SCHEMA {SYNTAX.quote(schema)}")
        return f"IF SCHEMA_ID({SYNTAX.literal(schema)}) IS NULL EXEC({statement})"

    def column(self, table: Name, column: Column) -> str:
        if column.generated:
            formula = f"CAST({column.formula} AS {column.type.native})"
            return f"{SYNTAX.quote(column.name)} AS {formula}" + " PERSISTED" * (not column.virtual)
        return super().column(table, column)

    def nullability(self, table: Name, column: Column) -> str:
        return "NULL" if column.nullable else "NOT NULL"  # the default is a session's setting

    def column_extras(self, column: Column) -> list[str]:
        return [column.attributes or "IDENTITY(1,1)"] * bool(column.counter)

    def counter(self, wanted: str) -> str:
        return "always"

    def function(self, name: str, of: Type) -> str | None:
        return super().function(name, of) if not of.zoned else "SYSUTCDATETIME()"

    def apart_from_nulls(self, layout: Layout, index: Index, nullable: Sequence[str]) -> str:
        tests = (f"{SYNTAX.quote(name)} IS NOT NULL" for name in nullable)
        return f"({self.index_columns(layout, index)}) WHERE {' AND '.join(tests)}"

    def finish_table(self, table: Name, layout: Layout) -> list[str]:
        place = f"'SCHEMA', {SYNTAX.literal(table.schema or 'dbo')}, 'TABLE', {SYNTAX.literal(table.table)}"
        comments = {place: layout.definition.comment}
        comments |= {
            f"{place}, 'COLUMN', {SYNTAX.literal(c.name)}": c.comment for c in layout.columns
        }
        statements = []
        for what, text in comments.items():
            if text:  # a procedure takes no expression
                declared = (
                    f"DECLARE @text nvarchar(3750) = {SYNTAX.literal(self.cut_comment(text))}"
                )
                statements.append(
                    f"{declared}; EXEC sys.sp_addextendedproperty 'MS_Description', @text, {what}"
                )
        return statements

    def add_column(self, table: Name, column: Column) -> str:
        filled = " WITH VALUES" * bool(column.default)  # or the rows that are there get NULL
        return f"ALTER TABLE {SYNTAX.table(table)} ADD {self.column(table, column)}{filled}"

    def rename_column(self, table: Name, old: str, new: str) -> str:
        column = SYNTAX.literal(f"{SYNTAX.table(table)}.{SYNTAX.quote(old)}")
        return f"EXEC sys.sp_rename {column}, {SYNTAX.literal(new)}, 'COLUMN'"

    def alter_column(self, table: Name, old: Column, new: Column, convert: bool) -> list[str]:
        bare = self.column(table, Column(new.name, new.type, new.nullable))
        return [f"ALTER TABLE {SYNTAX.table(table)} ALTER COLUMN {bare}"]

    def patiently(self, statement: str) -> list[str]:
        return briefly(statement, 1500)

    def advance(self, session: Session, table: Table, column: str, at_least: int) -> bool:
        name = SYNTAX.table(table.name)
        [(step, last)] = session.rows(
            f"""SELECT CAST(increment_value AS bigint), CAST(last_value AS decimal(38,0))
            FROM sys.identity_columns WHERE object_id = OBJECT_ID({VALUE})""",
            name,
        )
        # The server keeps it past every row by itself.
        if (at_least - table.counters[column]) * step <= 0:
            return True
        # In a table that has never had a row, the seed itself is the next number.
        seed = at_least if last is None else at_least - step
        try:
            session.run(f"DBCC CHECKIDENT({SYNTAX.literal(name)}, RESEED, {seed}) WITH NO_INFOMSGS")
        except DbmigError as error:
            if _NO_GRANT not in str(error):
                raise
            return False
        return True

    def rename(self, stage: Name, table: Name, indexes: Mapping[str, str]) -> Iterator[str]:
        moved = Name(table.schema, stage.table)
        if stage != moved:
            yield f"ALTER SCHEMA {SYNTAX.quote(table.schema)} TRANSFER {SYNTAX.table(stage)}"
        old, new = SYNTAX.literal(SYNTAX.table(moved)), SYNTAX.literal(table.table)
        yield f"EXEC sys.sp_rename {old}, {new}, 'OBJECT'"


DDL = MsSqlDdl(SYNTAX)
