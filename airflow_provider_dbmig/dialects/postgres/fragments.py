"""Pieces that several catalog queries share."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..session import Session

FIRST_USER_OID = 16384

# An index's definition from USING on, for a row of pg_index. Names may hold that word themselves.
INDEX_TAIL = """(
    SELECT regexp_replace(substr(pg_get_indexdef(indexrelid), 1 + length(format(
        'CREATE %sINDEX %I ON %s%I.%I', CASE WHEN indisunique THEN 'UNIQUE ' END, own.relname,
        CASE WHEN own.relkind = 'I' THEN 'ONLY ' END, nspname, of.relname))), '^ ', '')
    FROM pg_class own, pg_class of JOIN pg_namespace home ON home.oid = of.relnamespace
    WHERE own.oid = indexrelid AND of.oid = indrelid)"""


def self_contained(row: str) -> str:
    """True unless a catalog row's SQL uses a user's function, operator or sequence."""
    return f"""NOT EXISTS (
        SELECT FROM pg_depend WHERE classid = {row}.tableoid AND objid = {row}.oid
          AND refobjid >= {FIRST_USER_OID} AND (refobjid IN (SELECT seqrelid FROM pg_sequence)
          OR refclassid::regclass::text IN ('pg_proc', 'pg_operator', 'pg_opclass', 'pg_collation')))"""


def sequence_of(table: str, column: str) -> str:
    """The sequence of an identity column, or the one that its default draws on."""
    return f"""(
        SELECT s.seqrelid FROM pg_depend JOIN pg_sequence s ON s.seqrelid = objid
        WHERE refclassid = 'pg_class'::regclass AND refobjid = {table} AND refobjsubid = {column}
          AND deptype = 'i'
        UNION ALL
        SELECT s.seqrelid FROM pg_attrdef a JOIN pg_depend ON classid = a.tableoid AND objid = a.oid
        JOIN pg_sequence s ON s.seqrelid = refobjid WHERE a.adrelid = {table} AND a.adnum = {column}
        LIMIT 1)"""


@contextmanager
def fully_named(session: Session) -> Iterator[None]:
    """Have the catalog print every name of a user's with its schema."""
    session.defer("SET LOCAL search_path = pg_catalog; SET LOCAL jit = off")
    yield
    session.defer("SET LOCAL search_path TO DEFAULT; SET LOCAL jit TO DEFAULT")
