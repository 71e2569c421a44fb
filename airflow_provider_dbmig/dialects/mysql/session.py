import re
import ssl
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from typing import Any

import pymysql
from pymysql import converters
from pymysql.constants import CLIENT, FIELD_TYPE

from ...model.address import Address
from ...model.errors import (
    BadValue,
    DbmigError,
    LockTimeout,
    SettingsError,
    TimedOut,
    TransientError,
)
from ...model.names import digest
from ...model.protocols import Batch
from ...model.tables import Column
from ..session import VALUE, Lock, Session
from ..streams import pulled
from .credentials import DEFAULT_PORT, list_credentials
from .syntax import WAIT

OPTIONS = (
    "unix_socket",
    "connect_timeout",
    "ssl_mode",
    "ssl_ca",
    "ssl_capath",
    "ssl_cert",
    "ssl_key",
    "ssl_cipher",
)

# Strict about values, but open to the odd dates that a source may hold. Of the server's own
# modes, only those that change how a user's SQL reads are kept.
_SETTINGS = f"""SET time_zone = '+00:00',
sql_mode = CONCAT('STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES',
    ',NO_ENGINE_SUBSTITUTION', IF(FIND_IN_SET('ANSI_QUOTES', @@sql_mode), ',ANSI_QUOTES', ''),
    IF(FIND_IN_SET('PIPES_AS_CONCAT', @@sql_mode), ',PIPES_AS_CONCAT', '')),
sql_notes = 1, sql_auto_is_null = 0, sql_safe_updates = 0, sql_quote_show_create = 1,
sql_select_limit = 18446744073709551615, group_concat_max_len = 1073741824,
foreign_key_checks = 0, innodb_lock_wait_timeout = {WAIT}, lock_wait_timeout = {WAIT},
net_read_timeout = {WAIT}, net_write_timeout = {WAIT}, wait_timeout = 604800"""
_MYSQL_SETTINGS = "max_execution_time = 0, information_schema_stats_expiry = 0"
_MARIADB_SETTINGS = "max_statement_time = 0"
_ASKED = ("local_infile", "max_allowed_packet", "lower_case_table_names")

_TIMES = (FIELD_TYPE.DATE, FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP, FIELD_TYPE.TIME)
_TIMES_AS_TEXT = {key: read for key, read in converters.conversions.items() if key not in _TIMES}

_LOCK_WAIT, _SIGNALLED, _NO_TLS, _TIMED_OUT = 1205, 1644, 2026, 3024
_ACCESS_DENIED = {1045, 1698}
_PASSING = {0, 1040, 1053, 1114, 1158, 1159, 1160, 1161, 1203, 1213, 1226, 1290, 1317, 1412, 1927}
_PASSING |= {2002, 2003, 2006, 2013, 4031}
# These errors and warnings quote row content, so they get words of our own.
BAD_VALUES = {
    1048: "NULL in a NOT NULL column",
    1062: "a duplicate key",
    1263: "NULL in a NOT NULL column",
    1264: "out of range",
    1265: "a value that would be cut or changed",
    1292: "an invalid value",
    1300: "a character that the character set lacks",
    1301: "a value larger than max_allowed_packet",
    1366: "a value or character that the column cannot hold",
    1367: "an invalid number",
    1406: "too long",
    1411: "an invalid value",
    1416: "an invalid geometry",
    1586: "a duplicate key",
    _SIGNALLED: "an error raised by a trigger or function",
    1690: "out of range",
    1977: "a character that the character set lacks",
    3140: "invalid JSON",
    3141: "invalid JSON",
    3157: "JSON nested too deeply",
    3643: "a geometry with another SRID",
    3819: "a failed check constraint",
    3854: "a character that the character set lacks",
    4025: "a failed check constraint",
}


