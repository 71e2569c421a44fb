"""Reads the first lines of a file for its separator, its header and what stands above that."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice, pairwise
from typing import Any

from ...model.errors import DbmigError
from ...model.files import FileFormat
from .escapes import SEPARATOR_MASK

HEAD_BYTES = 256 << 10
STAND_IN = "\x1f"  # for a separator that is more than one byte, which the parsers cannot take
SEPARATORS = ",\t;|\x01"
_UNUSUAL_SEPARATORS = ":~^¦ "  # which are never assumed, as single values often hold them
_ROWS = 60
_VALUE = re.compile(r"[-+]?[\d.,]*\d|\d+[-/.]\d+[-/.]\d+([ T].*)?")
_ADDRESS_NAME = re.compile(r"address|street|addr", re.IGNORECASE)
_NUMBER_NAME = re.compile(
    r".*(id|_.*)|n[or]?\.?|#|num(ber)?|key|index|rank|code|year|date|day|time|age|qty|count|.",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Shape:
    separator: str
    quote: str  # empty for none
    newline: bytes
    names: tuple[str, ...]  # empty with no header
    width: int
    spare: int = 0  # empty fields that end each row
    skipped: int = 0  # lines before the first row
    header: bytes = b""
    title: int = 0  # of those, the ones above the header that are not blank
    all_quoted: bool = False  # so that an empty field cannot be left bare
    padded: bool = False  # a space follows each separator

    @property
    def mark(self) -> str:
        return self.separator if len(self.separator.encode()) == 1 else STAND_IN

    def reader(self, lines: Iterable[str], strict: bool = False, escape: str | None = None) -> Any:
        quoting: Any = csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE
        return csv.reader(
            lines,
            delimiter=self.mark,
            quotechar=self.quote or None,
            quoting=quoting,
            strict=strict,
            escapechar=escape,
        )


def folded(name: str) -> str:
    """Equal for two spellings of a column's name."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def detect_newline(head: bytes) -> bytes:
    return b"\r" if b"\r" in head and head.count(b"\n") * 4 < head.count(b"\r") else b"\n"


def shape_of(
    head: bytes, whole: bool, form: FileFormat, known: Collection[str], first_line: int
) -> Shape:
    """`head` is in UTF-8, and is the `whole` file or its start. `known` has the expected names."""
    newline = detect_newline(head)
    raw = head.splitlines(keepends=True)
    raw = raw if whole or len(raw) == 1 else raw[:-1]
    lines, known = [line.decode(errors="replace") for line in raw], {*map(folded, known)}
    blank = Shape(",", "" if form.quote == "none" else form.quote, newline, (), 0)
    hint = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None
    if hint:
        lines[0] = "\n"
    if form.widths:
        cuts = list(pairwise([0, *accumulate(map(int, form.widths))]))
        rows = [
            (n, n + 1, [line[a:b] for a, b in cuts])
            for n, line in enumerate(lines[:_ROWS])
            if line.strip()
        ]
        shape = replace(blank, width=len(cuts))
    else:
        given = form.separator or (hint and hint[1])
        tried = {
            s: _rows(replace(blank, separator=s), lines, form.escape)
            for s in ([given] if given else SEPARATORS)
        }
        shape = replace(blank, separator=given or _separator(tried, known))
        rows = tried[shape.separator]
        if form.check_structure and not (given or known & {folded(r[2][0]) for r in rows[:1]}):
            _refuse_unusual_separator(rows, first_line)
    if not rows:
        if form.header:
            raise DbmigError("it is empty, with not even a header")
        return shape
    if not form.header:
        width = shape.width or Counter(len(fields) for *_, fields in rows).most_common(1)[0][0]
        return _habits(replace(shape, width=width, skipped=bool(hint)), rows, lines)
    index = _header(rows, known) if form.skip_rows is None else 0
    start, end, fields = rows[index]
    data_start = end + form.skip_after_header
    rows = rows[: index + 1] + [row for row in rows[index + 1 :] if row[0] >= data_start]
    later = [cell for *_, cells in rows[index:] for cell in cells[1:]]
    if shape.quote and len(shape.separator) == 1 and all(cell[:1] == " " for cell in later):
        if any(cell.startswith(f" {shape.quote}") for cell in later):
            padded_form = replace(form, separator=f"{shape.separator} ")
            return shape_of(head, whole, padded_form, known, first_line)
    _refuse_false_title(rows, index, known)
    names = [" ".join(field.split()) for field in fields]
    while not (form.widths or names[-1]):
        names.pop()
    if not known & {*map(folded, names)} and any(map(_VALUE.fullmatch, names[:1])):
        raise DbmigError(
            f"line {start + first_line} looks like a row, not a header; turn header off and give columns"
        )
    shape = replace(shape, names=tuple(names), width=len(names), skipped=data_start, title=index)
    return _habits(
        replace(shape, header=b"".join(raw[start:end]).rstrip(b"\r\n")), rows[index:], lines
    )


Rows = list[tuple[int, int, list[str]]]  # each from a line, up to a line; none that is blank


def _rows(shape: Shape, lines: Iterable[str], escape: str | None) -> Rows:
    if escape:
        lines = (line.replace(escape + shape.separator, SEPARATOR_MASK) for line in lines)
    reader, rows, start = (
        shape.reader(line.replace(shape.separator, shape.mark) for line in lines),
        [],
        0,
    )
    for fields in islice(reader, 10 * _ROWS):
        if "".join(fields).strip():
            rows.append((start, reader.line_num, fields))
        start = reader.line_num
    return rows[:_ROWS]


