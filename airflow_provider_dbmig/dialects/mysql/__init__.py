"""MySQL and MariaDB."""

from dataclasses import replace

from ..base import Dialect
from ..session import Session
from . import activity, swap
from .catalog import MySqlCatalog
from .ddl import DDL
from .hashing import MySqlHashing
from .session import MySqlSession, is_mariadb
from .syntax import SYNTAX
from .triggers import TRIGGERS
from .types import MySqlTypes


def _refine(session: Session) -> Dialect:
    return MARIADB if is_mariadb(session) else MYSQL


_MYSQL_TYPES = MySqlTypes("mysql", exact_collation="utf8mb4_0900_bin")
_MARIADB_TYPES = MySqlTypes("mariadb", exact_collation="utf8mb4_nopad_bin")

MYSQL = Dialect(
    name="mysql",
    connect=MySqlSession,
    family="mysql",
    syntax=SYNTAX,
    ddl=DDL,
    hashing=MySqlHashing(),
    types=_MYSQL_TYPES,
    catalog=MySqlCatalog(_MYSQL_TYPES),
    activity=activity,
    triggers=TRIGGERS,
    rename=swap,
    swap=swap,
    rename_all=swap.rename_all,
    rewrite=swap.rewrite,
    refine=_refine,
    transactional_ddl=False,
)
MARIADB = replace(MYSQL, name="mariadb", types=_MARIADB_TYPES, catalog=MySqlCatalog(_MARIADB_TYPES))
