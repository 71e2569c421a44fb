"""SQL Server's catalog views."""

from ..common.catalog import Queries
from ..session import VALUE

# Until its first use, a sequence's current value is its next. SQL Server 2016 does not tell, and
# there the name falls to the outer row.
SEQUENCES = f"""
SELECT s.* FROM (SELECT 0 AS last_used_value) older CROSS APPLY (
    SELECT name, CAST(current_value AS decimal(38,0))
            + CASE WHEN last_used_value IS NULL THEN 0 ELSE CAST(increment AS bigint) END AS upcoming,
        CAST(increment AS bigint) AS step, CAST(minimum_value AS decimal(38,0)) AS low,
        CAST(maximum_value AS decimal(38,0)) AS high, is_cycling
    FROM sys.sequences WHERE schema_id = SCHEMA_ID({VALUE})) s ORDER BY s.name"""

# Those from 16384 on belong to the fixed roles.
_USERS_SCHEMA = "s.schema_id < 16384 AND s.name NOT IN ('sys', 'INFORMATION_SCHEMA', 'guest')"
_IN_SCHEMA = f"o.schema_id = SCHEMA_ID({VALUE})"
_NAMED = f"{_IN_SCHEMA} AND o.type IN ('U', 'V') AND o.name IN ({{names}})"
_COMMENT = """(SELECT CAST(p.value AS nvarchar(4000)) FROM sys.extended_properties p
    WHERE p.class = 1 AND p.major_id = o.object_id AND p.minor_id = {} AND p.name = 'MS_Description')"""
_MAY = "HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', '{}')"
# A policy is an object of its own, in any schema, and no grant on its table shows it.
_BLIND = f"""ISNULL({_MAY.format("VIEW DEFINITION")}, 0) = 0
    OR EXISTS (SELECT 1 FROM sys.schemas s WHERE {_USERS_SCHEMA}
        AND HAS_PERMS_BY_NAME(QUOTENAME(s.name), 'SCHEMA', 'VIEW DEFINITION') = 0)
    OR EXISTS (SELECT 1 FROM sys.database_permissions d
        WHERE d.class = 1 AND d.major_id > 0 AND d.state = 'D' AND d.type IN ('VW', 'CL')
          AND NOT EXISTS (SELECT 1 FROM sys.objects x WHERE x.object_id = d.major_id))"""
_FULL_NAME = "QUOTENAME(SCHEMA_NAME(o.schema_id)) + N'.' + QUOTENAME(o.name)"
# Before 2022 a column has no such permission, and the answer for it is NULL.
_UNMASKED = f"""COALESCE(HAS_PERMS_BY_NAME({_FULL_NAME}, 'OBJECT', 'UNMASK', c.name, 'COLUMN'),
    {_MAY.format("UNMASK")}, 0)"""

SERVER = """SELECT CAST(SERVERPROPERTY('ServerName') AS nvarchar(128)), name,
    CAST(service_broker_guid AS varchar(36)), CAST(group_database_id AS varchar(36)),
    CAST(DATABASEPROPERTYEX(name, 'Updateability') AS nvarchar(128))
FROM sys.databases WHERE name = DB_NAME()"""

TRIGGERS = f"""SELECT o.name, g.name, OBJECT_DEFINITION(g.object_id)
FROM sys.triggers g JOIN sys.objects o ON o.object_id = g.parent_id
WHERE {_IN_SCHEMA} AND g.is_disabled = 0 ORDER BY g.name"""

