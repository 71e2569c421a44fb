"""Finds the points at which to cut. They come from the server, in the server's own order."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from itertools import pairwise
from typing import Any

from ..dialects.session import Session
from ..dialects.syntax import Syntax
from ..model.tables import Column
from ..model.types import DATES, NUMBERS, Kind
from .ranges import Bounds, Point
from .reading import Reading

# The size of a slice then varies by about 3%, so even the largest of 1,000 stays near the mean.
_SAMPLES_PER_SLICE = 1000
_MOST_SAMPLES = 300_000


@dataclass(frozen=True)
class Cutter:
    session: Session
    syntax: Syntax
    reading: Reading
    columns: Sequence[Column]

    def extremes(self) -> tuple[Any, Any] | None:
        """The least and greatest number or time, or None if they are no such things."""
        kind = self.columns[0].type.kind
        if len(self.columns) > 1 or kind not in NUMBERS | DATES:
            return None
        ends = [self._rows(descending=down, limit=1) for down in (False, True)]
        if not all(ends):
            return None
        texts = [str(rows[0][0]) for rows in ends]
        try:
            if kind in DATES:
                low, high = (datetime.fromisoformat(text) for text in texts)
                return (low.date(), high.date()) if kind is Kind.DATE else (low, high)
            first, last = map(Decimal, texts)
        except ValueError, InvalidOperation:  # infinity, a zero date
            return None
        if not (first.is_finite() and last.is_finite()):
            return None
        return (int(first), int(last)) if kind is Kind.INTEGER else (first, last)

    def even_steps(self, low: Any, high: Any, count: int) -> list[Point]:
        if isinstance(low, int):
            steps = [low + (high - low + 1) * n // count for n in range(count)]
        else:
            steps = [low + (high - low) / count * n for n in range(count)]
        if isinstance(low, datetime):
            steps = [step.replace(microsecond=0) for step in steps]
        inner = sorted({step for step in steps if low < step <= high})
        return [(str(step) if isinstance(step, date) else step,) for step in inner]

    def quantiles(self, rows: int, count: int) -> list[Point]:
        """`rows` is only a first guess at how much of the table to sample."""
        wanted = min(_SAMPLES_PER_SLICE * count, _MOST_SAMPLES)
        share = min(1.0, wanted / max(rows, 1))
        for _ in range(8):
            sample = self._rows(share=share, limit=4 * wanted)
            if len(sample) == 4 * wanted:
                share /= 5
            elif len(sample) < wanted / 2 and share < 1:
                share = min(1.0, share * wanted / max(len(sample), wanted / 100))
            else:
                break
        picks = [sample[len(sample) * n // count] for n in range(count)] if sample else []
        return list(dict.fromkeys(picks))[1:]

    def pages(self, count: int) -> list[Point]:
        """Each step goes on from the last bound, so all of them together walk the key once."""
        total = self.session.value(self.reading.query(self.syntax.count, self._within(Bounds())))
        points = self._rows(limit=1)
        position = 0  # of the first row that equals the last point
        for number in range(1, count if points else 0):
            wanted = total * number // count
            found = self._rows(Bounds(points[-1]), limit=1, offset=max(wanted - position, 0))
            if found and found[0] != points[-1]:
                points += found
                position = wanted if self._unique() else position + self._between(*points[-2:])
        return points[1:]

    def in_order(self, points: Sequence[Point]) -> bool:
        """Whether no row lies both past a bound and before the previous one.

        A server may sort long text by its first bytes only, and slices would then overlap.
        """
        if all(column.type.kind is Kind.INTEGER for column in self.columns):
            return True
        crossed = [f"({self._within(Bounds(after, before))})" for before, after in pairwise(points)]
        groups = (" OR ".join(crossed[n : n + 50]) for n in range(0, len(crossed), 50))
        # With a LIMIT, a planner would scan the table in the hope of an early match.
        counts = (self.reading.query(self.syntax.count, f"({group})") for group in groups)
        return not any(map(self.session.value, counts))

    def _unique(self) -> bool:
        return bool(self.reading.key) and {c.name for c in self.columns} >= set(self.reading.key)

    def _between(self, lower: Point, upper: Point) -> int:
        query = self.reading.query(self.syntax.count, self._within(Bounds(lower, upper)))
        return int(self.session.value(query))

    def _within(self, bounds: Bounds) -> str:
        return bounds.condition(self.syntax, self.columns)

    def _rows(
        self,
        bounds: Bounds | None = None,
        *,
        limit: int,
        offset: int = 0,
        descending: bool = False,
        share: float = 1.0,
    ) -> list[Point]:
        syntax, reading = self.syntax, self.reading
        names = [syntax.quote(column.name) for column in self.columns]
        # Aliased, or ORDER BY would sort the text of a bound in place of the column.
        select = ", ".join(
            f"{syntax.bound(name, column.type)} AS dbmig_{number}"
            for number, (name, column) in enumerate(zip(names, self.columns, strict=True))
        )
        relation, sampled = reading.relation, ""
        if share < 1:
            relation, sampled = syntax.sample(
                relation, share, reading.stored and not reading.window
            )
        query = reading.query(select, self._within(bounds or Bounds()), sampled, relation=relation)
        order = ", ".join(name + " DESC" * descending for name in names)
        return self.session.rows(syntax.first(f"{query} ORDER BY {order}", limit, offset))
