from dataclasses import replace
from typing import Any

from ..dialects.oracle.login import OPTIONS, connect
from ..model.address import Address
from .base import MigrationHook


class OracleMigrationHook(MigrationHook):
    """Reads an `oracle` connection: by service name, SID, DSN or wallet."""

    conn_type, hook_name = "oracle", "Oracle"
    conn_name_attr, default_conn_name = "oracle_conn_id", "oracle_default"
    scheme = "oracle"
    sqlalchemy_driver = "oracle+oracledb"
    supports_autocommit = True
    _test_connection_sql = "SELECT 1 FROM dual"

    def address(self) -> Address:
        address = super().address()
        options, field = dict(address.options), address.database
        # As in Airflow's own hook: a host with a service or SID comes before a DSN, and the
        # schema field is the service unless the extras name one.
        if address.host and ("sid" in options) != ("service_name" in options):
            options.pop("dsn", None)
        if field and options.keys() & {"service_name", "dsn"}:
            if field != options.get("service_name"):
                options.setdefault("schema", field)
        if options.keys() & {"service_name", "sid", "dsn"}:
            field = None
        return replace(address, database=field, options=options)

    def driver_options(self, extras: dict[str, Any]) -> dict[str, Any]:
        return {name: extras[name] for name in OPTIONS if extras.get(name) not in (None, "")}

    def get_conn(self) -> Any:
        return connect(self.address())
