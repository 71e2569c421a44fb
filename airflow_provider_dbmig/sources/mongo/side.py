"""A collection as one side of a comparison. We spell and hash here as SQL servers do there."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from ...dialects import dialect_for
from ...dialects.hashing import spelt
from ...model.cells import Array, as_text, patch, to_hex
from ...model.comparison import UUID_PUNCTUATION, Comparison, Pair, Part
from ...model.types import Kind, Type
from ...sql.side import BUCKET_CHARACTERS, BUCKET_COLUMNS, NO_COMMAS
from .rows import Rows

_UNREADABLE = "\0unreadable"  # in place of a bad document's values, so that no row equals it
_PLAIN = Pair(0, "", Type(Kind.TEXT), Type(Kind.TEXT))  # for text that is already spelt


@dataclass(frozen=True)
class MongoSide:
    scan: Callable[[], Generator[Rows]]
    comparison: Comparison

    def extremes(self) -> None:
        """It is compared in one part: a range of a column is no range of the collection."""

    def sums(self, part: Part) -> dict[int, tuple[int, int]]:
        counts: dict[int, int] = defaultdict(int)
        totals: dict[int, int] = defaultdict(int)
        with closing(self.scan()) as batches:
            for rows in batches:
                pairs = self.comparison.pairs
                fields = [_field(pair, self._build_hashed_text(pair, rows)) for pair in pairs]
                for bucket, digest in zip(self.buckets(rows), _digests(fields), strict=True):
                    counts[bucket] += 1
                    totals[bucket] += digest
        return {bucket: (count, totals[bucket]) for bucket, count in counts.items()}

    def rows(self, part: Part, buckets: Collection[int]) -> Generator[tuple[Any, ...]]:
        # With no name, it is a temporary file, in which any number of rows can be sorted.
        with closing(sqlite3.connect("")) as spool, closing(self.scan()) as batches:
            spool.execute("CREATE TABLE spool (bucket integer, cells blob)")
            wanted = set(buckets)
            for rows in batches:
                spool.executemany("INSERT INTO spool VALUES (?, ?)", self._picked(rows, wanted))
            for bucket, cells in spool.execute("SELECT * FROM spool ORDER BY bucket"):
                yield bucket, *msgspec.msgpack.decode(cells)

    def buckets(self, rows: Rows) -> list[int]:
        pairs, count = self.comparison.bucketed, self.comparison.buckets
        if len(pairs) == 1 and pairs[0] == self.comparison.ranged:
            return [abs(key or 0) % count for key in rows.columns[pairs[0].number].to_pylist()]
        texts = [self._build_hashed_text(pair, rows).fill_null("") for pair in pairs]
        if any(dialect_for(pair.new.dialect).hashing.bounded for pair in pairs):
            texts = texts[:BUCKET_COLUMNS]
            texts = [pc.utf8_slice_codeunits(t, 0, BUCKET_CHARACTERS // len(texts)) for t in texts]
        return [each % count for each in _digests(texts or [pa.repeat("", rows.count)])]

    def _picked(self, rows: Rows, wanted: set[int]) -> Iterator[tuple[int, bytes]]:
        buckets, columns = self.buckets(rows), []
        mask = pa.array([bucket in wanted for bucket in buckets])
        for pair in self.comparison.pairs:
            texts = self._text(pair, rows).filter(mask).to_pylist()
            is_digest = self.comparison.reads_digest(pair)
            columns.append(list(map(_hashed, texts)) if is_digest else texts)
        cells = map(msgspec.msgpack.encode, zip(*columns, strict=True))
        return zip((bucket for bucket in buckets if bucket in wanted), cells, strict=True)

    def _build_hashed_text(self, pair: Pair, rows: Rows) -> Array:
        text = self._text(pair, rows)
        if not pair.is_text_to_uuid:
            return text
        return pc.ascii_lower(pc.replace_substring_regex(text, f"[{UUID_PUNCTUATION}]", ""))

    def _text(self, pair: Pair, rows: Rows) -> Array:
        text = _spelt(rows.columns[pair.number], Kind.BINARY if pair.is_hex else pair.old.kind)
        if (bad := rows.faults.keys() | rows.unplanned) and pair not in self.comparison.key:
            mask = pa.array([row in bad for row in range(len(text))])
            return patch(text, mask, lambda _: _UNREADABLE)
        return text


def _spelt(cells: Array, kind: Kind) -> Array:
    text = to_hex(as_text(cells)) if kind is Kind.BINARY else as_text(cells)
    if kind is Kind.FLOAT:
        return pc.replace_substring(text, "e+", "e")
    if kind in (Kind.DECIMAL, Kind.TIMESTAMP):
        text = pc.replace_substring_regex(text, r"(?:\.0+|(\.\d*[1-9])0+)($| BC)", r"\1\2")
        return pc.replace_substring_regex(text, "^-0$", "0")
    return text


def _field(pair: Pair, text: Array) -> Array:
    if pair.old.kind not in NO_COMMAS:
        text = pc.binary_join_element_wise(pc.binary_length(text).cast(pa.string()), text, ":")
    return text.fill_null("~")


def _digests(texts: list[Array]) -> list[int]:
    lines = pc.binary_join_element_wise(*texts, ",").view(pa.binary()).to_pylist()
    return [int.from_bytes(sha256(line).digest()[:5]) for line in lines]


def _hashed(text: str | None) -> str | None:
    return spelt(text, _PLAIN.old, _PLAIN, hashed=True)
