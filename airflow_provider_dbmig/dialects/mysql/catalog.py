"""What the catalog of MySQL or MariaDB says about tables."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from pymysql.constants import FIELD_TYPE, FLAG

from ...model.errors import Cancelled, DbmigError, TransientError
from ...model.servers import ConnectedServer
from ...model.tables import Column, ForeignKey, Name, Table
from ...model.types import Kind, Type
from ..session import VALUE, Session, marks
from .replication import identify_server
from .syntax import SYNTAX
from .tables import describe_tables
from .types import MySqlTypes

_BINARY_CHARSET = 63
_SYSTEM = ("information_schema", "mysql", "performance_schema", "sys")
_ALIASES = (
    ("integer", "int"),
    ("numeric|dec", "decimal"),
    ("boolean|bool", "tinyint(1)"),
    ("double precision|real", "double"),
    ("character varying", "varchar"),
)
_FIELDS = {
    FIELD_TYPE.TINY: "tinyint",
    FIELD_TYPE.SHORT: "smallint",
    FIELD_TYPE.INT24: "mediumint",
    FIELD_TYPE.LONG: "int",
    FIELD_TYPE.LONGLONG: "bigint",
    FIELD_TYPE.FLOAT: "float",
    FIELD_TYPE.DOUBLE: "double",
    FIELD_TYPE.YEAR: "year",
    FIELD_TYPE.DATE: "date",
    FIELD_TYPE.JSON: "json",
    FIELD_TYPE.GEOMETRY: "geometry",
    FIELD_TYPE.NULL: "longtext",
}
_TIMED_FIELDS = {
    FIELD_TYPE.DATETIME: "datetime",
    FIELD_TYPE.TIMESTAMP: "timestamp",
    FIELD_TYPE.TIME: "time",
}


@dataclass(frozen=True)
class MySqlCatalog:
    types: MySqlTypes

    def identify_server(self, session: Session) -> ConnectedServer:
        return identify_server(session)

    def place(self, session: Session) -> tuple[str, str | None]:
        return "", session.value("SELECT DATABASE()")

    def schemas(self, session: Session) -> list[str]:
        return sorted(name for (name,) in session.rows("SHOW DATABASES") if name not in _SYSTEM)

    def names(self, session: Session, schema: str) -> dict[str, bool]:
        rows = session.rows(
            f"""SELECT table_name, table_type FROM information_schema.tables
            WHERE table_schema = {VALUE}""",
            schema,
        )
        return {name: kind in ("BASE TABLE", "SYSTEM VERSIONED") for name, kind in sorted(rows)}

    def read_view(self, session: Session, name: Name) -> str | None:
        query = f"""SELECT view_definition FROM information_schema.views
            WHERE table_schema = {VALUE} AND table_name = {VALUE}"""
        if not (definition := session.value(query, name.schema, name.table)):
            return None
        # The definition lacks the view's own list of column names.
        columns = self.query_columns(session, f"SELECT * FROM {SYNTAX.table(name)}")
        return f"SELECT * FROM ({definition}) v ({SYNTAX.quote_all(c.name for c in columns)})"

    def catalogs(self, session: Session) -> list[str]:
        return []

    def others(self, session: Session, schema: str) -> list[str]:
        rows = session.rows(
            f"""SELECT LOWER(table_type), table_name FROM information_schema.tables
            WHERE table_schema = {VALUE} AND table_type IN ('VIEW', 'SEQUENCE')
            UNION ALL SELECT 'routine', routine_name FROM information_schema.routines
            WHERE routine_schema = {VALUE}
            UNION ALL SELECT 'event', event_name FROM information_schema.events
            WHERE event_schema = {VALUE}""",
            *[schema] * 3,
        )
        return sorted(f"{kind} {name}" for kind, name in rows)

    def taken(self, session: Session, schema: str) -> set[str]:
        rows = session.rows(
            f"""SELECT constraint_name FROM information_schema.table_constraints
            WHERE table_schema = {VALUE} AND constraint_type IN ('FOREIGN KEY', 'CHECK')
              AND LEFT(table_name, 6) <> '_dbmig'""",
            schema,
        )
        return {name for (name,) in rows}

    def has_type(self, session: Session, name: str) -> bool:
        return True

    def has_collation(self, session: Session, name: str) -> bool:
        return True  # one that only the other flavour has was replaced with the type

    def tables(self, session: Session, names: Collection[Name]) -> dict[Name, Table]:
        return describe_tables(session, self.types, names)

    def foreign_keys(
        self, session: Session, names: Collection[Name], inbound: bool = True
    ) -> list[ForeignKey]:
        wanted = set(names)
        schemas = [] if inbound else sorted({name.schema for name in names})
        only = f"AND constraint_schema IN ({marks(schemas)})" if schemas else ""
        rows = session.rows(
            f"""SELECT constraint_name, table_schema, table_name, referenced_table_schema,
                       referenced_table_name, ordinal_position, column_name, referenced_column_name
            FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL
            {only.replace("constraint_schema", "table_schema")}""",
            *schemas,
        )
        rules = (
            session.rows(
                f"""SELECT constraint_name, constraint_schema, table_name, delete_rule, update_rule
            FROM information_schema.referential_constraints WHERE TRUE {only}""",
                *schemas,
            )
            if rows
            else []
        )
        actions = {row[:3]: row[3:] for row in rules}
        keys = []
        for (name, *ends), group in groupby(sorted(rows), key=lambda row: row[:5]):
            child, parent = Name(*ends[:2]), Name(*ends[2:])
            if child in wanted or (inbound and parent in wanted):
                columns, parent_columns = zip(*(row[6:] for row in group), strict=True)
                rule = actions.get((name, *ends[:2])) or _printed_actions(session, child, name)
                keys.append(ForeignKey(name, child, columns, parent, parent_columns, *rule))
        return keys

    def query_columns(self, session: Session, query: str) -> list[Column]:
        with session.cursor(f"SELECT * FROM ({query}) AS _dbmig_query LIMIT 0") as cursor:
            fields = cursor._result.fields
        columns = []
        for field in fields:
            of = self.types.parse(_native(field))
            if of.native.startswith(("varchar", "longtext")):
                of = replace(of, collation=self.types.exact_collation)
            ordered = of.ordered and not field.flags & (FLAG.ENUM | FLAG.SET)
            columns.append(Column(field.name, replace(of, ordered=ordered)))
        return columns

    def declared(self, session: Session, text: str) -> Type:
        spelt = text.strip()
        for alias, meant in _ALIASES:
            spelt = re.sub(f"^(?:{alias})(?!\\w)", meant, spelt, flags=re.I)
        spelt = re.sub(r"^\w+|unsigned$", lambda word: word[0].lower(), spelt, flags=re.I)
        found = self.types.parse(re.sub(r"^(\w+) +\(", r"\1(", spelt))
        if not found.known:
            raise DbmigError(f"{text} is not a type of {self.types.dialect} that dbmig knows")
        if found.kind is Kind.TEXT and not re.search("collat|char(acter )?set", text, re.I):
            return replace(found, collation=self.types.exact_collation)
        return found

    def estimate(self, session: Session, query: str) -> int:
        try:
            with session.cursor(f"EXPLAIN {self._explain_format} {query}") as cursor:
                names = [column[0] for column in cursor.description]
                steps = [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
        except TransientError, Cancelled:
            raise
        except DbmigError:  # explaining a view takes more grants than reading it
            return 0
        joined = (step for step in steps if step["id"] == steps[0]["id"])
        # MariaDB may follow the number of rows with a remark.
        counts = (int(str(s["rows"] or 0).split()[0]) * float(s["filtered"] or 100) for s in joined)
        return int(math.prod(count / 100 for count in counts))

    @property
    def _explain_format(self) -> str:
        return "EXTENDED" if self.types.dialect == "mariadb" else "FORMAT=TRADITIONAL"

    def inspect(
        self, session: Session, query: str, columns: Sequence[Column], stored: bool
    ) -> list[Column]:
        return list(columns)

    def tables_read(self, session: Session, query: str) -> set[Name]:
        # The note on a plan spells the query out with its views expanded and its names in full.
        try:
            session.run(f"EXPLAIN {self._explain_format} {query}")
        except DbmigError as error:
            if "lacking privileges for underlying table" not in str(error):
                raise
            raise DbmigError(
                f"{session.role}: cannot tell whether a view reads the table that it would fill; "
                "grant SHOW VIEW on it, and SELECT on its tables"
            ) from None
        spelt = " ".join(text for _, _, text in session.rows("SHOW WARNINGS"))
        name = r"`((?:[^`]|``)+)`"
        pairs = re.findall(rf"(?:from|join) \(*{name}\.{name}", spelt)
        return {Name(*(part.replace("``", "`") for part in pair)) for pair in pairs}


def _printed_actions(session: Session, table: Name, key: str) -> tuple[str, ...]:
    """On delete and on update. MariaDB's catalog hides them from a user who may only read."""
    try:
        definition = session.rows(f"SHOW CREATE TABLE {SYNTAX.table(table)}")[0][1]
    except TransientError, Cancelled:
        raise
    except DbmigError:  # a grant on some columns is too little
        return ()
    name = "|".join(re.escape(mark + key.replace(mark, mark * 2) + mark) for mark in '`"')
    action = "(RESTRICT|CASCADE|SET NULL|SET DEFAULT|NO ACTION)"
    found = re.search(
        rf"^  CONSTRAINT (?:{name}) FOREIGN KEY .*\)(?: ON DELETE {action})?(?: ON UPDATE {action})?,?$",
        definition,
        re.M,
    )
    return found.groups("RESTRICT") if found else ()


def _native(field: Any) -> str:
    """A type that holds what a column of a result can."""
    code, unsigned = field.type_code, bool(field.flags & FLAG.UNSIGNED)
    if code in _FIELDS:
        return _FIELDS[code] + " unsigned" * (unsigned and _FIELDS[code].endswith("int"))
    if code in _TIMED_FIELDS:
        return f"{_TIMED_FIELDS[code]}({min(field.scale, 6)})"
    if code in (FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL):
        digits = field.length - bool(field.scale) - (not unsigned)
        return f"decimal({min(max(digits, field.scale, 1), 65)},{field.scale})"
    if code == FIELD_TYPE.BIT:
        return f"bit({field.length})"
    short = code in (FIELD_TYPE.VAR_STRING, FIELD_TYPE.STRING) and 0 < field.length <= 1020
    if field.charsetnr == _BINARY_CHARSET:
        return f"varbinary({field.length})" if short else "longblob"
    return f"varchar({-(-field.length // 4)})" if short else "longtext"
