"""A grant on a schema reaches our tables there too, so they get their target's DENYs."""

from collections.abc import Mapping

from ...model.tables import Name
from ..session import VALUE, Session
from .syntax import SYNTAX

_DENIED = f"""SELECT DISTINCT u.name FROM sys.database_permissions p
JOIN sys.database_principals u ON u.principal_id = p.grantee_principal_id
WHERE p.class = 1 AND p.major_id = OBJECT_ID({VALUE}) AND p.state = 'D' AND p.type IN ('SL', 'CL')"""


def hide_tables(session: Session, tables: Mapping[Name, Name | None]) -> None:
    for table, target in tables.items():
        for (principal,) in session.rows(_DENIED, SYNTAX.table(target)) if target else ():
            session.run(f"DENY SELECT ON {SYNTAX.table(table)} TO {SYNTAX.quote(principal)}")


def hide_rejects(session: Session, rejects: Name, target: Name | None) -> None:
    hide_tables(session, {rejects: target})
