from dataclasses import replace
from typing import Any

from ..dialects.common.drivers import driver
from ..dialects.db2.driver import connect
from ..model.address import Address
from .base import MigrationHook


class Db2MigrationHook(MigrationHook):
    """Reads an `ibmdb2` or `db2` connection: its schema is the database, its extras CLI keywords."""

    conn_type, hook_name = "db2", "Db2"
    conn_name_attr, default_conn_name = "db2_conn_id", "db2_default"
    scheme = "db2"
    sqlalchemy_driver = "db2+ibm_db"
    supports_autocommit = True
    _placeholder = "?"
    _test_connection_sql = "SELECT 1 FROM SYSIBM.SYSDUMMY1"

    def address(self) -> Address:
        address = super().address()
        local = self.connection.conn_type == "ibmdb2" and not address.host  # as its own hook has it
        return replace(address, host="localhost") if local else address

    def driver_options(self, extras: dict[str, Any]) -> dict[str, Any]:
        return {
            name: str(value).lower() if isinstance(value, bool) else value
            for name, value in extras.items()
        }

    def get_conn(self) -> Any:
        handle = connect(self.address())
        return driver("ibm_db_dbi", "db2").Connection(handle)

    def set_autocommit(self, conn: Any, autocommit: bool) -> None:
        conn.set_autocommit(autocommit)

    def get_autocommit(self, conn: Any) -> bool:
        return bool(driver("ibm_db", "db2").autocommit(conn.conn_handler))
