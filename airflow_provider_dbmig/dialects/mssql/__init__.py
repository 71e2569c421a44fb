"""SQL Server."""

from ..base import Dialect
from ..common.activity import Watch
from ..common.rename import Renaming
from ..common.triggers import QueriedTriggers
from ..serials import StandardSerials
from . import privileges, queries
from .catalog import MsSqlCatalog
from .ddl import DDL
from .hashing import MsSqlHashing
from .session import MsSqlSession
from .syntax import SYNTAX
from .types import TYPES

_ACTIVITY = Watch(
    now="SELECT CONVERT(varchar(27), SYSUTCDATETIME(), 121)",
    replica="SELECT 1 WHERE DATABASEPROPERTYEX(DB_NAME(), 'Updateability') = 'READ_ONLY'",
    writers="""SELECT transaction_id FROM sys.dm_tran_database_transactions
        WHERE database_id = DB_ID() AND database_transaction_begin_time IS NOT NULL""",
    grant="VIEW SERVER STATE",
)

MSSQL = Dialect(
    name="mssql",
    family="mssql",
    connect=MsSqlSession,
    syntax=SYNTAX,
    ddl=DDL,
    hashing=MsSqlHashing(),
    types=TYPES,
    catalog=MsSqlCatalog(SYNTAX, TYPES, queries.QUERIES),
    rename=Renaming(DDL.rename),
    hides_rows=True,
    activity=_ACTIVITY,
    triggers=QueriedTriggers(SYNTAX, queries.TRIGGERS, can_disable=True),
    serials=StandardSerials(SYNTAX, "mssql", queries.SEQUENCES, " AS bigint"),
    privileges=privileges,
    shares_snapshots=False,
    enforces_foreign_keys=True,
    locks_readers=True,
    forks=False,
)
