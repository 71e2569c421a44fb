"""Arrow into COPY's formats: binary, which costs the server least, and text for the rest."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pgpq import ArrowToPostgresBinaryEncoder

from ...model.cells import Array, as_float, as_text, batch_of, to_hex
from ...model.protocols import Batch
from ...model.tables import Column
from ...model.types import Kind, Type
from ..tsv import ESCAPES, lines, replace_all
from .whole_rows import HEADER, TRAILER

_CASTS = {
    Kind.BOOLEAN: pa.bool_(),
    Kind.BINARY: pa.binary(),
    Kind.DATE: pa.date32(),
    Kind.TIMESTAMP: pa.timestamp("us"),
}


def encode(columns: Sequence[Column], batches: Iterable[Batch]) -> Iterator[tuple[str, Any]]:
    """Runs of one format each, as (format, pieces). Most tables have just one run."""
    types = [column.type for column in columns]
    encoded = (_encode(batch.data, types) for batch in batches)
    for form, run in groupby(encoded, key=lambda pair: pair[0]):
        yield form, _framed(form, (piece for _, pieces in run for piece in pieces))


def _framed(form: str, pieces: Iterable[Any]) -> Iterator[Any]:
    if form == "binary":
        yield HEADER
    yield from pieces
    if form == "binary":
        yield TRAILER


def _encode(batch: Any, types: Sequence[Type]) -> tuple[str, Any]:
    pairs = list(zip(batch.columns, types, strict=True))
    try:
        typed = batch_of([_typed(cells, of) for cells, of in pairs])
    except pa.ArrowInvalid, pa.ArrowNotImplementedError, NotImplementedError:
        return "text", [lines([_text(cells, of) for cells, of in pairs])]
    encoder = ArrowToPostgresBinaryEncoder(typed.schema)
    encoder.write_header()
    # The encoder holds small output back until the end, where it adds the trailer.
    return "binary", [encoder.write_batch(typed), encoder.finish()[: -len(TRAILER)]]


def _typed(cells: Array, of: Type) -> Array:
    """The Arrow type that is sent as this column's binary form. Raises if there is none."""
    if of.kind is Kind.TEXT or (of.kind is Kind.JSON and not of.parsed):
        return as_text(cells).view(pa.binary())
    if of.kind is Kind.JSON:
        return pc.binary_join_element_wise("\x01", as_text(cells), "").view(pa.binary())
    if of.kind is Kind.INTEGER and not of.unsigned:
        return cells.cast(f"int{of.size}")
    if of.kind is Kind.FLOAT:
        return as_float(cells, of)
    if of.kind is Kind.DECIMAL and of.enforced and 0 <= (of.scale or 0) <= (of.size or 99) <= 38:
        if cells.type == pa.decimal128(of.size, of.scale):
            return cells
        text = as_text(cells)
        if (pc.max(pc.binary_length(text)).as_py() or 0) <= 38:  # beyond, Arrow overflows silently
            return text.cast(pa.decimal128(of.size, of.scale))
    if of.kind in _CASTS:
        return cells.cast(_CASTS[of.kind])
    raise NotImplementedError


def _text(cells: Array, of: Type) -> Array:
    if of.kind is Kind.BINARY:
        return pc.binary_join_element_wise("\\\\x", to_hex(cells), "")
    return replace_all(as_text(cells), ESCAPES)
