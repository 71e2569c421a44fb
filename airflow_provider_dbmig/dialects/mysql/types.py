"""The types of MySQL and MariaDB, in and out of the neutral model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from ...model.tables import Column
from ...model.types import Kind, Special, Type
from ..keys import fit_key
from ..session import LINES
from .syntax import unescape

_NUL = frozenset({Special.NUL})
_ZERO = frozenset({Special.ZERO_DATE})
_SIGNED_ZERO = frozenset({Special.NEGATIVE_ZERO})
_EPOCH = r"(0000|19[7-9]\d|20[0-2]\d|203[0-7]|2038-01)-.*"  # about the range of a TIMESTAMP
_INTEGERS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
_SHAPES = ("geometry", "point", "linestring", "polygon", "geomcollection", "geometrycollection")
_SHAPES_TOO = ("multipoint", "multilinestring", "multipolygon")
_SIZES = {"tiny": 2**8 - 1, "": 2**16 - 1, "medium": 2**24 - 1, "long": None}
_TYPES = {
    **{name: Type(Kind.INTEGER, bits) for name, bits in _INTEGERS.items()},
    "year": Type(Kind.INTEGER, 16, pattern=r"0|19\d\d|2[01]\d\d"),
    "decimal": Type(Kind.DECIMAL, 10, 0),
    "float": Type(Kind.FLOAT, 32, specials=_SIGNED_ZERO),
    "double": Type(Kind.FLOAT, 64, specials=_SIGNED_ZERO),
    "char": Type(Kind.TEXT, 1, fixed=True, specials=_NUL),
    "varchar": Type(Kind.TEXT, specials=_NUL),
    **{
        f"{size}text": Type(Kind.TEXT, most_bytes=most, specials=_NUL)
        for size, most in _SIZES.items()
    },
    # These sort by position but compare as text.
    "enum": Type(Kind.TEXT, specials=_NUL, ordered=False),
    "set": Type(Kind.TEXT, specials=_NUL, ordered=False),
    "binary": Type(Kind.BINARY, 1, fixed=True),
    "varbinary": Type(Kind.BINARY),
    **{f"{size}blob": Type(Kind.BINARY, most_bytes=most) for size, most in _SIZES.items()},
    # A geometry's bytes are its SRID followed by its well-known binary form.
    **{name: Type(Kind.BINARY, ordered=False) for name in (*_SHAPES, *_SHAPES_TOO, "vector")},
    "bit": Type(Kind.BITS, 1, fixed=True, ordered=False),
    "date": Type(Kind.DATE, specials=_ZERO),
    "datetime": Type(Kind.TIMESTAMP, scale=0, specials=_ZERO),
    "timestamp": Type(Kind.TIMESTAMP, scale=0, zoned=True, specials=_ZERO, pattern=_EPOCH),
    "time": Type(Kind.DURATION, scale=0),
    "json": Type(Kind.JSON, 64, parsed=True, ordered=False),  # its numbers have 64 bits
    "uuid": Type(Kind.UUID),
    "inet4": Type(Kind.OTHER, 15),
    "inet6": Type(Kind.OTHER, 45),
}
_ONE_FLAVOUR = re.compile("0900|uca1400|nopad|_w2|myanmar|croatian")

KEY_BYTES = 3072
_ROW_BYTES = 65_000  # 65,535, less room for the NULL bitmap
_PAGE_BYTES = 7_900  # half of an InnoDB page, less its overheads


@dataclass(frozen=True)
class MySqlTypes:
    dialect: str
    exact_collation: str  # tells apart case, accents and trailing spaces

    def parse(self, native: str) -> Type:
        return _parse(self.dialect, native)

    def choose(self, columns: Sequence[Column], keys: Sequence[Sequence[str]]) -> list[Type]:
        chosen = {column.name: self._choose(column.type) for column in columns}
        foreign = [column.name for column in columns if not _is_ours(column.type)]
        for key in keys:
            if any(name in foreign for name in key):
                fit_key(chosen, key, KEY_BYTES, stored_bytes, self._within)
        self._fit_row(chosen, [name for name in foreign if not any(name in key for key in keys)])
        return list(chosen.values())

    def wire(self, sources: Sequence[Column], targets: Sequence[Column], paced: bool) -> str:
        return (
            LINES
            if not paced and all(map(_reads_as_printed, sources, targets, strict=True))
            else ""
        )

    def _choose(self, of: Type) -> Type:
        if of.dialect == self.dialect:
            return of
        if _is_ours(of) and of.kind not in (Kind.JSON, Kind.UUID, Kind.OTHER):
            shared = not _ONE_FLAVOUR.search(of.collation)
            collation = of.collation if shared else self.exact_collation
            return replace(self.parse(of.native), collation=collation)
        return self._made(_native(of))

    def _made(self, native: str) -> Type:
        made = self.parse(native)
        return replace(made, collation=self.exact_collation) if made.kind is Kind.TEXT else made

    def _within(self, of: Type, room: int) -> Type:
        return self._made(f"varchar({room // 4})" if of.kind is Kind.TEXT else f"varbinary({room})")

    def _fit_row(self, chosen: dict[str, Type], movable: list[str]) -> None:
        """Move the widest strings out of the row until it fits the server's two limits."""
        movable = [name for name in movable if chosen[name].kind in (Kind.TEXT, Kind.BINARY)]
        for cost, limit in ((_row_cost, _ROW_BYTES), (_page_cost, _PAGE_BYTES)):
            total = sum(map(cost, chosen.values()))
            for name in sorted(movable, key=lambda name: -cost(chosen[name])):
                of = chosen[name]
                long = self._made("text" if of.kind is Kind.TEXT else "blob")
                if total > limit and cost(of) > cost(long):
                    chosen[name], total = long, total - cost(of) + cost(long)


