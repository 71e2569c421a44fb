"""SQLite's types. A declared type only sets an affinity, so a source's are judged by its values."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from ...model.tables import Column
from ...model.types import Kind, Special, Type

DIALECT = "sqlite"

_NUL = frozenset({Special.NUL})
_INFINITY = frozenset({Special.INFINITY})
_NAMED = {
    Kind.BOOLEAN: "BOOLEAN",
    Kind.FLOAT: "REAL",
    Kind.BINARY: "BLOB",
    Kind.DATE: "DATE",
    Kind.TIME: "TIME",
    Kind.UUID: "UUID",
}


@cache
def parse(native: str) -> Type:
    """What a column of this declared type does to the values that it is given."""
    upper = native.upper()
    found = Type(Kind.NUMERIC_ANY, specials=_NUL | _INFINITY)
    if "INT" in upper:
        pass
    elif re.search("CHAR|CLOB|TEXT", upper):
        found = Type(Kind.TEXT, specials=_NUL)
    elif "BLOB" in upper or not upper:
        found = Type(Kind.ANY, specials=frozenset(Special))
    elif re.search("REAL|FLOA|DOUB", upper):
        found = Type(Kind.FLOAT, 64, specials=_INFINITY)
    return replace(found, dialect=DIALECT, native=native)


def choose(columns: Sequence[Column], keys: Sequence[Sequence[str]]) -> list[Type]:
    return list(map(_choose, columns))


def _choose(column: Column) -> Type:
    of = column.type
    if of.dialect == DIALECT:
        return replace(parse(of.native), collation=of.collation)
    # An unsigned counter will not reach 2**63, and as text it would neither sort nor count.
    return parse("INTEGER" if column.counter and of.kind is Kind.INTEGER else _native(of))


def _native(of: Type) -> str:
    match of.kind:
        case Kind.INTEGER if of.bounds[1] < 2**63:
            return "INTEGER"
        case Kind.DECIMAL if of.size and 0 <= (of.scale or 0) <= of.size <= 15:
            return f"DECIMAL({of.size},{of.scale})"  # stored as a float, which keeps 15 digits
        case Kind.TEXT if of.size:
            return f"VARCHAR({of.size})"
        case Kind.TIMESTAMP:
            return "TIMESTAMPTZ" if of.zoned else "DATETIME"
    return _NAMED.get(of.kind, "TEXT")


def wire(sources: Sequence[Column], targets: Sequence[Column], paced: bool) -> str:
    """Plain rows keep each value's storage class, wherever the target's affinity leaves it."""

    def passes(old: Column, new: Column) -> bool:
        keeps = new.type.kind in (parse(old.type.native).kind, Kind.ANY)
        return old.type.dialect == DIALECT and (keeps or new.generated)

    return "rows" if all(map(passes, sources, targets, strict=True)) else ""


def candidates(native: str, value: str) -> Iterator[tuple[Type, str]]:
    """Types that a source column may have, best first, each with a test of a non-NULL `value`."""
    stored = f"typeof({value})"
    text = Type(Kind.TEXT, specials=_NUL, mixed=True), f"{stored} <> 'blob'"
    yield from _declared(native.upper(), value)
    if parse(native).kind is not Kind.TEXT:
        if parse(native).kind is not Kind.FLOAT:
            yield Type(Kind.INTEGER, 64), f"{stored} = 'integer'"
        exact = f"{stored} = 'integer' AND {value} BETWEEN {-(2**53)} AND {2**53}"
        specials = _INFINITY | {Special.NEGATIVE_ZERO}
        yield Type(Kind.FLOAT, 64, specials=specials), f"{stored} = 'real' OR {exact}"
        yield Type(Kind.DECIMAL), f"{stored} IN ('integer', 'real') AND abs({value} + 0.0) < 9e999"
    yield Type(Kind.BINARY), f"{stored} = 'blob'"
    yield text
    yield Type(Kind.BINARY, mixed=True), "1"


def _declared(declared: str, value: str) -> Iterator[tuple[Type, str]]:
    """The type that the declaration stands for in other databases."""
    text = f"typeof({value}) = 'text'"
    size, scale = [*map(int, re.findall(r"\d+", declared)), 0, 0][:2]
    day = f"substr({value}, 1, 10)"
    real_day = f"{text} AND {day} >= '0001' AND date({day}, '+0 days') = {day}"
    if declared.startswith("BOOL"):
        yield Type(Kind.BOOLEAN), f"typeof({value}) = 'integer' AND {value} IN (0, 1)"
    elif declared.startswith(("DEC", "NUMERIC")) and 0 < size <= 65 and scale <= min(size, 30):
        short = f"typeof({value}) = 'integer' OR round({value}, {scale}) = {value}"
        fits = f"abs({value} + 0.0) < 1e{size - scale} AND ({short})"
        yield Type(Kind.DECIMAL, size, scale), f"typeof({value}) IN ('integer', 'real') AND {fits}"
    elif declared.startswith(("DEC", "NUMERIC")):
        modest = f"typeof({value}) = 'real' AND abs({value} + 0.0) BETWEEN 1e-12 AND 1e30"
        yield Type(Kind.DECIMAL), f"typeof({value}) = 'integer' OR {modest}"
    elif declared.startswith(("DATE", "TIMESTAMP")):
        if declared == "DATE":
            yield Type(Kind.DATE), f"{value} >= '0001' AND date({value}, '+0 days') = {value}"
        zoned = declared == "TIMESTAMPTZ"
        clock = f"substr({value}, 12, length({value}) - 17)" if zoned else f"substr({value}, 12)"
        timed = f"substr({value}, 11, 1) IN (' ', 'T') AND {_is_clock(clock)}"
        timed += f" AND {value} LIKE '%+00:00'" if zoned else f" OR length({value}) = 10"
        # Most values pass this, which takes a third of the time.
        second, rest = f"substr({value}, 1, 19)", f"substr({value}, 20)"
        usual = f"{value} >= '0001' AND datetime({second}, '+0 days') = {second} AND "
        usual += f"(length({value}) = 19 OR {rest} GLOB '.{'[0-9]' * 6}')"
        test = f"{real_day} AND ({timed})"
        yield Type(Kind.TIMESTAMP, scale=6, zoned=zoned), test if zoned else f"{usual} OR {test}"
    elif declared == "TIME":
        yield Type(Kind.TIME, scale=6), f"{text} AND {_is_clock(value)}"
    elif declared == "UUID":
        pattern = "-".join("[0-9a-f]" * digits for digits in (8, 4, 4, 4, 12))
        yield Type(Kind.UUID), f"{text} AND {value} GLOB '{pattern}'"
    elif declared == "JSON":
        yield Type(Kind.JSON), f"{text} AND json_valid({value})"
    elif "CHAR" in declared and size:
        short = f"length({value}) <= {size} AND NOT instr({value}, char(0))"
        yield Type(Kind.TEXT, size, specials=_NUL), f"{text} AND {short}"
    elif "BLOB" in declared:
        yield Type(Kind.BINARY), f"typeof({value}) = 'blob'"
    if not re.search("INT|REAL|FLOA|DOUB|DEC|NUM|BOOL", declared):
        yield Type(Kind.TEXT, specials=_NUL), text


def _is_clock(value: str) -> str:
    fraction = (
        f"length({value}) BETWEEN 10 AND 15 AND rtrim(substr({value}, 9), '0123456789') = '.'"
    )
    return (
        f"{value} GLOB '[0-2][0-9]:[0-5][0-9]:[0-5][0-9]*' AND substr({value}, 1, 2) < '24' "
        f"AND (length({value}) = 8 OR {fraction})"
    )
