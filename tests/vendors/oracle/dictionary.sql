-- Oracle's dictionary, where the emulator's lacks views or columns. These hide its own.
SET search_path = pg_catalog;

CREATE TABLE public.written (relid oid, name name, expression text);
CREATE INDEX ON public.written (relid);
CREATE FUNCTION public.swapped(name) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN
    RETURN CASE WHEN $1 ~ '^[a-z][a-z0-9_$#]*$' THEN upper($1)
                WHEN $1 ~ '^[A-Z][A-Z0-9_$#]*$' THEN lower($1) ELSE $1::text END;
END $$;

CREATE VIEW public.relations AS
SELECT upper(n.nspname) COLLATE "default" AS owner, public.swapped(c.relname) COLLATE "default" AS name,
    c.oid, c.relkind, c.reltuples
FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid;

CREATE VIEW public.all_users AS SELECT username,
    CASE WHEN username ~ '^(TEST_|SYSTEM)' THEN 'N' ELSE 'Y' END AS oracle_maintained
FROM sys.all_users;

CREATE VIEW public.all_objects AS SELECT owner, name AS object_name,
    CASE relkind WHEN 'r' THEN 'TABLE' WHEN 'v' THEN 'VIEW' WHEN 'S' THEN 'SEQUENCE' END AS object_type,
    CASE WHEN name LIKE 'ISEQ$$%' THEN 'Y' ELSE 'N' END AS generated
FROM public.relations;

CREATE VIEW public.all_tables AS SELECT owner, name AS table_name,
    nullif(reltuples, -1)::numeric AS num_rows, 30 AS avg_row_len, 'NO' AS nested, 'N' AS secondary,
    'N' AS temporary, 'NO' AS partitioned, NULL AS iot_name, NULL AS iot_type
FROM public.relations WHERE relkind = 'r';

CREATE VIEW public.all_external_tables AS SELECT '' AS owner, '' AS table_name WHERE false;
CREATE VIEW public.all_mviews AS SELECT '' AS owner, '' AS mview_name WHERE false;
CREATE VIEW public.all_policies AS
SELECT '' AS object_owner, '' AS object_name, '' AS enable, '' AS sel WHERE false;
CREATE VIEW public.session_privs AS SELECT 'CREATE SESSION' AS privilege;

CREATE VIEW public.all_triggers AS SELECT owner AS table_owner, name AS table_name,
    tgname::text AS trigger_name, pg_get_functiondef(tgfoid) AS trigger_body, 'ENABLED'::text AS status
FROM public.relations r JOIN pg_trigger g ON g.tgrelid = r.oid AND NOT g.tgisinternal;

CREATE VIEW public.all_tab_comments AS
SELECT owner, name AS table_name, obj_description(oid, 'pg_class') AS comments FROM public.relations;

CREATE VIEW public.attributes AS SELECT r.owner, r.name AS table_name, r.oid AS relid, a.attnum,
    public.swapped(a.attname) COLLATE "default" AS column_name, a.attname, a.atttypid, a.atttypmod,
    a.attnotnull, a.attgenerated, a.attcollation
FROM public.relations r JOIN pg_attribute a ON a.attrelid = r.oid AND a.attnum > 0 AND NOT a.attisdropped;

CREATE VIEW public.all_col_comments AS
SELECT owner, table_name, column_name, col_description(relid, attnum) AS comments FROM public.attributes;

