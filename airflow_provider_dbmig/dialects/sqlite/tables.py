"""Tables from SQLite's pragmas, and from their CREATE statements for what those leave out."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from ...model.tables import Check, Column, Index, Name, Table
from ..session import VALUE, Session
from . import types
from .syntax import SYNTAX

_VIRTUAL, _STORED = 2, 3  # values of table_xinfo's `hidden`
_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[[^\]]*\]|\w+|\S""", re.S
)


def describe_tables(session: Session, names: Collection[Name]) -> dict[Name, Table]:
    fold = SYNTAX.fold_column
    rows = session.rows(
        f"""SELECT type, tbl_name, name, sql FROM sqlite_master
        WHERE lower(tbl_name) IN (SELECT value FROM json_each({VALUE}))""",
        json.dumps([fold(name.table) for name in names]),
    )
    triggered = {fold(table) for kind, table, _, _ in rows if kind == "trigger"}
    statements = {name: sql for kind, _, name, sql in rows if kind == "index"}
    found = {fold(table): (kind, sql) for kind, table, _, sql in rows if kind in ("table", "view")}
    return {
        name: replace(_table(session, name, *found[key], statements), triggers=key in triggered)
        for name in names
        if (key := fold(name.table)) in found
    }


def _table(session: Session, name: Name, kind: str, sql: str, statements: dict[str, str]) -> Table:
    rows = session.rows(
        f"""SELECT name, type, "notnull", pk, hidden, dflt_value FROM pragma_table_xinfo({VALUE})
        WHERE hidden <> 1""",
        name.table,
    )
    key = tuple(row[0] for row in sorted(rows, key=lambda row: row[3]) if row[3])
    indexes, key_indexed = _indexes(session, name, statements)
    options = sql.upper().rpartition(")")[2]
    ordinary = kind == "table" and not re.match(r"\s*CREATE\s+VIRTUAL", sql, re.I)
    items = _items(sql) if ordinary else []
    # The row id, which needs no index, is never NULL. Other primary keys can be.
    row_id = key if not key_indexed else ()
    required = key if row_id or "ROWID" in options else ()
    spoken = {word.upper() for item in items for word in item[1:]}
    counted = any(token.upper() == "AUTOINCREMENT" for token in _TOKEN.findall(sql))
    columns = []
    for number, (column, declared, not_null, _, hidden, default) in enumerate(rows):
        words = items[number][1:] if items else []
        of = types.parse("" if "STRICT" in options and declared.upper() == "ANY" else declared)
        collation = next(_after("COLLATE", words), "").strip("\"'`[]")
        columns.append(
            Column(
                column,
                replace(of, collation=SYNTAX.quote(collation) if collation else ""),
                nullable=not (not_null or column in required),
                generated=hidden in (_VIRTUAL, _STORED),
                formula=next(_after("AS", words), "()")[1:-1],
                virtual=hidden == _VIRTUAL,
                default=_default(default or "NULL"),
                counter="by default" * (column in row_id),
                attributes="AUTOINCREMENT" * (counted and column in row_id),
            )
        )
    checks = tuple(Check("", found[1:-1]) for item in items for found in _after("CHECK", item))
    query = f"SELECT seq FROM sqlite_sequence WHERE name = {VALUE}"
    counters = dict.fromkeys(row_id, ((counted and session.value(query, name.table)) or 0) + 1)
    peculiar = ["ON CONFLICT rules"] * ("CONFLICT" in spoken) + ["its module"] * (
        kind == "table" and not ordinary
    )
    peculiar += ["WITHOUT ROWID"] * ("ROWID" in options) + ["STRICT"] * ("STRICT" in options)
    table = Table(
        name,
        tuple(columns),
        key,
        indexes,
        checks,
        "",
        counters,
        tuple(peculiar),
        view=kind == "view",
    )
    return table if table.view or session.role != "source" else _measured(session, table)


def _measured(session: Session, table: Table) -> Table:
    name = SYNTAX.table(table.name)
    count = session.value(f"SELECT count(*) FROM {name}")
    sample = ", ".join(f"length({SYNTAX.quote(column.name)})" for column in table.columns)
    lengths = session.rows(f"SELECT {sample} FROM {name} LIMIT 20")
    width = sum(1 + (length or 0) for row in lengths for length in row) // max(len(lengths), 1)
    return replace(table, rows=count, size=count * width)


def _default(sql: str) -> str:
    """The pragma drops an expression's brackets, and keeps a string's odd quotes."""
    if sql.upper() == "NULL":
        return ""
    if sql.startswith('"'):
        return SYNTAX.literal(sql[1:-1].replace('""', '"'))
    return sql if _TOKEN.fullmatch(sql) else f"({sql})"


def _indexes(
    session: Session, name: Name, statements: dict[str, str]
) -> tuple[tuple[Index, ...], bool]:
    rows = session.rows(
        f"""SELECT l.name, l."unique", l.origin, l.partial, i.name, i."desc"
        FROM pragma_index_list({VALUE}) l, pragma_index_xinfo(l.name) i
        WHERE i.key ORDER BY l.name, i.seqno""",
        name.table,
    )
    indexes = []
    for (index, unique, origin, partial), group in groupby(rows, key=lambda row: row[:4]):
        parts = [row[4:] for row in group]
        columns = tuple(column for column, _ in parts if column)
        plain = not partial and len(columns) == len(parts)
        down = tuple(column for column, descending in parts if descending)
        sql = statements.get(index) or ""
        start = next((token.start() for token in _TOKEN.finditer(sql) if token[0] == "("), 0)
        if origin == "u":
            index = "_".join((name.table, *columns, "key"))
        if origin != "pk":
            indexes.append(
                Index(index, columns, bool(unique), plain, plain, down, origin == "u", sql[start:])
            )
    return tuple(indexes), any(row[2] == "pk" for row in rows)


def _items(sql: str) -> list[list[str]]:
    """A table's columns and constraints, each as words. A bracketed part is one word."""
    items: list[list[str]] = [[]]
    depth = start = 0
    for token in _TOKEN.finditer(sql):
        word = token[0]
        if word == "(":
            depth += 1
            start = token.start() if depth == 2 else start
        elif word == ")":
            depth -= 1
            if depth == 1:
                items[-1].append(sql[start : token.end()])
        elif depth == 1 and word == ",":
            items.append([])
        elif depth == 1 and not word.startswith(("--", "/*")):
            items[-1].append(word)
    return items


def _after(keyword: str, words: list[str]) -> Iterator[str]:
    return (after for word, after in pairwise(words) if word.upper() == keyword)
