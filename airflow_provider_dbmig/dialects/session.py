"""One connection, with driver errors turned into ours."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

from ..model.address import Address
from ..model.errors import BadValue, Cancelled, DbmigError
from ..model.protocols import Batch
from ..model.tables import Column, Name

# Marks a bound value in a statement. No name can hold it, so `%` and `?` in names need no care.
VALUE = "\0"

# The wire format between kinds of server: values as `Syntax.select` spells them, in COPY's text.
LINES = "lines"
# PostgreSQL's binary format, as an Arrow batch of one column that holds whole rows.
WHOLE_ROWS = "binary rows"


@dataclass(frozen=True, order=True)
class Lock:
    name: str
    home: str = ""  # the ledger's schema, for a server that has no named locks


class Session(ABC):
    savepoints = "SAVEPOINT dbmig", "ROLLBACK TO SAVEPOINT dbmig", "RELEASE SAVEPOINT dbmig"
    placeholder = "%s"
    bulk = True  # the server allows its bulk loader, and so any wire format
    driver_errors: tuple[type[Exception], ...]

    def __init__(self, address: Address, role: str) -> None:
        self.address, self.role = address, role
        self.cancelled = self.closed = False
        self.settings: dict[str, Any] = {}  # what the dialect learns of the server on connecting
        with self.errors():
            self.connection = self.open()

    @abstractmethod
    def open(self) -> Any:
        """A driver connection."""

    @abstractmethod
    def translate(self, error: Any) -> DbmigError:
        """Sort a driver's error, leaving out any row content that its message quotes."""

    @abstractmethod
    def begin(self, write: bool, locks: Sequence[Lock] = ()) -> None:
        """Start a transaction that holds the locks. One that only reads has a snapshot, if it can."""

    @abstractmethod
    def interrupt(self) -> None:
        """Stop the running statement, from another thread."""

    @abstractmethod
    def read(self, query: str, columns: Sequence[Column], wire: str) -> Generator[Batch]: ...

    @abstractmethod
    def write(
        self, table: str, columns: Sequence[Column], batches: Iterable[Batch], wire: str
    ) -> int:
        """Bulk load into a quoted table, and return the rows that the server says it stored."""

    def share_snapshot(self, others: Sequence[Session], tables: Sequence[str]) -> bool:
        """Begin reading on this session and, if possible, on `others` at the same instant.

        `tables` is empty if a query is to be read too.
        """
        self.begin(write=False)
        return False

    def steadily(self, table: Name, stored: bool, order: str) -> str:
        """What follows a table or view in a query that has to see each row once.

        `order` is "cursor" or "key" if the rows can be found by one, and else empty.
        """
        return ""

    def confirm_read(self) -> None:  # noqa: B027
        """Raise if a table that this transaction has read may have hidden rows from it."""

    def begin_for_user(self) -> None:
        """Start one that sees each commit as it happens, with the checks that loading turns off."""
        self.begin(write=True)

    def lent(self) -> AbstractContextManager[object]:
        """While a user's function has the connection."""
        return nullcontext()

    def in_key_order(self) -> AbstractContextManager[object]:
        """While a query that is ordered by the key has to walk its index, whatever statistics say."""
        return nullcontext()

    def begin_glance(self) -> None:
        """Start reading, where the queries need not see the same instant."""
        self.begin(write=False)

    def commit(self) -> None:
        self.run("COMMIT")

    def cancel(self) -> None:
        self.cancelled = True
        self.interrupt()

    def close(self) -> None:
        """Close the connection, which rolls back whatever is open."""
        self.closed = True
        with suppress(*self.driver_errors):
            self.connection.close()

    @contextmanager
    def errors(self) -> Iterator[None]:
        if self.cancelled:
            raise Cancelled
        try:
            yield
        except self.driver_errors as error:
            # Unchained, or a traceback would show the driver's message.
            raise (Cancelled() if self.cancelled else self.translate(error)) from None

    @contextmanager
    def cursor(self, statement: str, *values: object) -> Iterator[Any]:
        with self.errors(), closing(self.connection.cursor()) as cursor:
            self.execute(cursor, statement, values)
            yield cursor

    def execute(self, cursor: Any, statement: str, values: Sequence[object]) -> None:
        cursor.execute(*self.bound(statement, values))

    def bound(self, statement: str, values: Sequence[object]) -> tuple[Any, ...]:
        """The arguments for the driver."""
        if not values:
            return (statement,)
        if self.placeholder == "%s":
            statement = statement.replace("%", "%%")
        return statement.replace(VALUE, self.placeholder), values

    def defer(self, statement: str, *values: object) -> None:
        """Run a statement now, or to save a round trip, with the next. That then raises its error."""
        self.run(statement, *values)

    def flush(self) -> None:  # noqa: B027
        """Run what has been deferred, which may include the start of the transaction."""

    def run(self, statement: str, *values: object) -> int:
        with self.cursor(statement, *values) as cursor:
            return self.outcome(cursor)

    def outcome(self, cursor: Any) -> int:
        """How many rows a statement changed."""
        return int(cursor.rowcount)

    def insert(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        """A few whole rows."""
        tuples = ", ".join(f"({marks(row)})" for row in rows)
        self.run(f"INSERT INTO {table} VALUES {tuples}", *chain.from_iterable(rows))

    def run_for_user(self, statement: str) -> None:
        """Run a user's own statement, with the checks that our loading turns off."""
        self.run(statement)

    def rows(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        with self.cursor(query, *values) as cursor:
            return list(map(tuple, cursor.fetchall()))

    def stream(self, query: str) -> Iterator[tuple[Any, ...]]:
        """Rows as the driver itself reads them, a few at a time. Read to the end, or close."""
        with self.cursor(query) as cursor:
            yield from cursor

    def value(self, query: str, *values: object) -> Any:
        rows = self.rows(query, *values)
        return rows[0][0] if rows else None

    def shape(self, query: str) -> str:
        """Changes when the types of a query's columns do. The query has to return no rows."""
        with self.cursor(query) as cursor:
            return repr([(c[1], c[3], c[4], c[5]) for c in cursor.description])

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        begin, undo, release = self.savepoints
        self.defer(begin)
        self.flush()  # a syntax error would void a whole message
        try:
            yield
        except DbmigError as error:
            try:
                self.run(undo)
            except DbmigError:
                # The transaction is gone, so nobody may take this for an error to go on from.
                self.close()
                raise (DbmigError(str(error)) if isinstance(error, BadValue) else error) from None
            if release:
                self.run(release)
            raise
        if release:
            self.defer(release)


def marks(values: Sequence[object]) -> str:
    return ", ".join([VALUE] * len(values))