def _separator(tried: dict[str, Rows], known: set[str]) -> str:
    def score(separator: str) -> tuple[int, float]:
        rows = tried[separator]
        if not rows:
            return 0, 0
        header = rows[(index := _header(rows, known))][2]
        named = sum(folded(field) in known for field in header)
        width = len(header) - next((n for n, f in enumerate(reversed(header)) if f.strip()), 0)
        even = [len(f) >= width and not "".join(f[len(header) :]).strip() for *_, f in rows[index:]]
        return named, (len(header) > 1) * (sum(even) / len(even) - index / 100)

    scores = {separator: score(separator) for separator in tried}
    best = [separator for separator, found in scores.items() if found == max(scores.values())]
    # A comma is often part of a name or a number, and the others seldom.
    if len(best) > 2 - ("," not in best) and scores[best[0]][1]:
        raise DbmigError(f"its separator could be {' or '.join(map(repr, best))}; set separator")
    return best[-1] if scores[best[0]][1] else ","


def _header(rows: Rows, known: set[str]) -> int:
    """The row that has the expected names, or else the first that is no title."""
    named = [sum(folded(field) in known for field in fields) for *_, fields in rows]
    filled = [sum(bool(field.strip()) for field in fields) for *_, fields in rows]
    index = named.index(max(named))
    if max(named) and 2 * max(named) >= filled[index]:
        return index
    usual = Counter(len(fields) for *_, fields in rows[len(rows) // 2 :]).most_common(1)[0][0]
    for index in range(len(rows) - 1):
        if filled[index] == usual - 1 and not rows[index][2][0].strip():
            break  # the first column has no name, as pandas writes its index
        widest = min(max(filled[index + 1 :]), usual)
        apart = any(a[1] < b[0] for a, b in pairwise(rows[index : index + 3])) and index < 5
        if not (2 * filled[index] <= widest or (filled[index] < widest and apart)):
            break
    else:
        index = len(rows) - 1
    # What was passed over was no title if only values follow it.
    return 0 if any(_VALUE.fullmatch(field.strip()) for field in rows[index][2]) else index


def _refuse_false_title(rows: Rows, index: int, known: set[str]) -> None:
    """What is passed over must not be rows, or their true header."""

    def pattern(fields: list[str]) -> list[bool | None]:
        return [bool(_VALUE.fullmatch(f.strip())) if f.strip() else None for f in fields]

    if not index or any(a[1] < b[0] for a, b in pairwise(rows[: index + 1])):
        return  # a blank line sets it apart
    below, header = [pattern(fields) for *_, fields in rows[index + 1 :]], rows[index][2]
    for start, _, fields in rows[:index]:
        if len(header) > 1 and pattern(fields) in below and None not in pattern(fields):
            raise DbmigError(
                f"line {start + 1} looks like a row, but is above the header; "
                "set separator or header if it is data, or skip_rows to leave it out"
            )
    if not (known & {*map(folded, header)} or any(map(any, below)) or len(rows[0][2]) > 1):
        raise DbmigError(
            f"line {rows[0][0] + 1} could be a title, or the header of a single column; "
            "if it is the header, give columns or a separator that the file does not have, and if "
            "it is a title, set skip_rows"
        )


def _refuse_unusual_separator(rows: Rows, first_line: int) -> None:
    """A single column must not be several, with a column of numbers or dates among them."""
    if len(rows) < 3 or any(len(fields) > 1 for *_, fields in rows):
        return
    texts = [fields[0].strip() for *_, fields in rows]
    for separator in _UNUSUAL_SEPARATORS:
        header, *body = (text.split(None if separator == " " else separator) for text in texts)
        # A name of two words above values such as "12 kg" is an ordinary single column.
        min_width = 3 if separator == " " and "  " not in texts[0] else 2
        if len(header) < min_width or any(len(fields) != len(header) for fields in body):
            continue
        columns = enumerate(zip(*body, strict=True))
        value_columns = [index for index, cells in columns if all(map(_VALUE.fullmatch, cells))]
        if separator == " " and _is_phrase_column(texts, value_columns):
            continue
        if value_columns and not any(map(_VALUE.fullmatch, header)):
            raise DbmigError(
                f"line {rows[0][0] + first_line} and the rows below it seem to be separated by "
                f"{separator!r}; set separator or widths, or turn check_structure off if it is a "
                "single column"
            )


def _is_phrase_column(texts: Sequence[str], value_columns: Sequence[int]) -> bool:
    """Whether the one number in each line is part of a phrase, as in "12 Main St"."""
    if len(value_columns) != 1 or any("  " in text for text in texts):
        return False
    [index], names = value_columns, texts[0].split()
    if _NUMBER_NAME.fullmatch(names[index]):
        return False
    return index == 0 or any(map(_ADDRESS_NAME.fullmatch, names))


def _habits(shape: Shape, rows: Rows, lines: Sequence[str]) -> Shape:
    last = rows[-1][2]
    spare = len(last) - shape.width if not "".join(last[shape.width :]).strip() else 0
    spare *= len(rows[0][2]) > 1  # in a single column, it may be part of the value
    quote, separator = map(re.escape, (shape.quote, shape.separator))
    field = f"{quote}(?:[^{quote}]|{quote}{quote})*{quote}"
    texts = ("".join(lines[start:end]).rstrip("\r\n") for start, end, _ in rows)
    later = [cell for *_, fields in rows for cell in fields[1:] if cell]
    later = [cell for cell in later if shape.separator not in cell]  # those are quoted
    return replace(
        shape,
        spare=max(spare, 0),
        all_quoted=bool(quote)
        and all(re.fullmatch(f"{field}(?:{separator}{field})*", t) for t in texts),
        padded=bool(later and shape.names) and all(cell.startswith(" ") for cell in later),
    )
