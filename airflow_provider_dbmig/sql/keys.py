"""Rows' keys as plain values, and the conditions that find those rows again."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..dialects.syntax import Syntax, Value
from ..model.cells import Array, as_text, to_hex
from ..model.types import Kind, Type

Key = tuple[Any, ...]  # of integers and text, so that JSON can hold it; bytes are in hex
_LISTED = 500  # in one list, which every server takes


def keys_of(columns: Sequence[Array], types: Sequence[Type]) -> list[Key]:
    return list(zip(*map(_values, columns, types, strict=True), strict=True))


def point(key: Key, types: Sequence[Type]) -> tuple[Value, ...]:
    return tuple(map(_literal, key, types, strict=True))


def among(syntax: Syntax, names: Sequence[str], types: Sequence[Type], keys: Sequence[Key]) -> str:
    if [of.kind for of in types] == [Kind.INTEGER]:
        return syntax.among(names[0], (int(value) for (value,) in keys))
    rows = [[*map(syntax.typed, point(key, types), types, strict=True)] for key in keys]
    tests = []
    for some in (rows[start : start + _LISTED] for start in range(0, len(rows), _LISTED)):
        if len(names) == 1:
            tests.append(f"{names[0]} IN ({', '.join(value for (value,) in some)})")
            continue
        # By all but the last column, which makes for fewer and better lookups.
        groups: dict[str, list[str]] = {}
        for row in some:
            lead = " AND ".join(map(" = ".join, zip(names[:-1], row, strict=False)))
            groups.setdefault(lead, []).append(row[-1])
        ways = (f"{lead} AND {names[-1]} IN ({', '.join(last)})" for lead, last in groups.items())
        tests.append(f"({' OR '.join(ways)})")
    return f"({' OR '.join(tests)})"


def _literal(value: Value, of: Type) -> Value:
    if not isinstance(value, str):
        return value
    if of.kind in (Kind.INTEGER, Kind.DECIMAL) and (number := Decimal(value)).is_finite():
        return number  # MySQL would compare text as a float
    return bytes.fromhex(value) if of.kind is Kind.BINARY else value


def _values(cells: Array, of: Type) -> list[Any]:
    if of.kind is Kind.BINARY:
        cells = to_hex(cells)
    elif of.kind is Kind.INTEGER and of.bounds[1] < 2**64:
        cells = cells.cast(pa.int64() if of.bounds[1] < 2**63 else pa.uint64())
    elif of.kind is Kind.TIMESTAMP and of.enforced:  # a reader may give it as a time or as text
        cells = pc.replace_substring_regex(as_text(cells), r"(?:\.0+|(\.\d*[1-9])0+)$", r"\1")
    else:
        cells = as_text(cells)
    found: list[Any] = cells.to_pylist()
    return found