QUERIES = Queries(
    place="SELECT DB_NAME(), SCHEMA_NAME()",
    schemas=f"SELECT s.name FROM sys.schemas s WHERE {_USERS_SCHEMA}",
    catalogs="SELECT name FROM sys.databases WHERE database_id > 4 AND HAS_DBACCESS(name) = 1",
    names=f"""SELECT o.name, CASE WHEN o.type = 'U' AND o.is_ms_shipped = 0 AND o.name <> 'sysdiagrams'
            THEN 1 ELSE 0 END
        FROM sys.objects o WHERE {_IN_SCHEMA} AND o.type IN ('U', 'V')""",
    others=f"""SELECT CASE o.type WHEN 'V' THEN 'view' WHEN 'SO' THEN 'sequence' WHEN 'SN' THEN 'synonym'
            ELSE 'routine' END, o.name
        FROM sys.objects o WHERE {_IN_SCHEMA} AND o.is_ms_shipped = 0
          AND o.type IN ('V', 'SO', 'SN', 'P', 'PC', 'FN', 'FS', 'FT', 'IF', 'TF')""",
    taken=f"""SELECT o.name FROM sys.objects o LEFT JOIN sys.objects t ON t.object_id = o.parent_object_id
        WHERE {_IN_SCHEMA} AND LEFT(ISNULL(t.name, ''), 6) <> '_dbmig'""",
    tables=f"""
        SELECT o.name, CASE o.type WHEN 'V' THEN 1 ELSE 0 END,
            (SELECT SUM(p.rows) FROM sys.partitions p WHERE p.object_id = o.object_id AND p.index_id < 2),
            (SELECT SUM(u.used_pages) * 8192 FROM sys.partitions p
             JOIN sys.allocation_units u ON u.container_id = p.partition_id
             WHERE p.object_id = o.object_id AND p.index_id < 2),
            {_COMMENT.format(0)},
            (SELECT COUNT(*) FROM sys.triggers g WHERE g.parent_id = o.object_id),
            CASE WHEN EXISTS (SELECT 1 FROM sys.security_predicates p
                    JOIN sys.security_policies s ON s.object_id = p.object_id
                    WHERE p.target_object_id = o.object_id AND p.predicate_type = 0 AND s.is_enabled = 1)
                THEN 'a row security policy'
                WHEN EXISTS (SELECT 1 FROM sys.columns c
                    WHERE c.object_id = o.object_id AND c.is_masked = 1 AND {_UNMASKED} = 0)
                THEN 'masked columns'
                WHEN EXISTS (SELECT 1 FROM sys.columns c
                    WHERE c.object_id = o.object_id AND c.encryption_type IS NOT NULL)
                THEN 'encrypted columns'
                WHEN {_BLIND}
                THEN 'row security settings that take VIEW DEFINITION on the whole database to read' END,
            CASE WHEN EXISTS (SELECT 1 FROM sys.default_constraints d
                    WHERE d.parent_object_id = o.object_id AND d.definition IS NULL)
                OR EXISTS (SELECT 1 FROM sys.computed_columns f
                    WHERE f.object_id = o.object_id AND f.definition IS NULL)
                THEN 'its defaults and formulas, which take VIEW DEFINITION to read'
                WHEN EXISTS (SELECT 1 FROM sys.tables t
                    WHERE t.object_id = o.object_id AND t.temporal_type = 2)
                THEN 'its history' END
        FROM sys.objects o WHERE {_NAMED}""",
    columns=f"""
        SELECT o.name, c.name,
            CASE WHEN t.is_assembly_type = 1 OR t.is_user_defined = 0 THEN t.name
                 ELSE TYPE_NAME(c.system_type_id) END,
            c.max_length, c.precision, c.scale, c.is_nullable, c.collation_name,
            CAST(COLLATIONPROPERTY(c.collation_name, 'CodePage') AS int),
            CASE WHEN c.is_computed = 1 OR c.generated_always_type > 0 THEN 1 ELSE 0 END,
            f.definition, f.is_persisted, d.definition, CAST(i.seed_value AS decimal(38,0)),
            CAST(i.increment_value AS decimal(38,0)), CAST(i.last_value AS decimal(38,0)),
            {_COMMENT.format("c.column_id")}
        FROM sys.objects o JOIN sys.columns c ON c.object_id = o.object_id
        LEFT JOIN sys.types t ON t.user_type_id = c.user_type_id
        LEFT JOIN sys.computed_columns f ON f.object_id = c.object_id AND f.column_id = c.column_id
        LEFT JOIN sys.default_constraints d ON d.object_id = c.default_object_id
        LEFT JOIN sys.identity_columns i ON i.object_id = c.object_id AND i.column_id = c.column_id
        WHERE {_NAMED} AND c.is_column_set = 0 ORDER BY o.name, c.column_id""",
    indexes=(
        f"""SELECT o.name, i.name,
            CASE WHEN i.is_primary_key = 1 THEN 'P' WHEN i.is_unique_constraint = 1 THEN 'C'
                 WHEN i.is_unique = 1 THEN 'U' ELSE 'N' END,
            CASE WHEN i.type > 2 AND i.is_primary_key = 0 THEN 1 ELSE 0 END,
            c.name, k.is_descending_key, CASE i.has_filter WHEN 1 THEN ISNULL(i.filter_definition, '?') END
        FROM sys.objects o JOIN sys.indexes i ON i.object_id = o.object_id
        LEFT JOIN sys.index_columns k
            ON k.object_id = i.object_id AND k.index_id = i.index_id AND k.key_ordinal > 0
        LEFT JOIN sys.columns c ON c.object_id = k.object_id AND c.column_id = k.column_id
        WHERE {_NAMED} AND i.type > 0 AND i.is_disabled = 0 AND i.is_hypothetical = 0
        ORDER BY o.name, i.name, k.key_ordinal""",
    ),
    checks=f"""
        SELECT o.name, k.name, k.definition,
            CASE WHEN k.is_disabled = 0 AND k.is_not_trusted = 0 THEN 1 ELSE 0 END
        FROM sys.objects o JOIN sys.check_constraints k ON k.parent_object_id = o.object_id
        WHERE {_NAMED} ORDER BY o.name, k.name""",
    links="""
        SELECT f.name, SCHEMA_NAME(c.schema_id), c.name, SCHEMA_NAME(p.schema_id), p.name,
            REPLACE(f.delete_referential_action_desc, '_', ' '),
            REPLACE(f.update_referential_action_desc, '_', ' '), NULL,
            COL_NAME(k.parent_object_id, k.parent_column_id),
            COL_NAME(k.referenced_object_id, k.referenced_column_id)
        FROM sys.foreign_keys f JOIN sys.foreign_key_columns k ON k.constraint_object_id = f.object_id
        JOIN sys.objects c ON c.object_id = f.parent_object_id
        JOIN sys.objects p ON p.object_id = f.referenced_object_id
        WHERE f.is_disabled = 0 AND {match} ORDER BY f.object_id, k.constraint_column_id""",
    link_ends=(("SCHEMA_NAME(c.schema_id)", "c.name"), ("SCHEMA_NAME(p.schema_id)", "p.name")),
    # Unlike the views of dependencies, this takes no grant but SELECT.
    view=f"""SELECT OBJECT_DEFINITION(o.object_id) FROM sys.objects o
        WHERE {_IN_SCHEMA} AND o.name = {VALUE} AND o.type = 'V'""",
    uses=f"""SELECT DISTINCT source_schema, source_table FROM sys.dm_exec_describe_first_result_set(
            N'SELECT * FROM ' + QUOTENAME({VALUE}) + N'.' + QUOTENAME({VALUE}), NULL, 1)
        WHERE source_database = DB_NAME()""",
)

# What a view or function names, with NULLs for what lies elsewhere. A call of an XML or spatial
# method is listed too, as an ambiguous name that stands for no object.
NAMED_BY = f"""
SELECT DISTINCT SCHEMA_NAME(o.schema_id), o.name, RTRIM(o.type)
FROM sys.dm_sql_referenced_entities({VALUE}, 'OBJECT') r
LEFT JOIN sys.objects o ON o.object_id = r.referenced_id AND r.referenced_server_name IS NULL
    AND ISNULL(r.referenced_database_name, DB_NAME()) = DB_NAME()
WHERE r.referenced_class = 1 AND (r.is_ambiguous = 0 OR r.referenced_id IS NOT NULL)"""

DESCRIBE = f"""
SELECT name, ISNULL(system_type_name, user_type_name), collation_name,
    CAST(COLLATIONPROPERTY(collation_name, 'CodePage') AS int)
FROM sys.dm_exec_describe_first_result_set({VALUE}, NULL, 0) ORDER BY column_ordinal"""

DEFAULT_COLLATION = """
SELECT collation_name, CAST(COLLATIONPROPERTY(collation_name, 'CodePage') AS int)
FROM sys.databases WHERE name = DB_NAME()"""
