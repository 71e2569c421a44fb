"""The claim that locks rows and skips those that are locked."""

from collections.abc import Sequence
from functools import cached_property

from ..dialects.session import Lock, Session
from ..model.errors import DbmigError, TransientError
from ..model.plans import Layout
from ..model.tables import Column, Name
from ..model.types import Kind
from ..sql.keys import Key
from ..sql.own_tables import refuse_subscribed_schema
from .batches import Batch
from .book import COUNTERS, key_in, written
from .claim import Begin, Claim, Status
from .table import Rows


class SkipLocked(Claim):
    """A batch is noted apart from its transaction, but only to learn what a dead worker had."""

    locks = True
    _reached: Key | None = None
    _waits = False  # on the last pass, as a row that is locked is not yet done

    @property
    def remembers(self) -> bool:
        return self.options.ending == "record"

    def prepare(self) -> None:
        database, table = self.book.database, self.table
        lacks = f"this {database.dialect.name} cannot skip locked rows; use claim status or counter"
        if not database.syntax.skip_locked:
            raise DbmigError(lacks)
        if self.remembers:
            self._create_record()
        self.start_counters(lambda: [((), "")])
        self.rewind()
        with self.book.transaction() as session:  # proves the grants, and the values
            table.syntax.lock_rows(session, table.reading.relation, "1", "1 = 0", "", 1, skip=False)
            try:
                table.syntax.lock_rows(
                    session, table.reading.relation, "1", "1 = 0", "", 1, skip=True
                )
            except TransientError:
                raise
            except DbmigError:
                raise DbmigError(lacks) from None
            if self.options.ending == "mark":
                self._status.probe(session, self._status.new)
                self._status.probe(session, self._status.done)
            elif self.options.ending == "delete":
                session.run(f"DELETE FROM {table.reading.relation} WHERE 1 = 0")

    def take(self, begin: Begin, most: int) -> Batch | None:
        session, table, book, where = begin(), self.table, self.book, self.table.reading.where
        if not self._waits:  # a hint, which saves passing over all that the others have done
            [(hint,)] = book.select(session, COUNTERS, "reached") or [("null",)]
            self._reached = key_in(hint)
        while locked := self._lock(
            session, most, not self._waits, where, table.past(self._reached)
        ):
            # Anew, since whoever had them before may have finished them while we looked.
            keys = table.keys(session, table.among(locked), self._pending(), most=most)
            self._reached = locked[-1]
            shunned = self.batches.aside(session) | self.batches.suspects(session)
            if keys := [key for key in keys if key not in shunned]:
                with book.transaction() as apart:
                    book.update(apart, COUNTERS, "reached = ?", "", written(self._reached))
                    return self.batches.open(apart, keys)
            session.commit()
            session.begin_for_user()
        return None

    def read(self, begin: Begin, batch: Batch) -> Rows:
        session, among = begin(), self.table.among(batch.keys)
        if batch.fresh:
            return self.table.rows(session, among)
        locked = self._lock(session, len(batch.keys), False, among)  # under whichever filter
        if not locked:
            return Rows([], None)
        rows = self.table.rows(session, self.table.among(locked), self._pending())
        return rows.without(self.batches.aside(session)) if rows else rows

    def look_again(self) -> None:
        self._reached, self._waits = None, True

    def finish(self, session: Session, done: Sequence[Key], undone: Sequence[Key]) -> None:
        if not done:
            return
        table = self.table
        rows = f"FROM {table.reading.relation} WHERE {table.among(done)}"
        if self.options.ending == "mark":
            self._status.move(session, done, self._status.new, self._status.done)
        elif self.options.ending == "delete":
            session.run(f"DELETE {rows}")
        else:
            record = table.syntax.table(self._record)
            session.run(f"INSERT INTO {record} SELECT {', '.join(table.names)} {rows}")

    def forget(self) -> None:
        with self.book.transaction() as session:
            if self.book.database.dialect.catalog.tables(session, [self._record]):
                for statement in self.table.syntax.drop_tables(
                    [self.table.syntax.table(self._record)]
                ):
                    session.run(statement)

    @cached_property
    def _status(self) -> Status:
        return Status(self.table, self.options)

    @property
    def _record(self) -> Name:
        return Name(self.book.schema, f"_dbmig_done_{self.book.job}")

    def _create_record(self) -> None:
        database, dialect = self.book.database, self.book.database.dialect
        columns = tuple(Column(column.name, column.type, False) for column in self.table.key)
        layout = Layout(self._record, columns, tuple(column.name for column in columns))
        with database.writing([Lock("_dbmig")] * dialect.named_locks) as session:
            if not dialect.catalog.tables(session, [self._record]):
                refuse_subscribed_schema(database, session, self._record.schema)
                session.run(dialect.ddl.create_table(layout, again=True))
                for statement in dialect.ddl.finish_table(self._record, layout):
                    session.run(statement)

    def _pending(self) -> str:
        table, syntax = self.table, self.table.syntax
        if self.options.ending == "mark":
            return self._status.has(self._status.new)
        if self.options.ending == "delete" or table.reading.name is None:
            return ""
        own = syntax.table(table.reading.name)
        same = " AND ".join(f"dbmig_done.{name} = {own}.{name}" for name in table.names)
        # As an anti-join, servers would go through all of the record for each batch.
        return f"(SELECT count(*) FROM {syntax.table(self._record)} dbmig_done WHERE {same}) = 0"

    def _lock(self, session: Session, most: int, skip: bool, *tests: str) -> list[Key]:
        table, syntax = self.table, self.table.syntax
        pairs = enumerate(zip(table.names, table.key, strict=True))
        select = ", ".join(f"{syntax.bound(name, c.type)} AS dbmig_{n}" for n, (name, c) in pairs)
        where = " AND ".join(filter(None, (*tests, self._pending()))) or "1 = 1"
        with session.in_key_order():
            found = syntax.lock_rows(
                session, table.reading.relation, select, where, table.order, most, skip
            )
        return [tuple(map(_plain, row, table.key, strict=True)) for row in found]


def _plain(value: object, column: Column) -> object:
    """A bound as a part of a key. PostgreSQL prints bytes after a backslash and an x."""
    if column.type.kind is not Kind.BINARY:
        return value
    return value.hex() if isinstance(value, bytes) else str(value)[2:]
