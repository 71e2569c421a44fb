"""What PostgreSQL's catalog says about tables."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from ...model.tables import Check, Column, ForeignKey, Index, Name, Table
from ...model.types import Type
from ..session import VALUE, Session
from . import types
from .fragments import INDEX_TAIL, fully_named, self_contained, sequence_of
from .own_types import OwnTypes, resolved
from .replication import identify_server as identify_server

_RELATIONS = f"""
SELECT c.oid, n.nspname, c.relname, c.relkind
FROM unnest({VALUE}::text[], {VALUE}::text[]) AS wanted (schema, name)
JOIN pg_namespace n ON n.nspname = wanted.schema
JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = wanted.name
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')"""

# Rows are the last known density times today's pages, as the query planner estimates them.
_TABLES = f"""
SELECT r.oid, r.nspname, r.relname, r.relkind, coalesce(obj_description(r.oid, 'pg_class'), ''),
       EXISTS (SELECT FROM pg_policy WHERE polrelid = r.oid),
       EXISTS (SELECT FROM pg_trigger WHERE NOT tgisinternal AND tgrelid = ANY (
           r.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(r.oid))))
           OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = r.oid AND ev_type <> '1'),
       ARRAY(SELECT ARRAY[n.nspname, c.relname]::text[] FROM pg_inherits
             JOIN pg_class c ON c.oid = inhrelid JOIN pg_namespace n ON n.oid = c.relnamespace
             WHERE inhparent = r.oid AND NOT c.relispartition),
       coalesce(parts.rows, 0)::bigint, coalesce(parts.size, 0)::bigint
FROM ({_RELATIONS}) r, LATERAL (
    SELECT sum(pg_relation_size(p.oid) * CASE WHEN p.reltuples > 0 AND p.relpages > 0
               THEN p.reltuples / p.relpages / current_setting('block_size')::int
               ELSE 0.01 END) AS rows,
           sum(pg_table_size(p.oid)) AS size
    FROM pg_class p
    WHERE p.oid = ANY (r.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(r.oid)))
) parts"""


_ATTRIBUTES = f"""
SELECT attrelid, attnum, atttypid, atttypmod FROM pg_attribute
WHERE attrelid = ANY ({VALUE}::oid[]) AND attnum > 0 AND NOT attisdropped"""

# `counter` is the sequence of an identity, or the one that a default draws on.
_COLUMNS = f"""
SELECT owner, attname, NOT attnotnull, attgenerated, attidentity,
       CASE WHEN attcollation NOT IN (0, 100) THEN attcollation::regcollation::text ELSE '' END,
       coalesce(pg_get_expr(adbin, adrelid), ''), {self_contained("d")},
       coalesce(col_description(owner, attnum), ''), counter.seqincrement,
       coalesce(CASE WHEN has_sequence_privilege(seqrelid, 'SELECT, USAGE')
                     THEN pg_sequence_last_value(seqrelid) END, seqstart - 1),
       has_sequence_privilege(seqrelid, 'SELECT, USAGE'),
       original, declared, base, sort
FROM ({resolved(_ATTRIBUTES)}) resolved
JOIN pg_attribute ON attrelid = owner AND attnum = position
LEFT JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum
LEFT JOIN pg_sequence counter ON seqrelid = CASE WHEN attidentity <> '' OR d.oid IS NOT NULL
    THEN {sequence_of("attrelid", "attnum")} END
ORDER BY owner, position"""

_INDEXES = f"""
SELECT indrelid, c.relname, indisprimary, indisunique, amname, indpred IS NULL AND indexprs IS NULL,
       ARRAY(SELECT ARRAY[attname::text, (indoption[position - 1] & 1)::text]
             FROM unnest(indkey) WITH ORDINALITY AS k (number, position)
             JOIN pg_attribute ON attrelid = indrelid AND attnum = number
             WHERE position <= indnkeyatts ORDER BY position),
       k.oid IS NOT NULL,
       CASE WHEN {self_contained("c")} AND {self_contained("k")}
            THEN coalesce(pg_get_constraintdef(k.oid), {INDEX_TAIL}) ELSE '' END
FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am am ON am.oid = c.relam
LEFT JOIN pg_constraint k ON conindid = indexrelid AND conrelid = indrelid AND contype <> 'f'
WHERE indrelid = ANY ({VALUE}::oid[]) AND indisvalid ORDER BY c.relname"""

_CHECKS = f"""
SELECT conrelid, conname, pg_get_expr(conbin, conrelid), convalidated AND {self_contained("k")}
FROM pg_constraint k WHERE conrelid = ANY ({VALUE}::oid[]) AND contype = 'c' ORDER BY conname"""

