"""Any SQL database as a source."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import astuple, replace
from queue import SimpleQueue

from ..dialects.session import LINES, Session
from ..model.comparison import Comparison
from ..model.cursors import Cursor, Window
from ..model.errors import Cancelled, DbmigError, StalePlan, blamed_on
from ..model.increments import GONE, Increment, Sight
from ..model.options import TableSpec
from ..model.plans import Extract, Plan, Slice, Slicing
from ..model.protocols import Batch
from ..model.results import Listed, Listing
from ..model.tables import Column, Name, Serial
from ..model.types import Kind, Type
from ..serialization.records import encode_canonical
from . import slicing
from .database import Database, Endpoint
from .describe import describe
from .observe import observe
from .ranges import Bounds
from .reading import Reading, reading_of
from .side import SqlSide
from .windows import within

_TABLES_PER_TRANSACTION = 100  # each holds a lock until the end, and a server has only so many


class SqlSource(Endpoint):
    def schemas(self) -> list[str]:
        with self.database.glancing() as session:
            return self.database.dialect.catalog.schemas(session)

    def default_schema(self) -> str | None:
        return self.database.place[1]

    def names(self, schema: str | None) -> dict[str, bool]:
        catalog, schema = self.database.dialect.catalog, self.database.schema(schema)
        with self.database.glancing() as session:
            return catalog.names(session, schema)

    def fits(self, name: str, glob: str) -> bool:
        return self.database.fits(name, glob)

    def describe(self, specs: Sequence[TableSpec]) -> list[Extract]:
        database, dialect = self.database, self.database.dialect
        names = [Name(database.schema(spec.source_schema), spec.table) for spec in specs]
        wanted = {name for name, spec in zip(names, specs, strict=True) if not spec.query}
        with database.reading() as session:
            tables = dialect.catalog.tables(session, wanted)
            links = defaultdict(list)
            for key in (
                dialect.catalog.foreign_keys(session, wanted, inbound=False) if wanted else ()
            ):
                links[key.child].append(key)
        extracts, pairs = [], list(zip(specs, names, strict=True))
        for start in range(0, len(pairs), _TABLES_PER_TRANSACTION):
            with database.reading() as session:
                for spec, name in pairs[start : start + _TABLES_PER_TRANSACTION]:
                    with blamed_on(spec.table):
                        if not spec.query and name not in tables:
                            raise DbmigError("the source has no such table")
                        origin = ".".join(filter(None, (database.place[0], str(name))))
                        table = None if spec.query else tables[name]
                        extract = describe(
                            session, dialect, spec, table, origin, wanted, links[name]
                        )
                        slicing.given_columns(reading_of(extract), spec)
                    extracts.append(extract)
        return extracts

    def listing(self, schema: str | None) -> Listing:
        catalog, schemas = self.database.dialect.catalog, self.schemas()
        # Where schemas are whole databases, the one that the URL names is the one that is meant.
        lone = schema or (None if self.database.place[0] and schemas else self.database.place[1])
        listed = []
        with self.database.reading() as session:
            for each in schemas if lone is None else [self.database.schema(lone)]:
                names = catalog.names(session, each)
                wanted = [Name(each, name) for name in names if not name.startswith("_dbmig")]
                for name, table in sorted(catalog.tables(session, wanted).items()):
                    kind = "table" if names[name.table] else "view" if table.view else "other"
                    listed.append(Listed(each, name.table, kind, max(table.rows, 0), table.key))
            return Listing(tuple(catalog.catalogs(session)), tuple(schemas), tuple(listed))

    def others(self, schema: str | None) -> list[str]:
        catalog, schema = self.database.dialect.catalog, self.database.schema(schema)
        with self.database.glancing() as session:
            return catalog.others(session, schema)

    def serials(self, schema: str) -> list[Serial]:
        dialect = self.database.dialect
        if dialect.serials is None:
            return []
        with self.database.glancing() as session:
            return dialect.serials.listed(session, schema)

    def reads(self, extract: Extract, tables: Collection[Name], server: int) -> Name | None:
        reading, dialect = reading_of(extract), self.database.dialect
        with self.database.reading() as session:

            def folded(name: Name) -> tuple[str, ...]:
                return tuple(dialect.syntax.fold_table(session, part) for part in astuple(name))

            read = dialect.catalog.tables_read(session, reading.query()) | {reading.name}
            found = {folded(name) for name in read if name}
            return next((table for table in tables if folded(table) in found), None)

    def side(self, extract: Extract, comparison: Comparison) -> SqlSide:
        reading = reading_of(extract)
        return SqlSide(self.database.dialect, self._session, reading, comparison, is_source=True)

    def has_rows(self, extract: Extract, cursor: Cursor | None = None, below: str = "") -> bool:
        reading = reading_of(extract)
        if cursor:
            window = within(self.database.syntax, reading.cursor, cursor, Window(upper=below))
            reading = replace(reading, deleted="", window=window)
        with self.database.glancing() as session:
            return bool(session.rows(self.database.syntax.first(reading.query("1"))))

    def observe(self, tables: Sequence[tuple[Extract, Cursor]]) -> list[Sight]:
        return observe(self.database, tables)

    def narrow(self, extract: Extract, increment: Increment) -> Extract:
        reading, dialect, cursor = reading_of(extract), self.database.dialect, increment.cursor
        if cursor is None or (increment.whole and not increment.window.bounded):
            return extract
        syntax, columns, rows, notes = dialect.syntax, extract.columns, extract.rows, extract.notes
        everything = replace(reading, deleted="")
        reading = replace(reading, window=within(syntax, reading.cursor, cursor, increment.window))
        reading = replace(reading, endless=bool(reading.window and increment.mark))
        with self.database.reading() as session:
            if reading.deleted and increment.mode == "sync" and not increment.whole:
                expressions = (*reading.expressions, reading.deleted)
                reading = replace(
                    reading, expressions=expressions, deleted="", flag=expressions[-1]
                )
                reading = replace(reading, shape=session.shape(reading.probe))
                columns += (Column(GONE, Type(Kind.INTEGER, 32, dialect=dialect.name)),)
            # Statistics know least about the newest rows, so count them if that is cheap.
            if reading.window and reading.stored and reading.finds_by_cursor:
                for statement in syntax.favour_indexes():
                    session.defer(statement)
                rows = session.value(reading.query(syntax.count))
            elif reading.window:
                rows = dialect.catalog.estimate(session, reading.query("1 AS one"))
            unstamped = everything.query("1", syntax.is_null(reading.cursor))
            if increment.mode == "window" and session.rows(syntax.first(unstamped)):
                notes += (f"rows whose {cursor.name} is NULL are in no window, and are not copied",)
        size = rows * extract.size // max(extract.rows, 1)
        detail = encode_canonical(reading)
        return replace(extract, columns=columns, detail=detail, notes=notes, rows=rows, size=size)

    def slice(self, extract: Extract, spec: TableSpec, count: int) -> Slicing:
        if count == 1:
            return slicing.single(extract.rows, "as asked" if spec.slices else "a small table")
        with self.database.reading() as session:
            dialect, reading = self.database.dialect, reading_of(extract)
            return slicing.cut(session, dialect, reading, spec, extract.rows, count)

    def explain(self, plan: Plan, piece: Slice) -> str:
        return self._query(reading_of(plan.extract), plan, piece, plan.layout.wire)

    @contextmanager
    def read(self, plan: Plan, piece: Slice, wire: str) -> Iterator[Iterator[Batch]]:
        reading = reading_of(plan.extract)
        with self._session() as session:
            query = self._query(reading.steady(session), plan, piece, wire)
            # This also locks the table's definition until the slice has been read.
            if session.shape(reading.probe) != reading.shape:
                raise StalePlan("the source's columns changed after planning")
            with closing(
                session.read(query, [column for _, column in _selected(plan, wire)], wire)
            ) as batches:
                yield batches
                if next(batches, None) is not None:
                    raise Cancelled
            session.confirm_read()

    @contextmanager
    def snapshot(self, plans: Sequence[Plan], streams: int) -> Iterator[tuple[SqlSource, int]]:
        names = [reading_of(plan.extract).name for plan in plans]
        tables = [self.database.syntax.table(name) for name in dict.fromkeys(names) if name]
        if len(plans) > 1 and not all(reading_of(plan.extract).snapshots for plan in plans):
            raise DbmigError("consistent needs tables with transactions, such as InnoDB's")
        with ExitStack() as stack:
            count = streams if all(names) else 1
            first, *others = (stack.enter_context(self.database.session()) for _ in range(count))
            if not first.share_snapshot(others, tables * all(names)):
                others = []
            yield _Snapshot(self.database, [first, *others]), 1 + len(others)
            # Closed rather than lent again: a failed read may have left one in mid-result.
            for session in (first, *others):
                session.close()

    def _session(self) -> AbstractContextManager[Session]:
        return self.database.reading()

    def _query(self, reading: Reading, plan: Plan, piece: Slice, wire: str) -> str:
        syntax = self.database.syntax
        select = ", ".join(
            (syntax.select(sql, column.type) if wire in ("", LINES) else sql)
            + f" AS dbmig_{number}" * syntax.names_outputs
            for number, (sql, column) in enumerate(_selected(plan, wire))
        )
        if plan.increment.buckets:
            side = self.side(plan.extract, Comparison.mirroring(plan))
            return reading.query(select, side.picks(piece.part, piece.buckets))
        if not piece.bounds:
            return reading.query(select)
        columns = slicing.split_columns(self.database.dialect, reading, plan.slicing.columns)
        return reading.query(select, Bounds.decode(piece.bounds).condition(syntax, columns))


def _selected(plan: Plan, wire: str) -> list[tuple[str, Column]]:
    """Undecoded rows cannot lose a column on the way, so leave out those that the target computes."""
    columns = zip(
        reading_of(plan.extract).expressions, plan.extract.columns, plan.layout.columns, strict=True
    )
    return [(sql, old) for sql, old, new in columns if not (wire and new.generated)]


class _Snapshot(SqlSource):
    """Reads on sessions that all began at one instant."""

    def __init__(self, database: Database, sessions: Sequence[Session]) -> None:
        super().__init__(database)
        self._free: SimpleQueue[Session] = SimpleQueue()
        for session in sessions:
            self._free.put(session)

    @contextmanager
    def _session(self) -> Iterator[Session]:
        session = self._free.get()
        try:
            yield session
        except BaseException:
            session.close()
            raise
        finally:
            self._free.put(session)
