-- SQL Server's catalog views, with the columns and meanings that Microsoft documents.
SET search_path = sys;

-- The shim leaves the T-SQL of a definition inside its translation, in hex.
CREATE FUNCTION said(expression text) RETURNS text
    RETURN convert_from(decode(substring(expression, 'tsql:(\w+)'), 'hex'), 'UTF8');

CREATE VIEW users_relations AS
SELECT * FROM pg_class WHERE oid > 16383 AND relnamespace <> 'sys'::regnamespace AND relkind IN ('r', 'v', 'S');

-- A policy takes away the rows that it hides, and leaves them in the table's count.
CREATE TABLE policies (object_id serial, name text, target int, withheld bigint);
CREATE TABLE masks (object_id int, name text);

CREATE VIEW databases AS
SELECT datname::text AS name, oid::int AS database_id, 'Latin1_General_100_CS_AS' AS collation_name,
    (current_setting('mssql.allow_snapshot_isolation', true) IS NOT DISTINCT FROM 'ON')::int AS snapshot_isolation_state,
    (current_setting('mssql.read_committed_snapshot', true) IS NOT DISTINCT FROM 'ON')::int AS is_read_committed_snapshot_on,
    oid::text AS service_broker_guid, NULL::text AS group_database_id
FROM pg_database WHERE NOT datistemplate;

CREATE VIEW schemas AS
SELECT nspname::text AS name, (row_number() OVER ())::int AS schema_id FROM pg_namespace
WHERE nspname !~ '^pg_|^information_schema';

CREATE VIEW objects AS
SELECT relname::text AS name, oid::int AS object_id, relnamespace::int AS schema_id, 0 AS parent_object_id,
    CASE relkind WHEN 'r' THEN 'U' WHEN 'v' THEN 'V' ELSE 'SO' END AS type, 0 AS is_ms_shipped
FROM users_relations c
WHERE relkind <> 'S' OR NOT EXISTS (SELECT FROM pg_depend WHERE objid = c.oid AND deptype = 'i')
UNION ALL
SELECT conname, oid::int, connamespace::int, conrelid::int,
    CASE contype WHEN 'p' THEN 'PK' WHEN 'u' THEN 'UQ' ELSE upper(contype::text) END, 0
FROM pg_constraint WHERE oid > 16383 AND contype IN ('p', 'u', 'c', 'f');

CREATE VIEW tables AS SELECT *, 0 AS temporal_type FROM objects WHERE type = 'U';

CREATE VIEW types AS
SELECT oid::int AS user_type_id, replace(type_name(oid::int), 'rowversion', 'timestamp') AS name,
    0 AS is_user_defined, 0 AS is_assembly_type
FROM pg_type WHERE oid = ANY (ARRAY(SELECT atttypid FROM pg_attribute JOIN users_relations r ON attrelid = r.oid));

CREATE VIEW columns AS
SELECT attrelid::int AS object_id, attname::text AS name, attnum::int AS column_id,
    atttypid::int AS system_type_id, atttypid::int AS user_type_id,
    CASE p[2] WHEN 'max' THEN -1 ELSE p[2]::int * CASE WHEN p[1] ~ '^n.*char' THEN 2 ELSE 1 END END AS max_length,
    CASE p[1] WHEN 'decimal' THEN p[2]::int ELSE 0 END AS "precision",
    CASE WHEN p[1] ~ 'time' THEN p[2]::int ELSE coalesce(p[3]::int, 0) END AS scale,
    (SELECT CASE collnamespace WHEN 'sys'::regnamespace THEN collname ELSE 'Latin1_General_100_CS_AS' END::text
     FROM pg_collation WHERE oid = attcollation) AS collation_name,
    (NOT attnotnull)::int AS is_nullable, (attgenerated <> '')::int AS is_computed,
    coalesce((SELECT oid::int FROM pg_attrdef WHERE (adrelid, adnum, '') = (attrelid, attnum, attgenerated)), 0)
        AS default_object_id,
    0 AS generated_always_type, 0 AS is_column_set, ((attrelid::int, attname::text) IN (TABLE masks))::int AS is_masked,
    NULL::int AS encryption_type
