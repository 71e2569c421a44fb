import sqlite3
from typing import Any

from ..model.address import Address
from .base import MigrationHook


class SqliteMigrationHook(MigrationHook):
    """Reads a `sqlite` connection, whose host is the file's path."""

    conn_type, hook_name = "sqlite", "SQLite"
    conn_name_attr, default_conn_name = "sqlite_conn_id", "sqlite_default"
    scheme = sqlalchemy_driver = "sqlite"
    _placeholder = "?"

    def address(self) -> Address:
        # Airflow splits a path that was given as a URI between these two fields.
        parts = filter(None, (self.connection.host, self.connection.schema))
        return Address(self.scheme, database="/".join(parts).removeprefix("file:") or None)

    def get_conn(self) -> Any:
        return sqlite3.connect(self.address().database or ":memory:")
