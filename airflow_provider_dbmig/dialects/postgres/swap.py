"""Replacing a PostgreSQL table by its stage."""

import re
from collections.abc import Collection, Mapping, Sequence

from ...model.names import fit
from ...model.plans import Layout
from ...model.tables import Name, Table
from ..session import VALUE, Session
from .ddl import DDL
from .fragments import INDEX_TAIL
from .privileges import GRANT, select_default_grants
from .session import WRITER_NAME
from .syntax import SYNTAX

_PLAIN_KEY = re.compile(r"(PRIMARY KEY|UNIQUE) \(\w+(, \w+)*\)")

_OBSTACLE = f"""
SELECT CASE
    WHEN relkind <> 'r' OR relispartition OR relhassubclass
      OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid) THEN 'partitions or inheritance'
    WHEN pg_get_userbyid(relowner) <> current_user THEN 'another owner'
    WHEN relrowsecurity THEN 'row security'
    WHEN EXISTS (SELECT FROM pg_constraint WHERE contype = 'f' AND c.oid IN (conrelid, confrelid))
      THEN 'foreign keys'
    WHEN EXISTS (SELECT FROM pg_publication_tables p JOIN pg_namespace n ON n.nspname = schemaname
                 WHERE n.oid = relnamespace AND tablename = relname) THEN 'a publication'
    WHEN EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = c.oid) THEN 'a subscription'
    ELSE (SELECT pg_describe_object(classid, objid, 0) FROM pg_depend
          WHERE deptype <> 'i' AND (refclassid, refobjid) IN (
              ('pg_class'::regclass, c.oid), ('pg_type'::regclass, reltype))
            AND (classid, objid) NOT IN (
              SELECT tableoid, oid FROM pg_constraint WHERE conrelid = c.oid
              UNION ALL SELECT tableoid, oid FROM pg_attrdef WHERE adrelid = c.oid
              UNION ALL SELECT 'pg_class'::regclass, indexrelid FROM pg_index WHERE indrelid = c.oid)
          LIMIT 1) END
FROM pg_class c WHERE oid = {VALUE}::regclass"""

# Each index as (name, constraint definition or NULL, unique, definition after the table's name).
_INDEXES = f"""
SELECT i.relname, pg_get_constraintdef(k.oid), indisunique,
       {INDEX_TAIL},
       indisclustered, indisreplident, indisvalid, i.reltablespace,
       obj_description(i.oid, 'pg_class'), obj_description(k.oid, 'pg_constraint')
FROM pg_index JOIN pg_class i ON i.oid = indexrelid
LEFT JOIN pg_constraint k ON conindid = indexrelid AND conrelid = indrelid AND contype <> 'f'
WHERE indrelid = {VALUE}::regclass ORDER BY 2, 3, 4, 1"""

_DEFINITION = f"""
SELECT relowner, relam, reltablespace, relpersistence, relreplident, reloftype, relforcerowsecurity,
       ARRAY(SELECT unnest(reloptions) ORDER BY 1),
       (SELECT reloptions FROM pg_class WHERE oid = c.reltoastrelid),
       ARRAY(SELECT unnest(coalesce(relacl, acldefault('r', relowner)))::text ORDER BY 1),
       obj_description(c.oid, 'pg_class'),
       ARRAY(SELECT label FROM pg_seclabel WHERE objoid = c.oid AND classoid = c.tableoid),
       ARRAY(SELECT ROW(attname, atttypid, atttypmod, attnotnull, attcollation, attstorage, attacl,
                        attstattarget, attoptions, attidentity, attgenerated,
                        pg_get_expr(adbin, adrelid), col_description(c.oid, attnum))::text
             FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
             WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
       ARRAY(SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint
             WHERE conrelid = c.oid AND contype = 'c' ORDER BY 1),
       ARRAY(SELECT s.relacl::text FROM pg_depend JOIN pg_class s ON s.oid = objid
             WHERE refobjid = c.oid AND classid = c.tableoid AND s.relkind = 'S' ORDER BY 1)
FROM pg_class c WHERE oid = {VALUE}::regclass"""

_CARRY_OVER = f"""
WITH given (stage, old) AS (SELECT {VALUE}::text, {VALUE}::regclass)
SELECT {GRANT}
FROM given JOIN pg_class ON oid = old, aclexplode(relacl) WHERE grantee <> relowner
UNION ALL
SELECT format('ALTER TABLE %s SET (%s)', stage, array_to_string(reloptions, ', '))
FROM given JOIN pg_class ON oid = old WHERE reloptions IS NOT NULL
UNION ALL
SELECT format('COMMENT ON TABLE %s IS %L', stage, obj_description(old, 'pg_class')) FROM given"""

_IDENTITIES = f"""
SELECT s.relname FROM pg_depend JOIN pg_class s ON s.oid = objid AND s.relkind = 'S'
WHERE classid = s.tableoid AND refobjid = {VALUE}::regclass AND deptype <> 'n' ORDER BY refobjsubid"""

_PARTS = f"""({_IDENTITIES}) UNION ALL
SELECT relname FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = {VALUE}::regclass"""

_TAKEN = f"SELECT name FROM unnest({VALUE}::text[]) AS name WHERE to_regclass(name) IS NOT NULL"


