from typing import Any

from ..dialects.postgres.session import connect
from ..model.address import Address
from .base import MigrationHook
from .iam import with_iam

# Extras that are addressed to the stock hook or to common-sql. The rest go to the driver.
_NOT_FOR_THE_DRIVER = {
    *("iam", "redshift", "redshift-serverless", "cluster-identifier", "workgroup-name"),
    *("aws_conn_id", "azure_conn_id", "cursor", "sqlalchemy_scheme", "sqlalchemy_query"),
    *("placeholder", "dialect", "insert_statement_format", "replace_statement_format"),
    *("escape_word_format", "escape_column_names"),
}


class PostgresMigrationHook(MigrationHook):
    """Reads a `postgres` connection."""

    conn_type, hook_name = "postgres", "Postgres"
    conn_name_attr, default_conn_name = "postgres_conn_id", "postgres_default"
    database_keywords = ("database",)
    scheme = "postgresql"
    sqlalchemy_driver = "postgresql+psycopg2"
    supports_autocommit = True

    def address(self) -> Address:
        return with_iam(super().address(), self.connection, "postgres", "PostgresHook")

    def driver_options(self, extras: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in extras.items() if name not in _NOT_FOR_THE_DRIVER}

    def get_conn(self) -> Any:
        return connect(self.address())
