from contextlib import closing
from typing import Any
from urllib.parse import quote

from ..dialects.common.drivers import driver, is_on
from ..model.address import Address
from ..model.errors import DbmigError
from .base import MigrationHook


class MongoMigrationHook(MigrationHook):
    """Reads a `mongo` connection as Airflow's own provider does. Its schema is the database."""

    conn_type, hook_name = "mongo", "MongoDB"
    conn_name_attr, default_conn_name = "mongo_conn_id", "mongo_default"
    scheme = "mongodb"

    def address(self) -> Address:
        options = self.driver_options(self.connection.extra_dejson)
        return Address(self.scheme, options={**options, "url": self.get_uri()})

    def driver_options(self, extras: dict[str, Any]) -> dict[str, Any]:
        switches = ("srv", "ssl", "tls", "allow_insecure")
        options = {name: value for name, value in extras.items() if name not in switches}
        if "ssl" in extras or "tls" in extras:
            options["tls"] = is_on(extras.get("ssl")) or is_on(extras.get("tls"))
        if options.get("tls") and is_on(extras.get("allow_insecure")):
            options["tlsAllowInvalidCertificates"] = True
        return options

    def get_uri(self) -> str:
        at = self.connection
        srv = is_on(at.extra_dejson.get("srv"))
        if srv and at.port:
            raise DbmigError(f"connection {self.get_conn_id()} has srv set, and so takes no port")
        login = ":".join(quote(part, safe="") for part in (at.login, at.password) if part)
        place = (at.host or "localhost") + f":{at.port}" * bool(at.port)
        return f"mongodb{'+srv' * srv}://{login}{'@' * bool(login)}{place}/{quote(at.schema or '')}"

    def get_conn(self) -> Any:
        """A MongoClient."""
        driver("pymongo", "mongo")
        from ..sources.mongo.client import connect

        return connect(self.address())

    def test_connection(self) -> Any:
        from ..sources.mongo import open_source

        try:
            with closing(open_source(self.address(), lambda _: None)) as source:
                source.schemas()
        except DbmigError as error:
            return False, str(error)
        return True, "Connection successfully tested"
