"""PostgreSQL."""

from ..base import Dialect
from . import activity, catalog, privileges, publications, swap, types
from .ddl import DDL
from .hashing import PostgresHashing
from .serials import PostgresSerials
from .session import PostgresSession
from .syntax import SYNTAX
from .triggers import PostgresTriggers

POSTGRES = Dialect(
    name=types.DIALECT,
    connect=PostgresSession,
    family="postgres",
    syntax=SYNTAX,
    ddl=DDL,
    hashing=PostgresHashing(),
    types=types,
    catalog=catalog,
    activity=activity,
    triggers=PostgresTriggers(),
    rename=swap,
    swap=swap,
    exchange=swap.exchange,
    serials=PostgresSerials(SYNTAX),
    publications=publications,
    privileges=privileges,
    enforces_foreign_keys=True,
    hides_columns=False,
    lot=25,  # each takes about ten of the server's few thousand locks
)