_OTHERS = f"""
WITH found (catalog, oid, schema, kind, name) AS (
    SELECT tableoid, oid, relnamespace, CASE relkind WHEN 'v' THEN 'view' WHEN 'S' THEN 'sequence'
           WHEN 'm' THEN 'materialized view' ELSE 'foreign table' END, relname
    FROM pg_class WHERE relkind IN ('v', 'm', 'f', 'S') AND NOT starts_with(relname, '_dbmig')
    UNION ALL SELECT tableoid, oid, pronamespace, 'routine', proname FROM pg_proc)
SELECT DISTINCT kind || ' ' || name FROM found JOIN pg_namespace n ON n.oid = schema
WHERE nspname = {VALUE} AND NOT EXISTS (
    SELECT FROM pg_depend WHERE classid = catalog AND objid = found.oid AND deptype <> 'n')
ORDER BY 1"""

_ACTIONS = {"a": "NO ACTION", "r": "RESTRICT", "c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT"}


def _key_columns(table: str, numbers: str) -> str:
    return f"""ARRAY(SELECT attname::text FROM unnest({numbers}) WITH ORDINALITY AS u (number, at)
               JOIN pg_attribute ON attrelid = {table} AND attnum = number ORDER BY at)"""


_FOREIGN_KEYS = f"""
WITH wanted AS (SELECT oid FROM ({_RELATIONS}) r)
SELECT conname, cn.nspname, c.relname, {_key_columns("conrelid", "conkey")},
       pn.nspname, p.relname, {_key_columns("confrelid", "confkey")}, confdeltype, confupdtype,
       CASE WHEN condeferred THEN 'DEFERRABLE INITIALLY DEFERRED'
            WHEN condeferrable THEN 'DEFERRABLE' ELSE '' END
FROM pg_constraint k
JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace cn ON cn.oid = c.relnamespace
JOIN pg_class p ON p.oid = confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace
WHERE contype = 'f' AND CASE WHEN conparentid = 0
    THEN conrelid IN (TABLE wanted) OR confrelid IN (TABLE wanted)
    ELSE (c.relispartition AND conrelid IN (TABLE wanted))
      OR (p.relispartition AND confrelid IN (TABLE wanted)) END
ORDER BY conname"""


def place(session: Session) -> tuple[str, str | None]:
    [(database, schema)] = session.rows("SELECT current_database(), current_schema()")
    return database, schema


def schemas(session: Session) -> list[str]:
    query = "SELECT nspname FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)'"
    return sorted(name for (name,) in session.rows(query))


def names(session: Session, schema: str) -> dict[str, bool]:
    query = f"""
    SELECT relname, relkind IN ('r', 'p') AND NOT relispartition AND NOT EXISTS (
        SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname = {VALUE} AND relkind IN ('r', 'p', 'v', 'm', 'f')"""
    return dict(sorted(session.rows(query, schema)))


def read_view(session: Session, name: Name) -> str | None:
    # A query's parser cannot tell which schema of the search path has the view.
    definition: str | None = session.value(
        f"""SELECT pg_get_viewdef(c.oid) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind = 'v' AND relname IN ({VALUE}, lower({VALUE}))
          AND (nspname = {VALUE} OR pg_table_is_visible(c.oid)) ORDER BY nspname <> {VALUE}""",
        *(name.table, name.table, name.schema, name.schema),
    )
    return definition


def catalogs(session: Session) -> list[str]:
    query = "SELECT datname FROM pg_database WHERE datallowconn AND NOT datistemplate ORDER BY 1"
    return [name for (name,) in session.rows(query)]


def others(session: Session, schema: str) -> list[str]:
    return [name for (name,) in session.rows(_OTHERS, schema)]


def taken(session: Session, schema: str) -> set[str]:
    query = f"""SELECT relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
                WHERE nspname = {VALUE}"""
    return {name for (name,) in session.rows(query, schema)}


def has_type(session: Session, name: str) -> bool:
    schema_only = name.startswith("schema ")
    lookup = "to_regnamespace" if schema_only else "to_regtype"
    return bool(session.value(f"SELECT {lookup}({VALUE})", name.removeprefix("schema ")))


def has_collation(session: Session, name: str) -> bool:
    return bool(session.value(f"SELECT to_regcollation({VALUE})", name))


def tables(session: Session, names: Collection[Name]) -> dict[Name, Table]:
    found = session.rows(_TABLES, *_as_arrays(names))
    if not found:
        return {}
    parts: list[dict[int, list[Any]]] = []
    with fully_named(session):
        for query in (_COLUMNS, _INDEXES, _CHECKS):
            parts.append(defaultdict(list))
            for oid, *row in session.rows(query, [row[0] for row in found]):
                parts[-1][oid].append(row)
        own = OwnTypes(session, [row[-4] for rows in parts[0].values() for row in rows])
    described = (_table(row, *(part[row[0]] for part in parts), own=own) for row in found)
    return {table.name: table for table in described}