FROM pg_attribute, regexp_match(spelling(atttypid, atttypmod), '(\w+)(?:\((\w+),?(\d+)?)?') p
WHERE attrelid = ANY (ARRAY(SELECT oid FROM users_relations)) AND attnum > 0 AND NOT attisdropped;

CREATE VIEW default_constraints AS
SELECT oid::int AS object_id, adrelid::int AS parent_object_id, said(pg_get_expr(adbin, adrelid)) AS definition
FROM pg_attrdef;

CREATE VIEW computed_columns AS
SELECT adrelid::int AS object_id, adnum::int AS column_id, said(pg_get_expr(adbin, adrelid)) AS definition,
    (pg_get_expr(adbin, adrelid) ~ ' persisted')::int AS is_persisted
FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE attgenerated <> '';

CREATE VIEW identity_columns AS
SELECT refobjid::int AS object_id, refobjsubid AS column_id, col_name(refobjid::int, refobjsubid) AS name,
    seqstart AS seed_value, seqincrement AS increment_value, seqrelid AS counter,
    (SELECT last_value FROM pg_get_sequence_data(seqrelid) WHERE is_called) AS last_value
FROM pg_depend JOIN pg_sequence ON seqrelid = objid WHERE deptype = 'i';

CREATE VIEW sequences AS
SELECT o.*, seqincrement AS increment, seqmin AS minimum_value, seqmax AS maximum_value, seqcycle::int AS is_cycling,
    (pg_get_sequence_data(seqrelid)).last_value AS current_value, pg_sequence_last_value(seqrelid) AS last_used_value
FROM objects o JOIN pg_sequence ON seqrelid = object_id;

CREATE VIEW indexes AS
SELECT indrelid::int AS object_id, split_part(relname, '~', 1) AS name,
    CASE WHEN indisprimary THEN 1 ELSE indexrelid::int END AS index_id, 2 - indisprimary::int AS type,
    indisunique::int AS is_unique, indisprimary::int AS is_primary_key,
    EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype = 'u')::int AS is_unique_constraint,
    0 AS is_disabled, 0 AS is_hypothetical, (indpred IS NOT NULL)::int AS has_filter,
    said(pg_get_expr(indpred, indrelid)) AS filter_definition
FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid > 16383;

CREATE VIEW index_columns AS
SELECT indrelid::int AS object_id, CASE WHEN indisprimary THEN 1 ELSE indexrelid::int END AS index_id,
    k.id::int AS column_id, CASE WHEN n > indnkeyatts THEN 0 ELSE n::int END AS key_ordinal,
    indoption[n - 1] & 1 AS is_descending_key
FROM pg_index, unnest(indkey) WITH ORDINALITY k (id, n) WHERE indrelid > 16383;

CREATE VIEW check_constraints AS
SELECT conname::text AS name, conrelid::int AS parent_object_id, said(pg_get_expr(conbin, conrelid)) AS definition,
    0 AS is_disabled, (NOT convalidated)::int AS is_not_trusted
FROM pg_constraint WHERE contype = 'c';

CREATE VIEW foreign_keys AS
SELECT conname::text AS name, oid::int AS object_id, conrelid::int AS parent_object_id,
    confrelid::int AS referenced_object_id, 0 AS is_disabled,
    actions ->> confdeltype::text AS delete_referential_action_desc,
    actions ->> confupdtype::text AS update_referential_action_desc
FROM pg_constraint, CAST('{"a": "NO_ACTION", "c": "CASCADE", "n": "SET_NULL", "d": "SET_DEFAULT"}' AS jsonb) actions
WHERE contype = 'f';

CREATE VIEW foreign_key_columns AS
SELECT oid::int AS constraint_object_id, n::int AS constraint_column_id, conrelid::int AS parent_object_id,
    ours::int AS parent_column_id, confrelid::int AS referenced_object_id, theirs::int AS referenced_column_id
FROM pg_constraint, unnest(conkey, confkey) WITH ORDINALITY k (ours, theirs, n) WHERE contype = 'f';

-- SQL Server keeps this count up to date by itself.
CREATE FUNCTION counted(object oid) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE found bigint;
BEGIN
    EXECUTE format('SELECT count(*) FROM %s', object::regclass) INTO found;
    RETURN found;
