"""The neutral type model. Each database maps its own types in and out of it once."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    BOOLEAN = "boolean"
    INTEGER = "integer"
    DECIMAL = "decimal"
    FLOAT = "float"
    TEXT = "text"
    BINARY = "binary"
    BITS = "bits"
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"
    DURATION = "duration"  # signed hours, minutes and seconds
    INTERVAL = "interval"  # months and days as well
    UUID = "uuid"
    JSON = "json"
    OTHER = "other"  # known only by the text that its server prints
    ANY = "any"  # a column that keeps whatever it is given
    NUMERIC_ANY = "numeric any"  # the same, but text that looks like a number becomes one


class Special(StrEnum):
    """Values that only some databases admit in a type."""

    NUL = "nul"
    NAN = "nan"
    INFINITY = "infinity"
    NEGATIVE_ZERO = "negative zero"
    ZERO_DATE = "zero date"  # a zero year, month or day, or a day that its month lacks
    BC_DATE = "BC date"  # before year 1, in a type that has no other far dates
    FAR_DATE = "far date"  # before year 1, after 9999, or infinite


FLOAT_SPECIALS = frozenset({Special.NAN, Special.INFINITY, Special.NEGATIVE_ZERO})
NUMBERS = frozenset({Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT})
DATES = frozenset({Kind.DATE, Kind.TIMESTAMP})
TIMES = frozenset({Kind.TIME, Kind.DURATION, Kind.INTERVAL})
UNTYPED = frozenset({Kind.TEXT, Kind.ANY, Kind.NUMERIC_ANY})


@dataclass(frozen=True)
class Type:
    kind: Kind
    # Bits of an integer, float or bit string; digits of a decimal, or of a duration's days;
    # characters of text; bytes of binary. None is unlimited.
    size: int | None = None
    scale: int | None = None  # digits after the point, of a decimal or of seconds
    most_bytes: int | None = None
    charset: str = ""  # Python's codec for text that is not stored as UTF-8
    digits: int | None = None  # decimal digits that count, where `size` does not say
    least: float = 0.0  # a number that is nearer to zero would become zero
    unsigned: bool = False
    zoned: bool = False  # an instant, carried in UTC, rather than a wall clock
    zones: str = ""  # "offset" or "region", if an instant also keeps the zone that it was given in
    fixed: bool = False  # padded to its size
    parsed: bool = False  # JSON that the server stores as a tree, not as text
    labels: tuple[str, ...] = ()  # all that an enumeration admits
    pattern: str = ""  # a regular expression for all that the column stores unchanged
    refuses: tuple[tuple[str, str], ...] = ()  # for some that it would change, with what they are
    no_empty: bool = False  # it would store an empty value as NULL
    version: bool = False  # the server stamps it anew on every write
    specials: frozenset[Special] = frozenset()
    ordered: bool = True  # sorts as it compares, so it can be cut into ranges
    hashable: bool = True  # false for text that its server cannot turn into UTF-8
    enforced: bool = True  # false where size and scale only describe the values seen so far
    mixed: bool = False  # stands for values of several types, each spelt out
    dialect: str = ""
    native: str = ""  # as `dialect` writes it in DDL
    base: str = ""  # for a type that is not built in, the nearest one that is
    needs: tuple[tuple[str, str], ...] = ()  # types to create first, as (name, statement)
    known: bool = True  # false if only a like server can be trusted with its values
    collation: str = ""

    def same_as(self, other: Type) -> bool:
        aside = {"collation": "", "needs": ()}
        return vars(self) | aside == vars(other) | aside

    @property
    def plain_size(self) -> tuple[int | None, int]:
        """Digits and scale of the ordinary decimal that holds this one, whatever its own scale."""
        scale = max(self.scale or 0, 0)
        return self.size and max(self.size - min(self.scale or 0, 0), scale), scale

    @property
    def bounds(self) -> tuple[int, int]:
        """The least and greatest value of an integer type."""
        if self.digits:
            return 1 - 10**self.digits, 10**self.digits - 1
        bits = self.size or 64
        return (0, 2**bits - 1) if self.unsigned else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def convertible(source: Type, target: Type) -> bool:
    """Whether values of one type can mean the same in the other. `limits` checks each value."""
    kinds = {source.kind, target.kind}
    if kinds == {Kind.OTHER}:  # nothing can check that, say, a narrower array rounds no element
        loose = target.native == "text[]" or target.size or source.base or target.base
        return source.native == target.native or bool(loose)
    if len(kinds) == 1 or kinds & UNTYPED:
        return True
    if Kind.BITS in kinds:
        bits = source if source.kind is Kind.BITS else target
        return bits.size == 1 and bool(kinds & {Kind.BOOLEAN, Kind.INTEGER})
    families = (NUMBERS | {Kind.BOOLEAN}, DATES, TIMES, {Kind.JSON, Kind.OTHER})
    return any(kinds <= family for family in families)
