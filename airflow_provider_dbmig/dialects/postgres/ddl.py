import re
from collections.abc import Mapping
from itertools import pairwise

from ...model.names import fit
from ...model.plans import Layout
from ...model.tables import Column, Index, Name, Table
from ...model.types import Kind, Type
from ..ddl import Ddl
from ..session import VALUE, Session
from .fragments import sequence_of
from .syntax import SYNTAX

# The default of 64 MB sends the keys of a few million rows to disk. An admin's choice stands.
_ROOM_TO_SORT = """SELECT set_config('maintenance_work_mem', '256MB', true)
WHERE current_setting('maintenance_work_mem') = '64MB'"""

# Once an index is past its own scan, cores are free. But a table that the cache cannot hold is
# best read by both at once, and whoever waits for a lock on it may be waiting for the count.
_TIME_TO_COUNT = f"""SELECT pg_stat_clear_snapshot();
SELECT pg_relation_size(stage) > pg_size_bytes(current_setting('effective_cache_size'))
    OR EXISTS (SELECT FROM pg_stat_progress_create_index
               WHERE relid = stage AND datname = current_database() AND phase LIKE '%loading%')
    OR EXISTS (SELECT FROM pg_locks WHERE relation = stage AND NOT granted)
FROM CAST({VALUE} AS regclass) AS stage"""


class PostgresDdl(Ddl):
    key_before_rows = False
    stage_options = " WITH (autovacuum_enabled = false)"
    indexes_at_once = renames_indexes = True
    functions: Mapping[str, str] = {
        **Ddl.functions,
        "clock": "LOCALTIME",
        "uuid": "gen_random_uuid()",
    }

    def nullability(self, table: Name, column: Column) -> str:
        # From version 18 the constraint has a name, which would otherwise mention the stage.
        name = SYNTAX.quote(fit(f"{table.table}_{column.name}_not_null", SYNTAX.accepts))
        return "" if column.nullable else f"CONSTRAINT {name} NOT NULL"

    def column_extras(self, column: Column) -> list[str]:
        step = f" ({column.attributes})" if column.attributes else ""
        return [f"GENERATED {column.counter.upper()} AS IDENTITY{step}"] * _is_identity(column)

    def alter_column(self, table: Name, old: Column, new: Column, convert: bool) -> list[str]:
        name, changes = SYNTAX.quote(old.name), []
        if new.type != old.type:
            collation = f" COLLATE {new.type.collation}" * bool(new.type.collation)
            using = f" USING {name}::text::{new.type.native}" * convert
            changes.append(f"ALTER {name} TYPE {new.type.native}{collation}{using}")
        changes += [f"ALTER {name} DROP NOT NULL"] * (new.nullable > old.nullable)
        return [f"ALTER TABLE {SYNTAX.table(table)} {', '.join(changes)}"]

    def add_labels(self, old: Type, new: Type) -> list[str]:
        statements, present = [], dict(old.needs)
        for name, definition in new.needs:
            had = _labels(present.get(name, ""))
            for label, after in reversed([*pairwise([*_labels(definition), ""])]):
                if had and label not in had:
                    place = after and f" BEFORE {after}"
                    statements.append(f"ALTER TYPE {name} ADD VALUE IF NOT EXISTS {label}{place}")
        return statements

    def patiently(self, statement: str) -> list[str]:
        return ["SET LOCAL lock_timeout = '1500ms'", statement]  # time for autovacuum to give way

    def create_index(self, table: Name, layout: Layout, index: Index) -> str:
        if not index.constraint or (index.descending and not index.native):
            return super().create_index(table, layout, index)
        body = index.native or f"UNIQUE ({SYNTAX.quote_all(index.columns)})"
        return f"ALTER TABLE {SYNTAX.table(table)} ADD CONSTRAINT {SYNTAX.quote(index.name)} {body}"

    def finish_stage(self, stage: Name, layout: Layout) -> list[str]:
        table, name = SYNTAX.table(stage), SYNTAX.quote(f"{stage.table}_pkey")
        statements = [_ROOM_TO_SORT, f"ALTER TABLE {table} RESET (autovacuum_enabled)"]
        if layout.key:
            # In two steps, as only the second shuts out whoever is counting the stage.
            statements += [
                f"CREATE UNIQUE INDEX {name} ON {table} ({SYNTAX.quote_all(layout.key)})",
                f"ALTER TABLE {table} ADD PRIMARY KEY USING INDEX {name}",
            ]
        return ["; ".join(statements)]

    def time_to_count(self, session: Session, stage: str) -> bool:
        return bool(session.value(_TIME_TO_COUNT, stage))

    def finish_table(self, table: Name, layout: Layout) -> list[str]:
        name, statements = SYNTAX.table(table), []
        if layout.definition.comment:
            statements.append(
                f"COMMENT ON TABLE {name} IS {SYNTAX.literal(layout.definition.comment)}"
            )
        for column in layout.columns:
            quoted = SYNTAX.quote(column.name)
            if column.comment:
                statements.append(
                    f"COMMENT ON COLUMN {name}.{quoted} IS {SYNTAX.literal(column.comment)}"
                )
            if column.counter and not _is_identity(column):
                own = fit(f"{table.table}_{column.name}_seq", SYNTAX.accepts)
                sequence = SYNTAX.table(Name(table.schema, own))
                statements += [
                    f"CREATE SEQUENCE {sequence} {column.attributes} OWNED BY {name}.{quoted}",
                    f"ALTER TABLE {name} ALTER {quoted} SET DEFAULT nextval({SYNTAX.literal(sequence)})",
                ]
        return statements

    def advance(self, session: Session, table: Table, column: str, at_least: int) -> bool:
        name = SYNTAX.table(table.name)
        highest = session.value(f"SELECT max({SYNTAX.quote(column)}) FROM {name}")
        last = max(at_least - 1, int(highest or 0))
        if last < table.counters[column]:
            return True
        moved = session.rows(
            f"""SELECT setval(seqrelid,
                least(greatest({VALUE}, pg_sequence_last_value(seqrelid)), seqmax)::bigint)
            FROM pg_attribute
            JOIN pg_sequence ON seqrelid = {sequence_of("attrelid", "attnum")}
            WHERE attrelid = {VALUE}::regclass AND attname = {VALUE}
              AND has_sequence_privilege(seqrelid, 'UPDATE')
              AND has_sequence_privilege(seqrelid, 'SELECT, USAGE')""",
            *(last, name, column),
        )
        return bool(moved)


def _labels(definition: str) -> list[str]:
    """An enumeration's labels, as the literals of its CREATE TYPE."""
    return re.findall(r"E?'(?:[^']|'')*'", definition.partition(" AS ENUM ")[2])


def _is_identity(column: Column) -> bool:
    """Only a plain, required integer can be one. Other counters get a sequence of their own."""
    plain = column.type.kind is Kind.INTEGER and not column.type.base
    return bool(column.counter) and plain and not column.nullable


DDL = PostgresDdl(SYNTAX)
