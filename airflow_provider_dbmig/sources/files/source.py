"""A file as a source of one table."""

import csv
import threading
from collections.abc import Collection, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import pyarrow as pa
import pyarrow.compute as pc

from ...dialects.streams import Emit, pulled
from ...model.cells import batch_of
from ...model.comparison import Comparison
from ...model.cursors import Cursor
from ...model.deliveries import Delivery
from ...model.errors import (
    Cancelled,
    DbmigError,
    SettingsError,
    StalePlan,
    TransientError,
    blamed_on,
)
from ...model.files import Arrival
from ...model.increments import Increment, Sight
from ...model.options import TableSpec
from ...model.plans import Extract, Plan, Reject, Slice, Slicing
from ...model.protocols import Batch
from ...model.results import Listing
from ...model.tables import Column, Name, Serial
from ...model.types import DATES, NUMBERS, Kind, Type
from ...serialization.digests import hash_values
from ...sql.selection import column_named
from .archives import Package
from .blocks import Block, Record
from .digests import compute_load_digest
from .fields import TEXT
from .quote_checks import check_quotes
from .survey import Matching, Survey, members, survey

_NAME_LENGTH = 255


class FileSource:
    forks = False  # it is one stream

    def __init__(self, package: Package, name: str, arrival: Arrival, matching: Matching) -> None:
        """`name` is what the ledger and the report call it."""
        self._package, self._name, self._arrival, self._matching = package, name, arrival, matching
        self._stopped, self._stamp = threading.Event(), _stamp(package.path)
        self._surveyed: tuple[Survey, str, int] | None = None
        self._content_digest = ""
        self._batch_date: str = arrival.batch_date or date.today().isoformat()
        bad = Path(arrival.bad_file or "")
        if arrival.bad_file and (
            bad.is_dir() or (self._stamp and bad.exists() and bad.samefile(package.path))
        ):
            raise SettingsError("bad_file must be a file, and not the one that is loaded")

    @property
    def surveyed(self) -> tuple[Survey, str, int]:
        """Also its digest and its size."""
        if not self._surveyed:  # cached_property would let one thread survey at a time
            with blamed_on(self._name), ThreadPoolExecutor(1) as pool:
                content_digest = None
                if self._arrival.mode == "append":  # a pass of its own, so on another core
                    content_digest = pool.submit(self._package.compute_content_digest)
                identity = self._package.identity()
                found = survey(self._package, self._matching, self._tick)
                self._content_digest = content_digest.result() if content_digest else ""
                self._surveyed = found, *identity
        return self._surveyed

    def describe(self, specs: Sequence[TableSpec]) -> list[Extract]:
        [spec], (found, content, size), arrival = specs, self.surveyed, self._arrival
        with blamed_on(self._name):
            key = tuple(
                column_named(name, [*found.fields, *self._constants]) for name in spec.key or ()
            )
        columns = [Column(name, field.type) for name, field in found.fields.items()]
        columns += [Column(name, of, nullable=False) for name, (of, _) in self._constants.items()]
        delivery = Delivery(
            self._name,
            compute_load_digest(content, self._package.form, spec),
            arrival.file_date or "",
            adds=arrival.mode == "append",
            scope=tuple((name, value) for name, (_, value) in self._constants.items()),
            batch_date=self._batch_date,
            content_digest=self._content_digest,
            allow_duplicates=arrival.allow_duplicates,
        )
        extract = Extract(self._name, self._name, tuple(columns), key, delivery=delivery)
        if delivery.adds:  # by which two concurrent loads of the same rows notice each other
            rows_digest = hash_values([delivery.content_digest, delivery.batch_date], 32)
            extract = replace(extract, filter=rows_digest)
        return [replace(extract, notes=found.notes, rows=size // found.row_bytes, size=size)]

    @contextmanager
    def read(self, plan: Plan, piece: Slice, wire: str) -> Iterator[Iterator[Batch]]:
        form = self._package.form

        def produce(emit: Emit) -> None:
            for member, places in members(self._package, self._matching):
                with blamed_on(member.name):
                    for block in member.blocks():
                        self._tick()
                        if form.check_structure and not form.widths:
                            check_quotes(block, has_escape=bool(form.escape))
                        emit(self._batch(block, places, bad))

        def batches() -> Generator[Batch]:
            try:
                for batch in pulled(produce, lambda: None):
                    bad.flush()
                    bad.held += batch.rejects
                    yield batch
            except DbmigError as error:
                if _stamp(self._package.path) == self._stamp:
                    raise StalePlan(str(error)) if type(error) is DbmigError else error from None
            if _stamp(self._package.path) != self._stamp:
                raise TransientError("it changed while it was being read")

        with closing(_BadFile(self._arrival.bad_file)) as bad, closing(batches()) as stream:
            yield stream

    def _batch(self, block: Block, places: dict[str, int], bad: _BadFile) -> Batch:
        def reject(record: Record, column: str, reason: str) -> Reject:
            where = f"line {record.line}" + f" of {block.member.name}" * bool(block.member.name)
            return Reject(where, column, reason, block.member.text(record))

        faults, columns = dict[int, tuple[str, str]](), []
        for name, field in self.surveyed[0].fields.items():
            cells, mask = field.read(
                block.columns[places[name]] if block.columns else pa.array([], pa.string())
            )
            columns.append(cells)
            for row in pc.indices_nonzero(mask).to_pylist() if mask is not None else ():
                faults.setdefault(row, (name, field.fault))
        count = len(columns[0])
        columns += [pa.repeat(_value(*constant), count) for constant in self._constants.values()]
        rows, numbers = (
            batch_of(columns),
            [row for row in range(count if faults else 0) if row not in faults],
        )
        found = [(record, "", record.fault) for record in block.unreadable]
        found += [(block.records[row], *fault) for row, fault in faults.items()]

        def blame(row: int, column: str, reason: str) -> Reject:
            bad.held.append(reject(block.records[numbers[row] if faults else row], column, reason))
            return bad.held[-1]

        return Batch(
            rows.take(pa.array(numbers, pa.int64())) if faults else rows,
            count + len(block.unreadable),
            len(block.data),
            [reject(*each) for each in sorted(found, key=lambda each: each[0].line)],
            blame,
        )

    @cached_property
    def _constants(self) -> dict[str, tuple[Type, str]]:
        """The columns that we fill, each with its type and its value as text."""
        arrival, constants = self._arrival, {}
        if name := arrival.batch_column:
            day, column = self._batch_date, self._matching.column(name)
            of = column.type if column else Type(Kind.DATE)
            packed = of.kind in NUMBERS or (of.kind is Kind.TEXT and of.size == 8)
            kind = (
                Type(Kind.DATE)
                if of.kind in DATES
                else Type(Kind.INTEGER, 32)
                if of.kind in NUMBERS
                else TEXT
            )
            constants[column.name if column else name] = (
                kind,
                day.replace("-", "") if packed else day,
            )
        if name := arrival.file_column:
            column = self._matching.column(name)
            constants[column.name if column else name] = (
                replace(TEXT, size=_NAME_LENGTH),
                self._name,
            )
        return constants

    def _tick(self) -> None:
        if self._stopped.is_set():
            raise Cancelled

    def names(self, schema: str | None) -> dict[str, bool]:
        return {self._matching.spec.table: True}

    def schemas(self) -> list[str]:
        return []

    def listing(self, schema: str | None) -> Listing:
        return Listing((), (), ())

    def others(self, schema: str | None) -> list[str]:
        return []

    def serials(self, schema: str) -> list[Serial]:
        return []

    def reads(self, extract: Extract, tables: Collection[Name], server: int) -> Name | None:
        return None

    def explain(self, plan: Plan, piece: Slice) -> str:
        return self._name

    def side(self, extract: Extract, comparison: Comparison) -> NoReturn:
        raise DbmigError("a file cannot be compared with a table")

    def snapshot(self, plans: Sequence[Plan], streams: int) -> nullcontext[tuple[FileSource, int]]:
        return nullcontext((self, 1))  # `read` notices any change

    def fits(self, name: str, glob: str) -> bool:
        return name == glob

    def default_schema(self) -> str | None:
        return ""

    def has_rows(self, extract: Extract, cursor: Cursor | None = None, below: str = "") -> bool:
        return self.surveyed[0].has_rows

    def narrow(self, extract: Extract, increment: Increment) -> Extract:
        return extract

    def slice(self, extract: Extract, spec: TableSpec, count: int) -> Slicing:
        return Slicing("single", "a file is read as one stream", (Slice(rows=extract.rows),))

    def observe(self, tables: Sequence[tuple[Extract, Cursor]]) -> list[Sight]:
        return []

    def servers(self) -> list[Any]:
        return []

    def cancel(self) -> None:
        self._stopped.set()

    def close(self) -> None:
        pass


class _BadFile:
    """Rows that are set aside, in the file's order. There is no such file unless there are some."""

    def __init__(self, path: str | None) -> None:
        self._path, self._stack = path and Path(path), ExitStack()
        self._writer: Any = None
        self.held: list[Reject] = []
        if self._path:
            self._path.unlink(missing_ok=True)

    def flush(self) -> None:
        if self._path and self.held:
            try:
                if self._writer is None:
                    self._path.parent.mkdir(parents=True, exist_ok=True)
                    file = self._path.open("w", encoding="utf-8", newline="", buffering=1)
                    self._writer = csv.writer(self._stack.enter_context(file))
                    self._writer.writerow(["line", "member", "column", "reason", "row"])
                places = ((r.key.removeprefix("line ").partition(" of "), r) for r in self.held)
                rows = [(int(at[0]), at[2], r.column, r.reason, r.content) for at, r in places]
                self._writer.writerows(sorted(rows))
            except OSError as error:
                raise DbmigError(
                    f"bad rows cannot be written to {self._path}: {error.strerror}"
                ) from None
        self.held = []

    def close(self) -> None:
        with self._stack:
            self.flush()


def _value(of: Type, text: str) -> Any:
    return pa.scalar(text).cast(
        {Kind.DATE: pa.date32(), Kind.INTEGER: pa.int64()}.get(of.kind, pa.string())
    )


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None
