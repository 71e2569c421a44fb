"""Keeps our tables out of publications FOR ALL TABLES and FOR TABLES IN SCHEMA.

A subscriber stops at the first change to a table that it lacks. Only an unlogged table stays out
of such a publication, but a crash or failover empties it. A materialized view is logged and never
published, so it can hold a backup.
"""

from collections.abc import Collection, Mapping

from ...model.tables import Name
from ..session import VALUE, Session
from .syntax import SYNTAX

_SCHEMA_PUBLICATIONS_VERSION = 150000

_IN_SCHEMA = f"""OR p.oid IN (SELECT pnpubid FROM pg_publication_namespace
    JOIN pg_namespace n ON n.oid = pnnspid WHERE nspname = {VALUE})"""

_HAS_SUBSCRIBERS = "EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database())"

_SUBSCRIBED_PUBLICATION = f"""
SELECT min(pubname) FROM pg_publication_tables
WHERE (schemaname, tablename) IN (
    SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE c.oid = {VALUE}::regclass OR c.oid IN (SELECT relid FROM pg_partition_tree({VALUE}::regclass)))
  AND {_HAS_SUBSCRIBERS}"""


def find_schema_publication(session: Session, schema: str, subscribed: bool = False) -> str | None:
    query, values = "SELECT min(pubname) FROM pg_publication p WHERE (puballtables ", []
    if session.connection.server_version >= _SCHEMA_PUBLICATIONS_VERSION:
        query, values = query + _IN_SCHEMA, [schema]
    query += f") AND {_HAS_SUBSCRIBERS}" if subscribed else ")"
    name: str | None = session.value(query, *values)
    return name


def find_subscribed_publication(session: Session, table: Name) -> str | None:
    name: str | None = session.value(_SUBSCRIBED_PUBLICATION, *[SYNTAX.table(table)] * 2)
    return name


def is_excluded(session: Session, table: Name) -> bool:
    query = f"SELECT relpersistence = 'u' FROM pg_class WHERE oid = to_regclass({VALUE})"
    return bool(session.value(query, SYNTAX.table(table)))


def exclude_tables(session: Session, tables: Collection[Name]) -> None:
    for table in tables:
        session.defer(f"ALTER TABLE {SYNTAX.table(table)} SET UNLOGGED")


def write_backup(session: Session, backup: Name, conditions: Mapping[Name, str]) -> None:
    name = SYNTAX.table(backup)
    queries = (
        f"SELECT {SYNTAX.literal(table.table)}::text AS table_name, to_jsonb(t) AS content "
        f"FROM {SYNTAX.table(table)} t WHERE {condition}"
        for table, condition in conditions.items()
    )
    session.defer(
        f"CREATE MATERIALIZED VIEW IF NOT EXISTS {name} AS {' UNION ALL '.join(queries)} "
        f"WITH NO DATA; REFRESH MATERIALIZED VIEW {name}"
    )


def restore_backup(session: Session, backup: Name, tables: Collection[Name]) -> None:
    for table in tables:
        name = SYNTAX.table(table)
        session.defer(
            f"""INSERT INTO {name} SELECT restored.* FROM {SYNTAX.table(backup)},
            jsonb_populate_record(NULL::{name}, content) AS restored
            WHERE table_name = {VALUE} ON CONFLICT DO NOTHING""",
            table.table,
        )
