"""SQLite's rows into Arrow."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from ...model.cells import Array, as_text, batch_of, plain_digits
from ...model.errors import StalePlan
from ...model.tables import Column
from ...model.types import Kind
from .hashing import spelt

_ARROW = {int: pa.int64(), float: pa.float64(), bytes: pa.binary()}
_STORED_AS: dict[Kind, set[type]] = {
    Kind.BOOLEAN: {int},
    Kind.INTEGER: {int},
    Kind.FLOAT: {int, float},
    Kind.DECIMAL: {int, float},
    Kind.TEXT: {int, float, bytes},
    Kind.BINARY: {int, float, bytes},
}


def to_arrow(rows: list[tuple[Any, ...]], columns: Sequence[Column]) -> Any:
    """Text arrives as bytes, and each row ends with its size."""
    return batch_of(
        [_column(*pair) for pair in zip(zip(*rows, strict=True), columns, strict=False)]
    )


def _column(values: tuple[Any, ...], column: Column) -> Array:
    kind = column.type.kind
    classes = set(map(type, values)) - {type(None)}
    if not classes <= _STORED_AS.get(kind, {bytes}):
        raise StalePlan(f"column {column.name} gained a value of another type since it was planned")
    if len(classes) > 1 or (column.type.mixed and float in classes):
        values = tuple(v if v is None or type(v) is bytes else spelt(v).encode() for v in values)
        classes = {bytes}
    cells = pa.array(values, _ARROW[classes.pop() if classes else bytes])
    if kind is Kind.BINARY:
        return as_text(cells).view(pa.binary())
    if kind is Kind.DECIMAL:
        return plain_digits(cells)
    return as_text(cells) if kind is Kind.TEXT or cells.type == pa.binary() else cells
