"""A set of our own tables in a user's database, with the version of their format."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..dialects.base import Dialect
from ..dialects.locks import LOCKS
from ..dialects.session import Lock, Session
from ..model.errors import BadValue, DbmigError, blamed_on
from ..model.plans import Layout
from ..model.tables import Column, Name
from ..model.types import Kind, Type
from .database import Database

ID, TEXT = Type(Kind.TEXT, 32), Type(Kind.TEXT)
COUNT, TIME = Type(Kind.INTEGER, 64), Type(Kind.FLOAT, 64)


# Takes the tables in a schema from one format to the next. DDL may commit by itself, so an
# upgrade that was interrupted runs again, and has to skip what it has done.
type TableUpgrade = Callable[[OwnTables, Database, Session, str], None]


@dataclass(frozen=True)
class OwnTables:
    versions: str  # the table that has the format. It comes last, so it proves the others exist
    format: int
    tables: Mapping[str, tuple[tuple[str, ...], Mapping[str, Type]]]  # each as (key, columns)
    upgrades: Sequence[TableUpgrade] = ()  # the first takes format 1 to format 2

    def __post_init__(self) -> None:
        if len(self.upgrades) != self.format - 1:
            raise ValueError(f"format {self.format} of {self.versions} lacks an upgrade")

    def exist(self, database: Database, session: Session, home: str) -> bool:
        return bool(self.read_format(database, session, home))

    def read_format(self, database: Database, session: Session, home: str) -> int | None:
        """None if the tables do not exist, and 0 if they have no version. Only `create` upgrades them."""
        name = Name(home, self.versions)
        if self.versions not in database.dialect.catalog.names(session, home):
            return None
        version = session.value(f"SELECT max(version) FROM {database.syntax.table(name)}")
        if version is not None and version > self.format:
            raise DbmigError(f"{name} has format {version}, from a newer dbmig; upgrade this one")
        return int(version or 0)

    def create(
        self,
        database: Database,
        home: str,
        *schemas: str,
        protect: Callable[[Session, str], None] | None = None,
    ) -> None:
        """Make sure that they exist in the current format, and their schema and any others.

        `protect` is called for a new format before any row is written, and has to keep the tables
        from the server's subscribers. Without it, a schema that has subscribers is refused.
        """
        dialect = database.dialect
        versions = database.syntax.table(Name(home, self.versions))

        def record_format(version: int) -> None:
            if protect:
                protect(session, home)
            insert_once(database, session, f"{versions} VALUES ({version})")

        with database.writing([Lock("_dbmig")] * dialect.named_locks) as session:
            for schema in {home, *schemas} - {"", *dialect.catalog.schemas(session)}:
                session.defer(dialect.ddl.create_schema(schema))
            if not (stored_format := self.read_format(database, session, home)):
                if not protect:
                    refuse_subscribed_schema(database, session, home)
                self._create_tables(database, session, self.layouts(dialect, home))
                record_format(self.format)
                return
            for version in range(stored_format + 1, self.format + 1):
                with blamed_on(f"upgrading {Name(home, self.versions)} to format {version}"):
                    self.upgrades[version - 2](self, database, session, home)
                    record_format(version)

    def add_missing_objects(self, database: Database, session: Session, home: str) -> None:
        """An upgrade that adds tables, and columns at a table's end. Old rows get NULL there."""
        dialect = database.dialect
        layouts = list(self.layouts(dialect, home))
        present = dialect.catalog.tables(session, [layout.table for layout in layouts])
        for layout in layouts:
            if layout.table not in present:
                self._create_tables(database, session, [layout])
                continue
            names = {column.name for column in present[layout.table].columns}
            for column in layout.columns:
                if column.name not in names:
                    added = replace(column, nullable=True)
                    session.run(dialect.ddl.add_column(layout.table, added))

    def _create_tables(
        self, database: Database, session: Session, layouts: Iterable[Layout]
    ) -> None:
        ddl = database.dialect.ddl
        for layout in layouts:
            session.defer(ddl.create_table(layout, again=True))
            for statement in ddl.finish_table(layout.table, layout):
                session.defer(statement)

    def layouts(self, dialect: Dialect, home: str) -> Iterator[Layout]:
        ordinary = dialect.syntax.ordinary  # so that our queries need no quotes
        tables = {**self.tables, self.versions: (("version",), {"version": COUNT})}
        for table, (key, types) in tables.items():
            if table == LOCKS and dialect.named_locks:
                continue
            chosen = dialect.types.choose([Column(*column) for column in types.items()], [key])
            # Where '' is NULL, so is a LOB that is given it.
            blank = any(of.no_empty for of in chosen)
            columns = tuple(
                Column(ordinary(name), of, blank and of.kind is Kind.TEXT and name not in key)
                for name, of in zip(types, chosen, strict=True)
            )
            yield Layout(Name(home, table), columns, tuple(map(ordinary, key)))


def refuse_subscribed_schema(database: Database, session: Session, schema: str) -> None:
    """For tables that a crash must not empty, and so cannot be kept out of a publication."""
    publications = database.dialect.publications
    if publications and (name := publications.find_schema_publication(session, schema, True)):
        raise DbmigError(
            f"{database.role}: dbmig's own tables in {schema} would join the publication {name} and "
            "stop its subscribers; keep them in a schema that is not published (work_schema) or in "
            "another database (state, or the connection of feeds)"
        )


def insert_once(database: Database, session: Session, row: str, *values: object) -> bool:
    if form := database.syntax.insert_if_absent:
        return session.run(form.format(row=row), *values) == 1
    try:
        return session.run(f"INSERT INTO {row}", *values) == 1
    except BadValue:  # such a server undoes only the statement
        return False
