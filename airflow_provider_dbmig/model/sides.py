"""Several tables as one side of a comparison."""

import heapq
from collections.abc import Collection, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

from .comparison import Pair, Part
from .protocols import Side, TargetSide


@dataclass(frozen=True)
class Joint:
    sides: Sequence[Side]

    def extremes(self) -> tuple[int, int] | None:
        ends = [end for side in self.sides for end in side.extremes() or ()]
        return (min(ends), max(ends)) if ends else None

    def sums(self, part: Part) -> dict[int, tuple[int, int]]:
        found: dict[int, tuple[int, int]] = {}
        for side in self.sides:
            for bucket, (rows, total) in side.sums(part).items():
                before = found.get(bucket, (0, 0))
                found[bucket] = before[0] + rows, before[1] + total
        return found

    def rows(self, part: Part, buckets: Collection[int]) -> Generator[tuple[Any, ...]]:
        with ExitStack() as stack:
            each = [stack.enter_context(closing(side.rows(part, buckets))) for side in self.sides]
            yield from heapq.merge(*each, key=lambda row: int(row[0]))


@dataclass(frozen=True)
class JointTarget(Joint):
    sides: Sequence[TargetSide]

    def find_misplaced_buckets(self, part: Part) -> set[int]:
        return {bucket for side in self.sides for bucket in side.find_misplaced_buckets(part)}

    def parse_texts(self, pair: Pair, texts: Collection[str]) -> dict[str, str]:
        return self.sides[0].parse_texts(pair, texts) if self.sides else {}
