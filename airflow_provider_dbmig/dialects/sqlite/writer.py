"""Arrow into values that SQLite stores as they are."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from ...model.cells import as_float, as_text
from ...model.errors import BadValue
from ...model.tables import Column
from ...model.types import Kind


def to_cells(batch: Any, columns: Sequence[Column]) -> list[Any]:
    """All the batch's values, row after row."""
    cells: list[Any] = [None] * (len(batch) * len(columns))
    for number, (values, column) in enumerate(zip(batch.columns, columns, strict=True)):
        if column.type.kind is Kind.FLOAT:  # SQLite's own parsing can miss the last bit
            values = as_float(values, column.type)
        elif pa.types.is_temporal(values.type):
            values = as_text(values)
        try:
            cells[number :: len(columns)] = values.to_pylist()
        except UnicodeDecodeError:
            raise BadValue("text that is not valid UTF-8", column.name) from None
    return cells
