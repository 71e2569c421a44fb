import math
from collections.abc import Mapping, Sequence

from ...model.tables import Column, Name, Table
from ...model.types import Kind, Type
from ..session import Session
from ..syntax import Syntax, Value


class SqliteSyntax(Syntax):
    grammar = "sqlite"
    # In double quotes, a name that matches no column is silently read as a string.
    quote_mark = "`"
    # A table's own conflict rule could skip our row, or delete another to make room.
    insert_rows = "INSERT OR ABORT INTO {table} ({columns})"
    skip_locked = ""
    empty_table = "DELETE FROM"
    random = "(random() / 18446744073709551616.0 + 0.5)"

    def fold_column(self, name: str) -> str:
        return name.encode().lower().decode()  # ASCII letters only

    def fold_table(self, session: Session, name: str) -> str:
        return self.fold_column(name)

    def literal(self, value: Value) -> str:
        if isinstance(value, float) and math.isinf(value):
            return "9e999" if value > 0 else "-9e999"
        return super().literal(value)

    def text_literal(self, text: str) -> str:
        quoted = "'" + text.replace("'", "''") + "'"
        return "(" + quoted.replace("\0", "' || char(0) || '") + ")" if "\0" in text else quoted

    def sortable(self, expression: str, of: Type) -> str:
        if of.kind is not Kind.TIMESTAMP:
            return expression
        return f"iif(typeof({expression}) = 'text', dbmig_moment({expression}), {expression})"

    def compare(self, expression: str, of: Type, operator: str, value: Value) -> str:
        exact = super().compare(self.sortable(expression, of), of, operator, value)
        if of.kind is not Kind.TIMESTAMP or not isinstance(value, str):
            return exact
        # A time has several spellings, but all begin with its day.
        day = value[:10]
        near = f">= {self.literal(day)}" if ">" in operator else f"< {self.literal(day + '~')}"
        return f"{expression} {near} AND {exact}"

    def select(self, expression: str, of: Type) -> str:
        if of.kind is Kind.TIMESTAMP and of.zoned:
            return f"replace({expression}, '+00:00', '')"
        return expression

    def hash(self, expressions: Sequence[str]) -> str:
        if len(expressions) == 1:
            return f"crc32(CAST(ifnull({expressions[0]}, '') AS BLOB))"
        return f"crc32(CAST({' || '.join(f'quote({e})' for e in expressions)} AS BLOB))"

    def differs(self, columns: Sequence[Column], left: str, right: str) -> str:
        def row(side: str) -> str:
            cells = (f"{side}.{self.quote(column.name)}" for column in columns)
            return ", ".join(f"{cell} COLLATE BINARY, typeof({cell})" for cell in cells)

        return f"({row(left)}) IS NOT ({row(right)})"

    def strip_zeros(self, expression: str, of: Type) -> str:
        has_fraction = f"typeof({expression}) = 'text' AND {expression} GLOB '*.*'"
        stripped = f"rtrim(rtrim({expression}, '0'), '.')"
        return f"CASE WHEN {has_fraction} THEN {stripped} ELSE {expression} END"

    def fingerprint(self, values: Sequence[tuple[str, Type]]) -> str:
        cells = [value for value, _ in values]
        while len(cells) > 1 or cells == [values[0][0]]:  # a function takes so many arguments
            groups = (cells[start : start + 100] for start in range(0, len(cells), 100))
            cells = [f"dbmig_fingerprint({', '.join(group)})" for group in groups]
        return cells[0]

    def update_from(self, table: Table, other: str, values: Mapping[str, str], where: str) -> str:
        return "UPDATE OR ABORT" + super().update_from(table, other, values, where)[len("UPDATE") :]

    def analyse(self, table: Name, columns: Sequence[str]) -> list[str]:
        return []  # it would add a table of statistics to the user's file


SYNTAX = SqliteSyntax()
