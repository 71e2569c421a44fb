"""Keeps ALTER DEFAULT PRIVILEGES from opening our tables, and applies it to a published one."""

from collections.abc import Mapping

from ...model.tables import Name
from ..session import VALUE, Session
from .syntax import SYNTAX

_GRANTEE = "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END"
# For a row of aclexplode(), on the object in the column `stage`.
GRANT = f"""format('GRANT %s ON %s TO %s%s', privilege_type, stage, {_GRANTEE},
               CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)"""

# What a table and its sequences would have been granted, had they been created in a schema.
_DEFAULT_GRANTS = f"""
SELECT {GRANT}
FROM (SELECT {VALUE}::regclass, {VALUE}::name) given (relation, schema), LATERAL (
    SELECT relation::text, 'r'
    UNION ALL SELECT 'SEQUENCE ' || objid::regclass::text, 'S' FROM pg_depend
    JOIN pg_sequence ON seqrelid = objid WHERE refobjid = relation AND deptype <> 'n'
) objects (stage, kind), pg_default_acl
LEFT JOIN pg_namespace n ON n.oid = defaclnamespace, aclexplode(defaclacl)
WHERE (defaclnamespace = 0 OR nspname = schema) AND defaclobjtype = kind
  AND pg_get_userbyid(defaclrole) = current_user"""

_OTHER_GRANTEES = f"""
SELECT name, {_GRANTEE}, bool_or(privilege_type = 'INSERT')
FROM unnest({VALUE}::text[]) AS name JOIN pg_class c ON c.oid = name::regclass, aclexplode(relacl)
WHERE grantee <> relowner AND pg_has_role(relowner, 'USAGE') GROUP BY 1, 2"""


def select_default_grants(session: Session, stage: Name, schema: str) -> tuple[str, list[str]]:
    """An array of the GRANTs that a new table in `schema` would have, as SQL and its values."""
    # Most databases have none, and the full query would take a millisecond for each table.
    if (key := "has default privileges") not in session.settings:
        session.settings[key] = session.value("SELECT EXISTS (SELECT FROM pg_default_acl)")
    if not session.settings[key]:
        return "ARRAY[]::text[]", []
    return f"ARRAY({_DEFAULT_GRANTS})", [SYNTAX.table(stage), schema]


def hide_tables(session: Session, tables: Mapping[Name, Name | None]) -> None:
    for table, grantee, _ in session.rows(_OTHER_GRANTEES, [*map(SYNTAX.table, tables)]):
        session.defer(f"REVOKE ALL ON {table} FROM {grantee} CASCADE")


def hide_rejects(session: Session, rejects: Name, target: Name | None) -> None:
    if target:  # whoever has been granted it since its creation is meant to read it
        return
    for table, grantee, writes in session.rows(_OTHER_GRANTEES, [SYNTAX.table(rejects)]):
        session.defer(f"REVOKE SELECT ON {table} FROM {grantee} CASCADE")
        if writes:  # another loading role has to find a plan's rows to delete them
            session.defer(f"GRANT SELECT (plan_id) ON {table} TO {grantee}")
