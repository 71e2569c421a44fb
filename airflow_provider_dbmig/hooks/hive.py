from typing import Any

from airflow.sdk.configuration import conf

from ..targets.hive.client import OPTIONS, connect
from ..targets.hive.syntax import quote
from .base import MigrationHook


class HiveMigrationHook(MigrationHook):
    """Reads a `hiveserver2` connection: its schema is the database, and its extras as Airflow's."""

    conn_type, hook_name = "hiveserver2", "HiveServer2"
    conn_name_attr, default_conn_name = "hiveserver2_conn_id", "hiveserver2_default"
    database_keywords = ("schema",)
    scheme = "hive"
    sqlalchemy_driver = "impala"

    def driver_options(self, extras: dict[str, Any]) -> dict[str, Any]:
        usual = "KERBEROS" if conf.get("core", "security", fallback="") == "kerberos" else "NONE"
        given = {name: extras[name] for name in OPTIONS if extras.get(name)}
        return {"auth": extras.get("auth_mechanism") or usual} | given

    def get_conn(self) -> Any:
        address = self.address()
        connection = connect(address)
        connection.default_db = address.database and quote(address.database)
        return connection
