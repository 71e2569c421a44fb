"""SQL Server's columns, from its catalog or from a query's description."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from ...model.errors import DbmigError
from ...model.servers import ConnectedServer, ServerIdentity, describe_set_member
from ...model.tables import Column, Name, Table
from ...model.types import Kind, Type
from ..common.catalog import QueriedCatalog, Row
from ..session import VALUE, Session
from . import queries
from .syntax import SYNTAX
from .types import TYPES

_IN_SQL = ("V", "IF", "TF", "FN")  # views and functions whose definitions can be followed
_UNTRACED = "a synonym, an object in another database or a name that cannot be traced"


class MsSqlCatalog(QueriedCatalog):
    def identify_server(self, session: Session) -> ConnectedServer:
        """The copies of a database in an availability group share a group_database_id."""
        [(server, database, broker_id, group_id, updateability)] = session.rows(queries.SERVER)
        identity = ServerIdentity(
            address=session.address.label,
            instance_id=f"mssql {server}",
            data_id=broker_id or "",
            cluster_id=group_id or "",
            is_replica=updateability == "READ_ONLY",
        )
        return describe_set_member(identity, database, group_id or "")

    def tables(self, session: Session, names: Collection[Name]) -> dict[Name, Table]:
        """A policy or mask on a table also holds for the views that read it."""
        found = super().tables(session, names)
        views = [name for name, table in found.items() if table.view and not table.hidden]
        beneath = {name: _beneath(session, name) for name in views}
        read = super().tables(session, {n for each in beneath.values() for n in each if n})
        for view, each in beneath.items():
            causes = [
                f"{table.hidden} (in {name})"
                for name, table in sorted(read.items())
                if name in each and table.hidden
            ]
            if causes := causes + [_UNTRACED] * (None in each):
                found[view] = replace(found[view], hidden=causes[0])
        return found

    def tables_read(self, session: Session, query: str) -> set[Name]:
        """A result's description names no table behind a union or an aggregate."""
        read = super().tables_read(session, query)
        views = [name for name, table in super().tables(session, read).items() if table.view]
        return read | {name for view in views for name in _beneath(session, view) if name}

    def column(self, row: Row) -> tuple[Column, int | None]:
        name, kind, length, precision, scale, nullable, collation, page, *rest = row
        generated, formula, persisted, default, seed, step, last, comment = rest
        kind = str({"sysname": "nvarchar", "timestamp": "rowversion"}.get(kind, kind))
        if kind.endswith(("char", "binary")):
            kind += f"({'max' if length < 0 else length // (1 + kind.startswith('n'))})"
        elif kind in ("decimal", "numeric"):
            kind += f"({precision},{scale})"
        elif kind in ("time", "datetime2", "datetimeoffset"):
            kind += f"({scale})"
        of = TYPES.collated(TYPES.parse(kind), collation, page)
        column = Column(
            name, of, bool(nullable), bool(generated) or of.version, comment=comment or ""
        )
        if seed is not None:
            unusual = f"IDENTITY({seed},{step})" * (step != 1)
            number = int(seed if last is None else last + step)
            return replace(column, counter="always", attributes=unusual), number
        if "NEXT VALUE FOR" in (default or "").upper():
            return replace(column, counter="by default"), None
        virtual = bool(formula) and not persisted
        return replace(column, formula=formula or "", virtual=virtual, default=default or ""), None

    def keeps_all_but_nulls(self, condition: str, columns: Sequence[str]) -> bool:
        tests = {f"{SYNTAX.quote(name)} IS NOT NULL" for name in columns}
        return tests >= set(re.sub(r"^\(|\)$", "", condition).split(" AND "))

    def query_columns(self, session: Session, query: str) -> list[Column]:
        session.shape(f"SELECT * FROM ({query}) t WHERE 1 = 0")  # the function hides errors in rows
        return [
            Column(
                name, TYPES.collated(TYPES.parse(native.replace("timestamp", "rowversion")), *rest)
            )
            for name, native, *rest in session.rows(queries.DESCRIBE, query)
        ]

    def inspect(
        self, session: Session, query: str, columns: Sequence[Column], stored: bool
    ) -> list[Column]:
        """The catalog keeps a view's types as they were when it was made, and we cast to them."""
        if stored:
            return list(columns)
        names = ", ".join(f"c{number}" for number in range(len(columns)))
        actual = self.query_columns(session, f"SELECT * FROM ({query}) t ({names})")
        return [replace(old, type=new.type) for old, new in zip(columns, actual, strict=True)]

    def declared(self, session: Session, text: str) -> Type:
        of = super().declared(session, text)
        if of.kind is not Kind.TEXT:
            return of
        page = f"SELECT CAST(COLLATIONPROPERTY({VALUE}, 'CodePage') AS int)"
        if of.collation:
            return TYPES.collated(of, of.collation, session.value(page, of.collation))
        return TYPES.collated(of, *session.rows(queries.DEFAULT_COLLATION)[0])


def _beneath(session: Session, view: Name) -> set[Name | None]:
    """All that a view reads, at any depth. None stands for what cannot be followed."""
    found: set[Name | None] = set()
    waiting = [view]
    while waiting:
        try:
            rows = session.rows(queries.NAMED_BY, SYNTAX.table(waiting.pop()))
        except DbmigError as error:  # a broken view must not keep the others from being listed
            if type(error) is not DbmigError:
                raise
            rows = [(None, None, None)]
        for schema, table, kind in rows:
            name = None if kind in (None, "SN") else Name(schema, table)
            if name and name not in found and kind in _IN_SQL:
                waiting.append(name)
            found.add(name)
    return found
