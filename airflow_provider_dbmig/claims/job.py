"""One table, what is done with its rows, and where that is noted. Plans a run and reports on it."""

import threading
import time
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from ..engine.choose import choose
from ..model.errors import BadValue, DbmigError, blamed_on
from ..model.functions import name_of
from ..model.options import Settings
from ..model.processing import Processed, Processing
from ..model.values import seconds
from ..sql.database import Database
from ..sql.source import SqlSource
from ..sql.target import SqlTarget
from . import effects
from .batches import NOBODY, Batches
from .book import BATCHES, COUNTERS, DELIVERED, HANDED, JOBS, SET_ASIDE, WORKERS, Book, keys_in
from .claim import Claim
from .counters import ByStatus, Counter, Slices
from .locks import SkipLocked
from .settings import (
    RESTART_WARNING,
    SETTINGS_FORMAT,
    JobSettings,
    check_settings,
    record_source_server,
)
from .table import Table

_CLAIMS: dict[str, type[Claim]] = {
    "slices": Slices,
    "counter": Counter,
    "status": ByStatus,
    "skip_locked": SkipLocked,
}
_KEPT_SECONDS = 7 * 24 * 3600  # of a worker's line


@dataclass(frozen=True)
class RowJob:
    options: Processing
    run: str
    source: Database  # only read
    home: Database  # keeps the progress
    target: Database | None  # where the effects go, if they go through us; it may be `home`
    stopped: threading.Event = field(default_factory=threading.Event)

    @cached_property
    def table(self) -> Table:
        source, spec = SqlSource(self.source), self.options.spec
        specs = choose(source, Settings(tables=(spec,)))
        if len(specs) > 1 or specs[0].members:
            raise DbmigError(f"{spec.table} matches several tables; name one")
        # As for a sync, a unique key will do where there is no primary one.
        [extract] = source.describe([replace(specs[0], mode="sync")])
        with blamed_on(extract.label):
            return Table(self.source, extract)

    @cached_property
    def book(self) -> Book:
        table, given = self.table, self.options.work_schema
        own = table.reading.name and self.options.claim != "slices" and table.reading.name.schema
        return Book(self.home, self.home.schema(given or own or None), self._name)

    @cached_property
    def receipts(self) -> Book | None:
        if self.target is None or self.target is self.home:
            return None
        return Book(self.target, self.target.schema(self.options.work_schema), self._name)

    @cached_property
    def effect(self) -> effects.Effect:
        return self._effect(create=False)

    def claim(self, token: str = NOBODY, worker: int = 0) -> Claim:
        batches = Batches(self.book, self.run, seconds(self.options.lease), token)
        return _CLAIMS[self.options.claim](self.table, self.book, batches, self.options, worker)

    def plan(self) -> None:
        table, book, claim = self.table, self.book, self.claim()
        with blamed_on(table.extract.label):
            table.check_key(self.options.spec)
            self._refuse_loose_tables()
            for each in filter(None, (book, self.receipts)):
                each.create()
            if self.options.restart:
                self._restart(claim)
            self._enter(claim)
            self._check_source_server()
            claim.prepare()
        self.__dict__["effect"] = self._effect(create=True)
        with book.transaction() as session:
            old = self.home.dialect.activity.clock(session) - _KEPT_SECONDS
            book.delete(session, WORKERS, "beat < ? AND run <> ?", old, self.run)
            if self.options.retry_set_aside:
                keys, most = [*claim.batches.aside(session)], self.options.batch_rows
                book.delete(session, SET_ASIDE)
                # The other claims find them in the table.
                for start in range(0, len(keys) * (not (claim.locks or claim.shows_taken)), most):
                    claim.batches.open(session, keys[start : start + most])

    def progress(self) -> tuple[int, int]:
        """Rows that this run has handled, and has set aside."""
        with self.home.reading() as session:
            count = partial(self.book.select, session)
            [(rows,)] = count(WORKERS, "sum(row_count)", "run = ?", self.run)
            [(aside,)] = count(SET_ASIDE, "count(*)", "run = ?", self.run)
        return int(rows or 0), int(aside)

    def report(self, started: float) -> Processed:
        (rows, failed), label = self.progress(), self.table.extract.label
        with self.home.reading() as session:
            [(aside,)] = self.book.select(session, SET_ASIDE, "count(*)")
        notes = []
        if not (rows or failed) and self.claim().remembers:
            notes.append(
                f"no row is new to this job; a new name handles every row again; {RESTART_WARNING}"
            )
        took = time.time() - started
        return Processed(label, self._name, self.options.claim, rows, int(aside), took, (*notes,))

    def cancel(self) -> None:
        """From any thread. The worker still puts its rows back."""
        self.stopped.set()
        for database in self._databases:
            database.interrupt()

    def close(self) -> None:
        for database in self._databases:
            database.close()

    @property
    def forks(self) -> bool:
        return all(database.forks for database in self._databases)

    @property
    def _databases(self) -> list[Database]:
        return [*filter(None, (self.source, self.home, self.target))]

    @property
    def _name(self) -> str:
        """The job's stored rows are found by a digest of this text, so it must not change."""
        options = self.options
        states = ", ".join(map(str, options.status_values))
        by = f" by {options.status_column} ({states})" * bool(options.status_column)
        return options.spec.name or self.table.extract.origin + by

    def _effect(self, create: bool) -> effects.Effect:
        extract = self.table.extract
        if self.options.handler or self.target is None:
            return effects.handling(self.options, extract)
        target = SqlTarget(self.target, None)
        options = replace(self.options, spec=replace(self.options.spec, table=self._table_name))
        layout = effects.target_layout(target, options, extract, create)
        source_server, target_server = self.source.identify_server(), self.target.identify_server()
        if source_server.is_same_database(target_server) or source_server.is_replica_of(
            target_server
        ):
            if SqlSource(self.source).reads(extract, [layout.table], 0):
                raise DbmigError("a table is never copied onto itself; give a target_table")
        return effects.writing(target, extract, layout)

    @property
    def _table_name(self) -> str:
        return self.table.reading.name.table if self.table.reading.name else ""

    def _refuse_loose_tables(self) -> None:
        options = self.options
        if options.claim in ("status", "skip_locked") and not self.table.reading.snapshots:
            raise DbmigError(
                f"claim {options.claim} needs a table with transactions, such as InnoDB's"
            )

    def _enter(self, claim: Claim) -> None:
        """What one job has noted must not be read as another's."""
        book, settings = self.book, self._build_settings(claim)
        try:
            with book.transaction() as session:
                found = book.select(session, JOBS, "document")
                if not found:
                    book.insert(session, JOBS, (book.name, SETTINGS_FORMAT.encode(settings)))
                    return
        except BadValue:  # another run was quicker
            self._enter(claim)
            return
        check_settings(book.name, found[0][0], settings)

    def _check_source_server(self) -> None:
        """Progress that is kept in the source moves with it."""
        server = self.source.identify_server().identity
        if self.options.claim != "slices" or (server.is_file and self.options.spec.name):
            return
        with self.book.transaction() as session:
            for (document,) in self.book.select(session, JOBS, "document"):
                moved = self.options.source_moved
                document = record_source_server(self.book.name, document, server, moved)
                self.book.update(session, JOBS, "document = ?", "", document)

    def _build_settings(self, claim: Claim) -> JobSettings:
        options, spec = self.options, self.options.spec
        settings = JobSettings(
            claim=options.claim,
            when_done=options.ending,
            key_columns=tuple(column.name for column in self.table.key),
            status_column=options.status_column,
            status_values=tuple(options.status_values),
        )
        if spec.name or not claim.remembers:
            return settings
        if self.receipts:
            settings = replace(settings, target_database=self.receipts.database.address.label)
        if options.handler:
            return replace(settings, handler=name_of(options.handler))
        table = ".".join(filter(None, (spec.target_schema, spec.target_table or self._table_name)))
        return replace(settings, target_table=table)

    def _restart(self, claim: Claim) -> None:
        book = self.book
        with book.transaction() as session:
            book.delete(session, COUNTERS)  # which waits for those who are taking rows
            for batch, keys in book.select(session, BATCHES, "id, row_keys"):
                if book.delete(session, BATCHES, "id = ?", batch):
                    claim.finish(session, [], keys_in(keys))
            for table in (HANDED, SET_ASIDE, JOBS):
                book.delete(session, table)
        claim.forget()
        if self.receipts:
            with self.receipts.transaction() as session:
                self.receipts.delete(session, DELIVERED)
