"""Db2 for Linux, UNIX and Windows."""

from dataclasses import replace
from functools import cache

from ..base import Dialect
from ..common.activity import Watch
from ..common.triggers import QueriedTriggers
from ..serials import StandardSerials
from ..session import Session
from . import queries
from .catalog import Db2Catalog
from .ddl import DDL
from .hashing import Db2Hashing
from .rename import Db2Rename
from .session import Db2Session
from .syntax import SYNTAX
from .types import UTF8_PAGE, Db2Types

_ACTIVITY = Watch(
    now="""SELECT VARCHAR_FORMAT(CURRENT TIMESTAMP - CURRENT TIMEZONE, 'YYYY-MM-DD HH24:MI:SS.FF6')
        FROM SYSIBM.SYSDUMMY1""",
    replica="SELECT 1 FROM TABLE(SYSPROC.MON_GET_HADR(NULL)) t WHERE hadr_role = 'STANDBY'",
    writers="""SELECT VARCHAR(application_handle) || ' ' || VARCHAR(uow_id)
        FROM TABLE(SYSPROC.MON_GET_UNIT_OF_WORK(NULL, -2)) t WHERE uow_log_space_used > 0""",
    grant="EXECUTE on MON_GET_UNIT_OF_WORK",
)


@cache
def _dialect(page: int, no_empty: bool) -> Dialect:
    types = Db2Types(page, no_empty)
    return Dialect(
        name="db2",
        family="db2",
        connect=Db2Session,
        syntax=SYNTAX,
        ddl=DDL,
        hashing=Db2Hashing(),
        types=types,
        catalog=Db2Catalog(SYNTAX, types, queries.QUERIES),
        rename=Db2Rename(),
        hides_rows=True,
        activity=_ACTIVITY,
        triggers=QueriedTriggers(SYNTAX, queries.TRIGGERS),
        serials=StandardSerials(SYNTAX, "db2", queries.SEQUENCES, " AS BIGINT"),
        shares_snapshots=False,
        enforces_foreign_keys=True,
        locks_readers=True,
        named_locks=False,
        forks=False,
    )


def _refine(session: Session) -> Dialect:
    [(page, empty)] = session.rows(queries.TEXT_RULES)
    session.commit()
    return _dialect(int(page), empty is None)


DB2 = replace(_dialect(UTF8_PAGE, False), refine=_refine)