def _table(facts: tuple[Any, ...], *parts: list[Any], own: OwnTypes) -> Table:
    _, schema, name, kind, comment, policies, triggers, heirs, rows, size = facts
    column_rows, index_rows, check_rows = parts
    peculiar = ["partitioning"] * (kind == "p") + ["row security policies"] * policies
    peculiar += ["inheritance"] * bool(heirs)
    columns, counters = [], {}
    for row in column_rows:
        columns.append(_column(row, own, peculiar))
        if columns[-1].counter:
            counters[row[0]] = (row[9] or 0) + 1
            if not row[10]:
                peculiar.append(
                    f"where the counter of {row[0]} stands (grant SELECT on its sequence)"
                )
    indexes, key = [], ()
    for index, primary, unique, method, whole, members, constraint, native in index_rows:
        names = tuple(member for member, _ in members)
        if primary:
            key = names
            continue
        portable = whole and method in ("btree", "hash") and not native.startswith("EXCLUDE")
        down = tuple(member for member, descending in members if descending == "1")
        plain = portable and method == "btree"
        indexes.append(Index(index, names, unique, plain, portable, down, constraint, native))
    peculiar += [f"check {check}" for check, _, usable in check_rows if not usable]
    return Table(
        Name(schema, name),
        tuple(columns),
        key,
        tuple(indexes),
        tuple(Check(check, condition) for check, condition, usable in check_rows if usable),
        comment,
        counters,
        tuple(peculiar),
        view=kind in "vf",
        triggers=triggers,
        heirs=tuple(Name(*heir) for heir in heirs),
        rows=rows,
        size=size,
    )


def _column(row: list[Any], own: OwnTypes, peculiar: list[str]) -> Column:
    name, nullable, generated, identity, collation, sql, usable, comment, step = row[:9]
    of = own.type(*row[-4:])
    of = replace(of, collation=collation) if collation else of
    column = Column(name, of, nullable, bool(generated), virtual=generated == "v", comment=comment)
    if (step or 0) > 0 and (identity or re.fullmatch(r"nextval\('.*'::regclass\)", sql)):
        return replace(
            column,
            counter="always" if identity == "a" else "by default",
            attributes=f"INCREMENT BY {step}" * (step != 1),
        )
    if identity or not usable:
        peculiar.append(f"the {'formula' if generated else 'default'} of {name}")
        return column
    return replace(column, formula=sql) if generated else replace(column, default=sql)


def foreign_keys(
    session: Session, names: Collection[Name], inbound: bool = True
) -> list[ForeignKey]:
    keys = [
        ForeignKey(
            *(row[0], Name(*row[1:3]), tuple(row[3]), Name(*row[4:6]), tuple(row[6])),
            *(_ACTIONS[row[7]], _ACTIONS[row[8]], row[9]),
        )
        for row in session.rows(_FOREIGN_KEYS, *_as_arrays(names))
    ]
    return [key for key in keys if inbound or key.child in names]


def query_columns(session: Session, query: str) -> list[Column]:
    with session.cursor(f"SELECT * FROM ({query}) AS _dbmig_query LIMIT 0") as cursor:
        fields = cursor.description
    modifiers = [_modifier(f.type_code, f.internal_size, f.precision, f.scale) for f in fields]
    seed = f"""SELECT 0, n, type, modifier
               FROM unnest({VALUE}::oid[], {VALUE}::int[]) WITH ORDINALITY AS u (type, modifier, n)"""
    oids = [field.type_code for field in fields]
    with fully_named(session):
        rows = session.rows(f"{resolved(seed)} ORDER BY 2", oids, modifiers)
        own = OwnTypes(session, oids)
    return [Column(f.name, own.type(*row[2:])) for f, row in zip(fields, rows, strict=True)]


def declared(session: Session, text: str) -> Type:
    plan = session.value(f"EXPLAIN (VERBOSE, FORMAT JSON) SELECT CAST(NULL AS {text})")
    [printed] = plan[0]["Plan"]["Output"]
    return types.parse(printed.rpartition("::")[2])


def estimate(session: Session, query: str) -> int:
    return int(session.value(f"EXPLAIN (FORMAT JSON) {query}")[0]["Plan"]["Plan Rows"])


def inspect(session: Session, query: str, columns: Sequence[Column], stored: bool) -> list[Column]:
    return list(columns)


def tables_read(session: Session, query: str) -> set[Name]:
    # Planning a query locks all that it reads, through views and partitions too.
    session.run(f"SELECT FROM ({query}) AS _dbmig_query LIMIT 0")
    rows = session.rows(
        """SELECT nspname, relname FROM pg_locks JOIN pg_class c ON c.oid = relation
        JOIN pg_namespace n ON n.oid = relnamespace WHERE pid = pg_backend_pid()"""
    )
    return {Name(*row) for row in rows}


def _as_arrays(names: Collection[Name]) -> tuple[list[str], list[str]]:
    unique = sorted(set(names))
    return [name.schema for name in unique], [name.table for name in unique]


def _modifier(oid: int, size: int, precision: int | None, scale: int | None) -> int:
    """Rebuild a type modifier from the pieces that the driver makes of it."""
    numeric, characters = 1700, (1042, 1043)
    if oid == numeric and precision is not None and scale is not None and precision <= 1000:
        return (precision << 16 | scale) + 4
    return size + 4 if oid in characters and size > 0 else -1
