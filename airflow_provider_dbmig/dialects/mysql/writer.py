"""Arrow into MySQL: LOAD DATA where the server allows it, and multi-row INSERT elsewhere."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...model.cells import Array, as_float, as_text, contents, is_text, to_hex
from ...model.errors import BadValue
from ...model.protocols import Batch
from ...model.tables import Column
from ...model.types import Kind
from ..session import Session
from ..tsv import ESCAPES, lines, replace_all
from .load import check_warnings, load, wrapping
from .syntax import SYNTAX

_QUOTING = (("\\", "\\\\"), ("'", "''"))
_STATEMENT = 1 << 20


def write(session: Session, table: str, columns: Sequence[Column], batches: Iterable[Batch]) -> int:
    if not session.bulk:
        return _insert(session, table, columns, batches)
    return load(session, table, columns, (lines(_texts(b.data, columns, ESCAPES)) for b in batches))


def _insert(
    session: Session, table: str, columns: Sequence[Column], batches: Iterable[Batch]
) -> int:
    head = f"INSERT INTO {table} ({SYNTAX.quote_all(c.name for c in columns)}) VALUES ".encode()
    room = session.settings["max_allowed_packet"] - len(head) - 16
    stored = 0
    for batch in batches:
        data, starts = contents(_tuples(batch.data, columns))
        first = 0
        while first < batch.rows:
            fitting = np.searchsorted(starts, starts[first] + min(room, _STATEMENT), "right") - 1
            last = max(int(fitting), first + 1)
            if starts[last] - starts[first] > room:
                raise BadValue("a row larger than the server's max_allowed_packet")
            with session.errors():
                stored += session.connection.query(head + data[starts[first] : starts[last] - 1])
            check_warnings(session, session.connection._result.warning_count)
            first = last
    return stored


def _tuples(batch: Any, columns: Sequence[Column]) -> Array:
    literals = []
    for cells, column in zip(_texts(batch, columns, _QUOTING), columns, strict=True):
        before, after = wrapping(column.type)
        quoted = pc.binary_join_element_wise(before + "'", cells, "'" + after, "")
        literals.append(quoted.fill_null("NULL"))
    return pc.binary_join_element_wise("(", pc.binary_join_element_wise(*literals, ","), "),", "")


def _texts(
    batch: Any, columns: Sequence[Column], escapes: Sequence[tuple[str, str]]
) -> list[Array]:
    texts = []
    for cells, column in zip(batch.columns, columns, strict=True):
        if column.type.kind is Kind.BINARY:
            cells = to_hex(cells)
        elif column.type.kind is Kind.FLOAT and column.type.size == 32:
            # The server parses a double and rounds again, so hand it the float's exact value.
            cells = as_float(cells, column.type).cast(pa.float64())
        elif is_text(cells):
            cells = replace_all(cells, escapes)
        texts.append(as_text(cells))
    return texts
