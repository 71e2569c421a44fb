"""Db2's columns, from its catalog or from a query's description."""

import re
import socket
from contextlib import suppress
from dataclasses import replace

from ...model.servers import ConnectedServer, ServerIdentity
from ...model.tables import Column
from ..common.catalog import QueriedCatalog, Row
from ..session import Session
from .types import STRING_BYTES

_DESCRIBED = {
    "int": "INTEGER",
    "decimal": "DECIMAL({size},{scale})",
    "real": "DOUBLE",
    "timestamp": "TIMESTAMP({scale})",
    "clob": "CLOB(1G)",
    "dbclob": "DBCLOB(512M)",
    "blob": "BLOB(1G)",
}


class Db2Catalog(QueriedCatalog):
    def identify_server(self, session: Session) -> ConnectedServer:
        """Nothing that everyone may read tells a database from its clone, so go by its address too."""
        host, port = session.address.host or "localhost", session.address.port or 50000
        with suppress(OSError):
            host = socket.gethostbyname(host)
        identity = ServerIdentity(session.address.label, f"db2 {host} {port}")
        return ConnectedServer(identity, self.place(session)[0])

    def column(self, row: Row) -> tuple[Column, int | None]:
        name, kind, length, scale, unit, units, page, nullable, identity, *rest = row
        generated, number, step, comment, default, formula = rest
        if kind == "DECIMAL":
            kind += f"({length},{scale})"
        elif kind in ("DECFLOAT", "TIMESTAMP"):
            kind += f"({scale if kind == 'TIMESTAMP' else 16 if length == 8 else 34})"
        elif (
            re.fullmatch("CHARACTER|VARCHAR|.*GRAPHIC|.*BINARY|.*LOB", kind) and "LONG" not in kind
        ):
            kind += f"({units} {unit})" if unit == "CODEUNITS32" else f"({length})"
        kind += " FOR BIT DATA" * ("CHAR" in kind and not page)
        column = Column(name, self.types.parse(kind), nullable == "Y", comment=comment or "")
        if identity == "Y":
            counter = "always" if generated == "A" else "by default"
            attributes = f"INCREMENT BY {step}" * (int(step) != 1)
            column = replace(column, counter=counter, attributes=attributes)
            return column, int(number) if int(step) > 0 else None
        if generated == "A":  # the time of a row's last change has no formula
            return replace(
                column, generated=True, formula=re.sub(r"(?i)^\s*AS\s*", "", formula or "")
            ), None
        return replace(column, default=default if default not in (None, "NULL") else ""), None

    def query_columns(self, session: Session, query: str) -> list[Column]:
        with session.cursor(f"SELECT * FROM ({query}) t WHERE 1 = 0") as cursor:
            described = cursor.description
        columns = []
        for name, kind, shown, _, size, scale in described:
            native = _DESCRIBED.get(kind, kind.upper()).format(size=size, scale=scale)
            if kind == "real" and size in (16, 34):  # the driver has one word for all floats
                native = f"DECFLOAT({size})"
            elif kind == "string" and shown > size and self._holds_bytes(session, query, name):
                native = f"VARBINARY({size})" if size <= STRING_BYTES else "BLOB(1G)"
            elif kind == "string":
                native = self._string(size, graphic=shown > size)
            columns.append(Column(name, self.types.parse(native)))
        return columns

    def _holds_bytes(self, session: Session, query: str, name: str) -> bool:
        """Binary and graphic strings are described alike."""
        column = self.syntax.quote(name)
        first = self.syntax.first(f"SELECT {column} FROM ({query}) t WHERE {column} IS NOT NULL")
        return isinstance(session.value(first), bytes)

    def _string(self, size: int, graphic: bool) -> str:
        if not 0 < size <= STRING_BYTES // (1 + graphic):
            return _DESCRIBED["dbclob" if graphic else "clob"]
        return f"VARGRAPHIC({size})" if graphic else f"VARCHAR({size})"
