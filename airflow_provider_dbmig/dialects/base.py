"""The parts that make up a dialect."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from ..model.address import Address
from ..model.servers import ConnectedServer
from ..model.tables import Column, ForeignKey, Name, Serial, Table
from ..model.types import Type
from .ddl import Ddl
from .hashing import Hashing
from .session import Session
from .syntax import Syntax
from .triggers import Triggers


@dataclass(frozen=True)
class Transactions:
    """Those of other sessions that could still write."""

    open: frozenset[str] = frozenset()
    prepared: frozenset[str] = frozenset()  # their names change as they are prepared
    blind: str = ""  # why there may be more
    replica: bool = False


class Catalog(Protocol):
    def identify_server(self, session: Session) -> ConnectedServer: ...

    def place(self, session: Session) -> tuple[str, str | None]:
        """The catalog's name, empty where there is none, and the default schema."""

    def schemas(self, session: Session) -> list[str]: ...

    def names(self, session: Session, schema: str) -> dict[str, bool]:
        """Everything readable in a schema, and whether it is a table in its own right."""

    def tables(self, session: Session, names: Collection[Name]) -> dict[Name, Table]:
        """Those of the named tables that exist, from a fixed number of queries."""

    def foreign_keys(
        self, session: Session, names: Collection[Name], inbound: bool = True
    ) -> list[ForeignKey]:
        """Keys from the named tables and, if `inbound`, to them."""

    def read_view(self, session: Session, name: Name) -> str | None:
        """A view's query or CREATE statement. Empty or None for a table, or without the privilege."""

    def catalogs(self, session: Session) -> list[str]: ...

    def others(self, session: Session, schema: str) -> list[str]:
        """A schema's views, routines and the like, each as its kind and name."""

    def taken(self, session: Session, schema: str) -> set[str]:
        """Names that a new index or constraint in this schema cannot have."""

    def has_type(self, session: Session, name: str) -> bool: ...

    def has_collation(self, session: Session, name: str) -> bool: ...

    def query_columns(self, session: Session, query: str) -> list[Column]: ...

    def declared(self, session: Session, text: str) -> Type:
        """The type that a user means by this DDL."""

    def estimate(self, session: Session, query: str) -> int:
        """About how many rows a query returns."""

    def inspect(
        self, session: Session, query: str, columns: Sequence[Column], stored: bool
    ) -> list[Column]:
        """Settle the types that the catalog leaves open by looking at a query's values."""

    def tables_read(self, session: Session, query: str) -> set[Name]: ...


class Types(Protocol):
    def parse(self, native: str) -> Type:
        """A column type of this database in the neutral model."""

    def choose(self, columns: Sequence[Column], keys: Sequence[Sequence[str]]) -> list[Type]:
        """The narrowest types here that lose nothing, with each of `keys` fit to be indexed whole."""

    def wire(self, sources: Sequence[Column], targets: Sequence[Column], paced: bool) -> str:
        """The format in which rows can pass between such columns undecoded, if any."""


class Rename(Protocol):
    """Publishing a new table by renaming its stage."""

    def snapshots(self, session: Session, ours: Collection[Session]) -> set[str] | None:
        """Other people's open snapshots, or None if we may not see them."""

    def rename(
        self, session: Session, stage: Name, table: Name, indexes: Mapping[str, str]
    ) -> None:
        """`indexes` gives the final name of each index that was built under another."""


class Swap(Protocol):
    """Putting a stage in the place of an existing table."""

    def obstacle(self, session: Session, table: Table) -> str | None:
        """What would be lost or left behind if another table took this one's place."""

    def clone(self, session: Session, table: Name, stage: Name) -> list[str]:
        """Statements that create a stage like the table, but for its indexes."""

    def complete(self, session: Session, table: Name, stage: Name) -> None:
        """Give a filled clone what it still lacks."""

    def alike(self, session: Session, table: Name, stage: Name) -> bool: ...


class Serials(Protocol):
    """Sequences that belong to no column."""

    def listed(self, session: Session, schema: str) -> list[Serial]: ...

    def create(self, serial: Serial) -> str: ...

    def advance(self, session: Session, present: Serial, to: int) -> None: ...


class Publications(Protocol):
    """Logical replication that takes in new tables by itself."""

    def find_schema_publication(
        self, session: Session, schema: str, subscribed: bool = False
    ) -> str | None:
        """One that a new table in the schema would join. If `subscribed`, only with a consumer."""

    def find_subscribed_publication(self, session: Session, table: Name) -> str | None: ...

    def exclude_tables(self, session: Session, tables: Collection[Name]) -> None:
        """Keep tables out of every publication. A crash or failover then empties them."""

    def is_excluded(self, session: Session, table: Name) -> bool: ...

    def write_backup(self, session: Session, backup: Name, conditions: Mapping[Name, str]) -> None:
        """Store some rows of excluded tables durably. A backup always has the same conditions."""

    def restore_backup(self, session: Session, backup: Name, tables: Collection[Name]) -> None: ...


class Privileges(Protocol):
    """For a server where a role that is denied a table could read a new one beside it."""

    def hide_tables(self, session: Session, tables: Mapping[Name, Name | None]) -> None:
        """Each comes with the existing table whose rows it will hold, if there is one."""

    def hide_rejects(self, session: Session, rejects: Name, target: Name | None) -> None:
        """Called with None for a new table, and then with each target that may reject rows."""


class Activity(Protocol):
    """What a source can tell about rows that are not yet committed."""

    def clock(self, session: Session) -> float:
        """The server's time, in seconds since 1970."""

    def transactions(self, session: Session) -> Transactions: ...

    def blind_spot(self, session: Session, table: Name | None, column: str) -> str:
        """Why rows can arrive behind others with no transaction open, if they can.

        `table` is None for a view or query, and `column` is empty for a time.
        """


@dataclass(frozen=True)
class Dialect:
    name: str
    family: str  # dialects of one family read each other's SQL
    connect: Callable[[Address, str], Session]
    syntax: Syntax
    ddl: Ddl
    hashing: Hashing
    types: Types
    catalog: Catalog
    rename: Rename
    activity: Activity
    triggers: Triggers
    swap: Swap | None = None
    serials: Serials | None = None
    publications: Publications | None = None
    privileges: Privileges | None = None
    # The last step of a swap: put a stage in its table's place, dropping that. Or, where DDL
    # commits by itself, give several tables new names, all or none.
    exchange: Callable[[Session, Name, Name], None] | None = None
    rename_all: Callable[[Session, Sequence[tuple[Name, Name]]], None] | None = None
    # There too: write a stage's rows again, so that no older snapshot sees only some of them.
    rewrite: Callable[[Session, Name], None] | None = None
    # Several servers may answer to one URL scheme; this picks the dialect once connected.
    refine: Callable[[Session], Dialect] | None = None
    has_schemas: bool = True
    shares_snapshots: bool = True
    nullable_keys: bool = False
    transactional_ddl: bool = True
    # Whether our own writes trigger foreign key checks and actions.
    enforces_foreign_keys: bool = False
    # Whether a reader could see half of a transaction, unless that locks the table.
    locks_readers: bool = False
    hides_rows: bool = False  # a policy can keep rows or values from a reader without an error
    named_locks: bool = True  # else rows of a table beside the ledger serve as locks
    hides_columns: bool = True  # its catalog may, from a login with no grant on them
    lot: int = 1  # how many small tables may share a transaction with DDL
    forks: bool = True
    max_writers: int | None = None
