"""One attempt at a slice: a Parquet file of its own, which counts only once a receipt names it."""

import pickle
import secrets
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ...model.errors import BadValue
from ...model.plans import Plan, Receipt, Reject
from ...model.protocols import Batch
from .folder import Folder
from .ledger import HiveLedger
from .types import arrow_type, to_stage

_GROUP_BYTES = 16 << 20  # the writer keeps a note of every row group until the file is closed


def attempt_of(receipt: Receipt) -> str:
    """The folder of a receipt's file. Hive is never compared, which leaves `buckets` free."""
    return "-".join(map(str, (receipt.slice, *(receipt.buckets or ()))))


@contextmanager
def writing(
    folder: Folder, ledger: HiveLedger, plan: Plan, number: int, token: str
) -> Iterator[ParquetWriter | None]:
    """The ledger is left alone while rows stream, so slices overlap even if it is in SQLite."""
    if not ledger.awaits(plan, number, token):
        yield None
        return
    blank = Receipt(number, 0, 0, 0, 0, buckets=(secrets.randbits(48),))
    with ExitStack() as stack:
        writer = ParquetWriter(folder, plan, blank, stack)
        yield writer
        with ledger.state.writing() as session:
            if ledger.claim(session, plan, number, token):  # else a twin was quicker
                for start, rejects in writer.rejects():
                    ledger.set_aside(session, plan, number, rejects, start)
                ledger.sign(session, plan, writer.receipt, token)


class ParquetWriter:
    def __init__(self, folder: Folder, plan: Plan, blank: Receipt, stack: ExitStack) -> None:
        self.receipt, self._folder = blank, folder
        self._types = [column.type for column in plan.layout.columns]
        self._schema = pa.schema((f"c{n}", arrow_type(of)) for n, of in enumerate(self._types))
        self._held: list[Any] = []
        self._bytes = self._rows = self._rejected = 0
        self._spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._file = folder.create(plan.id, attempt_of(blank))
        stack.callback(_abandon, self._file)
        with folder.errors():
            self._parquet = pq.ParquetWriter(
                self._file, self._schema, version="1.0", write_statistics=False
            )
        stack.callback(_abandon, self._parquet)

    def write(self, batches: Iterable[Batch], wire: str) -> None:
        for batch in batches:
            self.attempt(batch)

    def attempt(self, batch: Batch) -> None:
        try:
            columns = list(map(to_stage, batch.data.columns, self._types, strict=True))
        except pa.ArrowInvalid:  # whose message quotes the value
            raise BadValue("a value that its column's type cannot hold") from None
        self._held.append(pa.record_batch(columns, schema=self._schema))
        self._rows, self._bytes = self._rows + batch.rows, self._bytes + self._held[-1].nbytes
        if self._bytes >= _GROUP_BYTES:
            self._flush()

    def set_aside(self, rejects: Sequence[Reject]) -> None:
        pickle.dump((self._rejected, list(rejects)), self._spool)
        self._rejected += len(rejects)

    def sign(self, receipt: Receipt) -> None:
        if self._rows != receipt.rows:
            raise BadValue(f"{receipt.rows} rows were sent, but {self._rows} were stored")
        self._flush()
        with self._folder.errors():
            self._parquet.close()
            self._file.close()
        self.receipt = replace(receipt, buckets=self.receipt.buckets)

    def rejects(self) -> Iterator[tuple[int, list[Reject]]]:
        """A few at a time, with the number that came before them."""
        self._spool.seek(0)
        with suppress(EOFError):
            while True:
                yield pickle.load(self._spool)

    def _flush(self) -> None:
        if self._bytes:
            with self._folder.errors():
                self._parquet.write_table(pa.Table.from_batches(self._held, self._schema))
        self._held, self._bytes = [], 0


def _abandon(stream: Any) -> None:
    with suppress(Exception):  # which would hide the error that ended the slice
        stream.close()
