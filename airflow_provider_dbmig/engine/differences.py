"""Compares the rows of the buckets whose sums differ, in bounded memory.

Rows with the same text cancel out first, and then those with the same normalized values. The rest
are sorted by key in a temporary file, as a lossy rule can move a row's copy to another bucket.
"""

import heapq
import sqlite3
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import msgspec

from ..model.comparison import Comparison, Pair, Part
from ..model.normalization import format_float, normalize_values
from ..model.protocols import Side, TargetSide
from ..model.results import Verdict
from ..model.types import Kind

EXAMPLE_COUNT = 10
_BATCH_BYTES = 16 << 20
_CELL_OVERHEAD_BYTES = 60

type Texts = tuple[str | None, ...]


class _Row(NamedTuple):
    bucket: int
    texts: Texts
    shard: int | None  # where the target has it, or where the source's row belongs


class _Unmatched(NamedTuple):
    row: _Row  # with normalized values
    surplus: int  # how many more times the source has it than the target
    label: str  # its key, as a side printed it


class Differences:
    def __init__(self, comparison: Comparison) -> None:
        self._pairs = comparison.pairs
        self._counts: Counter[str] = Counter()
        self._columns: Counter[str] = Counter()
        self._examples: dict[str, list[tuple[int, str]]] = defaultdict(list)
        self._differing_buckets: set[int] = set()
        self._linked_buckets: set[int] = set()  # with a correct row whose other side is elsewhere

    @property
    def buckets(self) -> set[int]:
        """Those to copy again. Copying just one bucket of a linked row would lose or double it."""
        if self._differing_buckets & self._linked_buckets:
            return self._differing_buckets | self._linked_buckets
        return self._differing_buckets

    def add_key(self, rows: Sequence[_Unmatched]) -> None:
        """Take all the unmatched rows of one key."""
        surplus: dict[tuple[Texts, int | None], int] = defaultdict(int)
        for each in rows:
            surplus[each.row.texts, each.row.shard] += each.surplus
        buckets = {each.row.bucket for each in rows}
        if not any(surplus.values()):
            self._linked_buckets |= buckets
            return
        self._differing_buckets |= buckets
        missing: list[Texts] = []
        extra: list[Texts] = []
        for (texts, _), count in surplus.items():
            (missing if count > 0 else extra).extend([texts] * abs(count))
        example = max(rows, key=attrgetter("surplus"))  # the source's, if it has the key
        for texts in set(missing).intersection(extra):  # which differ only in their shard
            while texts in missing and texts in extra:
                missing.remove(texts)
                extra.remove(texts)
                self._record("misplaced", 1, example)
        for old, new in zip(missing, extra, strict=False):
            self._record("changed", 1, example)
            for pair, old_value, new_value in zip(self._pairs, old, new, strict=True):
                if old_value != new_value:
                    self._columns[pair.name] += 1
        if unpaired_count := len(missing) - len(extra):
            self._record("missing" if unpaired_count > 0 else "extra", abs(unpaired_count), example)

    def build_verdict(self, table: str) -> Verdict:
        fields: dict[str, Any] = dict(self._counts)
        for kind, examples in self._examples.items():
            fields[f"{kind}_keys"] = tuple(label for _, label in examples)
        return Verdict(table, columns=dict(self._columns), **fields)

    def _record(self, kind: str, count: int, example: _Unmatched) -> None:
        self._counts[kind] += count
        if example.label:
            insort(self._examples[kind], (example.row.bucket, example.label))
            del self._examples[kind][EXAMPLE_COUNT:]


def find_differences(
    comparison: Comparison, source: Side, target: TargetSide, part: Part, buckets: Sequence[int]
) -> Differences:
    differences = Differences(comparison)
    if not buckets:
        return differences
    key_indexes = [comparison.pairs.index(pair) for pair in comparison.key]
    get_key = itemgetter(*key_indexes or range(len(comparison.pairs)))
    encode, decode = msgspec.msgpack.encode, msgspec.msgpack.Decoder(_Unmatched).decode
    # With no name, the database is a temporary file.
    with closing(sqlite3.connect("")) as spool:
        spool.execute("CREATE TABLE unmatched (row_key blob, content blob)")
        with (
            closing(source.rows(part, buckets)) as source_rows,
            closing(target.rows(part, buckets)) as target_rows,
        ):
            for batch in _cancel_equal_texts(comparison, source_rows, target_rows):
                unmatched = _cancel_equal_values(comparison, target, batch)
                records = ((encode(get_key(each.row.texts)), encode(each)) for each in unmatched)
                spool.executemany("INSERT INTO unmatched VALUES (?, ?)", records)
        stored = spool.execute("SELECT row_key, content FROM unmatched ORDER BY row_key")
        for _, group in groupby(stored, key=itemgetter(0)):
            differences.add_key([decode(content) for _, content in group])
    return differences


