"""Oracle."""

from dataclasses import replace
from functools import cache

from ..base import Dialect
from ..common.activity import Watch
from ..common.rename import Renaming
from ..common.triggers import QueriedTriggers
from ..serials import StandardSerials
from ..session import Session
from . import queries
from .catalog import OracleCatalog
from .ddl import OracleDdl
from .hashing import OracleHashing
from .session import OracleSession
from .syntax import OracleSyntax
from .types import OracleTypes

_ACTIVITY = Watch(
    now="SELECT TO_CHAR(SYS_EXTRACT_UTC(SYSTIMESTAMP), 'YYYY-MM-DD HH24:MI:SS.FF6') FROM dual",
    replica="SELECT 1 FROM dual WHERE SYS_CONTEXT('USERENV', 'DATABASE_ROLE') <> 'PRIMARY'",
    writers="SELECT RAWTOHEX(xid) FROM gv$transaction",
    grant="SELECT on GV_$TRANSACTION",
)


@cache
def _dialect(name_bytes: int, charset: str, thin: bool) -> Dialect:
    syntax, types = OracleSyntax(name_bytes), OracleTypes(charset)
    ddl = OracleDdl(syntax)
    return Dialect(
        name="oracle",
        family="oracle",
        connect=OracleSession,
        syntax=syntax,
        ddl=ddl,
        hashing=OracleHashing(syntax, utf8=charset == "AL32UTF8"),
        types=types,
        catalog=OracleCatalog(syntax, types, queries.QUERIES),
        rename=Renaming(ddl.rename),
        hides_rows=True,
        activity=_ACTIVITY,
        triggers=QueriedTriggers(syntax, queries.TRIGGERS),
        serials=StandardSerials(
            syntax,
            "oracle",
            queries.SEQUENCES,
            "",
            "RESTART START WITH",
            "CYCLE NOCACHE",
            10**28 - 1,
        ),
        transactional_ddl=False,
        enforces_foreign_keys=True,
        named_locks=False,  # DBMS_LOCK takes a grant
        forks=thin,
    )


def _refine(session: Session) -> Dialect:
    assert isinstance(session, OracleSession)
    connection = session.connection
    return _dialect(connection.max_identifier_length or 30, session.charset, connection.thin)


ORACLE = replace(_dialect(128, "AL32UTF8", True), refine=_refine)
