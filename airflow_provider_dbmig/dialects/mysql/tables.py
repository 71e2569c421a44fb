"""Tables from information_schema, where MySQL and MariaDB print SQL in different ways."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any

from ...model.tables import Check, Column, Index, Name, Table
from ...model.types import NUMBERS, Kind
from ..session import VALUE, Session, marks
from .syntax import SYNTAX
from .types import MySqlTypes

Rows = list[tuple[Any, ...]]

_TRANSACTIONAL = ("InnoDB", "ROCKSDB", "ndbcluster", None)
# What the common legacy character sets can hold. The server itself checks the others.
_REPERTOIRES = {
    "ascii": r"[\x00-\x7f]*",
    "latin1": r"[\x00-\x7f\x81\x8d\x8f\x90\x9d\xa0-\xff€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]*",
    **dict.fromkeys(("utf8", "utf8mb3"), r"[\x00-\x{ffff}]*"),
}
_MYSQL_CHECKS = """table_constraints JOIN information_schema.check_constraints
USING (constraint_schema, constraint_name)"""


def describe_tables(
    session: Session, types: MySqlTypes, names: Collection[Name]
) -> dict[Name, Table]:
    maria = types.dialect == "mariadb"
    facts = (
        "table_type, engine, table_rows, data_length, table_comment, auto_increment, create_options"
    )
    found = select_by_table(session, names, "tables", facts)
    facts = f"""ordinal_position, column_name, column_type, collation_name, is_nullable, extra,
        column_default, generation_expression, column_comment, {"NULL" if maria else "srs_id"}"""
    columns = select_by_table(session, found, "columns", facts)
    facts = f"""index_name, seq_in_index, column_name, non_unique, sub_part, index_type, collation,
        {"NULL" if maria else "expression"}"""
    indexes = select_by_table(session, found, "statistics", facts)
    visible = "1" if maria else "is_visible = 'YES'"
    visibility = select_by_table(session, found, "statistics", f"index_name, {visible}")
    triggers = select_by_table(
        session, found, "triggers", "1", "event_object_schema", "event_object_table"
    )
    if maria:
        facts = "constraint_name, check_clause, 'YES'"
        checks = select_by_table(session, found, "check_constraints", facts, "constraint_schema")
    else:
        checks = select_by_table(
            session, found, _MYSQL_CHECKS, "constraint_name, check_clause, enforced"
        )
    tables = {}
    for name, [(kind, engine, rows, size, comment, counter, options)] in found.items():
        by_name = {index.name: index for index in _indexes(indexes[name])}
        primary = by_name.pop("PRIMARY", None)
        enforced = [
            Check(check, sql if maria else _unescaped(sql))
            for check, sql, enforced in sorted(checks[name])
            if enforced == "YES"
        ]
        peculiar = ["partitioning"] * ("partitioned" in (options or ""))
        hidden = sorted({index for index, visible in visibility[name] if not visible})
        peculiar += [f"the invisibility of index {index}" for index in hidden]
        peculiar += ["history"] * (kind == "SYSTEM VERSIONED")
        peculiar += [f"check {check}" for check, _, enforced in checks[name] if enforced != "YES"]
        described = [
            _exact(session, name, _column(types, enforced, *row[1:]), peculiar)
            for row in sorted(columns[name])
        ]
        tables[name] = Table(
            name,
            tuple(described),
            primary.columns if primary else (),
            tuple(by_name.values()),
            tuple(enforced),
            comment if "VIEW" not in kind else "",
            {column.name: counter or 1 for column in described if column.counter},
            tuple(peculiar),
            view="VIEW" in kind,
            transactional=engine in _TRANSACTIONAL,
            triggers=name in triggers,
            rows=rows or 0,
            size=size or 0,
        )
    return tables


def select_by_table(
    session: Session,
    names: Collection[Name],
    view: str,
    facts: str,
    schema_column: str = "table_schema",
    table_column: str = "table_name",
) -> dict[Name, Rows]:
    """Rows of a view, by table. Its comparisons may ignore case; ours do not."""
    found = defaultdict(list)
    for schema, group in groupby(sorted(set(names)), key=lambda name: name.schema):
        wanted = {SYNTAX.fold_table(session, name.table): name for name in group}
        query = f"""SELECT {table_column}, {facts} FROM information_schema.{view}
                    WHERE {schema_column} = {VALUE} AND {table_column} IN ({marks([*wanted])})"""
        for name, *row in session.rows(query, schema, *wanted):
            if match := wanted.get(SYNTAX.fold_table(session, name)):
                found[match].append(tuple(row))
    return found


def _column(types: MySqlTypes, checks: list[Check], *row: Any) -> Column:
    name, native, collation, nullable, extra, default, formula, comment, srid = row
    of = replace(types.parse(native), collation=collation or "")
    if of.kind is Kind.TEXT and not (of.labels or of.pattern):
        of = replace(of, pattern=_REPERTOIRES.get(of.collation.partition("_")[0], ""))
    if types.dialect == "mariadb":
        default = "" if default in (None, "NULL") else default
        if any(check.condition == f"json_valid({SYNTAX.quote(name)})" for check in checks):
            of = replace(of, kind=Kind.JSON, ordered=False)  # which is all that its JSON is
    else:
        formula = _unescaped(formula or "")
        bare = of.kind in NUMBERS | {Kind.BITS} or (of.kind is Kind.BINARY and default)
        if default is None:
            default = ""
        elif "DEFAULT_GENERATED" not in extra:
            default = default if bare else SYNTAX.literal(default)
        elif not default.startswith("CURRENT_TIMESTAMP"):
            default = f"({_unescaped(default)})"
    generated = re.search("(VIRTUAL|STORED) GENERATED", extra)
    attributes = re.findall(r"on update \S+|INVISIBLE", extra, re.I)
    return Column(
        name,
        of,
        nullable == "YES",
        bool(generated),
        formula=formula or "",
        virtual=bool(generated and generated[1] == "VIRTUAL"),
        default="" if generated else default,
        counter="by default" * ("auto_increment" in extra),
        attributes=" ".join(attributes + [f"SRID {srid}"] * (srid is not None)),
        comment=comment or "",
    )


def _exact(session: Session, table: Name, column: Column, peculiar: list[str]) -> Column:
    """The catalog cuts bytes short, and shows a character of four bytes as a question mark."""
    of, binary = column.type, column.type.kind is Kind.BINARY
    if of.native.startswith(("enum", "set")) and "?" in of.native:
        peculiar.append(f"the labels of {column.name}")
        column = replace(
            column, type=replace(of, native=f"varchar({of.size})", labels=(), pattern="")
        )
    literal = column.default.startswith(("'", "0x", "x'", "X'")) and column.default != "''"
    if not (literal and (binary or "?" in column.default)) or session.role != "source":
        return column
    query = f"SELECT DEFAULT({SYNTAX.quote(column.name)}) FROM {SYNTAX.table(table)} LIMIT 1"
    value = session.value(query)  # which takes a row
    peculiar += [f"the default of {column.name}"] * (value is None)
    return replace(column, default="" if value is None else SYNTAX.literal(value))


def _unescaped(sql: str) -> str:
    """MySQL escapes an expression as if it were a string, and shows its UTF-8 as Latin-1."""
    sql = re.sub(r"\\(.)", r"\1", sql)
    with suppress(UnicodeError):
        return sql.encode("latin1").decode()
    return sql


def _indexes(rows: Rows) -> Iterator[Index]:
    for name, group in groupby(sorted(rows, key=lambda row: row[:2]), key=lambda row: row[0]):
        _, _, columns, loose, prefixes, ways, orders, expressions = zip(*group, strict=True)
        special = ways[0] in ("FULLTEXT", "SPATIAL")
        parts = (
            (SYNTAX.quote(column) if column else f"({_unescaped(expression)})")
            + (f"({prefix})" if prefix and not special else "")
            + " DESC" * (order == "D")
            for column, prefix, order, expression in zip(
                columns, prefixes, orders, expressions, strict=True
            )
        )
        unique, portable = not int(loose[0]), all(columns) and not special
        kind = f"{ways[0]} " if special else "UNIQUE " * unique
        yield Index(
            name,
            tuple(filter(None, columns)),
            unique,
            plain=portable and not any(prefixes) and ways[0] == "BTREE",
            portable=portable,
            descending=tuple(c for c, order in zip(columns, orders, strict=True) if order == "D"),
            constraint=unique,
            # MariaDB hashes a unique key that is too long, which MySQL cannot.
            native="" if ways[0] == "HASH" else f"{kind}({', '.join(parts)})",
        )
