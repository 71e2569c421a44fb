"""Finds rows that describe a file's data: units below the header, totals and trailers at the end.

A row is compared with a sample of the others. One word in a column of numbers is never enough.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import pyarrow.compute as pc

from ...model.cells import Array, contents
from .column_sums import ColumnReader, SumCandidate, UnsampledRows, parse_candidates

_SAMPLE_ROWS = 100  # at each end of the file
_MAX_LEADING_ROWS, _MAX_TRAILING_ROWS = 3, 10
_MAX_VALUE_LENGTH = 64
_CURRENCIES = "$€£¥₹"
_TYPED_VALUE = re.compile(
    rf"[-+−({_CURRENCIES} ]*[.,]?\d[\d.,'’\s]*(e[-+]?\d+)?[-)%{_CURRENCIES} ]*"
    r"|(\d+[-/. ]+\w+|[a-z]{3,9}\.? \d\d?)[-/., ]+\d\d+([ T,].*)?|\d+:\d\d.*|true|false",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"[-–—.?]|#?n[./]?[ad]\.?|nan|null|none|nil|\\n|#\w+[!?]|#div/0!|tb[acd]|<lo[dq]|no data"
    r"|un(known|defined|available|specified)|pending|missing|absent|withheld|suppressed|redacted"
    r"|not (available|applicable|known|set|[a-z]+ed)",
    re.IGNORECASE,
)
_TOTAL_WORDS = (
    "totals?|sum|summe|gesamt(summe|ergebnis|betrag)?|insgesamt|totale?s?|totaal|totalt|somme|suma|summa|soma"
    "|celkem|spolu|(genel )?toplam|yhteensä|összesen|ukupno|skupaj|i alt|eindtotaal|σύνολο|jumlah"
    "|razem|ogółem|разом|итого|всего|合计|合計|总计|總計|総計|합계"
)
_TOTAL = re.compile(rf"\W*({_TOTAL_WORDS})\W*", re.IGNORECASE)
_SUBTOTAL = re.compile(r"\W*sub-? ?totals?\W*", re.IGNORECASE)
# These are also ordinary categories, so only a matching sum makes them totals.
_POSSIBLE_TOTAL = re.compile(r"all( \w+)?|overall|combined|ergebnis", re.IGNORECASE)
_SUM_FORMULA = re.compile(rf"=\s*({_TOTAL_WORDS}|subtotal)\(.+\)", re.IGNORECASE)
_ADJUSTMENT = re.compile(
    r"\b(vat|tax|gst|mwst|tva|iva|discount|shipping|net|gross|balance)\b", re.IGNORECASE
)
# Unlike a bare "Total", none of these is the name of a company or a category.
_CERTAIN_TOTAL = re.compile(
    rf"\W*(grand ?totals?|total (général|general|geral)|({_TOTAL_WORDS}) ?[:(].*"
    r"|(trailer|trl|eof)[\W\d]*|end of (file|report|data)|(record|row) ?count[\W\d]*)\W*",
    re.IGNORECASE,
)
_STATISTIC = re.compile(
    r"\W*(sub-? ?totals?|total\b.*|.*\btotal|average|avg|mean|median|min|max|count|end)\W*",
    re.IGNORECASE,
)
_ROW_COUNT = re.compile(r"\(\d+ rows?( affected)?\)|\d+ (rows?|records?) (selected|in set).*")
_FOOTNOTE = re.compile(
    r"[#*©].* .*|(sources?|notes?) ?:.*|(generated|exported|printed|created) (on|at|by)\b.*"
    r"|(copyright|confidential|page \d)\b.*|\d+ (rows?|records?)\b.*",
    re.IGNORECASE,
)
_RULE_LINE = re.compile(r":?--+:?|==+")
_UNIT = re.compile(
    rf"\[.+\]|\(\D+\)|(\D|1?000)*[%‰°{_CURRENCIES}](\D|000)*"
    r"|(in )?(USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD)"
    r"|(?i:(kilo|centi|milli|micro)?(gram|met(er|re)|lit(er|re)|second|volt|watt)s?"
    r"|counts|percent|celsius|fahrenheit|kelvin|degrees|hours|minutes|tonnes|euros|dollars)"
    r"|([kcmµμun]?(m|g|l|s|mol)|[kMG]?(Wh?|Hz|Pa|B)(?<=..)|m[LVA]|k[VNJ]|hPa|ft|in|mi|lbs?|oz|t|ha|h"
    r"|hrs?|min|sec|days?|years?|pcs|units?|ppm|ppb|rpm|mph|bar|psi|dB|kcal|deg ?[CF]?)"
    r"[23²³]?(/\w+)*|(?i:int|integer|float|double|decimal|number|numeric|date|datetime)\d*"
)
_UNIT_LETTER = re.compile("[VKΩ]")  # one alone may be a grade or a code
_UNITS_LABEL = re.compile(r"\W*(units?|uom|einheit|text|string|varchar)\W*", re.IGNORECASE)
_RDB_FORMAT = re.compile(r"\d+[sdn]")  # a column's width and type, in the USGS's RDB files


class _CellKind(Enum):
    EMPTY = auto()
    PLACEHOLDER = auto()  # such as N/A
    VALUE = auto()  # a number, a date, a time or a boolean
    LABEL = auto()  # such as Total
    TEXT = auto()


def is_typed_value(text: str) -> bool:
    return len(text) <= _MAX_VALUE_LENGTH and bool(_TYPED_VALUE.fullmatch(text.strip()))


def _classify_cell(text: str) -> _CellKind:
    if not text:
        return _CellKind.EMPTY
    if len(text) > _MAX_VALUE_LENGTH:
        return _CellKind.TEXT
    if is_typed_value(text):
        return _CellKind.VALUE
    if _PLACEHOLDER.fullmatch(text):
        return _CellKind.PLACEHOLDER
    if any(label.fullmatch(text) for label in (_TOTAL, _CERTAIN_TOTAL, _STATISTIC)):
        return _CellKind.LABEL
    return _CellKind.TEXT


class _Row:
    def __init__(self, cells: Sequence[str | None]) -> None:
        self.cells = [(cell or "").strip() for cell in cells]
        self.kinds = [_classify_cell(cell) for cell in self.cells]

    def find_columns(self, *kinds: _CellKind) -> set[int]:
        return {column for column, kind in enumerate(self.kinds) if kind in kinds}


@dataclass(frozen=True)
class _Sample:
    """The rows with which a suspect one is compared."""

    rows: Sequence[_Row]
    unsampled: UnsampledRows | None  # None if `rows` has all other rows of the file

    @cached_property
    def typed_columns(self) -> set[int]:
        return self._find_columns(_CellKind.VALUE) - self._find_columns(_CellKind.TEXT)

    def has_gap(self, row: _Row) -> bool:
        """Whether `row` leaves a column empty that every other row fills."""
        return bool(row.find_columns(_CellKind.EMPTY) - self._find_columns(_CellKind.EMPTY))

    def is_outlier(self, row: _Row, column: int) -> bool:
        """Whether a value of a large file is at least as large as all sampled ones together."""
        return bool(self.unsampled) and any(c.is_outlier for c in self._parse_column(row, column))

    def is_sum(self, row: _Row, column: int) -> bool:
        """Reads a large file again, unless the sample rules the sum out."""
        for candidate in self._parse_column(row, column):
            if not self.unsampled:
                if candidate.matches_sum():
                    return True
            elif candidate.is_plausible:
                columns = frozenset({column} | row.find_columns(_CellKind.VALUE))
                sums = self.unsampled.compute_sums(candidate.spelling, columns)
                if candidate.matches_sum(sums[column]):
                    return True
        return False

    def _parse_column(self, row: _Row, column: int) -> Iterator[SumCandidate]:
        kinds = _CellKind.VALUE, row.kinds[column]
        rows = [other for other in self.rows if other.kinds[column] in kinds]
        # A row with a label is either a subtotal or data, as "Total Wine" is.
        unlabelled = [other for other in rows if other.kinds[0] is not _CellKind.LABEL]
        for addends in [rows] if rows == unlabelled else [unlabelled, rows]:
            texts = [other.cells[column] for other in addends]
            for candidate in parse_candidates(row.cells[column], texts):
                if any(candidate.addends) or not self.rows:  # a sum of zeros proves nothing
                    yield candidate

    def _find_columns(self, kind: _CellKind) -> set[int]:
        columns = zip(*(row.kinds for row in self.rows), strict=True)
        return {column for column, kinds in enumerate(columns) if kind in kinds}


@dataclass(frozen=True)
class SummaryRows:
    """Indexes into one block."""

    leading: Sequence[int] = ()
    interior: Sequence[int] = ()
    trailing: Sequence[int] = ()


class SummaryRowFinder:
    """Takes the blocks of one file in order."""

    def __init__(self, read_columns: ColumnReader) -> None:
        self._read_columns = read_columns
        self._head: list[_Row] = []
        self._row_count = self._head_end = 0
        self._is_first_column_typed = False

    def find_rows(self, columns: Sequence[Array], is_last_block: bool) -> SummaryRows:
        length, is_first_block = len(columns[0]), not self._row_count
        self._row_count += length
        if is_first_block:
            self._head = _read_rows(columns, 0, _SAMPLE_ROWS)
            self._head_end = len(self._head)
        rows, trailing, leading = self._head, list[int](), list[int]()
        start = max(length - _SAMPLE_ROWS, self._head_end if is_first_block else 0)
        tail_start = self._row_count - length + start if is_last_block else sys.maxsize
        unsampled = None
        if self._head_end < tail_start:
            unsampled = UnsampledRows(self._read_columns, self._head_end, tail_start)
        if is_last_block:
            rows = rows + _read_rows(columns, start, _SAMPLE_ROWS)
            count = _count_trailing_rows(rows, length, self._row_count, unsampled)
            rows, trailing = rows[: len(rows) - count], list(range(length - count, length))
        if is_first_block:
            leading = list(range(_count_leading_rows(rows, unsampled)))
            self._head = self._head[len(leading) :]
            self._is_first_column_typed = 0 in _Sample(rows[len(leading) :], None).typed_columns
        interior = _find_total_labels(columns[0]) if self._is_first_column_typed else []
        return SummaryRows(leading, sorted({*interior} - {*leading, *trailing}), trailing)


def _read_rows(columns: Sequence[Array], start: int, count: int) -> list[_Row]:
    # Long texts are cut, so that the sample stays small however wide the rows are.
    cut = (
        pc.utf8_slice_codeunits(c[start : start + count], 0, 4 * _MAX_VALUE_LENGTH) for c in columns
    )
    rows = zip(*(cells.to_pylist() for cells in cut), strict=True)
    return [_Row(cells) for cells in rows]


def _find_total_labels(cells: Array) -> list[int]:
    data = bytes(contents(cells)[0])
    if b"t" not in data and b"T" not in data:  # much faster than the regular expression
        return []
    is_label = pc.match_substring_regex(cells, r"(?i)\b(sub)?totals?\b")
    return list(pc.indices_nonzero(is_label).to_pylist())


def _count_leading_rows(rows: Sequence[_Row], unsampled: UnsampledRows | None) -> int:
    for count in range(min(_MAX_LEADING_ROWS, len(rows) // 2), 0, -1):
        sample = _Sample(rows[count:], unsampled)
        if all(
            _is_units_row(row, sample) or _is_labelled_total(row, sample) for row in rows[:count]
        ):
            return count
    return 0


def _count_trailing_rows(
    rows: Sequence[_Row], limit: int, row_count: int, unsampled: UnsampledRows | None
) -> int:
    start = 0  # past any rows of units, which would make every column look like text
    while (
        start < min(_MAX_LEADING_ROWS, len(rows) - 2) and _CellKind.VALUE not in rows[start].kinds
    ):
        start += 1
    if not any(_CellKind.VALUE in row.kinds for row in rows[start:-1]):
        start = 0
    for count in range(min(_MAX_TRAILING_ROWS, limit, len(rows) - start), 0, -1):
        sample, (first, *later) = _Sample(rows[start:-count], unsampled), rows[-count:]
        data_row_count = row_count - start - count
        if _is_footer(first, later, sample, data_row_count):
            return count
    return 0


def _is_footer(first: _Row, later: Sequence[_Row], sample: _Sample, data_row_count: int) -> bool:
    has_notes = False
    for row in later:
        if _CellKind.LABEL in row.kinds or _is_footer_row(row, sample, data_row_count):
            continue
        if not _is_possible_note(row, sample):
            return False
        has_notes = True
    if has_notes:  # these could be data, so the row above them must have sums
        return _is_labelled_total(first, sample) or _has_only_sums(first, sample)
    return _is_footer_row(first, sample, data_row_count)


def _is_possible_note(row: _Row, sample: _Sample) -> bool:
    if row.kinds[0] is _CellKind.VALUE:
        return False
    has_all_values = sample.typed_columns <= row.find_columns(_CellKind.VALUE)
    return not has_all_values or sample.has_gap(row) or bool(_ADJUSTMENT.search(row.cells[0]))


def _is_rule_line(row: _Row) -> bool:
    return any(row.cells) and all(_RULE_LINE.fullmatch(cell) for cell in row.cells if cell)


def _is_units_row(row: _Row, sample: _Sample) -> bool:
    if _is_rule_line(row):
        return True
    if set(row.cells) == {"", "-"} and sample.has_gap(row):
        return True
    text_columns = row.find_columns(_CellKind.TEXT, _CellKind.LABEL)
    texts = [row.cells[column] for column in text_columns & sample.typed_columns]
    if not texts:
        return False
    if len(row.cells) > 1 and all(map(_RDB_FORMAT.fullmatch, row.cells)):
        return True
    if len(texts) > 1 and all(_UNIT.fullmatch(t) or _UNIT_LETTER.fullmatch(t) for t in texts):
        return True
    if _CellKind.VALUE in row.kinds:
        return not row.cells[0] and all(map(_UNIT.fullmatch, texts))
    if _UNITS_LABEL.fullmatch(row.cells[0]) and len(texts) == len(sample.typed_columns):
        return True
    if len(texts) == len(texts[0]) == 1 and 0 in text_columns - sample.typed_columns:
        return False  # a name and one letter, such as m for male
    if any(map(_UNIT.fullmatch, texts)):
        return True
    if text_columns <= sample.typed_columns and not row.cells[0] and sample.has_gap(row):
        return True
    # A second header has a different word above each column. Codes have digits.
    words = {text for text in texts if not re.search(r"\d", text)}
    return len(words) > 1 and len(sample.rows) > 1 and len(texts) == len(sample.typed_columns)


def _is_labelled_total(row: _Row, sample: _Sample) -> bool:
    column = min(row.find_columns(_CellKind.LABEL), default=None)
    if column is None:
        return _is_possible_total(row, sample) and any(
            sample.is_sum(row, other) for other in row.find_columns(_CellKind.VALUE)
        )
    label, is_first_cell = row.cells[column], not any(row.cells[:column])
    if is_first_cell and column in sample.typed_columns:
        return len(row.cells) > 1 or not _STATISTIC.fullmatch(label) or "total" in label.lower()
    if any(other.cells[column] == label for other in sample.rows):
        return False  # a category
    if is_first_cell and _CERTAIN_TOTAL.fullmatch(label):
        return True
    if not (_TOTAL.fullmatch(label) or "total" in label.lower()):
        return False
    is_bare = _TOTAL.fullmatch(label) or _SUBTOTAL.fullmatch(label)  # unlike "Total Recall"
    if is_first_cell and is_bare and sample.has_gap(row) and _CellKind.TEXT not in row.kinds:
        return bool(sample.rows)
    # A text may be a number with its unit.
    amounts = [c for c in row.find_columns(_CellKind.VALUE, _CellKind.TEXT) if c > column]
    if (is_bare or is_first_cell) and any(sample.is_outlier(row, other) for other in amounts):
        return True
    return any(sample.is_sum(row, other) for other in amounts)


def _is_possible_total(row: _Row, sample: _Sample) -> bool:
    label = row.cells[0]
    if len(sample.rows) < 2 or not _POSSIBLE_TOTAL.fullmatch(label):
        return False
    return all(other.cells[0] != label for other in sample.rows)


def _is_footer_row(row: _Row, sample: _Sample, data_row_count: int) -> bool:
    first, *others = row.cells
    if _is_labelled_total(row, sample):
        return True
    if _is_rule_line(row) or (not any(others) and _ROW_COUNT.fullmatch(first)):
        return True
    if not (sample.rows and others):
        return False
    if not any(others) and _FOOTNOTE.fullmatch(first) and sample.has_gap(row):
        return True
    values, texts = row.find_columns(_CellKind.VALUE), row.find_columns(_CellKind.TEXT)
    if any(_SUM_FORMULA.fullmatch(row.cells[column]) for column in sample.typed_columns):
        return True
    amounts = values & sample.typed_columns
    sums = (sample.is_sum(row, column) for column in amounts)
    if not first:  # totals with no label
        is_sparse = not texts and all(other.cells[0] for other in sample.rows)
        return is_sparse and len(sample.rows) > 1 and any(sums)
    is_word = 0 in texts and (" " in first or not re.search(r"\d", first))
    has_count = any(row.cells[column].lstrip("0") == str(data_row_count) for column in values)
    if is_word and 0 in sample.typed_columns:  # a label in any language
        if texts == {0} and sample.has_gap(row):
            return True
        has_outlier = any(sample.is_outlier(row, column) for column in amounts)
        return texts == {0} and len(sample.rows) > 1 and (has_count or has_outlier or any(sums))
    if first == "T" and {other.cells[0] for other in sample.rows} == {"D"}:  # record types
        return True
    return _has_only_sums(row, sample)


def _has_only_sums(row: _Row, sample: _Sample) -> bool:
    """Whether so many numbers add up that it is no coincidence."""
    columns = sorted(row.find_columns(_CellKind.VALUE) & sample.typed_columns)
    addend_counts = [len({other.cells[column] for other in sample.rows}) for column in columns]
    if min(addend_counts, default=0) < 3 or sum(addend_counts) < 5:
        return False
    if sample.unsampled and not any(sample.is_outlier(row, column) for column in columns):
        return False  # an ordinary last row must not cost a second pass
    return all(sample.is_sum(row, column) for column in columns)
