"""How the rows of two tables are compared, whatever their databases."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

from .plans import Plan
from .shards import Sharding, shard_of
from .tables import Column
from .types import DATES, Kind, Type

# A pending mirror has stored bucket numbers, so it keeps the version that it was planned with.
# Version 2 also buckets by text that is copied into a UUID column.
BUCKET_VERSION = 2
UUID_PUNCTUATION = "-{}"
BUCKETS = 8192

Part = tuple[int | None, int | None]  # of the range column: from, included, up to, excluded


@dataclass(frozen=True)
class Pair:
    """One column, on both sides."""

    number: int
    name: str
    old: Type
    new: Type
    lossy_rules: tuple[str, ...] = ()  # those of the copy that can change this column's values

    @property
    def spelt_alike(self) -> bool:
        """Whether equal values are sure to have the same text on both sides."""
        old, new = self.old.kind, self.new.kind
        if old in (Kind.INTEGER, Kind.BOOLEAN, Kind.DECIMAL):
            return new in (Kind.INTEGER, Kind.BOOLEAN, Kind.DECIMAL, Kind.NUMERIC_ANY) or (
                old is not Kind.DECIMAL and new is Kind.TEXT
            )
        if old in DATES:
            return new in (old, Kind.NUMERIC_ANY)
        if old is Kind.UUID:
            return new in (old, Kind.TEXT, Kind.NUMERIC_ANY)
        alike = old in (Kind.TEXT, Kind.BINARY) and new in (old, Kind.ANY)
        return alike and self.old.hashable and self.new.hashable

    @property
    def is_text_to_uuid(self) -> bool:
        """Both sides then hash only the hex digits, which every accepted spelling shares."""
        return (self.old.kind, self.new.kind) == (Kind.TEXT, Kind.UUID)

    @property
    def is_hex(self) -> bool:
        """Whether both sides print bytes in hex. Truncated bytes need not be valid text."""
        truncates_bytes = self.new.kind is Kind.BINARY and "truncate" in self.lossy_rules
        return self.old.kind is Kind.BINARY or truncates_bytes

    @property
    def is_verbatim(self) -> bool:
        """Whether both have one type, which reads back what it prints. MySQL's JSON does not."""
        return _has_same_type(self.old, self.new) and not (self.new.parsed and self.new.size)

    @property
    def hashes_alike(self) -> bool:
        """Whether a correct copy of a value is sure to hash as the source's does."""
        alike = self.spelt_alike or self.is_text_to_uuid or self.is_verbatim
        return alike and not self.lossy_rules


@dataclass(frozen=True)
class Comparison:
    """Rows fall into buckets, which both servers sum. Only unequal buckets are read.

    Unequal sums prove nothing, as servers spell a few values differently. The rows decide.
    """

    pairs: tuple[Pair, ...]
    key: tuple[Pair, ...]
    wire: str = ""  # set if both sides hold the very same types
    buckets: int = BUCKETS
    # If set, a bucket is instead so many neighbouring integers, which an index can find again.
    stride: int = 0
    bucket_version: int = BUCKET_VERSION
    sharding: Sharding | None = None

    @classmethod
    def mirroring(cls, plan: Plan) -> Comparison:
        step = plan.increment
        return replace(
            cls.of(plan, staged=True),
            buckets=step.buckets,
            stride=step.stride,
            bucket_version=step.bucket_version,
        )

    @classmethod
    def of(cls, plan: Plan, staged: bool) -> Comparison:
        extract, layout = plan.extract, plan.layout
        both = enumerate(zip(extract.columns, layout.columns, strict=True))
        # A stage for an existing table may lack the columns that the table computes.
        kept = [
            (n, old, new)
            for n, (old, new) in both
            if not (new.generated and (new.type.version or (staged and layout.exists)))
        ]
        alike = all(_has_same_type(old.type, new.type) for _, old, new in kept)
        wire = layout.wire if alike else ""
        lossy = () if wire else plan.tolerance.lossy
        pairs = {
            old.name: Pair(n, old.name, old.type, new.type, _find_lossy_rules(old, new, lossy))
            for n, old, new in kept
        }
        key = extract.key or tuple(old.name for _, old, new in kept if new.name in layout.key)
        keyed = tuple(pairs[name] for name in key) if set(pairs) >= set(key) else ()
        return cls(tuple(pairs.values()), keyed, wire, sharding=layout.sharding)

    @property
    def bucketed(self) -> tuple[Pair, ...]:
        return tuple(
            pair
            for pair in self.key or self.pairs
            if self.wire or pair.spelt_alike or (pair.is_text_to_uuid and self.bucket_version > 1)
        )

    @property
    def has_stable_buckets(self) -> bool:
        """False if a lossy rule can put a row's copy in another bucket than the row."""
        return not any(pair.lossy_rules for pair in self.bucketed)

    @property
    def ranged(self) -> Pair | None:
        """An integer that leads the key. No other type is sure to sort alike on both sides."""
        whole = self.key and self.key[0].old.kind is Kind.INTEGER
        sorts = whole and self.key[0].new.kind in (Kind.INTEGER, Kind.DECIMAL, Kind.NUMERIC_ANY)
        return self.key[0] if sorts else None

    @cached_property
    def shard_key(self) -> Pair | None:
        number = self.sharding and self.sharding.column
        return next((pair for pair in self.pairs if pair.number == number), None)

    @property
    def stores_shard_key_as_routed(self) -> bool:
        """False if the target reformats the text that a row's shard was computed from."""
        pair, sharding = self.shard_key, self.sharding
        if not (pair and sharding) or pair.old.kind is not Kind.TEXT or sharding.by == "integer":
            return True
        if pair.new.kind is Kind.UUID:
            return sharding.by == "digits"
        return pair.new.kind in (Kind.TEXT, Kind.BINARY, Kind.INTEGER, Kind.ANY, Kind.NUMERIC_ANY)

    def compute_shard(self, text: str | None) -> int | None:
        """The shard for a shard key as a side prints it. None if it gives no number."""
        pair, sharding = self.shard_key, self.sharding
        if text is None or pair is None or sharding is None:
            return None
        try:
            data = bytes.fromhex(text) if pair.is_hex else text.encode()
            key: int | str | bytes = data
            if sharding.by == "integer":
                key = int(Decimal(data.decode()))
            elif sharding.by == "digits":
                key = data.decode(errors="ignore")
            elif pair.new.kind is Kind.TEXT or Kind.BINARY not in (pair.old.kind, pair.new.kind):
                key = data.rstrip(b" ")
            return shard_of(key, sharding.count, sharding.by)
        except ValueError, ArithmeticError:
            return None

    def reads_digest(self, pair: Pair) -> bool:
        """Whether a side's rows have a digest in place of this column, which can be long."""
        is_long = pair.old.kind in (Kind.TEXT, Kind.BINARY)
        is_interpreted = pair.lossy_rules or pair in self.key or pair == self.shard_key
        return is_long and pair.spelt_alike and not is_interpreted


def _has_same_type(old: Type, new: Type) -> bool:
    return (old.dialect, old.native) == (new.dialect, new.native)


def _find_lossy_rules(old: Column, new: Column, enabled: Collection[str]) -> tuple[str, ...]:
    if not enabled or new.generated:
        return ()
    from .limits import limits  # which loads Arrow

    return tuple(limit.rule for limit in limits(old, new) if limit.rule in enabled)
