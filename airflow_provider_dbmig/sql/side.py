"""A table, stage or query as one side of a comparison."""

from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import batched
from typing import Any

from ..dialects import dialect_for
from ..dialects.base import Dialect
from ..dialects.hashing import spelt
from ..dialects.session import Session
from ..dialects.syntax import Syntax
from ..model.comparison import UUID_PUNCTUATION, Comparison, Pair, Part
from ..model.errors import Cancelled, DbmigError, TransientError
from ..model.plans import Layout
from ..model.types import DATES, NUMBERS, Kind, Type
from .database import Database
from .reading import Reading

BUCKET_COLUMNS, BUCKET_CHARACTERS = 8, 400  # that any server can hash at once
NO_COMMAS = NUMBERS | DATES | {Kind.BOOLEAN}
SHARD_COLUMN = "dbmig_shard"  # of a sharded target's relation: the shard that holds the row
_CASTS_PER_QUERY = 500


@dataclass(frozen=True)
class SqlSide:
    dialect: Dialect
    session: Callable[[], AbstractContextManager[Session]]
    reading: Reading
    comparison: Comparison
    is_source: bool

    def extremes(self) -> tuple[int, int] | None:
        if (pair := self.comparison.ranged) is None:
            return None
        with self.session() as session:
            ends = (self.reading.query(f"{end}({self._value(pair)})") for end in ("min", "max"))
            low, high = map(session.value, ends)
        return None if low is None else (int(low), int(high))

    def sums(self, part: Part) -> dict[int, tuple[int, int]]:
        syntax, hashing, pairs = self.dialect.syntax, self.dialect.hashing, self.comparison.pairs
        row = hashing.image([self._value(pair) for pair in pairs], self.comparison.wire)
        fields = [self._field(pair) for pair in pairs]
        values = [(self._value(pair), self._type(pair)) for pair in pairs]
        row = row or hashing.guarded(hashing.digest(fields), fields, values)
        select = f"{self._bucket()} AS dbmig_bucket, {row} AS dbmig_hash"
        with self.session() as session:
            for statement in syntax.room_to_group():
                session.run(statement)
            rows = session.rows(
                f"SELECT dbmig_bucket, {syntax.count}, {syntax.total('dbmig_hash')} "
                f"FROM ({self.reading.steady(session).query(select, self._within(part))}) t "
                "GROUP BY dbmig_bucket"
            )
            session.confirm_read()
        return {int(bucket): (count, int(total)) for bucket, count, total in rows}

    def rows(self, part: Part, buckets: Collection[int]) -> Generator[tuple[Any, ...]]:
        return self._read_rows(self.comparison.pairs, self.picks(part, buckets), " ORDER BY 1")

    def find_misplaced_buckets(self, part: Part) -> set[int]:
        comparison, syntax = self.comparison, self.dialect.syntax
        pair, sharding = comparison.shard_key, comparison.sharding
        if pair is None or sharding is None:
            return set()
        tests = [self._within(part)]
        # The server can rule out integers. Not every server has regular expressions or CRC-32.
        if sharding.by == "integer" and pair.old.kind is pair.new.kind is Kind.INTEGER:
            remainder = syntax.mod(self._value(pair), sharding.count)  # negative with the key
            expected = f"({SHARD_COLUMN}, {SHARD_COLUMN} - {sharding.count})"
            tests.append(f"({self._value(pair)} IS NULL OR {remainder} NOT IN {expected})")
        rows = self._read_rows([pair], " AND ".join(filter(None, tests)))
        return {
            int(bucket) for bucket, key, shard in rows if comparison.compute_shard(key) != shard
        }

    def parse_texts(self, pair: Pair, texts: Collection[str]) -> dict[str, str]:
        parsed: dict[str, str] = {}
        # No statement can hold a NUL character.
        texts = [text for text in texts if "\0" not in text]
        for some in batched(texts, _CASTS_PER_QUERY, strict=False):
            parsed |= self._parse_valid_texts(pair, some)
        return parsed

    def _parse_valid_texts(self, pair: Pair, texts: Sequence[str]) -> dict[str, str]:
        hashing, syntax, columns = self.dialect.hashing, self.dialect.syntax, []
        for text in texts:
            if (value := hashing.cast(syntax.literal(text), pair.new)) is None:
                return {}
            columns.append(hashing.spell(value, pair.new, pair))
        try:
            with self.session() as session:
                [row] = session.rows(f"SELECT {', '.join(columns)}")
        except TransientError, Cancelled:
            raise
        except DbmigError:  # one of the texts is invalid
            if not (half := len(texts) // 2):
                return {}
            first, second = texts[:half], texts[half:]
            return self._parse_valid_texts(pair, first) | self._parse_valid_texts(pair, second)
        return {text: value for text, value in zip(texts, row, strict=True) if value is not None}

    def _read_rows(
        self, pairs: Sequence[Pair], condition: str, order: str = ""
    ) -> Generator[tuple[Any, ...]]:
        hashing, columns, unspelt = self.dialect.hashing, [self._bucket()], []
        for number, pair in enumerate(pairs, 1):
            hashed = self.comparison.reads_digest(pair)
            if whole := hashing.whole(self._value(pair), self._type(pair), pair):
                unspelt.append((number, pair, hashed))
            digest = (
                f"CAST({hashing.digest([self._field(pair)])} AS {self.dialect.syntax.text_cast})"
            )
            columns.append(whole or (digest if hashed else self._text(pair)))
        if self.comparison.sharding and not self.is_source:
            columns.append(SHARD_COLUMN)
        with self.session() as session:
            query = self.reading.steady(session).query(", ".join(columns), condition)
            for row in session.stream(query + order):
                cells = list(row)
                for number, pair, hashed in unspelt:
                    cells[number] = spelt(cells[number], self._type(pair), pair, hashed)
                yield tuple(cells)

    def picks(self, part: Part, buckets: Collection[int] | None) -> str:
        """A condition for the rows of some of a part's buckets, or with None of all."""
        syntax, tests = self.dialect.syntax, [self._within(part)]
        pair, stride = self.comparison.ranged, self.comparison.stride
        if (
            pair
            and buckets
            and 0 < len(buckets) * stride <= syntax.most_listed
            and min(buckets) > 0
        ):
            keys = (key for start in buckets for key in range(start, start + stride))
            tests.append(syntax.among(self._value(pair), keys))
        elif buckets is not None:
            tests.append(syntax.among(self._bucket(), buckets))
        return " AND ".join(filter(None, tests))

    def _bucket(self) -> str:
        syntax, pairs, count = (
            self.dialect.syntax,
            self.comparison.bucketed,
            self.comparison.buckets,
        )
        if len(pairs) == 1 and pairs[0] == self.comparison.ranged:
            value, stride = self._value(pairs[0]), self.comparison.stride
            rest = syntax.mod(value, stride or count)
            return f"coalesce({value} - {rest}, 0)" if stride else f"coalesce(abs({rest}), 0)"
        texts = [self._build_hashed_text(pair) for pair in pairs]
        sides = {of.dialect for pair in pairs for of in (pair.old, pair.new)} - {""}
        if any(dialect_for(name).hashing.bounded for name in sides):
            texts = texts[:BUCKET_COLUMNS]
            texts = [syntax.left(text, BUCKET_CHARACTERS // len(texts)) for text in texts]
        hashing = self.dialect.hashing
        return syntax.mod(hashing.digest([hashing.filled(t, "") for t in texts or ["''"]]), count)

    def _within(self, part: Part) -> str:
        (low, high), pair = part, self.comparison.ranged
        if pair is None or part == (None, None):
            return ""
        value = self._value(pair)
        if low is None:
            return f"({value} < {high} OR {value} IS NULL)"
        return f"{value} >= {low}" + ("" if high is None else f" AND {value} < {high}")

    def _value(self, pair: Pair) -> str:
        return self.reading.expressions[pair.number]

    def _type(self, pair: Pair) -> Type:
        return pair.old if self.is_source else pair.new

    def _text(self, pair: Pair) -> str:
        value, of = self._value(pair), self._type(pair)
        return self.dialect.hashing.text(value, of, pair, self.comparison.wire)

    def _build_hashed_text(self, pair: Pair) -> str:
        text = self._text(pair)
        if not pair.is_text_to_uuid:
            return text
        for character in UUID_PUNCTUATION:
            text = f"REPLACE({text}, '{character}', '')"
        return f"LOWER({text})"

    def _field(self, pair: Pair) -> str:
        """Text that cannot be taken for NULL, or run into its neighbour."""
        if pair.old.kind in NO_COMMAS:
            return self.dialect.hashing.filled(self._text(pair), "~")
        return self.dialect.hashing.delimited(self._build_hashed_text(pair))


def table_side(
    database: Database, relation: str, layout: Layout, comparison: Comparison
) -> SqlSide:
    """A target's table or stage."""
    names = tuple(database.syntax.quote(column.name) for column in layout.columns)
    reading = Reading(relation, origin_scope(database.syntax, layout), names, ())
    return SqlSide(database.dialect, database.reading, reading, comparison, is_source=False)


def origin_scope(syntax: Syntax, layout: Layout) -> str:
    """A condition for the rows that came from this run's sources, where rows tell."""
    if layout.origins is None:
        return ""
    name, origins = layout.origins
    of = next(column.type for column in layout.columns if column.name == name)
    return f"{syntax.quote(name)} IN ({', '.join(syntax.typed(each, of) for each in origins)})"
