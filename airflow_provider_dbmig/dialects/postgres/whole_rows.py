"""COPY's binary rows as cells, so that they can be sorted into shards without being decoded."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ...model.cells import Array, batch_of, contents
from ...model.protocols import BATCH_BYTES, Batch
from ...model.types import Kind, Type
from ..streams import Emit

HEADER, TRAILER = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"


class Gatherer:
    """A file for the driver, which writes one row at a time."""

    def __init__(self, emit: Emit) -> None:
        self._emit, self._rows, self._size = emit, list[bytes](), 0

    def write(self, row: bytes) -> None:
        self._rows.append(row)
        self._size += len(row)
        if self._size > BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        rows, size, self._rows, self._size = self._rows, self._size, [], 0
        if rows:
            # No row begins like either, as it begins with its number of columns.
            rows[0] = rows[0].removeprefix(HEADER)
            rows = rows[:-1] if rows[-1] == TRAILER else rows
            self._emit(Batch(batch_of([pa.array(rows, pa.binary())]), len(rows), size))


def framed(batches: Iterable[Batch]) -> Iterator[Any]:
    yield HEADER
    yield from (contents(batch.data.column(0))[0] for batch in batches)
    yield TRAILER


def field(rows: Array, place: int, of: Type) -> Array:
    """One integer, text or binary column of the rows."""
    data, starts = contents(rows)

    def numbers(at: Any, size: int) -> Any:
        every = np.ndarray(max(len(data) - size + 1, 0), f">i{size}", data, strides=1)
        return every[at].astype(np.int64)

    at = starts[:-1] + 2
    for _ in range(place):
        at = at + 4 + np.maximum(numbers(at, 4), 0)
    sizes, at = numbers(at, 4), at + 4
    if of.kind is Kind.INTEGER:
        if (sizes < 0).all():  # the rows may then be shorter than one number
            return pa.nulls(len(sizes), pa.int64())
        return pa.array(numbers(at * (sizes > 0), (of.size or 64) // 8), mask=sizes < 0)
    # Cells that are in turn a value, and all up to the next.
    ends = np.column_stack([at, at + np.maximum(sizes, 0)]).ravel().astype(np.int32)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(data)]
    both = pa.Array.from_buffers(pa.binary(), max(len(ends) - 1, 0), buffers)
    values = both.take(pa.array(np.arange(0, len(ends), 2), mask=sizes < 0))
    return values if of.kind is Kind.BINARY else values.view(pa.string())
