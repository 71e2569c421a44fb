"""Oracle's dictionary, through the views that every user may read, DBA_CONSTRAINTS aside."""

from ..common.catalog import Queries
from ..session import VALUE

CHARSET = "SELECT value FROM nls_database_parameters WHERE parameter = 'NLS_CHARACTERSET'"

SEQUENCES = f"""
SELECT sequence_name, last_number, increment_by, min_value, max_value,
       CASE cycle_flag WHEN 'Y' THEN 1 ELSE 0 END
FROM all_sequences WHERE sequence_owner = {VALUE} AND sequence_name NOT LIKE 'ISEQ$$%' ORDER BY 1"""

LAST_NUMBER = f"""SELECT last_number FROM all_sequences
WHERE sequence_owner = {VALUE} AND sequence_name = {VALUE}"""
DEFAULT = f"""SELECT data_default FROM all_tab_cols
WHERE owner = {VALUE} AND table_name = {VALUE} AND column_name = {VALUE}"""

SERVER = """SELECT SYS_CONTEXT('USERENV', 'DBID'), SYS_CONTEXT('USERENV', 'DB_UNIQUE_NAME'),
    SYS_CONTEXT('USERENV', 'CON_NAME'), SYS_CONTEXT('USERENV', 'DATABASE_ROLE') FROM dual"""
HOST = "SELECT SYS_CONTEXT('USERENV', 'SERVER_HOST') FROM dual"

_HAS_POLICY = """p.enable = 'YES' AND p.sel = 'YES' AND NOT EXISTS (
    SELECT 1 FROM session_privs WHERE privilege = 'EXEMPT ACCESS POLICY')"""

# The next three bind a schema and a table.
# A row if a table that we cannot see could refer to it. From another schema that takes a grant,
# and its owner alone sees every grant.
MAY_HAVE_UNSEEN_CHILDREN = f"""
SELECT 1 FROM all_constraints k
WHERE k.owner = {VALUE} AND k.table_name = {VALUE} AND k.constraint_type IN ('P', 'U')
  AND NOT EXISTS (SELECT 1 FROM session_privs WHERE privilege = 'SELECT ANY TABLE')
  AND (k.owner <> SYS_CONTEXT('USERENV', 'SESSION_USER')
    OR EXISTS (SELECT 1 FROM all_tab_privs g WHERE g.table_schema = k.owner
        AND g.table_name = k.table_name AND g.privilege = 'REFERENCES')
    OR EXISTS (SELECT 1 FROM all_col_privs g WHERE g.table_schema = k.owner
        AND g.table_name = k.table_name AND g.privilege = 'REFERENCES'))"""
_CASCADES = f"""SELECT c.owner, c.table_name FROM {{0}} c
JOIN {{0}} k ON k.owner = c.r_owner AND k.constraint_name = c.r_constraint_name
WHERE k.owner = {VALUE} AND k.table_name = {VALUE} AND c.constraint_type = 'R'
  AND c.status = 'ENABLED' AND c.delete_rule <> 'NO ACTION'"""
UNSEEN_CHILDREN = f"""{_CASCADES.format("dba_constraints")} AND NOT EXISTS (
    SELECT 1 FROM all_constraints v WHERE v.owner = c.owner AND v.constraint_name = c.constraint_name)"""
FILTERED_CHILDREN = f"""{_CASCADES.format("all_constraints")} AND EXISTS (
    SELECT 1 FROM all_policies p
    WHERE p.object_owner = c.owner AND p.object_name = c.table_name AND {_HAS_POLICY})"""

_KEPT = "c.status = 'ENABLED' AND c.validated = 'VALIDATED'"
_EXTERNAL = """EXISTS (SELECT 1 FROM all_external_tables x
    WHERE x.owner = o.owner AND x.table_name = o.object_name)"""
_OBJECTS = f"""all_objects o
LEFT JOIN all_tables t ON t.owner = o.owner AND t.table_name = o.object_name
WHERE o.owner = {VALUE} AND o.object_type IN ('TABLE', 'VIEW') AND o.object_name NOT LIKE 'BIN$%'"""

TRIGGERS = f"""SELECT table_name, trigger_name, trigger_body FROM all_triggers
    WHERE table_owner = {VALUE} AND status = 'ENABLED' ORDER BY trigger_name"""