-- The emulator notes in ora_columns what PostgreSQL's types do not tell.
CREATE VIEW public.all_tab_cols AS SELECT owner, table_name, column_name, a.attnum AS column_id,
    coalesce(o.data_type, CASE atttypid::regtype::text
        WHEN 'character varying' THEN 'VARCHAR2' WHEN 'text' THEN 'VARCHAR2' WHEN 'character' THEN 'CHAR'
        WHEN 'real' THEN 'BINARY_FLOAT' WHEN 'double precision' THEN 'BINARY_DOUBLE'
        WHEN 'ora_clob' THEN 'CLOB' WHEN 'ora_blob' THEN 'BLOB' WHEN 'ora_date' THEN 'DATE'
        WHEN 'timestamp without time zone' THEN format('TIMESTAMP(%s)', digits)
        WHEN 'timestamp with time zone' THEN format('TIMESTAMP(%s) WITH LOCAL TIME ZONE', digits)
        WHEN 'ora_tstz' THEN 'TIMESTAMP(6) WITH TIME ZONE' WHEN 'jsonb' THEN 'JSON' WHEN 'xml' THEN 'XMLTYPE'
        ELSE 'NUMBER' END) AS data_type,
    coalesce(o.data_length, characters, 22) AS data_length, coalesce(characters, 0) AS char_length,
    CASE WHEN characters IS NULL THEN NULL WHEN o.data_type IS NULL THEN 'B' ELSE 'C' END AS char_used,
    coalesce(o.data_precision, CASE WHEN sized AND o.data_type IS NULL THEN (atttypmod - 4) >> 16 END) AS data_precision,
    coalesce(o.data_scale, CASE WHEN sized THEN (((atttypmod - 4) & 2047) # 1024) - 1024 END) AS data_scale,
    CASE WHEN attnotnull THEN 'N' ELSE 'Y' END AS nullable,
    CASE attgenerated WHEN 's' THEN 'YES' ELSE 'NO' END AS virtual_column,
    'NO' AS default_on_null, 'YES' AS user_generated,
    CASE WHEN attcollation = 'public.binary_ci'::regcollation THEN 'BINARY_CI'
        WHEN characters IS NOT NULL THEN 'USING_NLS_COMP' END AS collation,
    (SELECT max(expression) FROM public.written w WHERE (w.relid, w.name) = (a.relid, a.attname)) AS data_default
FROM public.attributes a LEFT JOIN sys.ora_columns o ON (o.relid, o.attnum) = (a.relid, a.attnum),
LATERAL (SELECT coalesce(nullif(atttypmod, -1), 6) AS digits,
    atttypid = 'numeric'::regtype AND atttypmod <> -1 AS sized,
    CASE WHEN atttypid IN ('varchar'::regtype, 'bpchar'::regtype, 'text'::regtype)
        THEN coalesce(nullif(atttypmod, -1) - 4, 4000) END AS characters) x;

CREATE VIEW public.all_sequences AS SELECT owner AS sequence_owner, name AS sequence_name,
    seqmin::numeric AS min_value, seqmax::numeric AS max_value, seqincrement::numeric AS increment_by,
    CASE WHEN seqcycle THEN 'Y' ELSE 'N' END AS cycle_flag,
    public.next_number(r.oid, seqincrement) AS last_number
FROM public.relations r JOIN pg_sequence s ON s.seqrelid = r.oid;

CREATE VIEW public.identities AS
SELECT relid, name, to_regclass(lower(split_part(expression, '"', 2))) AS sequence
FROM public.written WHERE expression LIKE '"ISEQ$$%';
CREATE FUNCTION public.restart_identity(regclass, name, bigint) RETURNS bigint
RETURN (SELECT setval(sequence, $3, false) FROM public.identities WHERE (relid, name) = ($1, $2));

CREATE VIEW public.all_tab_identity_cols AS SELECT owner, table_name, column_name,
    obj_description(sequence, 'pg_class') AS generation_type, upper(replace(sequence::text, '"', '')) AS sequence_name,
    format('START WITH: %s, INCREMENT BY: %s, MAX_VALUE: %s', seqstart, seqincrement, seqmax) AS identity_options
FROM public.attributes a JOIN public.identities i ON (i.relid, i.name) = (a.relid, a.attname)
JOIN pg_sequence ON seqrelid = sequence;

CREATE VIEW public.all_constraints AS SELECT r.owner, r.name AS table_name,
    public.swapped(c.conname) COLLATE "default" AS constraint_name,
    translate(c.contype::text, 'pufc', 'PURC') AS constraint_type,
    (SELECT condition FROM sys.ora_check_conditions k WHERE (k.relid, k.conname) = (r.oid, c.conname)) AS search_condition,
    (SELECT owner FROM public.relations WHERE oid = c.confrelid) AS r_owner,
    (SELECT public.swapped(p.conname) COLLATE "default" FROM pg_constraint p
     WHERE (p.conrelid, p.conindid) = (c.confrelid, c.conindid) AND p.contype IN ('p', 'u')) AS r_constraint_name,
    CASE c.confdeltype WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' ELSE 'NO ACTION' END AS delete_rule,
    'ENABLED' AS status, CASE WHEN c.convalidated THEN 'VALIDATED' ELSE 'NOT VALIDATED' END AS validated,
    CASE WHEN c.condeferrable THEN 'DEFERRABLE' ELSE 'NOT DEFERRABLE' END AS deferrable,
    CASE WHEN c.condeferred THEN 'DEFERRED' ELSE 'IMMEDIATE' END AS deferred,
    (SELECT name FROM public.relations WHERE oid = c.conindid AND c.contype <> 'f') AS index_name
FROM public.relations r JOIN pg_constraint c ON c.conrelid = r.oid
WHERE c.conname NOT LIKE 'ora\_raw%';

CREATE VIEW public.dba_constraints AS SELECT * FROM public.all_constraints;

CREATE VIEW public.all_cons_columns AS SELECT owner, table_name, column_name,
    public.swapped(c.conname) COLLATE "default" AS constraint_name, array_position(c.conkey, attnum) AS position
FROM public.attributes a JOIN pg_constraint c ON c.conrelid = a.relid AND attnum = ANY (c.conkey);

CREATE VIEW public.all_indexes AS SELECT t.owner, i.name AS index_name, t.owner AS table_owner,
    t.name AS table_name, CASE WHEN indisunique THEN 'UNIQUE' ELSE 'NONUNIQUE' END AS uniqueness,
    'NORMAL' AS index_type, 'NO' AS join_index
FROM public.relations t JOIN pg_index x ON x.indrelid = t.oid JOIN public.relations i ON i.oid = x.indexrelid;

-- A descending column is a hidden one, with the real one as its expression.
CREATE VIEW public.index_parts AS SELECT i.owner AS index_owner, i.name AS index_name, n AS column_position,
    CASE option & 1 WHEN 1 THEN 'DESC' ELSE 'ASC' END AS descend,
    CASE WHEN option & 1 = 0 AND number > 0 THEN part ELSE 'SYS_NC0000' || n || '$' END AS column_name,
    CASE WHEN number = 0 THEN upper(regexp_replace(pg_get_indexdef(i.oid, n::int, true),
            '^\(+(\w+)\)\.utc\)?$', 'sys_extract_utc("\1")'))
        WHEN option & 1 = 1 THEN '"' || part || '"' END AS column_expression
FROM public.relations i JOIN pg_index x ON x.indexrelid = i.oid,
unnest(indkey::int2[], indoption::int2[]) WITH ORDINALITY k (number, option, n),
LATERAL (SELECT (SELECT public.swapped(attname) FROM pg_attribute
    WHERE (attrelid, attnum) = (indrelid, number)) AS part) p;
CREATE VIEW public.all_ind_columns AS
SELECT index_owner, index_name, column_position, descend, column_name FROM public.index_parts;
CREATE VIEW public.all_ind_expressions AS SELECT index_owner, index_name, column_position, column_expression
FROM public.index_parts WHERE column_expression IS NOT NULL;

CREATE VIEW public.all_dependencies AS SELECT DISTINCT v.owner, v.name, 'VIEW' AS type,
    t.owner AS referenced_owner, t.name AS referenced_name, NULL AS referenced_link_name
FROM public.relations v JOIN pg_rewrite w ON w.ev_class = v.oid JOIN pg_depend d ON d.objid = w.oid
JOIN public.relations t ON t.oid = d.refobjid AND t.oid <> v.oid;

CREATE VIEW public."gv$transaction" AS SELECT convert_to(backend_xid::text, 'UTF8') AS xid
FROM pg_stat_activity WHERE backend_xid IS NOT NULL;
