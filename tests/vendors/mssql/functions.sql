-- T-SQL's functions, and what SQL Server does to a row as it stores it.
SET search_path = sys;

CREATE FUNCTION db_name() RETURNS text STABLE RETURN current_database()::text;
CREATE FUNCTION db_id() RETURNS int STABLE RETURN (SELECT oid::int FROM pg_database WHERE datname = db_name());
CREATE FUNCTION schema_id(text) RETURNS int STABLE RETURN (SELECT oid::int FROM pg_namespace WHERE nspname = $1);
CREATE FUNCTION schema_name(int DEFAULT schema_id('dbo')) RETURNS text STABLE
    RETURN (SELECT nspname FROM pg_namespace WHERE oid = $1);
CREATE FUNCTION quotename(text) RETURNS text RETURN '[' || replace($1, ']', ']]') || ']';
CREATE FUNCTION object_id(text) RETURNS int STABLE RETURN to_regclass(replace(
    regexp_replace(replace($1, '"', '""'), '\[((?:[^]]|\]\])*)\]', '"\1"', 'g'), ']]', ']'))::int;
CREATE FUNCTION col_name(int, int) RETURNS text STABLE
    RETURN (SELECT attname FROM pg_attribute WHERE attrelid = $1 AND attnum = $2);
CREATE FUNCTION type_name(int) RETURNS text STABLE RETURN split_part(spelling($1, -1), '(', 1);
CREATE FUNCTION serverproperty(text) RETURNS text RETURN inet_server_port()::text;
CREATE FUNCTION object_definition(int) RETURNS text RETURN coalesce(pg_get_viewdef($1::oid), pg_get_functiondef($1));
CREATE FUNCTION databasepropertyex(text, text) RETURNS text RETURN 'READ_WRITE';
CREATE FUNCTION has_dbaccess(text) RETURNS int RETURN has_database_privilege($1, 'CONNECT')::int;
CREATE FUNCTION current_transaction_id() RETURNS bigint RETURN extract(epoch FROM now()) * 1000000;

-- These bind whoever a session impersonates. The login itself may do anything.
CREATE TABLE permissions (state text, permission_name text, securable text);
CREATE FUNCTION has_perms_by_name(text, text, text, text DEFAULT NULL, text DEFAULT NULL) RETURNS int STABLE
RETURN (current_setting('mssql.impersonates', true) IS NULL OR (
    SELECT coalesce(bool_and(state = 'G'), false) FROM permissions WHERE permission_name = $3
    AND securable IN ('', translate($1, '[]', ''), translate($1, '[]', '') || '(' || $4 || ')',
        split_part(translate($1, '[]', ''), '.', 1))))::int;
CREATE FUNCTION collationproperty(text, text) RETURNS int IMMUTABLE STRICT
    RETURN CASE WHEN $1 ~ 'UTF8' THEN 65001 WHEN $1 ~ 'Cyrillic' THEN 1251 ELSE 1252 END;

CREATE FUNCTION sysutcdatetime() RETURNS timestamp RETURN clock_timestamp() AT TIME ZONE 'UTC';
CREATE FUNCTION sysdatetime() RETURNS timestamp RETURN sysutcdatetime();
CREATE FUNCTION sysdatetimeoffset() RETURNS fine RETURN fine(sysutcdatetime()::text, 'datetimeoffset');
CREATE FUNCTION newid() RETURNS uniqueidentifier RETURN gen_random_uuid()::text::uniqueidentifier;
CREATE FUNCTION checksum(uniqueidentifier) RETURNS int RETURN hashtext($1::text);
CREATE FUNCTION rand(int) RETURNS float8 RETURN ($1 + 2147483648) / 4294967296::float8;
CREATE FUNCTION datalength(text) RETURNS int IMMUTABLE RETURN octet_length($1);
CREATE FUNCTION hashbytes(text, bytea) RETURNS bytea IMMUTABLE RETURN sha256($2);
CREATE FUNCTION hashbytes(text, text) RETURNS bytea IMMUTABLE RETURN sha256(convert_to($2, 'UTF8'));
CREATE FUNCTION bytes(bytea) RETURNS bytea IMMUTABLE RETURN $1;
CREATE FUNCTION bytes(anyelement) RETURNS bytea IMMUTABLE LANGUAGE sql AS $$ SELECT convert_to($1::text, 'UTF8') $$;

CREATE FUNCTION switchoffset(value fine, minutes int) RETURNS fine IMMUTABLE STRICT
    RETURN ROW((value).at, (value).tick, minutes, (value).kind)::fine;
CREATE FUNCTION switchoffset(fine, text) RETURNS fine IMMUTABLE
    RETURN switchoffset($1, extract(epoch FROM $2::interval)::int / 60);
