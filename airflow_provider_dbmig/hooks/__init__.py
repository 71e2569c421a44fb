"""Hooks, which read Airflow's own connection types."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .base import MigrationHook as MigrationHook
    from .db2 import Db2MigrationHook as Db2MigrationHook
    from .hive import HiveMigrationHook as HiveMigrationHook
    from .mongo import MongoMigrationHook as MongoMigrationHook
    from .mssql import MsSqlMigrationHook as MsSqlMigrationHook
    from .mysql import MySqlMigrationHook as MySqlMigrationHook
    from .oracle import OracleMigrationHook as OracleMigrationHook
    from .postgres import PostgresMigrationHook as PostgresMigrationHook
    from .sqlite import SqliteMigrationHook as SqliteMigrationHook

# Imported on first use, so that one hook does not load the dialects of the others.
_MODULES = {
    "Db2MigrationHook": "db2",
    "HiveMigrationHook": "hive",
    "MigrationHook": "base",
    "MongoMigrationHook": "mongo",
    "MsSqlMigrationHook": "mssql",
    "MySqlMigrationHook": "mysql",
    "OracleMigrationHook": "oracle",
    "PostgresMigrationHook": "postgres",
    "SqliteMigrationHook": "sqlite",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
