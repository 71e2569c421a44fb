"""Types that users and extensions define, and the statements that define them again."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ...model.types import Kind, Type
from ..session import VALUE, Session
from . import types
from .fragments import FIRST_USER_OID, self_contained

# Each type's name, schema, statement (NULL if it has none, '' if it needs none) and parts.
_DEFINITIONS = f"""
SELECT t.oid, name, quote_ident(nspname), CASE
    WHEN typelem <> 0 AND typlen = -1 AND typtype = 'b' OR typtype = 'm' THEN ''
    WHEN extname IS NOT NULL THEN format('CREATE EXTENSION IF NOT EXISTS %I SCHEMA %I', extname, nspname)
    WHEN typtype = 'e' THEN format('CREATE TYPE %s AS ENUM (%s)', name, (
        SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
        FROM pg_enum WHERE enumtypid = t.oid))
    WHEN typtype = 'd' THEN format('CREATE DOMAIN %s AS %s%s%s%s', name,
        format_type(typbasetype, typtypmod),
        CASE WHEN {self_contained("t")} THEN ' DEFAULT ' || pg_get_expr(typdefaultbin, 0) END,
        CASE WHEN typnotnull THEN ' NOT NULL' END,
        (SELECT string_agg(' ' || pg_get_constraintdef(k.oid), '' ORDER BY conname) FROM pg_constraint k
         WHERE contypid = t.oid AND contype = 'c' AND convalidated AND {self_contained("k")}))
    WHEN relkind = 'c' THEN format('CREATE TYPE %s AS (%s)', name, (
        SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = typrelid AND NOT attisdropped))
    WHEN typtype = 'r' THEN format('CREATE TYPE %s AS RANGE (subtype = %s)', name, rngsubtype::regtype)
    END,
    ARRAY[typelem, typbasetype, coalesce(rngsubtype, 0)]::int8[] || ARRAY(
        SELECT atttypid::int8 FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0
        UNION ALL SELECT refobjid::int8 FROM pg_depend
        WHERE typtype = 'm' AND classid = t.tableoid AND objid = t.oid AND refclassid = t.tableoid)
FROM pg_type t CROSS JOIN format_type(t.oid, NULL) AS name
JOIN pg_namespace n ON n.oid = typnamespace
LEFT JOIN pg_class c ON c.oid = typrelid LEFT JOIN pg_range ON rngtypid = t.oid
LEFT JOIN pg_depend d ON classid = t.tableoid AND objid = t.oid AND deptype = 'e'
LEFT JOIN pg_extension x ON x.oid = d.refobjid
WHERE t.oid = ANY ({VALUE}::oid[])"""


def resolved(seed: str) -> str:
    """Follow domains down to their base types. `seed` yields (owner, position, type, modifier)."""
    return f"""
    WITH RECURSIVE step (owner, position, type, modifier, original, declared) AS (
        SELECT *, type, format_type(type, modifier)
        FROM ({seed}) AS seed (owner, position, type, modifier)
        UNION ALL
        SELECT owner, position, typbasetype, typtypmod, original, declared
        FROM step JOIN pg_type t ON t.oid = type AND typtype = 'd'
    )
    SELECT owner, position, original, declared, format_type(type, modifier) AS base,
           CASE WHEN type < {FIRST_USER_OID} THEN '' WHEN typcategory = 'A' THEN 'array'
                WHEN typtype = 'e' THEN 'enum' WHEN typname = 'citext' THEN 'text'
                WHEN typtype = 'b' THEN 'unknown' ELSE 'other' END AS sort
    FROM step JOIN pg_type t ON t.oid = type AND typtype <> 'd'"""


class OwnTypes:
    def __init__(self, session: Session, oids: Iterable[int]) -> None:
        self._rows: dict[int, list[Any]] = {}
        while wanted := [oid for oid in set(oids) - set(self._rows) if oid >= FIRST_USER_OID]:
            found = session.rows(_DEFINITIONS, wanted)
            self._rows |= {oid: row for oid, *row in found}
            oids = [part for row in found for part in row[-1]]

    def type(self, oid: int, declared: str, base: str, sort: str) -> Type:
        if oid < FIRST_USER_OID:
            return types.parse(declared)
        found = types.parse(base)
        if sort in ("enum", "text"):
            found = replace(found, kind=Kind.TEXT, size=63 if sort == "enum" else None)
        needs = self._needs(oid)
        return replace(
            found,
            native=declared,
            base={"": base, "array": "text[]"}.get(sort, "text"),
            needs=() if any(sql is None for _, sql in needs) else tuple(dict.fromkeys(needs)),
            known=sort != "unknown",
        )

    def _needs(self, oid: int) -> list[tuple[str, Any]]:
        if oid < FIRST_USER_OID:
            return []
        name, schema, statement, parts = self._rows[oid]
        needs = [need for part in parts for need in self._needs(part)]
        if statement != "":
            needs += [
                (f"schema {schema}", f"CREATE SCHEMA IF NOT EXISTS {schema}"),
                (name, statement),
            ]
        return needs
