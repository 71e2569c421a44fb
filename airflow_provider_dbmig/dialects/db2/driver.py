"""ibm_db's functions as a connection and a cursor. Its own DB-API layer runs Python for each cell."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...model.address import Address
from ...model.errors import SettingsError
from ..common.drivers import driver

UNREADABLE = "the driver met text that is not valid Unicode"


class Db2Error(Exception):
    """In place of the driver's errors, which are bare Exceptions."""


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except UnicodeDecodeError:
        raise Db2Error(UNREADABLE) from None
    except Exception as error:
        if type(error) not in (Exception, SystemError):
            raise
        raise Db2Error(str(error.__cause__ or error)) from None


def connection_string(address: Address) -> str:
    pairs: dict[str, Any] = {
        "DATABASE" if address.host else "DSN": address.database,
        "UID": address.user,
        "PWD": address.password,
    }
    if address.host:
        pairs |= {"HOSTNAME": address.host, "PORT": address.port or 50000, "PROTOCOL": "TCPIP"}
    pairs |= {"CONNECTTIMEOUT": 15, "PROGRAMNAME": "dbmig"}
    pairs |= {name.upper(): value for name, value in address.options.items()}
    parts = []
    for name, value in ((name, str(value)) for name, value in pairs.items() if value is not None):
        # No quoting stops the driver from reading what follows a semicolon as another keyword.
        if not re.fullmatch(r"\w+", name) or ";" in value:
            raise SettingsError("Db2's driver takes no semicolon in a password or other setting")
        parts.append(f"{name}={value};")
    return "".join(parts)


def connect(address: Address) -> Any:
    # Or names and messages come in the locale's character set, which ibm_db takes for UTF-8.
    os.environ.setdefault("DB2CODEPAGE", "1208")
    ibm_db = driver("ibm_db", "db2")
    options = {ibm_db.SQL_ATTR_AUTOCOMMIT: ibm_db.SQL_AUTOCOMMIT_OFF}
    return call(ibm_db.connect, connection_string(address), "", "", options)


class Connection:
    def __init__(self, address: Address) -> None:
        self.handle, self.driver = connect(address), driver("ibm_db", "db2")

    def cursor(self) -> Cursor:
        return Cursor(self.driver, self.handle)

    def close(self) -> None:
        try:
            call(self.driver.rollback, self.handle)
        finally:
            call(self.driver.close, self.handle)


class Cursor:
    def __init__(self, ibm_db: Any, handle: Any) -> None:
        self._driver, self._handle = ibm_db, handle
        self._statement: Any = None

    def execute(self, statement: str, values: Sequence[object] = ()) -> None:
        if statement == "COMMIT":  # the driver has to know
            call(self._driver.commit, self._handle)
            return
        self._prepare(statement)
        call(self._driver.execute, self._statement, tuple(values))

    def executemany(self, statement: str, rows: Sequence[tuple[Any, ...]]) -> int:
        """After an error some of the rows may be there, until the caller rolls back."""
        if not rows:
            return 0
        self._prepare(statement)
        return int(call(self._driver.execute_many, self._statement, tuple(rows)))

    def execute_each(self, statement: str, rows: Sequence[tuple[Any, ...]]) -> int:
        """Bytes go by way of a file, as the driver never frees those that it is handed."""
        stored = 0
        for row in rows:
            self._prepare(statement)
            with TemporaryDirectory(prefix="dbmig-") as folder:
                for number, value in enumerate(row, 1):
                    self._bind(number, value, folder)
                call(self._driver.execute, self._statement)
            stored += self.rowcount
        return stored

    def _bind(self, number: int, value: object, folder: str) -> None:
        bind = partial(call, self._driver.bind_param, self._statement, number)
        if isinstance(value, bytes) and value:
            file = Path(folder, str(number))
            file.write_bytes(value)
            bind(str(file), self._driver.PARAM_FILE, self._driver.SQL_BLOB)
        else:
            bind(value)

    def _prepare(self, statement: str) -> None:
        self.close()
        # The driver counts characters for UTF-16 units, and so would cut one off for each emoji.
        spare = len(statement.encode("utf-16-le")) // 2 - len(statement)
        self._statement = call(self._driver.prepare, self._handle, statement + " " * spare)

    @property
    def rowcount(self) -> int:
        return int(call(self._driver.num_rows, self._statement)) if self._statement else 0

    @property
    def description(self) -> list[tuple[Any, ...]]:
        def field(what: str, number: int) -> Any:
            return call(getattr(self._driver, f"field_{what}"), self._statement, number)

        return [
            (
                *(field(what, n) for what in ("name", "type", "display_size")),
                None,
                *(field(what, n) for what in ("precision", "scale")),
            )
            for n in range(call(self._driver.num_fields, self._statement))
        ]

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        # Its fetchmany and fetchall pass over a row that has an error, without a word.
        return iter(partial(call, self._driver.fetch_tuple, self._statement), False)

    def fetchall(self) -> list[tuple[Any, ...]]:
        """With each DECIMAL as a number. The driver gives text, with the locale's decimal mark."""
        rows = [list(row) for row in self]
        for n in range(len(rows[0]) if rows else 0):
            if call(self._driver.field_type, self._statement, n) == "decimal":
                for row in rows:
                    row[n] = row[n] and Decimal(row[n].replace(",", "."))
        return list(map(tuple, rows))

    def close(self) -> None:
        if statement := self._statement:
            self._statement = None
            call(self._driver.free_stmt, statement)