def obstacle(session: Session, table: Table) -> str | None:
    found: str | None = session.value(_OBSTACLE, SYNTAX.table(table.name))
    return found and found.removeprefix("rule _RETURN on ")


def clone(session: Session, table: Name, stage: Name) -> list[str]:
    like = f"LIKE {SYNTAX.table(table)} INCLUDING ALL EXCLUDING INDEXES"
    return [f"CREATE TABLE {SYNTAX.table(stage)} ({like}){DDL.stage_options}"]


def complete(session: Session, table: Name, stage: Name) -> None:
    old, new = SYNTAX.table(table), SYNTAX.table(stage)
    statements = DDL.finish_stage(stage, Layout(table, ()))
    constraints = []  # last, as they shut out whoever is counting the stage
    for number, (_, constraint, unique, definition, *_) in enumerate(session.rows(_INDEXES, old)):
        name = SYNTAX.quote(f"{stage.table}_{number}")
        if plain := _PLAIN_KEY.fullmatch(constraint or ""):
            constraint = f"{plain[1]} USING INDEX {name}"
        if plain or not constraint:
            statements.append(f"CREATE {'UNIQUE ' * unique}INDEX {name} ON {new} {definition}")
        if constraint:
            constraints.append(f"ALTER TABLE {new} ADD CONSTRAINT {name} {constraint}")
    statements += constraints
    statements += [statement for (statement,) in session.rows(_CARRY_OVER, new, old)]
    session.run("; ".join(statements))


def alike(session: Session, table: Name, stage: Name) -> bool:
    def definition(name: Name) -> object:
        indexes = [row[1:] for row in session.rows(_INDEXES, SYNTAX.table(name))]
        return session.rows(_DEFINITION, SYNTAX.table(name)), indexes

    return definition(table) == definition(stage)


def snapshots(session: Session, ours: Collection[Session]) -> set[str] | None:
    rows = session.rows(
        f"""SELECT virtualxid FROM pg_stat_activity JOIN pg_locks USING (pid)
        WHERE locktype = 'virtualxid' AND granted AND mode = 'ExclusiveLock'
          AND backend_xmin IS NOT NULL AND usesysid IS NOT NULL AND pid <> pg_backend_pid()
          AND datname = current_database() AND application_name <> {VALUE}""",
        WRITER_NAME,
    )
    return {transaction for (transaction,) in rows}


def exchange(session: Session, table: Name, stage: Name) -> None:
    old, new = SYNTAX.table(table), SYNTAX.table(stage)

    def pairs(query: str) -> list[tuple[Name, Name]]:
        both = zip(session.rows(query, new), session.rows(query, old), strict=True)
        return [(Name(stage.schema, a[0]), Name(table.schema, b[0])) for a, b in both]

    sequences = pairs(_IDENTITIES)
    # Readers queue behind a waiting lock, so wait only for a moment.
    statements = ["SET LOCAL lock_timeout = '200ms'", f"LOCK TABLE {old}"]
    statements += [
        f"SELECT setval({SYNTAX.literal(SYNTAX.table(ours))}, last_value, is_called) "
        f"FROM {SYNTAX.table(theirs)}"
        for ours, theirs in sequences
    ]
    statements += [f"DROP TABLE {old}", *_moves(stage, table, sequences + pairs(_INDEXES))]
    session.run("; ".join(statements))


def rename(session: Session, stage: Name, table: Name, indexes: Mapping[str, str]) -> None:
    quoted = SYNTAX.table(stage)
    grants_sql, values = select_default_grants(session, stage, table.schema)
    query = f"SELECT ARRAY(SELECT relname::text FROM ({_PARTS}) parts), {grants_sql}"
    [(built, grants)] = session.rows(query, quoted, quoted, *values)
    wanted = [indexes.get(name) or table.table + name.removeprefix(stage.table) for name in built]
    names = zip(built, _free_names(session, table.schema, wanted), strict=True)
    moves = _moves(stage, table, [(Name(stage.schema, now), then) for now, then in names])
    # A stage is private, and in a published schema unlogged.
    session.defer("; ".join([f"ALTER TABLE {quoted} SET LOGGED", *grants, *moves]))


def _free_names(session: Session, schema: str, wanted: Sequence[str], n: int = 0) -> list[Name]:
    """Each name, with a number after it if it is taken."""
    if not wanted:
        return []
    names = [Name(schema, fit(f"{name}{n or ''}", SYNTAX.accepts)) for name in wanted]
    taken = {name for (name,) in session.rows(_TAKEN, [*map(SYNTAX.table, names)])}
    return [
        _free_names(session, schema, [stem], n + 1)[0] if SYNTAX.table(name) in taken else name
        for stem, name in zip(wanted, names, strict=True)
    ]


def _moves(stage: Name, table: Name, parts: list[tuple[Name, Name]]) -> list[str]:
    """Rename the stage and its indexes and sequences, which follow it to its new schema."""
    statements = []
    if stage.schema != table.schema:
        statements = [f"ALTER TABLE {SYNTAX.table(stage)} SET SCHEMA {SYNTAX.quote(table.schema)}"]
    return statements + [
        f"ALTER TABLE {SYNTAX.table(Name(table.schema, now.table))} "
        f"RENAME TO {SYNTAX.quote(then.table)}"
        for now, then in [(stage, table), *parts]
    ]
