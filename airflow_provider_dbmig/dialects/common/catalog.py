"""A catalog that is read by plain queries, which give the same shapes on every server."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from ...model.errors import DbmigError
from ...model.servers import ConnectedServer
from ...model.tables import Check, Column, ForeignKey, Index, Name, Table
from ...model.types import Type
from ..session import Session, marks
from ..syntax import Syntax
from .types import StandardTypes

Row = tuple[Any, ...]

_NAMES_PER_QUERY = 500
_MOST_COUNTED = 10_000_000
_SPECIAL, _WITHOUT_NULLS = 1, 2
_MADE_UP = re.compile(r"SYS_C\d+|SQL\d{15}|(UQ|FK|CK)__.*__[0-9A-F]{8,}")


@dataclass(frozen=True)
class Queries:
    place: str  # catalog, default schema
    schemas: str
    catalogs: str
    # These bind a schema.
    names: str  # name, 1 for a table in its own right
    others: str  # kind, name
    taken: str
    # These bind a schema, then the tables in {names}. Each row begins with its table.
    tables: str  # 1 for a view, rows, bytes, comment, triggers, what hides rows, what is peculiar
    columns: str  # whatever `column` takes
    # In order: index; P, C, U or N for a primary key, unique constraint, unique index or other;
    # 1 if it is special, or 2 if it leaves out just the rows with a NULL in it; column; 1 if
    # descending; an expression in the column's place, or a filter.
    indexes: tuple[str, ...]
    checks: str  # name, condition, 1 if every row keeps it
    # In order, where {match} binds a schema and tables: name, child's schema and table, parent's,
    # on delete, on update, deferral, column, parent's column.
    links: str
    link_ends: tuple[tuple[str, str], tuple[str, str]]  # the schema and table of child and parent
    view: str  # binds a schema and a name: the view's definition
    uses: str  # binds a schema and a name: the schema and name of all that it reads


@dataclass(frozen=True)
class QueriedCatalog(ABC):
    syntax: Syntax
    types: StandardTypes
    queries: Queries

    @abstractmethod
    def column(self, row: Row) -> tuple[Column, int | None]:
        """A column, and its counter's next number if it has a counter that we can move."""

    @abstractmethod
    def identify_server(self, session: Session) -> ConnectedServer: ...

    @abstractmethod
    def query_columns(self, session: Session, query: str) -> list[Column]: ...

    def keeps_all_but_nulls(self, condition: str, columns: Sequence[str]) -> bool:
        """Whether an index's filter leaves out just the rows with a NULL in its columns."""
        return False

    def place(self, session: Session) -> tuple[str, str | None]:
        [(catalog, schema)] = session.rows(self.queries.place)
        return catalog or "", schema

    def schemas(self, session: Session) -> list[str]:
        return sorted(name for (name,) in session.rows(self.queries.schemas))

    def catalogs(self, session: Session) -> list[str]:
        query = self.queries.catalogs
        return sorted(name for (name,) in session.rows(query)) if query else []

    def names(self, session: Session, schema: str) -> dict[str, bool]:
        return {name: bool(own) for name, own in sorted(self._of(session, "names", schema))}

    def read_view(self, session: Session, name: Name) -> str | None:
        definition: str | None = session.value(self.queries.view, name.schema, name.table)
        return definition

    def others(self, session: Session, schema: str) -> list[str]:
        return sorted({f"{kind} {name}" for kind, name in self._of(session, "others", schema)})

    def taken(self, session: Session, schema: str) -> set[str]:
        return {name for (name,) in self._of(session, "taken", schema)}

    def has_type(self, session: Session, name: str) -> bool:
        return True

    def has_collation(self, session: Session, name: str) -> bool:
        return True

    def declared(self, session: Session, text: str) -> Type:
        if not (found := self.types.parse(text.strip())).known:
            raise DbmigError(f"{text} is not a type of {self.types.dialect} that dbmig knows")
        return found

    def estimate(self, session: Session, query: str) -> int:
        """Explaining a query takes a grant or a table of its own, so count, up to a point."""
        some = self.syntax.first(query, _MOST_COUNTED)
        return int(session.value(f"SELECT {self.syntax.count} FROM ({some}) t"))

    def inspect(
        self, session: Session, query: str, columns: Sequence[Column], stored: bool
    ) -> list[Column]:
        return list(columns)

    def tables(self, session: Session, names: Collection[Name]) -> dict[Name, Table]:
        found = {}
        for schema, asked in _batches(names):
            heads = self._by_table(session, [self.queries.tables], schema, asked)
            if not heads:
                continue
            columns, indexes, checks = (
                self._by_table(session, queries, schema, [*heads])
                for queries in ([self.queries.columns], self.queries.indexes, [self.queries.checks])
            )
            for table, [head] in heads.items():
                name = Name(schema, table)
                found[name] = self._table(name, head, columns[table], indexes[table], checks[table])
        return found

    def foreign_keys(
        self, session: Session, names: Collection[Name], inbound: bool = True
    ) -> list[ForeignKey]:
        spelt = {self._folded(session, name): name for name in names}
        keys: dict[ForeignKey, None] = {}
        for schema_column, table_column in self.queries.link_ends[: 1 + inbound]:
            for schema, asked in _batches(names):
                match = (
                    f"{schema_column} = {marks([schema])} AND {table_column} IN ({marks(asked)})"
                )
                rows = session.rows(self.queries.links.replace("{match}", match), schema, *asked)
                for (name, *ends, delete, update, deferral), group in groupby(
                    rows, lambda r: r[:8]
                ):
                    child, parent = (
                        spelt.get(self._folded(session, end), end)
                        for end in (Name(*ends[:2]), Name(*ends[2:]))
                    )
                    ours, theirs = zip(*(row[8:] for row in group), strict=True)
                    name = _named(name, child, ours, "fk")
                    rules = delete, update, deferral or ""
                    keys[ForeignKey(name, child, ours, parent, theirs, *rules)] = None
        return list(keys)

    def tables_read(self, session: Session, query: str) -> set[Name]:
        """Whatever the query names, and all that those read."""
        import sqlglot

        default, syntax = self.place(session)[1] or "", self.syntax

        def stored(part: Any) -> str:
            return str(part.name if part.quoted or not syntax.upper_names else part.name.upper())

        try:
            tables = sqlglot.parse_one(query, read=syntax.grammar).find_all(sqlglot.exp.Table)
            waiting = [
                Name(stored(table.args["db"]) if table.db else default, stored(table.this))
                for table in tables
                if isinstance(table.this, sqlglot.exp.Identifier)
            ]
        except sqlglot.errors.SqlglotError:  # the rows of a table are still not ours to replace
            return set()
        read = set()
        while waiting:
            if (name := waiting.pop()) not in read:
                read.add(name)
                waiting += (
                    Name(*r) for r in session.rows(self.queries.uses, name.schema, name.table)
                )
        return read

    def _of(self, session: Session, name: str, schema: str) -> list[Row]:
        query = getattr(self.queries, name)
        return session.rows(query, *[schema] * query.count(marks([schema])))

    def _folded(self, session: Session, name: Name) -> tuple[str, str]:
        fold = self.syntax.fold_table
        return fold(session, name.schema), fold(session, name.table)

    def _by_table(
        self, session: Session, queries: Sequence[str], schema: str, asked: Sequence[str]
    ) -> dict[str, list[Row]]:
        """Under the names as they were asked for, which the server may spell otherwise."""
        spelt = {self.syntax.fold_table(session, name): name for name in asked}
        found = defaultdict(list)
        for query in queries:
            for table, *row in session.rows(query.replace("{names}", marks(asked)), schema, *asked):
                found[spelt.get(self.syntax.fold_table(session, table), table)].append(tuple(row))
        return found

    def _table(
        self, name: Name, head: Row, columns: list[Row], indexes: list[Row], checks: list[Row]
    ) -> Table:
        view, rows, size, comment, triggers, hidden, peculiar = head
        read = [self.column(row) for row in columns]
        built = list(self._indexes(name, indexes))
        tests = [row for row in checks if not re.fullmatch(r'"[^"]+" IS NOT NULL', row[1] or "")]
        broken = [f"check {check}" for check, condition, kept in tests if not (kept and condition)]
        return Table(
            name,
            tuple(column for column, _ in read),
            key=next((index.columns for kind, index in built if kind == "P"), ()),
            indexes=tuple(index for kind, index in built if kind != "P"),
            checks=tuple(
                Check("" if _MADE_UP.fullmatch(check) else check, condition.strip())
                for check, condition, kept in tests
                if kept and condition
            ),
            comment=comment or "",
            counters={column.name: number for column, number in read if number is not None},
            peculiar=tuple(filter(None, [peculiar, *broken])),
            view=bool(view),
            hidden=hidden or "",
            triggers=bool(triggers),
            # Statistics may be missing, or date from when the table was empty.
            rows=int(rows) if rows and int(rows) > 0 else -1,
            size=max(int(size or 0), 0),
        )

    def _indexes(self, table: Name, rows: Sequence[Row]) -> Iterator[tuple[str, Index]]:
        quote = self.syntax.quote
        for (name, kind), group in groupby(rows, lambda row: row[:2]):
            parts, flags, expressions = [], set(), set()
            for *_, flag, column, down, expression in group:
                # Oracle keeps a descending column as an expression.
                lone = re.fullmatch(r'"([^"]+)"', expression or "")
                parts.append((lone[1] if lone else column, down))
                flags.add(flag)
                expressions |= {expression} if expression and not lone else set()
            names, unique = tuple(column for column, _ in parts), kind != "N"
            if _SPECIAL in flags or not all(
                self.keeps_all_but_nulls(e, names) for e in expressions
            ):
                yield kind, Index(name, (), unique, plain=False, portable=False)
                continue
            listed = ", ".join(quote(column) + " DESC" * bool(down) for column, down in parts)
            native = "" if expressions or _WITHOUT_NULLS in flags else f"({listed})"
            descending = tuple(column for column, down in parts if down)
            name = _named(name, table, names, "key")
            yield kind, Index(name, names, unique, True, True, descending, kind == "C", native)


def _named(name: str, table: Name, columns: Sequence[str], suffix: str) -> str:
    """A name that the server made up would clash with those that the target makes up."""
    if not _MADE_UP.fullmatch(name):
        return name
    return "_".join([table.table, *columns, suffix.upper() if table.table.isupper() else suffix])


def _batches(names: Collection[Name]) -> Iterator[tuple[str, list[str]]]:
    for schema, group in groupby(sorted(set(names)), lambda name: name.schema):
        tables = [name.table for name in group]
        for start in range(0, len(tables), _NAMES_PER_QUERY):
            yield schema, tables[start : start + _NAMES_PER_QUERY]
