-- The columns of Db2's catalog views that dbmig reads.
-- PostgreSQL holds each name with its case swapped, as it folds to small letters and Db2 to capitals.
CREATE SCHEMA syscat;
SET search_path = syscat;
CREATE FUNCTION swapped(text) RETURNS varchar IMMUTABLE RETURN translate($1,
    'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ', 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz');
CREATE FUNCTION padded(text) RETURNS bpchar IMMUTABLE RETURN rpad(swapped($1), greatest(length($1), 8));
CREATE FUNCTION next_of(sequence regclass, step bigint) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE result numeric; BEGIN
    EXECUTE format('SELECT last_value::numeric + is_called::int * $1 FROM %s', sequence) INTO result USING step;
    RETURN result;
EXCEPTION WHEN syntax_error OR undefined_table THEN RETURN NULL;  -- it has just been dropped
END $$;
-- Db2 keeps defaults, formulas and checks as they were written.
CREATE TABLE written (relation oid, kind text, name varchar, text varchar);
CREATE INDEX ON written (relation);

CREATE VIEW relations AS
SELECT c.oid, padded(n.nspname) AS tabschema, swapped(c.relname) AS tabname, c.relkind, c.reltuples
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid >= 16384 AND n.nspname NOT LIKE 'sys%';

CREATE VIEW schemata AS
SELECT padded(nspname) AS schemaname FROM pg_namespace WHERE oid >= 16384;

CREATE VIEW tables AS
SELECT tabschema, tabname, CASE relkind WHEN 'r' THEN 'T' ELSE 'V' END AS type, reltuples::bigint AS card,
    50 AS avgrowsize, obj_description(oid, 'pg_class') AS remarks, ' ' AS control, ' ' AS protectiongranularity,
    'N' AS temporaltype, 'R' AS tableorg, NULL::varchar AS base_tabschema, NULL::varchar AS base_tabname
FROM relations WHERE relkind IN ('r', 'v');

CREATE VIEW columns AS
SELECT tabschema, tabname, swapped(attname) AS colname, attnum - 1 AS colno, 'SYSIBM  ' AS typeschema, typename,
    CASE WHEN typename = 'DECFLOAT' THEN size / 2 - size / 34 WHEN native LIKE '%CODEUNITS32%' THEN 4 * size
         WHEN typename = 'TIMESTAMP' THEN 7 + (size + 1) / 2 ELSE size END AS length,
    CASE typename WHEN 'TIMESTAMP' THEN size ELSE coalesce(substring(native FROM ',(\d+)')::int, 0) END AS scale,
    CASE WHEN native LIKE '%CODEUNITS32%' THEN 'CODEUNITS32' WHEN typename ~ 'GRAPHIC|DBCLOB' THEN 'CODEUNITS16'
         WHEN typename ~ 'CHAR|CLOB' THEN 'OCTETS' END AS typestringunits,
    size AS stringunitslength,
    CASE WHEN typename ~ 'GRAPHIC|DBCLOB' THEN 1200 WHEN typename !~ 'CHAR|CLOB' OR native LIKE '%BIT DATA' THEN 0
         WHEN getdatabaseencoding() = 'UTF8' THEN 1208 ELSE 819 END AS codepage,
    CASE WHEN attnotnull THEN 'N' ELSE 'Y' END AS nulls, CASE attidentity WHEN '' THEN 'N' ELSE 'Y' END AS identity,
    CASE WHEN attidentity = 'd' THEN 'D' WHEN attidentity = 'a' OR attgenerated <> '' THEN 'A' ELSE ' ' END AS generated,
    col_description(r.oid, attnum) AS remarks,
    (SELECT text FROM written WHERE (relation, kind, name) = (r.oid, 'default', swapped(attname))) AS "default",
    (SELECT text FROM written WHERE (relation, kind, name) = (r.oid, 'formula', swapped(attname))) AS text,
    (SELECT array_position(conkey, attnum) FROM pg_constraint WHERE conrelid = r.oid AND contype = 'p') AS keyseq,
    0 AS partkeyseq
FROM relations r JOIN pg_attribute ON attrelid = r.oid AND attnum > 0 AND NOT attisdropped,
    LATERAL (SELECT CASE WHEN typtype = 'd' THEN typname::text COLLATE "default"
        ELSE replace(replace(upper(format_type(atttypid, atttypmod)), ' PRECISION', ''), 'NUMERIC', 'DECIMAL') END AS native
        FROM pg_type WHERE oid = atttypid OFFSET 0) n,
    LATERAL (SELECT regexp_replace(regexp_replace(native, '\(.*| WITHOUT.*| FOR BIT DATA', ''), '^CHAR$', 'CHARACTER') AS typename,
        substring(native FROM '\((\d+)')::int AS size OFFSET 0) t
WHERE relkind IN ('r', 'v')
UNION ALL SELECT 'SYSIBM  ', 'SYSTABLES', 'NAME', 0, 'SYSIBM  ', 'VARCHAR', 128, 0, 'OCTETS', 128,
    CASE getdatabaseencoding() WHEN 'UTF8' THEN 1208 ELSE 819 END, 'N', 'N', ' ', NULL, NULL, NULL, NULL, 0;

CREATE TABLE datapartitionexpression (tabschema bpchar, tabname text);

CREATE TABLE datatypes (typeschema text, typemodulename text, typename text, sourcename text, metatype text,
    length int, scale int, codepage int);

CREATE VIEW sequences AS
SELECT tabschema AS seqschema, tabname AS seqname, next_of(seqrelid, seqincrement) AS nextcachefirstvalue,
    seqstart::numeric AS start, seqincrement::numeric AS increment, seqmin::numeric AS minvalue,
    seqmax::numeric AS maxvalue, CASE WHEN seqcycle THEN 'Y' ELSE 'N' END AS cycle,
    CASE WHEN refobjid IS NULL THEN 'S' ELSE 'I' END AS seqtype, refobjid, refobjsubid
FROM pg_sequence JOIN relations r ON r.oid = seqrelid
LEFT JOIN pg_depend ON (classid, objid, deptype) = ('pg_class'::regclass, seqrelid, 'i');

CREATE VIEW colidentattributes AS
SELECT tabschema, tabname, swapped(attname) AS colname, nextcachefirstvalue, start, increment
FROM sequences JOIN relations r ON r.oid = refobjid JOIN pg_attribute ON (attrelid, attnum) = (r.oid, refobjsubid);

CREATE VIEW indexes AS
SELECT tabschema AS indschema, swapped(i.relname) AS indname, tabschema, tabname, 'REG ' ::bpchar AS indextype,
    CASE WHEN indisprimary THEN 'P' WHEN indisunique THEN 'U' ELSE 'D' END AS uniquerule,
    CASE WHEN indpred IS NULL THEN 'Y' ELSE 'N' END AS nullkeys, indrelid, indkey, indoption
FROM pg_index JOIN relations r ON r.oid = indrelid JOIN pg_class i ON i.oid = indexrelid;

CREATE VIEW indexcoluse AS
SELECT indschema, indname, coalesce(swapped(attname), 'K0' || colseq) AS colname, colseq,
    CASE indoption[colseq - 1] & 1 WHEN 1 THEN 'D' ELSE 'A' END AS colorder,
    CASE number WHEN 0 THEN 'S' ELSE 'N' END AS virtual
FROM indexes CROSS JOIN unnest(indkey) WITH ORDINALITY k (number, colseq)
LEFT JOIN pg_attribute ON (attrelid, attnum) = (indrelid, number);

CREATE VIEW tabconst AS
SELECT tabschema, tabname, swapped(conname) AS constname, 'Y' AS enforced, contype, conrelid, conkey, confrelid,
    conindid, confdeltype, confupdtype
FROM pg_constraint JOIN relations r ON r.oid = conrelid WHERE contype IN ('p', 'u', 'f', 'c');

CREATE VIEW checks AS
SELECT tabschema, tabname, constname, 'C' AS type, text
FROM tabconst JOIN written ON (relation, kind, name) = (conrelid, 'check', constname);

CREATE VIEW keycoluse AS
SELECT tabschema, tabname, constname, swapped(attname) AS colname, colseq
FROM tabconst CROSS JOIN unnest(conkey) WITH ORDINALITY k (number, colseq)
JOIN pg_attribute ON (attrelid, attnum) = (conrelid, number) WHERE contype <> 'c';

CREATE VIEW "references" AS
SELECT c.constname, c.tabschema, c.tabname, p.constname AS refkeyname, p.tabschema AS reftabschema,
    p.tabname AS reftabname, upper(c.confdeltype::text) AS deleterule, upper(c.confupdtype::text) AS updaterule
FROM tabconst c JOIN tabconst p ON p.conindid = c.conindid AND p.contype IN ('p', 'u') WHERE c.contype = 'f';

CREATE VIEW views AS
SELECT tabschema AS viewschema, tabname AS viewname, pg_get_viewdef(oid) AS text FROM relations;

CREATE VIEW triggers AS
SELECT tabschema, tabname, tgname::text AS trigname, pg_get_functiondef(tgfoid) AS text
FROM pg_trigger JOIN relations r ON r.oid = tgrelid WHERE NOT tgisinternal;

CREATE VIEW routines AS
SELECT padded(nspname) AS routineschema, swapped(proname) AS routinename, 'Q' AS origin
FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace WHERE prorettype <> 'trigger'::regtype AND n.oid >= 16384;

CREATE VIEW tabdep AS
SELECT DISTINCT v.tabschema, v.tabname, b.tabschema AS bschema, b.tabname AS bname
FROM pg_rewrite w JOIN relations v ON v.oid = ev_class JOIN pg_depend ON objid = w.oid
JOIN relations b ON b.oid = refobjid AND b.oid <> v.oid;