class _Connection(pymysql.Connection):
    """Given a context, the driver's 1.1 never insists on TLS, and its 1.2 always does."""

    tls_required = False

    def _request_authentication(self) -> None:
        if not self.server_capabilities & CLIENT.SSL:  # type: ignore[attr-defined]
            if self.tls_required:
                raise pymysql.OperationalError(_NO_TLS, "TLS is required, but the server has none")
            self.ssl, self.client_flag = False, self.client_flag & ~CLIENT.SSL
        super()._request_authentication()  # type: ignore[misc]


def connect(address: Address, **extra: Any) -> Any:
    options = dict(address.options)
    context, required = _tls(options)
    socket, timeout = options.pop("unix_socket", None), options.pop("connect_timeout", 10)
    options.pop("charset", None)  # any other than utf8mb4 would lose characters
    for unknown in options:
        raise SettingsError(f"unknown MySQL option {unknown}; known: {', '.join(OPTIONS)}")
    denials = []
    for user, password in list_credentials(address):
        connection = _Connection(
            host=address.host,
            port=address.port or DEFAULT_PORT,
            user=user,
            password=password.encode(errors="surrogateescape"),
            database=address.database,
            unix_socket=socket,
            connect_timeout=int(timeout),
            program_name="dbmig",
            charset="utf8mb4",
            ssl=context,
            ssl_disabled=context is None,
            binary_prefix=True,
            defer_connect=True,
            **extra,
        )
        connection.tls_required = required
        try:
            connection.connect()
        except pymysql.OperationalError as error:
            if error.args[0] not in _ACCESS_DENIED:
                raise
            denials.append(error)
        else:
            return connection
    raise denials[0]


def _tls(options: dict[str, Any]) -> tuple[ssl.SSLContext | None, bool]:
    """Take the TLS options, which mean what they do to the mysql client."""
    ca, folder, cert, key, cipher = (
        options.pop(f"ssl_{name}", None) for name in ("ca", "capath", "cert", "key", "cipher")
    )
    implied = "VERIFY_CA" if ca or folder else "REQUIRED" if cert or cipher else "PREFERRED"
    mode = str(options.pop("ssl_mode", implied)).upper()
    if mode not in ("DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"):
        raise SettingsError(f"unknown ssl_mode {mode}")
    if mode == "DISABLED":
        return None, False
    verify = mode.startswith("VERIFY") or bool(ca or folder)
    try:
        context = _context(verify, mode == "VERIFY_IDENTITY", ca, folder, cert, key, cipher)
        return context, verify or mode != "PREFERRED"
    except OSError as error:
        raise SettingsError(f"cannot load the TLS files: {error}") from None


@cache
def _context(verify: bool, identity: bool, *files: Any) -> ssl.SSLContext:
    ca, folder, cert, key, cipher = files
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = identity
    context.verify_mode = ssl.CERT_REQUIRED if verify else ssl.CERT_NONE
    if ca or folder:
        context.load_verify_locations(ca, folder)
    elif verify:
        context.load_default_certs()
    if cert:
        context.load_cert_chain(cert, key)
    if cipher:
        context.set_ciphers(cipher)
    return context


def is_mariadb(session: Session) -> bool:
    return "MariaDB" in session.connection.server_version


def bad_value(code: int, text: str) -> BadValue:
    named = re.search(r".*column '(.+)' at row \d+$|.*`\.`(.+)` at row \d+$", text, re.S)
    named = named or re.match(r"Column '(.+)' cannot be null", text)
    column = (named[1] or named[2]).replace("``", "`") if named else None
    if column and column.startswith("_dbmig_stage_"):
        column = column.partition(".")[2]
    return BadValue(BAD_VALUES.get(code, f"warning {code}"), column)