CREATE FUNCTION datepart(text, fine) RETURNS int IMMUTABLE RETURN ($2).zone;
CREATE FUNCTION datename(text, fine) RETURNS text IMMUTABLE
    RETURN CASE WHEN ($2).zone < 0 THEN '-' ELSE '+' END || to_char(abs(($2).zone) * interval '1 min', 'HH24:MI');

-- CONVERT to text.
CREATE FUNCTION printed(value anyelement, style int) RETURNS text IMMUTABLE STRICT LANGUAGE plpgsql AS $$
DECLARE
    type text := pg_typeof(value);
    kind text := substring(type, '\w+');
BEGIN
    IF kind = 'fine' OR type ~ '\(7\)|offset' AND kind ~ 'time' THEN
        RETURN to_char((value).at + (value).zone * interval '1 min',
            CASE (value).kind WHEN 'time' THEN '' ELSE 'YYYY-MM-DD ' END || 'HH24:MI:SS.US') || (value).tick;
    ELSIF kind ~ 'time' AND style <> 121 THEN
        RAISE 'the stand-in prints times in style 121 only';
    ELSIF kind ~ 'datetime|timestamp' THEN
        RETURN to_char(value, 'YYYY-MM-DD HH24:MI:SS.' || CASE kind WHEN 'timestamp' THEN 'US' ELSE 'MS' END);
    ELSIF kind ~ 'money' AND style <> 2 THEN
        RETURN round(value, 2);
    ELSIF kind = 'bytea' THEN
        RETURN upper(encode(value, 'hex'));
    END IF;
    RETURN CASE kind WHEN 'uniqueidentifier' THEN upper(value::text) ELSE value::text END;
END $$;

CREATE FUNCTION parsed(value text, style int) RETURNS xml IMMUTABLE
    RETURN CASE style WHEN 1 THEN value ELSE regexp_replace(value, '>\s+<', '><', 'g') END::xml;

-- To varchar: a character outside the code page becomes a question mark.
CREATE FUNCTION narrow(value text, collation_name text DEFAULT NULL) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$
DECLARE page int := sys.collationproperty(coalesce(collation_name, pg_collation_for(value), ''), 'CodePage');
BEGIN
    RETURN CASE page WHEN 65001 THEN value ELSE regexp_replace(
        value, CASE page WHEN 1251 THEN '[^\x01-\x7fА-яЁё€]' ELSE '[^\x01-\xff€]' END, '?', 'g') END;
END $$;

CREATE FUNCTION ticks(value timestamp) RETURNS timestamp IMMUTABLE RETURN date_trunc('second', value)
    + round(round(extract(microseconds FROM value) % 1000000 * 0.0003) / 0.3) * interval '1 ms';
CREATE FUNCTION getdate() RETURNS timestamp RETURN ticks(sysdatetime());

-- A version is active for as long as its transaction holds an advisory lock with that number.
CREATE SEQUENCE versions START 2001;
CREATE FUNCTION min_active_rowversion() RETURNS bytea RETURN int8send(coalesce(
    (SELECT min(objid::bigint) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2 AND database = db_id()),
    (SELECT last_value + is_called::int FROM versions)));

-- Its arguments are a column, its type and its collation.
CREATE FUNCTION store() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE value text := to_jsonb(NEW) ->> TG_ARGV[0];
BEGIN
    IF TG_ARGV[1] = 'rowversion' THEN
        IF value IS DISTINCT FROM to_jsonb(OLD) ->> TG_ARGV[0] THEN
            RAISE 'Cannot insert an explicit value into a timestamp column.' USING ERRCODE = 'MS273';
        END IF;
        value := int8send(nextval('sys.versions'));
        PERFORM pg_advisory_xact_lock(0, currval('sys.versions')::int);
    ELSE
        value := CASE TG_ARGV[1] WHEN 'datetime' THEN sys.ticks(value::timestamp)::text
            WHEN 'real' THEN value::float8::real::float8::text
            WHEN 'smalldatetime' THEN date_trunc('minute', value::timestamp + '30 s')::text
            ELSE sys.narrow(value, TG_ARGV[2]) END;
    END IF;
    RETURN jsonb_populate_record(NEW, jsonb_build_object(TG_ARGV[0], value));
END $$;

-- DBCC CHECKIDENT or, with no number, what an explicit identity value does to the counter.
CREATE FUNCTION reseed(object int, number bigint DEFAULT NULL) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    c record;
    top bigint;
BEGIN
    SELECT * INTO STRICT c FROM sys.identity_columns WHERE object_id = object;
    EXECUTE format('SELECT %s(%I) FROM %s', CASE WHEN c.increment_value > 0 THEN 'max' ELSE 'min' END,
        c.name, object::regclass) INTO top;
    IF number IS NOT NULL THEN
        PERFORM setval(c.counter, number, c.last_value IS NOT NULL);
    ELSIF (top::numeric - coalesce(c.last_value, c.seed_value)) * c.increment_value >= 0 THEN
        PERFORM setval(c.counter, top);
    END IF;
END $$;