def _cancel_equal_texts(
    comparison: Comparison,
    source_rows: Iterable[tuple[Any, ...]],
    target_rows: Iterable[tuple[Any, ...]],
) -> Iterator[dict[_Row, int]]:
    """Batches of rows, each with how many more times the source has it than the target."""
    end = 1 + len(comparison.pairs)
    shard_key = comparison.shard_key
    shard_index = 1 + comparison.pairs.index(shard_key) if shard_key else 0

    def read_side(rows: Iterable[tuple[Any, ...]], sign: int) -> Iterator[tuple[_Row, int]]:
        for row in rows:
            shard = None
            if shard_key:
                shard = comparison.compute_shard(row[shard_index]) if sign > 0 else int(row[end])
            yield _Row(int(row[0]), row[1:end], shard), sign

    batch: dict[_Row, int] = {}
    size = 0
    sides = read_side(source_rows, 1), read_side(target_rows, -1)
    for row, sign in heapq.merge(*sides, key=lambda item: item[0].bucket):
        previous = batch.pop(row, 0)
        if previous + sign:
            batch[row] = previous + sign
        if not (previous and previous + sign):  # it has just entered or left the batch
            row_size = end * _CELL_OVERHEAD_BYTES + sum(map(len, filter(None, row.texts)))
            size += -row_size if previous else row_size
        if size > _BATCH_BYTES:
            yield batch
            batch, size = {}, 0
    yield batch


def _cancel_equal_values(
    comparison: Comparison, target: TargetSide, batch: dict[_Row, int]
) -> Iterator[_Unmatched]:
    source_rows = [row for row, count in batch.items() if count > 0]
    target_rows = [row for row, count in batch.items() if count < 0]
    normalized = [
        *_normalize_source_rows(comparison, target, source_rows),
        *_normalize_target_rows(comparison, target_rows),
    ]
    surplus: dict[_Row, int] = defaultdict(int)
    originals: dict[_Row, _Row] = {}
    for original, row in zip(source_rows + target_rows, normalized, strict=True):
        surplus[row] += batch[original]
        originals.setdefault(row, original)
    key = [(pair.name, comparison.pairs.index(pair)) for pair in comparison.key]
    for row, count in surplus.items():
        if count:
            texts = originals[row].texts
            label = ", ".join(f"{name}={texts[index]!s:.80}" for name, index in key)
            yield _Unmatched(row, count, label)


def _normalize_source_rows(
    comparison: Comparison, target: TargetSide, rows: Sequence[_Row]
) -> Iterator[_Row]:
    """As a correct copy would have them."""
    columns, shards = [], [row.shard for row in rows]
    for index, pair in enumerate(comparison.pairs if rows else ()):
        texts = [row.texts[index] for row in rows]
        if pair == comparison.shard_key and not pair.hashes_alike:
            routed_keys = _convert_texts(pair, texts, as_written=True)
            shards = list(map(comparison.compute_shard, routed_keys))
        if pair.lossy_rules:
            texts = _convert_texts(pair, texts)
        if pair.new.kind in (Kind.OTHER, Kind.INTERVAL) and not pair.is_verbatim:
            parsed = target.parse_texts(pair, {text for text in texts if text is not None})
            texts = [None if text is None else parsed.get(text, text) for text in texts]
        columns.append(normalize_values(pair, texts))
    return _build_rows(rows, columns, shards)


def _normalize_target_rows(comparison: Comparison, rows: Sequence[_Row]) -> Iterator[_Row]:
    columns = []
    for index, pair in enumerate(comparison.pairs):
        texts = [row.texts[index] for row in rows]
        old_is_float32, new_is_float32 = (
            (of.kind, of.size) == (Kind.FLOAT, 32) for of in (pair.old, pair.new)
        )
        # A 32-bit float holds a wider number if its shortest digits are that number's.
        if new_is_float32 and not old_is_float32:
            texts = [text and format_float(text, pair.new) for text in texts]
        columns.append(normalize_values(pair, texts))
    return _build_rows(rows, columns, [row.shard for row in rows])


def _build_rows(
    originals: Sequence[_Row], columns: Sequence[Sequence[str | None]], shards: Sequence[int | None]
) -> Iterator[_Row]:
    buckets = (row.bucket for row in originals)
    return map(_Row, buckets, zip(*columns, strict=True), shards, strict=True)


def _convert_texts(
    pair: Pair, texts: Sequence[str | None], as_written: bool = False
) -> list[str | None]:
    from ..model.expectation import convert_texts  # which loads Arrow

    return convert_texts(pair, texts, as_written)
