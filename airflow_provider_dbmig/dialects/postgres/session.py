import io
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg2
from psycopg2 import errorcodes

from ...model.address import Address
from ...model.errors import BadValue, DbmigError, LockTimeout, TimedOut, TransientError
from ...model.names import digest
from ...model.protocols import BATCH_BYTES, Batch
from ...model.tables import Column
from ..session import VALUE, WHOLE_ROWS, Lock, Session
from ..streams import Emit, pulled
from .rewrites import REWRITTEN
from .syntax import SYNTAX

READER_NAME, WRITER_NAME = "dbmig (reading)", "dbmig (writing)"
# Undecoded rows cost little per piece, and in small ones the servers wait less for each other.
_PIECE_BYTES = 256 << 10

# Local to each transaction, so that a pooler such as PgBouncer never hands them to someone else.
_SETTINGS = "".join(
    f"; SET LOCAL {setting}"
    for setting in (
        "TimeZone = 'UTC'",
        "DateStyle = 'ISO'",
        "IntervalStyle = 'postgres'",
        "extra_float_digits = 3",
        "bytea_output = 'hex'",
        "xmloption = content",
        "row_security = off",  # an error, where a policy would hide rows
        "statement_timeout = 0",
        "lock_timeout = 0",
        "idle_in_transaction_session_timeout = 0",
    )
)
_READING = f"{_SETTINGS}; SET LOCAL application_name = '{READER_NAME}'"
_BEGIN_READING = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY{_READING}"
# Statements that are sent together are one transaction, with no trip for a COMMIT.
_GLANCE = f"SET LOCAL transaction_read_only = on{_READING}"
_PASSING = ("08", "40", "53", "55006", "57", "58", "25006")
# What a catalog function says of a table or index that is dropped under it.
_DROPPED = re.compile("cache lookup failed|could not open relation with OID")
_FOR_GOOD = re.compile(
    r"authentication failed|does not exist|no password supplied|pg_hba|permission denied"
    r"|not permitted|invalid |certificate|does not support SSL"
)


def connect(address: Address) -> Any:
    login = {"host": address.host, "port": address.port, "dbname": address.database}
    login |= {"user": address.user, "password": address.secret()}
    defaults = {"connect_timeout": 10, "application_name": "dbmig", "keepalives_idle": 60}
    given = {name: value for name, value in login.items() if value is not None}
    return psycopg2.connect(**{**defaults, **given, **address.options, "client_encoding": "utf8"})


