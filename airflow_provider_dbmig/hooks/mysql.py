import json
from typing import Any

from ..dialects.mysql.session import OPTIONS, connect
from ..model.address import Address
from .base import MigrationHook
from .iam import asks_for_iam, with_iam


class MySqlMigrationHook(MigrationHook):
    """Reads a `mysql` connection, to MySQL or MariaDB."""

    conn_type, hook_name = "mysql", "MySQL"
    conn_name_attr, default_conn_name = "mysql_conn_id", "mysql_default"
    database_keywords = ("schema",)
    scheme = "mysql"
    sqlalchemy_driver = "mysql+pymysql"
    supports_autocommit = True

    def address(self) -> Address:
        return with_iam(super().address(), self.connection, "mysql", "MySqlHook")

    def driver_options(self, extras: dict[str, Any]) -> dict[str, Any]:
        tls = extras.get("ssl") or {}
        tls = json.loads(tls) if isinstance(tls, str) else tls
        # A token is sent as it is.
        options = {"ssl_mode": "REQUIRED"} if tls or asks_for_iam(self.connection) else {}
        if isinstance(tls, dict):
            options |= {
                f"ssl_{name}": value for name, value in tls.items() if name != "check_hostname"
            }
            if tls.get("check_hostname"):
                options["ssl_mode"] = "VERIFY_IDENTITY"
        return options | {name: extras[name] for name in OPTIONS if extras.get(name)}

    def get_conn(self) -> Any:
        return connect(self.address())

    def set_autocommit(self, conn: Any, autocommit: bool) -> None:
        conn.autocommit(autocommit)

    def get_autocommit(self, conn: Any) -> bool:
        return bool(conn.get_autocommit())