@cache
def _parse(dialect: str, native: str) -> Type:
    """Read a type as the catalog's COLUMN_TYPE prints it."""
    parts = re.match(r"(\w*)(?:\((.*)\))?(.*)", native, re.S)
    assert parts is not None
    name, arguments, rest = parts[1].lower(), parts[2], parts[3]
    form = r"\s*'.*'\s*" if name in ("enum", "set") else r"( *\d+ *(, *\d+ *)?)?"
    sound = re.fullmatch(form, arguments or "", re.S)  # a user's own may be varchar(max)
    found = replace(
        (sound and _TYPES.get(name)) or Type(Kind.OTHER, ordered=False, known=False),
        unsigned="unsigned" in rest,
        dialect=dialect,
        native=native,
    )
    if sound and name in ("enum", "set"):
        return _labelled(found, name, arguments)
    if not arguments or found.kind in (Kind.INTEGER, Kind.OTHER) or name == "vector":
        return found
    first, _, second = arguments.partition(",")
    if found.kind is Kind.FLOAT:
        return replace(found, scale=int(second) if second else None)
    if found.kind is Kind.DECIMAL:
        return replace(found, size=int(first), scale=int(second or 0))
    return (
        replace(found, size=int(first)) if found.scale is None else replace(found, scale=int(first))
    )


def _labelled(found: Type, name: str, arguments: str) -> Type:
    labels = tuple(map(unescape, re.findall(r"'((?:[^'\\]|''|\\.)*)'", arguments, re.S)))
    if name == "enum":
        return replace(found, size=max([1, *map(len, labels)]), labels=labels)
    # A set stores its members in the order of their declaration.
    quoted = [f"\\Q{label}\\E" for label in labels]
    pattern = "".join(f"({label}(,|$))?" for label in quoted)
    return replace(found, size=max(1, len(",".join(labels))), pattern=pattern)


def _reads_as_printed(old: Column, new: Column) -> bool:
    """Whether LOAD DATA either stores PostgreSQL's text for a value exactly, or warns.

    That holds for the type that we would choose. NaN, infinity and far dates all get a warning.
    """
    of = old.type
    rounded = (of.kind, of.size) in ((Kind.FLOAT, 32), (Kind.DECIMAL, None)) or not of.enforced
    chosen = new.type.native == _native(of) and not new.type.pattern
    plain = chosen and not rounded and (new.nullable or not old.nullable)
    return of.dialect == "postgres" and (plain or new.generated)


def _is_ours(of: Type) -> bool:
    return of.dialect in ("mysql", "mariadb")


def _native(of: Type) -> str:
    match of.kind:
        case Kind.BOOLEAN:
            return "tinyint(1)"
        case Kind.INTEGER:
            name = next(name for name, bits in _INTEGERS.items() if bits >= (of.size or 64))
            return name + " unsigned" * of.unsigned
        case Kind.DECIMAL:
            size, scale = of.plain_size if of.size else (65, 30)
            return f"decimal({size},{scale})" if (size or 0) <= 65 and scale <= 30 else "longtext"
        case Kind.FLOAT:
            return "float" if of.size == 32 else "double"
        case Kind.TEXT if of.fixed and of.size and of.size <= 255:
            return f"char({of.size})"
        case Kind.TEXT | Kind.OTHER if of.size and of.size <= 16_383:
            return f"varchar({of.size})"
        case Kind.BINARY:
            return f"varbinary({of.size})" if of.size and of.size <= 65_000 else "longblob"
        case Kind.BITS if of.fixed and of.size and of.size <= 64:
            return f"bit({of.size})"
        case Kind.DATE:
            return "date"
        case Kind.TIME | Kind.DURATION if (of.size or 0) < 2:
            return f"time({min(of.scale or 0, 6)})"
        case Kind.TIMESTAMP:  # for instants too, in UTC: TIMESTAMP ends in 2038
            return f"datetime({min(of.scale or 0, 6)})"
        case Kind.INTERVAL | Kind.DURATION:
            return "varchar(80)"
        case Kind.UUID:
            return "char(36)"
    return "longtext"  # for JSON too: MySQL's own type rounds long numbers


def is_long(of: Type) -> bool:
    return of.kind is Kind.JSON or (of.kind in (Kind.TEXT, Kind.BINARY) and of.size is None)


def stored_bytes(of: Type) -> int:
    """The most that a value takes, or 0 for the types that are stored outside the row."""
    if of.kind in (Kind.TEXT, Kind.BINARY):
        return (of.size or 0) * (4 if of.kind is Kind.TEXT else 1)
    if of.kind in (Kind.INTEGER, Kind.FLOAT):
        return (of.size or 64) // 8
    return (of.size or 0) // 2 + 2 if of.kind is Kind.DECIMAL else 8


def _row_cost(of: Type) -> int:
    return stored_bytes(of) + 2 if stored_bytes(of) else 12


def _page_cost(of: Type) -> int:
    return stored_bytes(of) + 1 if 0 < stored_bytes(of) <= 255 else 41