class PostgresSession(Session):
    driver_errors = (psycopg2.Error,)

    def open(self) -> Any:
        self._deferred: list[bytes] = []
        self._glancing = False
        connection = connect(self.address)
        connection.autocommit = True  # we send BEGIN ourselves, with the first statement
        return connection

    def translate(self, error: Any) -> DbmigError:
        code = error.pgcode or ""
        text = error.diag.message_primary or " ".join(str(error).split("\n")[0].split())
        message = f"{self.role}: {text}"
        if code.startswith(("22", "23")) or error.diag.source_function == "exec_stmt_raise":
            return _bad_value(error)
        if code == errorcodes.LOCK_NOT_AVAILABLE:
            return LockTimeout(message)
        if code == errorcodes.QUERY_CANCELED:
            return TimedOut(message)
        lost = not code and not isinstance(error, psycopg2.ProgrammingError)
        if code == errorcodes.INTERNAL_ERROR and _DROPPED.match(text):
            return TransientError(message)
        if code.startswith(_PASSING) or (lost and not _FOR_GOOD.search(text)):
            return TransientError(message)
        return DbmigError(message)

    def begin(self, write: bool, locks: Sequence[Lock] = ()) -> None:
        self._glancing = False
        if not write:
            self.defer(_BEGIN_READING)
            return
        taken = "".join(
            f"; SELECT pg_advisory_xact_lock({int(digest(lock.name, 15), 16)})"
            for lock in sorted(locks)
        )
        self.defer(
            f"BEGIN ISOLATION LEVEL READ COMMITTED{_SETTINGS}"
            f"; SET LOCAL application_name = '{WRITER_NAME}'{taken}"
        )

    def begin_glance(self) -> None:
        self._glancing = True

    def commit(self) -> None:
        if self._glancing or self._deferred == [_BEGIN_READING.encode()]:
            self._glancing, self._deferred = False, []
        else:
            super().commit()

    def defer(self, statement: str, *values: object) -> None:
        if self._glancing:  # its effect has to last
            self.begin(write=False)
        with self.errors(), self.connection.cursor() as cursor:
            self._deferred.append(cursor.mogrify(*self.bound(statement, values)))

    def flush(self) -> None:
        if self._deferred:
            self.run(";")

    def execute(self, cursor: Any, statement: str, values: Sequence[object]) -> None:
        before, self._deferred = [_GLANCE.encode()] * self._glancing + self._deferred, []
        cursor.execute(b"\n; ".join([*before, cursor.mogrify(*self.bound(statement, values))]))

    def run_for_user(self, statement: str) -> None:
        self.flush()
        self.run(statement)

    def share_snapshot(self, others: Sequence[Session], tables: Sequence[str]) -> bool:
        self.begin(write=False)
        snapshot = others and self.value("SELECT pg_export_snapshot()")
        for other in others:
            other.begin(write=False)
            other.run(f"SET TRANSACTION SNAPSHOT {VALUE}", snapshot)
        return True

    def confirm_read(self) -> None:
        if table := self.value(REWRITTEN):
            raise TransientError(f"{self.role}: {table} was rewritten just as it was being read")

    @contextmanager
    def lent(self) -> Iterator[None]:
        self.run("SET LOCAL row_security = on")
        yield
        with suppress(DbmigError):  # an aborted transaction shows at the next statement too
            self.run("SET LOCAL row_security = off")

    @contextmanager
    def in_key_order(self) -> Iterator[None]:
        self.defer("SET LOCAL enable_sort = off; SET LOCAL jit = off")
        yield
        self.defer("SET LOCAL enable_sort TO DEFAULT; SET LOCAL jit TO DEFAULT")

    def interrupt(self) -> None:
        with suppress(psycopg2.Error):
            self.connection.cancel()

    def read(self, query: str, columns: Sequence[Column], wire: str) -> Generator[Batch]:
        self.flush()

        def gather(emit: Emit) -> None:
            from .whole_rows import Gatherer

            with self.errors(), self.connection.cursor() as cursor:
                cursor.copy_expert(
                    f"COPY ({query}) TO STDOUT (FORMAT binary)", file := Gatherer(emit)
                )
            file.flush()

        def produce(emit: Emit) -> None:
            if wire:
                sink = _Sink(emit)
            else:
                from .reader import Decoder

                sink = _Sink(Decoder(columns, emit).feed)
            # The driver writes a row at a time; this buffer gathers them without running Python.
            buffered = io.BufferedWriter(sink, _PIECE_BYTES if wire else BATCH_BYTES // 2)
            try:
                with self.errors(), self.connection.cursor() as cursor:
                    command = f"COPY ({query}) TO STDOUT" + " (FORMAT binary)" * (wire == "binary")
                    cursor.copy_expert(command, buffered)
                    buffered.flush()
                    if wire:
                        emit(Batch(b"", cursor.rowcount, 0))
            finally:
                sink.close()

        return pulled(gather if wire == WHOLE_ROWS else produce, self.interrupt)

    def stream(self, query: str) -> Iterator[tuple[Any, ...]]:
        self.run(f"DECLARE _dbmig NO SCROLL CURSOR FOR {query}")
        while rows := self.rows("FETCH 500 FROM _dbmig"):
            yield from rows
        self.run("CLOSE _dbmig")

    def write(
        self, table: str, columns: Sequence[Column], batches: Iterable[Batch], wire: str
    ) -> int:
        runs: Iterable[tuple[str, Iterable[Any]]]
        if wire == WHOLE_ROWS:
            from .whole_rows import framed

            runs = [("binary", framed(batches))]
        elif wire:
            runs = [(wire, (batch.data for batch in batches))]
        else:
            from .writer import encode

            runs = encode(columns, batches)
        names = SYNTAX.quote_all(column.name for column in columns)
        stored = 0
        self.flush()
        for form, pieces in runs:
            feed = _Feed(iter(pieces))
            with self.errors(), self.connection.cursor() as cursor:
                try:
                    cursor.copy_expert(f"COPY {table} ({names}) FROM STDIN (FORMAT {form})", feed)
                except psycopg2.Error:
                    if feed.error is None:
                        raise
                stored += cursor.rowcount
            if feed.error is not None:
                raise feed.error
        return stored


def _bad_value(error: Any) -> BadValue:
    if error.diag.source_function == "exec_stmt_raise":
        return BadValue(f"error {error.pgcode}, raised by a trigger or function")
    try:
        cause = errorcodes.lookup(error.pgcode).lower().replace("_", " ")
    except KeyError:
        cause = f"error {error.pgcode}"
    if error.diag.constraint_name:
        cause += f" of {error.diag.constraint_name}"
    copying = re.search(r'^COPY \w+, line \d+, column (.+?)(: "|$)', error.diag.context or "", re.M)
    return BadValue(cause, error.diag.column_name or (copying[1] if copying else None))


class _Sink(io.RawIOBase):
    closed = False  # asked for every row, and slow as the inherited property

    def __init__(self, emit: Emit) -> None:
        self._emit = emit

    def close(self) -> None:
        self.closed = True

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._emit(Batch(bytes(data), 0, len(data)))
        return len(data)


class _Feed:
    """A file for COPY to read. Keeps the error that the driver would replace with its own."""

    def __init__(self, pieces: Iterator[Any]) -> None:
        self._pieces = pieces
        self.error: BaseException | None = None

    def read(self, size: int) -> bytes:
        try:
            return next((bytes(piece) for piece in self._pieces if len(piece)), b"")
        except BaseException as error:
            self.error = error
            raise OSError("the rows could not be read") from None
