"""Chooses how to slice, and says why."""

from collections.abc import Sequence
from itertools import pairwise, takewhile

from ..dialects.base import Dialect
from ..dialects.session import Session
from ..model.options import TableSpec
from ..model.plans import Slice, Slicing
from ..model.tables import Column
from ..model.types import Kind, Type
from .cuts import Cutter
from .ranges import Bounds, Point
from .reading import Reading
from .selection import column_named

# Keys that span at most this many times their number cannot crowd one even step by more.
_DENSE = 1.3
# A slice by a key such as a random UUID reads most pages of the table, so it gets this much larger.
_SCATTERED, _FEWEST = 4, 4


def single(rows: int, reason: str, *warnings: str) -> Slicing:
    return Slicing("single", reason, (Slice(rows=rows),), warnings=warnings)


def split_columns(dialect: Dialect, reading: Reading, names: Sequence[str]) -> list[Column]:
    page = Column(dialect.syntax.page_column, Type(Kind.OTHER), nullable=False)
    return [page if name == page.name else reading.input(name) for name in names]


def given_columns(reading: Reading, spec: TableSpec) -> list[Column]:
    names = [column.name for column in reading.inputs]
    return [reading.input(column_named(name, names)) for name in spec.split_by or ()]


def cut(
    session: Session, dialect: Dialect, reading: Reading, spec: TableSpec, rows: int, count: int
) -> Slicing:
    strategy = spec.slicing or "auto"
    columns = given_columns(reading, spec) or _default_columns(reading, strategy)
    if strategy != "hash" and not all(column.type.ordered for column in columns):
        name = next(column.name for column in columns if not column.type.ordered)
        return single(rows, "no usable column", f"{name} has a type that cannot be cut into ranges")
    names = tuple(column.name for column in columns)
    stable = bool(names) and set(names) <= set(reading.key)
    if not stable and not (dialect.shares_snapshots and reading.snapshots):
        return single(rows, "with no key to cut on, only one query sees each row once")
    if not columns:
        return _by_position(session, dialect, reading, rows, count)

    warnings = []
    if strategy == "hash":
        reason = "as asked"
        bounds = [Bounds(buckets=count, bucket=number) for number in range(count)]
        warnings.append("hash slicing scans the whole table for each slice")
    else:
        syntax, fewer = dialect.syntax, max(count // _SCATTERED, _FEWEST)
        table = reading.name if fewer < count and not (spec.slices or reading.window) else None
        scattered = bool(table and syntax.scattered(session, table, names[0]))
        cutter = Cutter(session, syntax, reading, columns)
        strategy, reason, points = _points(cutter, strategy, rows, fewer if scattered else count)
        reason += "; few, as the rows of each lie all over the table" * scattered
        if not points:
            return single(rows, f"{', '.join(names)} has too few values to cut between")
        if not cutter.in_order(points):
            return single(rows, "the server sorts the key differently from how it compares it")
        bounds = _between(points)
        if not any(index[0] == names[0] for index in reading.indexes):
            warnings.append(f"no index starts with {names[0]}, so each slice may scan all rows")
    slices = [Slice(b.label(names), b.encode(), rows // len(bounds)) for b in bounds]
    if any(column.nullable for column in columns):
        nulls = Bounds(nulls=True)
        slices.append(Slice(nulls.label(names), nulls.encode()))
    if not stable:
        reason += f"; {', '.join(names)} could change, so one task reads all in one snapshot"
    return Slicing(strategy, reason, tuple(slices), names, not stable, tuple(warnings))


def _default_columns(reading: Reading, strategy: str) -> list[Column]:
    key = [reading.input(name) for name in reading.key]
    if strategy == "hash":
        return key or [reading.inputs[0]]
    usable = list(takewhile(lambda column: column.type.ordered, key))
    if not usable and reading.window and reading.cursor_input:
        return [reading.input(reading.cursor_input)]
    if usable or strategy in ("auto", "pages"):
        return usable[:1] if strategy == "range" else usable
    indexed = [reading.input(index[0]) for index in reading.indexes]
    return [column for column in (*indexed, *reading.inputs) if column.type.ordered][:1]


def _points(cutter: Cutter, strategy: str, rows: int, count: int) -> tuple[str, str, list[Point]]:
    if strategy == "pages":
        return strategy, "as asked", cutter.pages(count)
    if cutter.reading.window and strategy == "auto":  # its ends could take a scan to find
        return "quantile", "bounds from a sample of the window", cutter.quantiles(rows, count)
    ends = cutter.extremes() if strategy != "quantile" else None
    if ends and strategy == "range":
        return strategy, "as asked", cutter.even_steps(*ends, count)
    unique = cutter.reading.key == (cutter.columns[0].name,)
    if ends and unique and isinstance(ends[0], int) and ends[1] - ends[0] < _DENSE * rows:
        return "range", "the key is an integer with few gaps", cutter.even_steps(*ends, count)
    reason = {
        "auto": "even steps might be uneven in rows, so the bounds come from a sample",
        "range": "range needs one column of finite numbers or times",
    }.get(strategy, "as asked")
    return "quantile", reason, cutter.quantiles(rows, count)


def _by_position(
    session: Session, dialect: Dialect, reading: Reading, rows: int, count: int
) -> Slicing:
    syntax = dialect.syntax
    starts = (
        syntax.page_bounds(session, reading.name, count) if reading.name and reading.stored else []
    )
    if not starts:
        return single(rows, "with no key to cut on, one query reads all in one snapshot")
    names, bounds = (syntax.page_column,), _between([(start,) for start in starts])
    slices = tuple(Slice(b.label(names), b.encode(), rows // len(bounds)) for b in bounds)
    reason = "with no key to cut on, one task reads ranges of storage in one snapshot"
    return Slicing("pages", reason, slices, names, one_snapshot=True)


def _between(points: Sequence[Point]) -> list[Bounds]:
    """The outer two are open, and so take in rows that arrive after planning."""
    return [Bounds(lower, upper) for lower, upper in pairwise([(), *points, ()])]