EXCEPTION WHEN undefined_table OR syntax_error OR internal_error THEN
    RETURN 0;  -- dropped meanwhile
END $$ STABLE;

CREATE VIEW partitions AS
SELECT oid::int AS partition_id, oid::int AS object_id, 1 AS index_id,
    counted(oid) + (SELECT coalesce(sum(withheld), 0) FROM policies WHERE target = oid::int) AS "rows"
FROM users_relations WHERE relkind = 'r';

CREATE VIEW allocation_units AS
SELECT oid::int AS container_id, coalesce(pg_relation_size(oid), 0) / 8192 AS used_pages FROM users_relations WHERE relkind = 'r';

CREATE VIEW extended_properties AS
SELECT 1 AS class, objoid::int AS major_id, objsubid AS minor_id, 'MS_Description' AS name, description AS value
FROM pg_description WHERE objoid > 16383;

CREATE VIEW triggers AS SELECT tgrelid::int AS parent_id, tgname::text AS name, tgfoid::int AS object_id,
    (tgenabled = 'D')::int AS is_disabled
FROM pg_trigger WHERE NOT tgisinternal AND tgfoid <> 'store'::regproc;
CREATE VIEW security_policies AS
SELECT object_id, 1 AS is_enabled, target FROM policies WHERE has_perms_by_name(name, 'OBJECT', 'VIEW DEFINITION') = 1;
CREATE VIEW security_predicates AS SELECT object_id, target AS target_object_id, 0 AS predicate_type FROM security_policies;
CREATE VIEW database_permissions AS
SELECT 1 AS class, object_id AS major_id, state, 'VW' AS type, 0 AS grantee_principal_id
FROM permissions JOIN policies ON name = securable
WHERE has_perms_by_name(name, 'OBJECT', 'VIEW DEFINITION') = 0;

CREATE FUNCTION dm_sql_referenced_entities(name text, class text)
RETURNS TABLE (referenced_id int, referenced_server_name text, referenced_database_name text,
    referenced_class int, is_ambiguous int) LANGUAGE sql AS $$
SELECT refobjid::int, NULL, NULL, 1, 0 FROM pg_rewrite r JOIN pg_depend d ON objid = r.oid
WHERE ev_class = sys.object_id(name) AND refclassid = 'pg_class'::regclass AND refobjid <> ev_class $$;

CREATE VIEW dm_tran_database_transactions AS
SELECT backend_xid::text::bigint AS transaction_id, datid::int AS database_id, xact_start AS database_transaction_begin_time
FROM pg_stat_activity WHERE backend_xid IS NOT NULL AND backend_type = 'client backend';

-- The shim respells a query that is bound to this; one that is built in SQL is just two names.
CREATE FUNCTION dm_exec_describe_first_result_set(query text, parameters text, browse int)
RETURNS TABLE (column_ordinal int, name text, system_type_name text, user_type_name text, collation_name text,
    source_database text, source_schema text, source_table text) LANGUAGE plpgsql AS $$
BEGIN
    IF browse = 1 THEN
        RETURN QUERY SELECT 1, '', '', '', '', sys.db_name(), sys.schema_name(relnamespace::int), relname::text COLLATE "default"
        FROM pg_rewrite r JOIN pg_depend d ON objid = r.oid JOIN pg_class c ON c.oid = refobjid
        WHERE ev_class = sys.object_id(substring(query, '\[.*')) AND pg_get_viewdef(ev_class) !~ 'UNION|GROUP BY';
        RETURN;
    END IF;
    EXECUTE 'CREATE TEMP VIEW described AS ' || query;
    RETURN QUERY SELECT column_id, c.name COLLATE "default",
        replace(sys.spelling(atttypid, atttypmod), 'rowversion', 'timestamp'), NULL, c.collation_name COLLATE "default", '', '', ''
    FROM sys.columns c JOIN pg_attribute ON (attrelid, attnum) = (object_id, column_id)
    WHERE object_id = to_regclass('pg_temp.described')::int;
    DROP VIEW described;
END $$;

CREATE TABLE database_principals (principal_id int, name text);
