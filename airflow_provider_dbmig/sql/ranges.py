"""The bounds of a slice, and the one predicate that picks its rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal

import msgspec

from ..dialects.syntax import Syntax, Value
from ..model.tables import Column
from ..model.types import Kind

Point = tuple[Value, ...]

_READ: dict[str, Callable[[str], Value]] = {
    "int": int,
    "float": float,
    "Decimal": Decimal,
    "str": str,
    "bytes": bytes.fromhex,
}
_LABEL_LENGTH = 26


@dataclass(frozen=True)
class Bounds:
    lower: Point = ()  # included; empty is open
    upper: Point = ()  # excluded
    nulls: bool = False  # the rows with a NULL in a split column, and no others
    buckets: int = 0
    bucket: int = 0

    def encode(self) -> str:
        """As tagged text: data, which `condition` quotes, and never SQL."""
        points = [
            [(type(v).__name__, v.hex() if isinstance(v, bytes) else str(v)) for v in point]
            for point in (self.lower, self.upper)
        ]
        return msgspec.json.encode([*points, self.nulls, self.buckets, self.bucket]).decode()

    @classmethod
    def decode(cls, text: str) -> Bounds:
        form = tuple[list[tuple[str, str]], list[tuple[str, str]], bool, int, int]
        lower, upper, nulls, buckets, bucket = msgspec.json.decode(text, type=form)
        points = [tuple(_READ[tag](value) for tag, value in point) for point in (lower, upper)]
        return cls(points[0], points[1], nulls, buckets, bucket)

    def label(self, names: Sequence[str]) -> str:
        split = ", ".join(names)
        if self.nulls:
            return f"{split} is NULL"
        if self.buckets:
            return f"{split} mod {self.buckets} = {self.bucket}"
        lower = f"{shown(self.lower)} <= " if self.lower else ""
        upper = f" < {shown(self.upper)}" if self.upper else ""
        return f"{lower}{split}{upper}" if lower or upper else f"{split} is not NULL"

    def condition(self, syntax: Syntax, columns: Sequence[Column]) -> str:
        nullable = (syntax.quote(column.name) for column in columns if column.nullable)
        any_null = " OR ".join(map(syntax.is_null, nullable))
        if self.nulls:
            return f"({any_null})"
        tests = [f"NOT ({any_null})"] if any_null else []
        if self.buckets:
            shifted = f"({syntax.mod(numbered(syntax, columns), self.buckets)} + {self.buckets})"
            tests.append(f"{syntax.mod(shifted, self.buckets)} = {self.bucket}")
        for operator, point in ((">=", self.lower), ("<", self.upper)):
            tests += [compared(syntax, columns, operator, point)] if point else []
        return " AND ".join(tests)


def compared(syntax: Syntax, columns: Sequence[Column], operator: str, point: Point) -> str:
    values = [syntax.typed(v, c.type) for v, c in zip(point, columns, strict=True)]
    return _compare(syntax, [syntax.quote(column.name) for column in columns], operator, values)


def numbered(syntax: Syntax, columns: Sequence[Column]) -> str:
    """An integer that stands for some columns of a row."""
    if len(columns) == 1 and columns[0].type.kind is Kind.INTEGER:
        return syntax.quote(columns[0].name)
    return syntax.hash([syntax.brief(syntax.quote(c.name), c.type) for c in columns])


def shown(point: Sequence[object]) -> str:
    texts = (f"0x{value.hex()}" if isinstance(value, bytes) else str(value) for value in point)
    texts = (" ".join(text.split()) for text in texts)
    return ", ".join(t if len(t) <= _LABEL_LENGTH else t[: _LABEL_LENGTH - 1] + "…" for t in texts)


def _compare(syntax: Syntax, names: Sequence[str], operator: str, values: Sequence[str]) -> str:
    if len(names) == 1:
        return f"{names[0]} {operator} {values[0]}"
    if syntax.compares_rows:
        return f"({', '.join(names)}) {operator} ({', '.join(values)})"
    rest = _compare(syntax, names[1:], operator, values[1:])
    return f"({names[0]} {operator[0]} {values[0]} OR {names[0]} = {values[0]} AND {rest})"
