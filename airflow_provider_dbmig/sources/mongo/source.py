"""A MongoDB server as a source: its databases are schemas, and its collections tables."""

from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache, partial
from typing import NoReturn

from bson import json_util

from ...model.address import Address
from ...model.comparison import Comparison
from ...model.cursors import Cursor, Window
from ...model.errors import Cancelled, DbmigError, StalePlan, blamed_on
from ...model.increments import GONE, Increment, Sight
from ...model.options import TableSpec
from ...model.plans import Extract, Plan, Slice, Slicing
from ...model.protocols import Batch, Recall
from ...model.results import Listed, Listing
from ...model.servers import ConnectedServer, ServerIdentity
from ...model.tables import Column, Name, Serial
from ...model.types import Kind, Type
from . import catalog, cursors, slicing
from .client import Server
from .describe import describe
from .documents import Document
from .reading import Reading, reading_of
from .rows import Rows
from .scan import scan
from .side import MongoSide
from .slicing import Bounds


class MongoSource:
    forks = True  # `close` drops the client, and each process makes its own

    def __init__(self, address: Address, recall: Recall) -> None:
        self._server, self._recall = Server(address), recall

    def schemas(self) -> list[str]:
        return catalog.databases(self._server)

    def default_schema(self) -> str | None:
        return self._server.database

    def names(self, schema: str | None) -> dict[str, bool]:
        found = catalog.collections(self._server, self._database(schema))
        return {n: kind != "view" and not n.startswith("system.") for n, kind in found.items()}

    def fits(self, name: str, glob: str) -> bool:
        return name == glob or fnmatchcase(name, glob)

    def describe(self, specs: Sequence[TableSpec]) -> list[Extract]:
        extracts, kinds = [], cache(partial(catalog.collections, self._server))
        for spec in specs:
            with blamed_on(spec.table):
                _refuse_sql_options(spec)
                name = Name(self._database(spec.source_schema), spec.table)
                facts = catalog.facts(self._server, name, kinds(name.schema).get(name.table))
                recalled = self._recall(replace(spec, source_schema=name.schema))
                extracts.append(describe(self._server, spec, name, facts, recalled))
        return extracts

    def listing(self, schema: str | None) -> Listing:
        schemas, lone, listed = self.schemas(), schema or self._server.database, []
        for database in [lone] if lone else schemas:
            for name, kind in sorted(catalog.collections(self._server, database).items()):
                if name.startswith("system."):
                    continue
                stored = kind == "collection"
                rows = catalog.estimate(self._server, Name(database, name)) if stored else 0
                shown = "view" if kind == "view" else "table"
                listed.append(Listed(database, name, shown, rows, ("_id",) * stored))
        return Listing((), tuple(schemas), tuple(listed))

    def others(self, schema: str | None) -> list[str]:
        found = catalog.collections(self._server, self._database(schema))
        return [f"view {name}" for name, kind in sorted(found.items()) if kind == "view"]

    def serials(self, schema: str) -> list[Serial]:
        return []

    def reads(self, extract: Extract, tables: Collection[Name], server: int) -> Name | None:
        return None  # it is never a target

    def side(self, extract: Extract, comparison: Comparison) -> MongoSide:
        reading = reading_of(extract)
        return MongoSide(partial(scan, self._server, extract, reading, Bounds()), comparison)

    def has_rows(self, extract: Extract, cursor: Cursor | None = None, below: str = "") -> bool:
        reading = reading_of(extract)
        test = cursors.within(reading.cursor, Window(upper=below)) if cursor else {}
        return bool(self._count(reading, reading.filter(test, deleted_too=bool(cursor)), limit=1))

    def observe(self, tables: Sequence[tuple[Extract, Cursor]]) -> list[Sight]:
        sights = []
        for extract, cursor in tables:
            with blamed_on(extract.label):
                sights.append(cursors.observe(self._server, reading_of(extract), cursor))
        return sights

    def narrow(self, extract: Extract, increment: Increment) -> Extract:
        reading, cursor = reading_of(extract), increment.cursor
        if cursor is None or (increment.whole and not increment.window.bounded):
            return extract
        columns, rows, notes = extract.columns, extract.rows, extract.notes
        unstamped = reading.filter({extract.cursor_sql: None}, deleted_too=True)
        if increment.mode == "window" and self._count(reading, unstamped, limit=1):
            notes += (f"rows whose {cursor.name} is NULL are in no window, and are not copied",)
        if reading.deleted and increment.mode == "sync" and not increment.whole:
            reading = replace(reading, tombstones=True)
            columns += (Column(GONE, Type(Kind.INTEGER, 32)),)
        if window := cursors.within(reading.cursor, increment.window):
            text = json_util.dumps(window, json_options=json_util.CANONICAL_JSON_OPTIONS)
            reading = replace(reading, window=text)
            if reading.cursor_index:
                rows = self._count(reading, reading.filter())
        size = rows * extract.size // max(extract.rows, 1)
        detail = reading.encode()
        return replace(extract, columns=columns, detail=detail, notes=notes, rows=rows, size=size)

    def slice(self, extract: Extract, spec: TableSpec, count: int) -> Slicing:
        return slicing.cut(self._server, reading_of(extract), spec, extract.rows, count)

    def explain(self, plan: Plan, piece: Slice) -> str:
        reading, bounds = reading_of(plan.extract), Bounds.of(piece)
        calls = {"find": reading.filter(), **bounds.options()}
        hint = reading.cursor_index if bounds.by_cursor else reading.hint
        text = "".join(f".{name}({json_util.dumps(value)})" for name, value in calls.items())
        return f"{reading.name}{text}" + (f'.hint("{hint}")' if isinstance(hint, str) else "")

    @contextmanager
    def read(self, plan: Plan, piece: Slice, wire: str) -> Iterator[Iterator[Batch]]:
        reading = reading_of(plan.extract)

        def differing(rows: Rows) -> list[bool]:
            side = self.side(plan.extract, Comparison.mirroring(plan))
            return list(map(set(piece.buckets or ()).__contains__, side.buckets(rows)))

        def batches() -> Generator[Batch]:
            with closing(scan(self._server, plan.extract, reading, Bounds.of(piece))) as found:
                for rows in found:
                    yield rows.batch(reading, None if piece.buckets is None else differing(rows))
            # One that is not there reads as empty.
            if reading.name.table not in self.names(reading.name.schema):
                raise StalePlan("the collection was dropped or renamed after planning")

        with closing(batches()) as stream:
            yield stream
            if next(stream, None) is not None:
                raise Cancelled

    def snapshot(self, plans: Sequence[Plan], streams: int) -> NoReturn:
        raise StalePlan("consistent does not apply to MongoDB, whose snapshots last only minutes")

    def servers(self) -> list[ConnectedServer]:
        with self._server.client() as client:
            hello = client.admin.command("hello")
        # Each member of a replica set lists them all, so two that share one are of the same set.
        members = tuple(f"{hello['setName']} {host}" for host in sorted(hello.get("hosts", ())))
        identity = ServerIdentity(
            address=self._server.label,
            instance_id=f"mongodb {hello['topologyVersion']['processId']}",
            member_ids=members,
            upstream_ids=members,
        )
        return [ConnectedServer(identity)]

    def cancel(self) -> None:
        self._server.cancel()

    def close(self) -> None:
        self._server.close()

    def _database(self, given: str | None) -> str:
        if (database := given or self._server.database) is None:
            raise DbmigError("source: name a database in the URL, or give source_schema")
        return database

    def _count(self, reading: Reading, test: Document, **options: int) -> int:
        with self._server.collection(reading.name) as collection:
            return collection.count_documents(test, None, self._server.tag, **options)


def _refuse_sql_options(spec: TableSpec) -> None:
    if spec.query:
        raise DbmigError("query does not apply to MongoDB; use where, or name a view")
    if tuple(spec.split_by or ("_id",)) != ("_id",):
        raise DbmigError("split_by does not apply to MongoDB, which is always sliced by _id")
    if spec.slicing not in (None, "auto", "quantile"):
        raise DbmigError(f"slicing {spec.slicing} does not apply to MongoDB; use auto or quantile")
