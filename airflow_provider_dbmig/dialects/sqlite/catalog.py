"""What a SQLite file says about its tables."""

import re
import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby

from ...model.errors import DbmigError
from ...model.servers import ConnectedServer, ServerIdentity
from ...model.tables import Column, ForeignKey, Name, Table
from ...model.types import Type
from ..session import VALUE, Session
from . import types
from .session import file_of
from .syntax import SYNTAX
from .tables import describe_tables

_COLUMNS_PER_SCAN = 100  # expressions nest at most 1,000 deep


def identify_server(session: Session) -> ConnectedServer:
    """A file stays the same source when it is moved, or replaced under its path."""
    file = file_of(session)
    path = str(file.resolve())
    inode = f"{file.stat().st_dev}:{file.stat().st_ino}" if file.exists() else path
    label = session.address.label
    return ConnectedServer(ServerIdentity(label, f"sqlite {inode}", path, path, is_file=True))


def place(session: Session) -> tuple[str, str | None]:
    return file_of(session).name, ""


def schemas(session: Session) -> list[str]:
    return []


def names(session: Session, schema: str) -> dict[str, bool]:
    rows = session.rows(
        r"""SELECT name, type, rootpage = 0 FROM sqlite_master
        WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name"""
    )
    virtual = {name for name, kind, unstored in rows if kind == "table" and unstored}
    # A virtual table keeps its innards in tables that are named after it.
    innards = r"(.+)_(data|idx|content|docsize|config|segments|segdir|stat|node|rowid|parent)"
    return {
        name: kind == "table" and not ((m := re.fullmatch(innards, name)) and m[1] in virtual)
        for name, kind, _ in rows
    }


def read_view(session: Session, name: Name) -> str | None:
    query = f"SELECT sql FROM sqlite_master WHERE type = 'view' AND name = {VALUE} COLLATE NOCASE"
    definition: str | None = session.value(query, name.table)
    return definition


def catalogs(session: Session) -> list[str]:
    return []


def others(session: Session, schema: str) -> list[str]:
    rows = session.rows("SELECT name FROM sqlite_master WHERE type = 'view' ORDER BY name")
    return [f"view {name}" for (name,) in rows]


def taken(session: Session, schema: str) -> set[str]:
    rows = session.rows("SELECT name FROM sqlite_master WHERE substr(tbl_name, 1, 6) <> '_dbmig'")
    return {name for (name,) in rows}


def has_type(session: Session, name: str) -> bool:
    return True


def has_collation(session: Session, name: str) -> bool:
    return name.strip("`").upper() in ("BINARY", "NOCASE", "RTRIM")


def tables(session: Session, names: Collection[Name]) -> dict[Name, Table]:
    return describe_tables(session, names)


def foreign_keys(
    session: Session, names: Collection[Name], inbound: bool = True
) -> list[ForeignKey]:
    rows = session.rows(
        """SELECT m.name, k.id, k."table", k.on_delete, k.on_update, k."from", (
            SELECT name FROM pragma_table_xinfo(k."table")
            WHERE iif(k."to" IS NULL, pk = k.seq + 1, name = k."to" COLLATE NOCASE))
        FROM sqlite_master m, pragma_foreign_key_list(m.name) k
        WHERE m.type = 'table' AND substr(m.name, 1, 6) <> '_dbmig' ORDER BY m.name, k.id, k.seq"""
    )
    wanted = {SYNTAX.fold_column(name.table): name for name in names}
    keys = []
    for (table, number, other, *actions), group in groupby(rows, key=lambda row: row[:5]):
        child, parent = (wanted.get(SYNTAX.fold_column(end)) for end in (table, other))
        columns, theirs = zip(*(row[5:] for row in group), strict=True)
        if (child or (inbound and parent)) and all(theirs):
            child, parent = child or Name("", table), parent or Name("", other)
            keys.append(ForeignKey(f"{table}_fk{number}", child, columns, parent, theirs, *actions))
    return keys


def query_columns(session: Session, query: str) -> list[Column]:
    # Only a view reveals declared types. A temporary one leaves the file alone.
    session.run(f"CREATE TEMP VIEW _dbmig_query AS {query}")
    try:
        rows = session.rows("SELECT name, type FROM temp.pragma_table_xinfo('_dbmig_query')")
    finally:
        session.run("DROP VIEW temp._dbmig_query")
    if clash := next((name for name, _ in rows if re.search(r":\d+$", name)), None):
        if any(name == clash.rpartition(":")[0] for name, _ in rows):
            raise DbmigError(f"the query has two columns named {clash.rpartition(':')[0]}")
    return [Column(name, types.parse(declared)) for name, declared in rows]


def declared(session: Session, text: str) -> Type:
    return types.parse(text)


def estimate(session: Session, query: str) -> int:
    return int(session.value(f"SELECT count(*) FROM ({query})"))


def inspect(session: Session, query: str, columns: Sequence[Column], stored: bool) -> list[Column]:
    """Give each column its first candidate type that all its values pass.

    A scan stops at the first row that fails a test, so a tidy table is read just once.
    """
    names = [f"c{number}" for number in range(len(columns))]
    ladders = [
        list(types.candidates(c.type.native, n)) for c, n in zip(columns, names, strict=True)
    ]
    firsts = [ladder[0] for ladder in ladders]
    source = f"WITH _dbmig_rows ({', '.join(names)}) AS ({query})"
    for start in range(0, len(columns), _COLUMNS_PER_SCAN):
        group = range(len(columns))[start : start + _COLUMNS_PER_SCAN]
        while True:
            # Only as a condition does a test stop as soon as it is settled.
            tests = (f"{names[n]} IS NULL OR ({ladders[n][0][1]})" for n in group)
            fails = [f"CASE WHEN {test} THEN 0 ELSE 1 END" for test in tests]
            scan = f"SELECT {', '.join(fails)} FROM _dbmig_rows WHERE {' OR '.join(fails)} LIMIT 1"
            if not (failed := session.rows(f"{source} {scan}")):
                break
            for number, fail in zip(group, failed[0], strict=True):
                del ladders[number][:fail]
    settled = []
    for column, first, ladder in zip(columns, firsts, ladders, strict=True):
        # A view can yield values that its declared type would convert.
        native = column.type.native if stored or ladder[0] is first else ""
        of = replace(ladder[0][0], enforced=False, dialect=types.DIALECT, native=native)
        settled.append(replace(column, type=replace(of, collation=column.type.collation)))
    return settled


def tables_read(session: Session, query: str) -> set[Name]:
    read = set()

    def note(action: int, table: str, *_: object) -> int:
        if action == sqlite3.SQLITE_READ:
            read.add(Name("", table))
        return sqlite3.SQLITE_OK

    session.connection.set_authorizer(note)
    try:
        session.run(f"SELECT * FROM ({query}) LIMIT 0")
    finally:
        session.connection.set_authorizer(None)
    return read