QUERIES = Queries(
    place="""SELECT SYS_CONTEXT('USERENV', 'CON_NAME'), SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')
        FROM dual""",
    schemas="""SELECT username FROM all_users
        WHERE oracle_maintained = 'N' OR username = SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')""",
    catalogs="",
    # Not those that hold the parts of an index, another table, or a materialised view or its log.
    names=f"""
        SELECT o.object_name, CASE WHEN t.nested = 'NO' AND t.secondary = 'N' AND t.temporary = 'N'
            AND t.iot_name IS NULL AND SUBSTR(t.table_name, 1, 6) NOT IN ('MLOG$_', 'RUPD$_')
            AND NOT {_EXTERNAL} AND NOT EXISTS (
                SELECT 1 FROM all_mviews m WHERE m.owner = t.owner AND m.mview_name = t.table_name)
            THEN 1 ELSE 0 END
        FROM {_OBJECTS}""",
    others=f"""
        SELECT CASE WHEN object_type IN ('PROCEDURE', 'FUNCTION') THEN 'routine'
               ELSE LOWER(object_type) END, object_name
        FROM all_objects WHERE owner = {VALUE} AND generated = 'N' AND object_type IN ('VIEW',
            'MATERIALIZED VIEW', 'SEQUENCE', 'PROCEDURE', 'FUNCTION', 'PACKAGE', 'TYPE', 'SYNONYM')""",
    taken=f"""
        SELECT index_name FROM all_indexes WHERE owner = {VALUE} AND SUBSTR(table_name, 1, 6) <> '_dbmig'
        UNION ALL SELECT constraint_name FROM all_constraints
        WHERE owner = {VALUE} AND SUBSTR(table_name, 1, 6) <> '_dbmig'""",
    tables=f"""
        SELECT o.object_name, CASE WHEN o.object_type = 'VIEW' OR {_EXTERNAL} THEN 1 ELSE 0 END,
            t.num_rows, t.num_rows * t.avg_row_len,
            (SELECT MAX(m.comments) FROM all_tab_comments m
             WHERE m.owner = o.owner AND m.table_name = o.object_name),
            (SELECT COUNT(*) FROM all_triggers g
             WHERE g.table_owner = o.owner AND g.table_name = o.object_name),
            (SELECT MAX('a row security policy') FROM all_policies p
             WHERE p.object_owner = o.owner AND p.object_name = o.object_name AND {_HAS_POLICY}),
            CASE WHEN t.partitioned = 'YES' THEN 'its partitions'
                 WHEN t.iot_type = 'IOT' THEN 'its organisation by index' END
        FROM {_OBJECTS} AND o.object_name IN ({{names}})""",
    # Invisible columns are hidden, but made by the user.
    columns=f"""
        SELECT c.table_name, c.column_name, c.data_type, c.data_length, c.char_length, c.char_used,
            c.data_precision, c.data_scale, c.nullable, c.virtual_column, c.default_on_null,
            i.generation_type, s.last_number, i.identity_options, m.comments, c.collation,
            c.data_default
        FROM all_tab_cols c
        LEFT JOIN all_col_comments m
            ON m.owner = c.owner AND m.table_name = c.table_name AND m.column_name = c.column_name
        LEFT JOIN all_tab_identity_cols i
            ON i.owner = c.owner AND i.table_name = c.table_name AND i.column_name = c.column_name
        LEFT JOIN all_sequences s ON s.sequence_owner = i.owner AND s.sequence_name = i.sequence_name
        WHERE c.owner = {VALUE} AND c.table_name IN ({{names}}) AND c.user_generated = 'YES'
        ORDER BY c.table_name, c.column_id, c.column_name""",
    indexes=(
        f"""SELECT c.table_name, c.constraint_name,
            CASE c.constraint_type WHEN 'P' THEN 'P' ELSE 'C' END, 0, k.column_name, 0, NULL
        FROM all_constraints c
        JOIN all_cons_columns k ON k.owner = c.owner AND k.constraint_name = c.constraint_name
        WHERE c.owner = {VALUE} AND c.table_name IN ({{names}})
          AND c.constraint_type IN ('P', 'U') AND {_KEPT}
        ORDER BY c.table_name, c.constraint_name, k.position""",
        f"""SELECT i.table_name, i.index_name, CASE i.uniqueness WHEN 'UNIQUE' THEN 'U' ELSE 'N' END,
            CASE WHEN i.index_type LIKE '%DOMAIN' OR i.join_index = 'YES' THEN 1 ELSE 0 END,
            k.column_name, CASE k.descend WHEN 'DESC' THEN 1 ELSE 0 END, e.column_expression
        FROM all_indexes i
        JOIN all_ind_columns k ON k.index_owner = i.owner AND k.index_name = i.index_name
        LEFT JOIN all_ind_expressions e ON e.index_owner = k.index_owner
            AND e.index_name = k.index_name AND e.column_position = k.column_position
        WHERE i.table_owner = {VALUE} AND i.table_name IN ({{names}}) AND i.index_type <> 'LOB'
          AND NOT EXISTS (SELECT 1 FROM all_constraints c WHERE c.owner = i.table_owner
              AND c.table_name = i.table_name AND c.index_name = i.index_name AND {_KEPT})
        ORDER BY i.table_name, i.index_name, k.column_position""",
    ),
    checks=f"""
        SELECT c.table_name, c.constraint_name, c.search_condition, CASE WHEN {_KEPT} THEN 1 ELSE 0 END
        FROM all_constraints c
        WHERE c.owner = {VALUE} AND c.table_name IN ({{names}}) AND c.constraint_type = 'C'
        ORDER BY c.table_name, c.constraint_name""",
    links="""
        SELECT c.constraint_name, c.owner, c.table_name, p.owner, p.table_name, c.delete_rule,
            'NO ACTION', CASE c.deferrable WHEN 'DEFERRABLE' THEN 'DEFERRABLE INITIALLY ' || c.deferred END,
            k.column_name, q.column_name
        FROM all_constraints c
        JOIN all_constraints p ON p.owner = c.r_owner AND p.constraint_name = c.r_constraint_name
        JOIN all_cons_columns k ON k.owner = c.owner AND k.constraint_name = c.constraint_name
        JOIN all_cons_columns q
            ON q.owner = p.owner AND q.constraint_name = p.constraint_name AND q.position = k.position
        WHERE c.constraint_type = 'R' AND c.status = 'ENABLED' AND {match}
        ORDER BY c.owner, c.table_name, c.constraint_name, k.position""",
    link_ends=(("c.owner", "c.table_name"), ("p.owner", "p.table_name")),
    view=f"SELECT text FROM all_views WHERE owner = {VALUE} AND view_name = {VALUE}",
    uses=f"""SELECT referenced_owner, referenced_name FROM all_dependencies
        WHERE owner = {VALUE} AND name = {VALUE} AND type IN ('VIEW', 'SYNONYM')
          AND referenced_link_name IS NULL""",
)
