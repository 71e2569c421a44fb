"""Compares a value with the sum of its column. The sample decides if it can; else a second pass."""

import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from ...model.cells import Array
from .spellings import COMMA, POINT, Number

type ColumnReader = Callable[[], Generator[Sequence[Array]]]  # a file's blocks, from its start

_UNIT_AFFIX = r"^[^\d(+−.,-]+|[^\d)-]+$"  # as in "EUR 7.50" and "7.5 h"
_DURATION = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d))?")
_FLOAT_ERROR = Decimal("1e-13")  # relative; the unsampled rows are added as floats


class UnsampledRows:
    """The rows from index `start` up to `stop`, which are read again only if a sum is needed."""

    def __init__(self, read_columns: ColumnReader, start: int, stop: int) -> None:
        self._read_columns, self._start, self._stop = read_columns, start, stop
        self._sums: dict[tuple[Number, frozenset[int]], dict[int, Decimal]] = {}

    def compute_sums(self, spelling: Number, columns: frozenset[int]) -> dict[int, Decimal]:
        if (spelling, columns) not in self._sums:
            sums, offset = dict.fromkeys(columns, Decimal(0)), 0
            with closing(self._read_columns()) as blocks:
                for block in blocks:
                    rows = slice(max(self._start - offset, 0), max(self._stop - offset, 0))
                    for column in columns:
                        numbers = _read_numbers(block[column][rows], spelling).cast(pa.float64())
                        sums[column] += Decimal(pc.sum(numbers).as_py() or 0)
                    offset += len(block[0])
            self._sums[spelling, columns] = sums
        return self._sums[spelling, columns]


@dataclass(frozen=True)
class SumCandidate:
    """A possible total and the sampled values of its column, as one spelling reads them."""

    total: Decimal
    addends: Sequence[Decimal]
    spelling: Number

    @property
    def is_outlier(self) -> bool:
        return abs(self.total) >= sum(map(abs, self.addends)) > 0

    @property
    def is_plausible(self) -> bool:
        """Whether the rows outside the sample could account for the difference."""
        return self.is_outlier or any(addend < 0 for addend in self.addends)

    def matches_sum(self, unsampled_sum: Decimal = Decimal(0)) -> bool:
        scale = -int(self.total.as_tuple().exponent)
        tolerance = Decimal(1).scaleb(-scale) if scale > 0 else Decimal("0.5")  # for rounding
        tolerance += abs(unsampled_sum) * _FLOAT_ERROR
        return abs(self.total - sum(self.addends) - unsampled_sum) <= tolerance


def parse_candidates(total: str, addends: Sequence[str]) -> Iterator[SumCandidate]:
    """One for each distinct reading of the texts as numbers."""
    texts = pa.array([_convert_duration(text) for text in (total, *addends)])
    previous = None
    for spelling in (POINT, COMMA):
        numbers = _read_numbers(texts, spelling).to_pylist()
        if None not in numbers and numbers != previous:
            yield SumCandidate(Decimal(numbers[0]), [*map(Decimal, numbers[1:])], spelling)
        previous = numbers


def _read_numbers(cells: Array, spelling: Number) -> Array:
    return spelling.read(pc.replace_substring_regex(cells, _UNIT_AFFIX, ""))


def _convert_duration(text: str) -> str:
    """Turns h:mm or h:mm:ss into seconds, and leaves other text unchanged."""
    if not (match := _DURATION.fullmatch(text)):
        return text
    hours, minutes, seconds = map(int, match.groups("0"))
    return str(3600 * hours + 60 * minutes + seconds)
