import re
import unicodedata
from collections.abc import Mapping, Sequence

from pymysql.converters import escape_string

from ...model.tables import Column, Name, Table
from ...model.types import Kind, Type
from ..session import Session
from ..syntax import Syntax

WAIT = 3600  # seconds; for a twin of a slice, or a paced or stalled partner
_LONG = (Kind.TEXT, Kind.JSON, Kind.BINARY)


def unescape(body: str) -> str:
    codes = {"0": "\0", "n": "\n", "r": "\r", "Z": "\x1a"}
    return re.sub(r"''|\\(.)", lambda m: codes.get(m[1], m[1]) if m[1] else "'", body, flags=re.S)


def briefly(statement: str, seconds: int) -> list[str]:
    """Give up on the statement if it has to wait longer for a table or a row."""
    setting = "SET lock_wait_timeout = {0}, innodb_lock_wait_timeout = {0}"
    return [setting.format(seconds), statement, setting.format(WAIT)]


class MySqlSyntax(Syntax):
    grammar = "mysql"
    quote_mark = "`"
    compares_rows = False
    share_lock = range_lock = " LOCK IN SHARE MODE"
    insert_if_absent = "INSERT IGNORE INTO {row}"
    text_cast = "char"
    random_uuid = "UUID()"
    random = "RAND()"

    def accepts(self, name: str) -> bool:
        # A table's name is also a file's, where most characters beyond ASCII take five bytes.
        on_disk = sum(1 if c.isascii() and (c.isalnum() or c == "_") else 5 for c in name)
        plain = not name.endswith(" ") and all(ord(c) <= 0xFFFF for c in name)
        return plain and len(name) <= 64 and on_disk <= 250

    def fold_column(self, name: str) -> str:
        return unicodedata.normalize("NFC", name).lower()

    def fold_table(self, session: Session, name: str) -> str:
        return name.lower() if session.settings["lower_case_table_names"] else name

    def text_literal(self, text: str) -> str:
        return f"'{escape_string(text)}'"

    def unquote(self, body: str) -> str:
        return unescape(body)

    def is_null(self, expression: str) -> str:
        return f"{expression} <=> NULL"  # IS NULL can also be true of a zero date

    def select(self, expression: str, of: Type) -> str:
        if of.kind is Kind.DURATION:
            return f"CAST({expression} AS CHAR)"
        if of.kind is Kind.BITS:
            return f"LPAD(BIN({expression} + 0), {of.size}, '0')"
        zerofill = of.kind is Kind.DECIMAL and "zerofill" in of.native
        return f"{expression} + 0" if zerofill else expression

    def bound(self, expression: str, of: Type) -> str:
        return f"{expression} * 1e0" if of.kind is Kind.FLOAT else expression

    def hash(self, expressions: Sequence[str]) -> str:
        if len(expressions) == 1:
            return f"CRC32({expressions[0]})"
        parts = ", ".join(f"CAST({expression} AS BINARY)" for expression in expressions)
        return f"CRC32(CONCAT_WS(',', {parts}))"

    def differs(self, columns: Sequence[Column], left: str, right: str) -> str:
        def same(column: Column) -> str:
            sides = [f"{side}.{self.quote(column.name)}" for side in (left, right)]
            if column.type.kind is Kind.FLOAT:  # -0 equals 0, but prints differently
                signs = (f"LEFT({side}, 1)" for side in sides)
                return f"{' <=> '.join(sides)} AND {' <=> '.join(signs)}"
            if column.type.kind in _LONG:
                sides = [f"CAST({side} AS BINARY)" for side in sides]
            return " <=> ".join(sides)

        return f"NOT ({' AND '.join(map(same, columns))})"

    def strip_zeros(self, expression: str, of: Type) -> str:
        if of.kind is not Kind.TEXT:
            return expression
        stripped = f"TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM {expression}))"
        return f"IF(LOCATE('.', {expression}), {stripped}, {expression})"

    def fingerprint(self, values: Sequence[tuple[str, Type]]) -> str:
        def cell(value: str, of: Type) -> str:
            exact = f"JSON_ARRAY({value} * 1e0)" if of.kind is Kind.FLOAT else value
            # A row longer than max_allowed_packet would join to NULL.
            short = f"SHA2({exact}, 256)" if of.kind in _LONG else f"HEX(CAST({exact} AS BINARY))"
            return f"IFNULL({short}, '~')"

        return f"UNHEX(SHA2(CONCAT_WS(',', {', '.join(cell(*each) for each in values)}), 256))"

    def delete_matching(self, table: Table, names: Sequence[str], query: str) -> str:
        ours = self.table(table.name)
        return (
            f"DELETE {ours} FROM {ours} JOIN ({query}) AS _dbmig_listed "
            f"USING ({self.quote_all(names)})"
        )

    def update_from(self, table: Table, other: str, values: Mapping[str, str], where: str) -> str:
        ours = self.table(table.name)
        pairs = ", ".join(f"{ours}.{self.quote(name)} = {value}" for name, value in values.items())
        return f"UPDATE {ours}, {other} SET {pairs} WHERE {where}"

    def exclude_writers(self, table: Table) -> list[str]:
        return briefly(f"SELECT COUNT(*) FROM {self.table(table.name)}{self.range_lock}", seconds=3)

    def drop_tables(self, tables: Sequence[str]) -> list[str]:
        return briefly(f"DROP TABLE IF EXISTS {', '.join(tables)}", seconds=3)

    def analyse(self, table: Name, columns: Sequence[str]) -> list[str]:
        return [f"ANALYZE TABLE {self.table(table)}"]


SYNTAX = MySqlSyntax()
