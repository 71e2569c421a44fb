"""What the hooks share, and the way from a connection id to its hook."""

import re
import sys
from importlib.metadata import entry_points
from typing import Any, ClassVar

from airflow.providers.common.sql.hooks.sql import DbApiHook
from airflow.sdk import BaseHook
from airflow.sdk.exceptions import AirflowNotFoundException
from sqlalchemy import URL

from ..model.address import Address
from ..model.errors import DbmigError
from ..model.names import suggestion

_DBAPI_KEYWORDS = (
    *("connection", "schema", "log_sql", "insert_statement_format", "replace_statement_format"),
    *("escape_word_format", "escape_column_names"),
)


class MigrationHook(DbApiHook):
    """A DbApiHook that also tells the engine where its database is.

    It takes the connection id by position, by the stock provider's keyword, or as `conn_id`.
    """

    conn_name_attr = "conn_id"
    conn_id_aliases: ClassVar[tuple[str, ...]] = ("conn_id",)
    # The stock hook's keywords that override the database. SQL operators set them as attributes.
    database_keywords: ClassVar[tuple[str, ...]] = ()
    scheme: ClassVar[str]
    sqlalchemy_driver: ClassVar[str]

    def __init__(self, *args: str, **kwargs: Any) -> None:
        id_keywords = (self.conn_name_attr, *self.conn_id_aliases)
        conn_ids = {*args, *(kwargs.pop(name) for name in id_keywords if name in kwargs)}
        if len(args) > 1 or len(conn_ids) > 1:
            raise TypeError(f"{type(self).__name__} takes one connection id")
        super().__init__(*conn_ids, **{k: v for k, v in kwargs.items() if k in _DBAPI_KEYWORDS})
        for name in self.database_keywords:
            setattr(self, name, kwargs.get(name))
        known = {*id_keywords, *self.database_keywords, *_DBAPI_KEYWORDS}
        for name, value in kwargs.items():
            if name not in known and not self._has_extra(name, value):
                raise TypeError(
                    f"{type(self).__name__} got an unexpected keyword argument {name!r}"
                    f"{suggestion(name, known)}; it takes the connection id as "
                    f"{self.conn_name_attr}, and driver options from the connection's extras"
                )
        self.conn_id = self.get_conn_id()

    def _has_extra(self, name: str, value: object) -> bool:
        """common-sql's operators pass each of the connection's extras as a keyword."""
        try:
            extras = self.connection_extra
        except AirflowNotFoundException:
            return False
        return name in extras and extras[name] == value

    def address(self) -> Address:
        connection = self.connection
        overrides = (getattr(self, name) for name in self.database_keywords)
        return Address(
            self.scheme,
            host=connection.host or None,
            port=connection.port,
            user=connection.login or None,
            password=connection.password or None,
            database=next(filter(None, overrides), connection.schema or None),
            options=self.driver_options(connection.extra_dejson),
        )

    def driver_options(self, extras: dict[str, Any]) -> dict[str, Any]:
        """The connection's extras as the options of a URL."""
        return {}

    @property
    def sqlalchemy_url(self) -> URL:
        at = self.address()
        return URL.create(
            self.sqlalchemy_driver, at.user, at.secret(), at.host, at.port, at.database
        )

    def get_uri(self) -> str:
        return self.sqlalchemy_url.render_as_string(hide_password=False)

    def get_sqlalchemy_engine(self, engine_kwargs: dict[str, Any] | None = None) -> Any:
        # Connect as the hook does, TLS settings included.
        return super().get_sqlalchemy_engine({"creator": self.get_conn, **(engine_kwargs or {})})


def hook_for(conn_id: str) -> MigrationHook:
    try:
        connection = connection_named(conn_id)
    except AirflowNotFoundException:
        # Whatever does not look like an id could be a connection string, password and all.
        shown = conn_id if re.fullmatch(r"[\w.-]+", conn_id) else "the address"
        raise DbmigError(f"{shown} is neither a database URL nor an Airflow connection") from None
    hooks = entry_points(group="dbmig.hooks")
    if connection.conn_type not in hooks.names:
        raise DbmigError(
            f"connection {conn_id} has type {connection.conn_type}; "
            f"supported: {', '.join(sorted(hooks.names))}"
        )
    hook: MigrationHook = hooks[str(connection.conn_type)].load()(conn_id, connection=connection)
    return hook


def connection_named(conn_id: str) -> Any:
    """Outside a task there is no API to ask, and the SDK does not look in the metadata database."""
    if hasattr(sys.modules.get("airflow.sdk.execution_time.task_runner"), "SUPERVISOR_COMMS"):
        return BaseHook.get_connection(conn_id)
    from airflow.models.connection import Connection

    return Connection.get_connection_from_secrets(conn_id)


def address_for(conn_id: str) -> Address:
    return hook_for(conn_id).address()
