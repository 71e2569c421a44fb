"""Rows of MySQL's binary protocol into Arrow, a whole column at a time."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pymysql.constants import FIELD_TYPE, FLAG

from ...model.cells import Array, batch_of
from ...model.tables import Column
from ...model.types import Kind

SLACK = 16  # bytes that must follow the last row, as reads of a fixed width may run past it

_NUMBERS = {
    FIELD_TYPE.TINY: "i1",
    FIELD_TYPE.SHORT: "i2",
    FIELD_TYPE.YEAR: "i2",
    FIELD_TYPE.INT24: "i4",
    FIELD_TYPE.LONG: "i4",
    FIELD_TYPE.LONGLONG: "i8",
    FIELD_TYPE.FLOAT: "f4",
    FIELD_TYPE.DOUBLE: "f8",
}
_DATES = (FIELD_TYPE.DATE, FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP)


def decode(
    data: memoryview, starts: list[int], fields: Sequence[Any], columns: Sequence[Column]
) -> Any:
    rows = _Rows(data, starts, len(fields))
    decoded = []
    for number, (field, column) in enumerate(zip(fields, columns, strict=True)):
        rows.turn_to(number)
        if form := _NUMBERS.get(field.type_code):
            decoded.append(
                rows.numbers(form.replace("i", "u") if field.flags & FLAG.UNSIGNED else form)
            )
        elif field.type_code in _DATES:
            decoded.append(rows.dates(field.type_code != FIELD_TYPE.DATE))
        else:
            decoded.append(rows.strings(column.type.kind is Kind.BINARY))
    return batch_of(decoded)


class _Rows:
    """Keeps a position in every row, and moves them all past one column at each step."""

    def __init__(self, data: memoryview, starts: list[int], width: int) -> None:
        self._data, self._count = data, len(starts)
        self._bytes = np.frombuffer(data, np.uint8)
        # After the packet header and a zero comes a bitmap of NULLs whose first two bits are idle.
        bitmap = np.fromiter(starts, np.intp, len(starts)) + 5
        self._nulls = [self._bytes.take(bitmap + byte) for byte in range((width + 9) // 8)]
        self._at = bitmap + len(self._nulls)
        self._even = pa.py_buffer(np.arange(0, 2 * self._count, 2, dtype=np.int32))
        self._present: Any = None

    def turn_to(self, column: int) -> None:
        nulls = self._nulls[(column + 2) // 8] & (1 << (column + 2) % 8)
        self._present = nulls == 0 if nulls.any() else None

    def numbers(self, form: str) -> Array:
        values = self._read(form, self._at)
        self._advance(values.itemsize)
        return self._array(pa.from_numpy_dtype(values.dtype), values)

    def strings(self, binary: bool) -> Array:
        lengths = self._lengths()
        starts = self._at + (1 if self._present is None else self._present)
        if lengths.max() > 250:  # then the length is in the next 2, 3 or 8 bytes
            long = np.flatnonzero(lengths > 250)
            width = np.array([2, 3, 8])[lengths[long] - 252]
            lengths[long] = self._read("u4", starts[long]) & ((1 << 8 * np.minimum(width, 4)) - 1)
            starts[long] += width
        self._at = starts + lengths
        # View the buffer as cells that alternate with the gaps between them, and copy the cells.
        offsets = np.empty(2 * self._count, np.int32)
        offsets[::2], offsets[1::2] = starts, self._at
        if offsets[-1] > len(self._data) or (offsets[1:-1:2] > offsets[2::2]).any():
            raise ConnectionError("a row overran its packet")
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self._data)]
        kind = pa.binary() if binary else pa.string()
        woven = pa.Array.from_buffers(kind, 2 * self._count - 1, buffers)
        return pc.take(woven, self._array(pa.int32(), self._even), boundscheck=False)

    def dates(self, timed: bool) -> Array:
        """Each is a length of 0, 4, 7 or 11, then as many bytes: the parts left out are zero."""
        lengths, at = self._lengths(), self._at + 1
        date = self._read("u4", at) * (lengths > 0)
        year, month, day = date & 0xFFFF, date >> 16 & 0xFF, date >> 24
        first_days, month_lengths = _calendar()
        slot = year * 13 + month
        odd = day - 1 >= month_lengths.take(slot, mode="clip")  # day 0 wraps around
        days = first_days.take(slot, mode="clip") + day.astype(np.int32)
        parts = [year, month, day]
        if timed:
            clock = self._read("u4", at + 4) * (lengths > 4)
            hour, minute, second = clock & 0xFF, clock >> 8 & 0xFF, clock >> 16 & 0xFF
            micros = self._read("u4", at + 7) * (lengths > 7)
            seconds = days * np.int64(86400) + (hour * 3600 + minute * 60 + second)
            cells = self._array(pa.timestamp("us"), seconds * 1_000_000 + micros)
            parts += [hour, minute, second, micros]
        else:
            cells = self._array(pa.date32(), days)
        self._advance(lengths + 1)
        if self._present is not None:
            odd &= self._present
        if not odd.any():
            return cells
        form = "%04d-%02d-%02d" + " %02d:%02d:%02d.%06d" * timed
        spelt = [form % row for row in zip(*(part[odd].tolist() for part in parts), strict=True)]
        return pc.replace_with_mask(cells.cast(pa.string()), pa.array(odd), pa.array(spelt))

    def _lengths(self) -> Any:
        lengths = self._bytes.take(self._at).astype(np.intp)
        return lengths if self._present is None else lengths * self._present

    def _read(self, form: str, at: Any) -> Any:
        count = len(self._data) - np.dtype(form).itemsize + 1
        return np.ndarray(count, "<" + form, self._data, strides=(1,))[at]

    def _advance(self, by: Any) -> None:
        self._at = self._at + (by if self._present is None else by * self._present)

    def _array(self, kind: Any, values: Any) -> Array:
        valid = None
        if self._present is not None:
            valid = pa.py_buffer(np.packbits(self._present, bitorder="little"))
        return pa.Array.from_buffers(kind, self._count, [valid, pa.py_buffer(values)])


@cache
def _calendar() -> tuple[Any, Any]:
    """By year * 13 + month: the day before the month's first, and its length (0 if it is none)."""
    months = np.arange("0000-01", "10000-02", dtype="datetime64[M]").astype("datetime64[D]")
    firsts = months.astype(np.int32)
    before, lengths = np.zeros((2, 10000, 13), np.int32)
    before[:, 1:] = firsts[:-1].reshape(-1, 12) - 1
    lengths[1:, 1:] = np.diff(firsts).reshape(-1, 12)[1:]
    return before.ravel(), lengths.ravel()
