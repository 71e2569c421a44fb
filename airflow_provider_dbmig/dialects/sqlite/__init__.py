"""SQLite."""

from ..base import Dialect
from . import activity, catalog, rename, types
from .ddl import DDL
from .hashing import SqliteHashing
from .session import SqliteSession
from .syntax import SYNTAX
from .triggers import SqliteTriggers

SQLITE = Dialect(
    name=types.DIALECT,
    connect=SqliteSession,
    family="sqlite",
    syntax=SYNTAX,
    ddl=DDL,
    hashing=SqliteHashing(),
    types=types,
    catalog=catalog,
    activity=activity,
    triggers=SqliteTriggers(),
    rename=rename,
    has_schemas=False,
    shares_snapshots=False,
    nullable_keys=True,
    hides_columns=False,
    lot=100,
    max_writers=1,
)