class MySqlSession(Session):
    driver_errors = (pymysql.Error, OSError)

    def __init__(self, address: Address, role: str) -> None:
        super().__init__(address, role)
        self._locked = False
        self.run(f"{_SETTINGS}, {_MARIADB_SETTINGS if is_mariadb(self) else _MYSQL_SETTINGS}")
        self.run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        [values] = self.rows("SELECT " + ", ".join(f"@@{name}" for name in _ASKED))
        self.settings = dict(zip(_ASKED, values, strict=True))
        self.bulk = bool(self.settings["local_infile"])

    def open(self) -> Any:
        # The flag lets our writer answer LOAD DATA, while the driver still sends no local file.
        return connect(self.address, conv=_TIMES_AS_TEXT, client_flag=CLIENT.LOCAL_FILES)

    def translate(self, error: Any) -> DbmigError:
        if isinstance(error, OSError) or len(error.args) < 2:
            return TransientError(f"{self.role}: lost the connection ({error})")
        code, text = error.args[:2]
        if code in BAD_VALUES:
            return bad_value(code, text)
        if str(getattr(error, "sqlstate", "")).startswith("45"):
            return bad_value(_SIGNALLED, "")
        message = f"{self.role}: {' '.join(text.split()) or 'lost the connection'}"
        if code == _LOCK_WAIT:
            return LockTimeout(message)
        if code == _TIMED_OUT:
            return TimedOut(message)
        passing = code in _PASSING and "CERTIFICATE" not in text
        return TransientError(message) if passing else DbmigError(message)

    def begin(self, write: bool, locks: Sequence[Lock] = ()) -> None:
        # Autocommit is off, so a transaction that writes begins by itself, after DDL too.
        if not write:
            self.run("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
        for lock in sorted(locks):
            self._locked = True
            if not self.value(f"SELECT GET_LOCK({VALUE}, {WAIT})", f"dbmig {digest(lock.name)}"):
                raise LockTimeout(f"{self.role}: another run holds the lock on {lock.name}")

    def begin_for_user(self) -> None:
        self.run("SET foreign_key_checks = 1")
        self.run("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")

    @contextmanager
    def lent(self) -> Iterator[None]:
        ours, self.connection.decoders = self.connection.decoders, converters.decoders
        try:
            yield
        finally:
            self.connection.decoders = ours

    def commit(self) -> None:
        self.run("COMMIT")
        if self._locked:
            self._locked = False
            self.run("DO RELEASE_ALL_LOCKS()")

    def share_snapshot(self, others: Sequence[Session], tables: Sequence[str]) -> bool:
        """Hold off writers for the moment that it takes each session to begin."""
        if not others:
            return super().share_snapshot(others, tables)
        with closing(MySqlSession(self.address, self.role)) as gate:
            try:
                gate.run("SET lock_wait_timeout = 1, innodb_lock_wait_timeout = 1")
                gate.run("LOCK TABLES " + ", ".join(f"{table} READ" for table in tables))
            except DbmigError:  # no grant, or a long write: one session will do
                return super().share_snapshot(others, tables)
            for session in (self, *others):
                session.begin(write=False)
            gate.run("UNLOCK TABLES")
        return True

    def run_for_user(self, statement: str) -> None:
        self.run("SET foreign_key_checks = 1")
        self.run(statement)
        self.run("SET foreign_key_checks = 0")

    def interrupt(self) -> None:
        with suppress(pymysql.Error, OSError), closing(connect(self.address)) as other:
            other.query(f"KILL {self.connection.thread_id()}")

    def read(self, query: str, columns: Sequence[Column], wire: str) -> Generator[Batch]:
        from .reader import read

        return pulled(lambda emit: read(self, query, columns, emit), self.interrupt)

    def stream(self, query: str) -> Iterator[tuple[Any, ...]]:
        with self.errors():
            cursor = self.connection.cursor(pymysql.cursors.SSCursor)
            cursor.execute(query)
            yield from iter(cursor.fetchone, None)

    def write(
        self, table: str, columns: Sequence[Column], batches: Iterable[Batch], wire: str
    ) -> int:
        if wire:
            from .load import copied_lines, load

            return load(self, table, columns, copied_lines(batches))
        from .writer import write

        return write(self, table, columns, batches)
