"""Oracle's columns, from its dictionary or from a query's description."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from ...model.errors import DbmigError
from ...model.servers import ConnectedServer, ServerIdentity, describe_set_member
from ...model.tables import Column, Index, Name, Table
from ..common.catalog import QueriedCatalog, Row
from ..session import Session
from .queries import HOST, LAST_NUMBER, SERVER

_IN_UTC = r'^SYS_EXTRACT_UTC\(("[^"]+")\)$'
_DESCRIBED = {
    "VARCHAR": "VARCHAR2({size} CHAR)",
    "CHAR": "VARCHAR2({size} CHAR)",  # as a literal is one, and is not meant to be padded
    "NVARCHAR": "NVARCHAR2({size})",
    "NCHAR": "NVARCHAR2({size})",
    "RAW": "RAW({size})",
    "LONG_RAW": "LONG RAW",
    "TIMESTAMP": "TIMESTAMP({scale})",
    "TIMESTAMP_TZ": "TIMESTAMP({scale}) WITH TIME ZONE",
    "TIMESTAMP_LTZ": "TIMESTAMP({scale}) WITH LOCAL TIME ZONE",
    "INTERVAL_DS": "INTERVAL DAY(9) TO SECOND({scale})",
    "INTERVAL_YM": "INTERVAL YEAR(9) TO MONTH",
}


class OracleCatalog(QueriedCatalog):
    def identify_server(self, session: Session) -> ConnectedServer:
        """A Data Guard standby has its primary's DBID, and a unique name of its own."""
        [(dbid, unique_name, container, role)] = session.rows(SERVER)
        # Clones of one image differ only in their host, but so do the nodes of one database.
        host = "" if _may_be_cluster(session) else session.value(HOST)
        is_standby = role in ("PHYSICAL STANDBY", "LOGICAL STANDBY")
        identity = ServerIdentity(
            address=session.address.label,
            instance_id=f"oracle {dbid} {unique_name} {host}",
            data_id=str(dbid),
            is_replica=is_standby,
            history={f"oracle {dbid}": 0},
            write_origin=str(unique_name),
        )
        return describe_set_member(identity, container or "", f"oracle {dbid} {container}")

    def column(self, row: Row) -> tuple[Column, int | None]:
        name, kind, length, characters, unit, precision, scale, nullable, *rest = row
        virtual, on_null, identity, number, options, comment, collation, default = rest
        if kind == "NUMBER" and scale is not None:
            kind += f"({precision or 38},{scale})" if scale else f"({precision or 38})"
        elif kind in ("VARCHAR2", "CHAR"):
            kind += f"({characters or 1} {'CHAR' if unit == 'C' else 'BYTE'})"
        elif kind in ("NVARCHAR2", "NCHAR", "RAW", "FLOAT"):
            kind += f"({ {'RAW': length, 'FLOAT': precision}.get(kind, characters) })"
        of = self.types.parse(kind)
        if collation not in (None, "USING_NLS_COMP"):  # which our sessions make binary
            of = replace(of, collation=collation)
        column = Column(name, of, nullable == "Y", comment=comment or "")
        default = (default or "").strip()
        if identity:
            # Another user's sequence may be out of sight, but these options never are.
            step = re.search(r"INCREMENT BY: (?!1,)(-?\d+)", options or "")
            return replace(
                column,
                counter=identity.lower(),
                default=" ON NULL" * (on_null == "YES"),
                attributes=f"INCREMENT BY {step[1]}" if step else "",
            ), int(number or 1)
        if virtual == "YES" and default:  # XMLTYPE is virtual too, with no formula
            return replace(column, generated=True, formula=default, virtual=True), None
        return replace(column, default=default * (default.upper() != "NULL")), None

    def tables(self, session: Session, names: Collection[Name]) -> dict[Name, Table]:
        found = super().tables(session, names)
        return {name: _counted(session, table) for name, table in found.items()}

    def _indexes(self, table: Name, rows: Sequence[Row]) -> Iterator[tuple[str, Index]]:
        """An index on a time with a zone is kept as one on an expression."""
        plain = [(*row[:-1], row[-1] and re.sub(_IN_UTC, r"\1", row[-1])) for row in rows]
        return super()._indexes(table, plain)

    def query_columns(self, session: Session, query: str) -> list[Column]:
        with session.cursor(f"SELECT * FROM ({query}) t WHERE 1 = 0") as cursor:
            return [Column(c.name, self.types.parse(_native(c))) for c in cursor.description]


def sequence_of(default: str, schema: str) -> Name | None:
    """The sequence whose next number a default takes."""
    part = r'("[^"]+"|[\w$#]+)'
    if not (found := re.fullmatch(rf'(?i)(?:{part}\.)?{part}\."?NEXTVAL"?', default.strip())):
        return None
    parts = (found[1] or f'"{schema}"', found[2])
    return Name(*(each[1:-1] if each[0] == '"' else each.upper() for each in parts))


def _may_be_cluster(session: Session) -> bool:
    try:
        with session.errors(), closing(session.connection.cursor()) as cursor:
            return cursor.callfunc("DBMS_UTILITY.IS_CLUSTER_DATABASE", bool) is not False
    except DbmigError as error:
        if type(error) is not DbmigError:
            raise
        return True  # the package has been taken from PUBLIC


def _counted(session: Session, table: Table) -> Table:
    """A default from a sequence is a counter too."""
    columns, counters = list(table.columns), dict(table.counters)
    for number, column in enumerate(columns):
        if sequence := sequence_of(column.default, table.name.schema):
            columns[number] = replace(column, counter="by default", default="")
            if (last := session.value(LAST_NUMBER, sequence.schema, sequence.table)) is not None:
                counters[column.name] = int(last)
    return replace(table, columns=tuple(columns), counters=counters)


def _native(described: Any) -> str:
    kind, precision = described.type_code.name.removeprefix("DB_TYPE_"), described.precision
    scale = described.scale
    if kind == "NUMBER" and precision and scale != -127:
        return f"NUMBER({precision},{scale})" if scale else f"NUMBER({precision})"
    size = described.internal_size if kind == "RAW" else described.display_size
    return str(
        _DESCRIBED.get(kind, kind).format(size=size or 1, scale=9 if scale is None else scale)
    )
