from typing import Any

from ..dialects.common.drivers import is_on
from ..dialects.mssql.login import connect
from .base import MigrationHook

# Extras that are meant for the stock hooks themselves, or for pymssql.
_NOT_ODBC = {"connect_kwargs", "sqlalchemy_scheme", "placeholder", "dialect", "autocommit"}
_NOT_ODBC |= {"charset", "tds_version", "timeout", "use_datetime2", "as_dict", "conn_properties"}
_NOT_ODBC |= {"insert_statement_format", "replace_statement_format", "escape_word_format"}
_ENCRYPTION = {"off": "no", "request": "no", "require": "yes"}


class MsSqlMigrationHook(MigrationHook):
    """Reads an `mssql` connection, or an `odbc` one to SQL Server."""

    conn_type, hook_name = "mssql", "Microsoft SQL Server"
    conn_name_attr, default_conn_name = "mssql_conn_id", "mssql_default"
    conn_id_aliases = ("odbc_conn_id", "conn_id")
    database_keywords = ("database", "schema")
    scheme = "mssql"
    sqlalchemy_driver = "mssql+pyodbc"
    supports_autocommit = True
    _placeholder = "?"

    def driver_options(self, extras: dict[str, Any]) -> dict[str, Any]:
        options = {name.lower(): value for name, value in extras.items()}
        if level := options.pop("encryption", None):
            options.setdefault("encrypt", _ENCRYPTION.get(level, level))
        if name := options.pop("appname", None):
            options.setdefault("app", name)
        if is_on(options.pop("read_only", False)):
            options.setdefault("applicationintent", "ReadOnly")
        return {
            name: ("no", "yes")[value] if isinstance(value, bool) else value
            for name, value in options.items()
            if name not in _NOT_ODBC
        }

    def get_conn(self) -> Any:
        return connect(self.address())
