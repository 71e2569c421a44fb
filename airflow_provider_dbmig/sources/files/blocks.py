"""Cuts a file into blocks of whole rows, and those into columns of text.

Arrow parses every value. It is lenient with quotes and counts no lines, so a block that is not
plainly tidy is first split into rows by Python's strict reader.
"""

import csv
import io
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import accumulate, pairwise
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ...model.cells import Array
from ...model.errors import DbmigError
from ...model.files import FileFormat
from ...model.protocols import BATCH_BYTES
from .column_sums import ColumnReader
from .content_types import reject_other_content
from .escapes import Escapes, count_masked_lines, reject_mask_characters
from .footers import check_trailer, find_last_lines
from .head import HEAD_BYTES, SEPARATORS, STAND_IN, Shape, detect_newline, shape_of
from .summary_rows import SummaryRowFinder

ROW_BYTES = 32 << 20  # the longest row
TAIL_BYTES = 64 << 10  # kept for the last block, so that it holds the file's last rows
_MAX_HINTED_ROWS = 20  # more bad rows than this at a file's ends are no header or footer
_VECTORIZED_BYTES = 16 << 10  # from here on, NumPy counts bytes faster than bytes.count
_QUOTE_HINT = " (if fields are not quoted, set quote to none)"
_BOM = b"\xef\xbb\xbf"


@dataclass(frozen=True)
class Record:
    line: int
    data: bytes
    fault: str = ""


@dataclass
class Block:
    member: Member
    line: int  # its first
    data: bytes
    columns: list[Array] = field(default_factory=list)
    unreadable: list[Record] = field(default_factory=list)

    @cached_property
    def line_count(self) -> int:
        """Of its line breaks."""
        return self.member.count_lines(self.data)

    @property
    def is_unterminated(self) -> bool:
        return not self.data.endswith(self.member.shape.newline)

    @cached_property
    def records(self) -> list[Record]:
        """One for each row of the columns."""
        return [
            record
            for record in self.member.split(self.data, self.line, True)[0]
            if not record.fault
        ]


class Member:
    def __init__(
        self,
        name: str,
        stream: IO[bytes],
        form: FileFormat,
        known: Collection[str],
        read_columns: ColumnReader,
    ) -> None:
        """`read_columns` reads the same member from a new stream, with check_structure off."""
        self._read_columns = read_columns
        self.name, self._form, self._line = name, form, 1
        self._stream = stream
        self._text = (
            None
            if form.encoding == "utf-8"
            else io.TextIOWrapper(stream, form.encoding, newline="")
        )
        head, is_whole = self._read_head()
        if head.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise DbmigError("it is not in utf-8, and begins as utf-16 does; set encoding")
        if form.skip_rows:
            head = b"".join(head.splitlines(keepends=True)[form.skip_rows :])
            self._line += form.skip_rows
        self.empty = is_whole and not head.strip()
        if self.empty:
            check_trailer("", self._line, 0, form)
        reject_other_content(head, self._line, form)
        self._decoded(head[: None if is_whole else max(head.rfind(b"\n"), 0)], self._line)
        if b"\0" in head[:4]:
            raise self._undecodable(self._line)
        csv.field_size_limit(max(csv.field_size_limit(), 2 * ROW_BYTES))
        self._escapes: Escapes | None = None
        if form.escape:
            quote = "" if form.quote == "none" else form.quote
            head = Escapes(form.escape, quote).mask(head)
        self.shape = self._detect_shape(head, is_whole, known)
        if form.escape:
            self._escapes = Escapes(form.escape, self.shape.quote, self.shape.separator)
            names = tuple(map(self._escapes.unmask_text, self.shape.names))
            self.shape = replace(self.shape, names=names)
        self._rest = b"".join(head.splitlines(keepends=True)[self.shape.skipped :])
        self._line += self.shape.skipped
        self._first_data_line = self._line
        self._refuse_mark(head)

    def _read_head(self) -> tuple[bytes, bool]:
        """The file's start, to past the lines that are skipped, and whether that is all of it."""
        skipped_count = (self._form.skip_rows or 0) + self._form.skip_after_header
        min_line_count = 2 * skipped_count + 1
        head = self._read(HEAD_BYTES).removeprefix(_BOM)
        while more := self._read(len(head) + 1):
            if head.count(b"\n") >= min_line_count or head.count(b"\r") >= min_line_count:
                break
            head += more
            self._bounded(head)
        return head + more, not more

    def _detect_shape(self, head: bytes, is_whole: bool, known: Collection[str]) -> Shape:
        form = self._form
        if self.empty:
            return Shape(",", "", b"\n", (), 0)
        newline = detect_newline(head)
        if is_whole and form.footer_line_count:
            separators = form.separator or SEPARATORS
            head = head[: find_last_lines(head, form.footer_line_count, newline, separators)]
        return replace(shape_of(head, is_whole, form, known, self._line), newline=newline)

    def expect(self, width: int) -> None:
        """With no header, the number of fields is the caller's to say."""
        if self._form.widths and width != self.shape.width:
            raise DbmigError(f"there are {self.shape.width} widths for {width} columns")
        self.shape = replace(self.shape, width=width, spare=max(self.shape.width - width, 0))

    def blocks(self) -> Iterator[Block]:
        finder, row_count = SummaryRowFinder(self._read_columns), 0
        while True:
            more = self._read(max(BATCH_BYTES, len(self._rest)))
            self._refuse_mark(more)
            data = self._marked(self._rest + more)
            end = self._find_block_end(data, is_last=not more)
            block = self._tidy(data, end, last=not more) or self._untidy(data[:end], last=not more)
            self._rest = data[len(block.data) :]
            self._line += block.line_count
            if not block.data and self.shape.newline not in data:
                self._bounded(data)
            row_count += len(block.unreadable) + (len(block.columns[0]) if block.columns else 0)
            if not more:
                footer = self._restore_text(self._rest)
                check_trailer(footer, self._line, row_count, self._form)
            if block.columns:
                self._reject_summary_rows(block, finder, is_last=not more)
            if block.columns or block.unreadable:
                yield block
            if not more:
                return

    def count_lines(self, data: bytes) -> int:
        if len(data) < _VECTORIZED_BYTES:
            count = data.count(self.shape.newline)
        else:
            count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(self.shape.newline)))
        return count + count_masked_lines(data, self.shape.newline) if self._escapes else count

    def _find_block_end(self, data: bytes, is_last: bool) -> int:
        """The footer never joins a block, and the rows before it wait for the last block."""
        shape, footer_line_count = self.shape, self._form.footer_line_count
        if is_last and not footer_line_count:
            return len(data)
        start = find_last_lines(data, max(footer_line_count, 1), shape.newline, shape.mark)
        if is_last:
            return start
        if len(data) - start <= 2 * ROW_BYTES:
            return data.rfind(shape.newline, 0, max(start - TAIL_BYTES, 0)) + 1
        if footer_line_count:
            raise DbmigError(f"the lines of skip_footer are longer than {ROW_BYTES >> 19} MB")
        return data.rfind(shape.newline) + 1  # a run of blank lines, which must not fill memory

    def _reject_summary_rows(self, block: Block, finder: SummaryRowFinder, is_last: bool) -> None:
        """Make bad rows of those that are not data, and name the option that skips them."""
        if self._form.check_structure:
            found = finder.find_rows(block.columns, is_last)
            faults = dict.fromkeys(found.leading, "looks like units, totals or a second header")
            faults |= dict.fromkeys(found.interior, "looks like a row of subtotals")
            faults |= dict.fromkeys(found.trailing, "looks like totals or a trailer")
            if faults:
                kept = [row for row in range(len(block.records)) if row not in faults]
                block.unreadable += [
                    replace(
                        block.records[row],
                        fault=f"{fault} (if it is data, turn check_structure off)",
                    )
                    for row, fault in faults.items()
                ]
                block.columns = [cells.take(pa.array(kept, pa.int64())) for cells in block.columns]
                block.records = [block.records[row] for row in kept]
        if block.unreadable:
            block.unreadable = self._add_skip_hints(block, is_last)

    def _add_skip_hints(self, block: Block, is_last: bool) -> list[Record]:
        def get_last_line(record: Record) -> int:
            return record.line + self.count_lines(record.data.rstrip(b"\r\n"))

        def has_stray_quote(records: list[Record]) -> bool:
            """Such a row is probably data, which a skip option would drop."""
            return any(record.fault.endswith(_QUOTE_HINT) for record in records)

        form, lines = self._form, [record.line for record in block.records]
        hints: dict[Record, str] = {}
        if lines and block.line == self._first_data_line:
            leading = [record for record in block.unreadable if record.line < lines[0]]
            count = max(map(get_last_line, leading), default=0) - block.line + 1
            if form.header:
                hint = f"skip_after_header to {form.skip_after_header + count}"
            else:
                hint = f"skip_rows to {block.line - 1 + count}"
            if not has_stray_quote(leading):
                hints |= dict.fromkeys(leading, hint)
        trailing = [r for r in block.unreadable if is_last and r.line > max(lines[-1:], default=0)]
        if trailing and not has_stray_quote(trailing):
            footer = self._rest.rstrip(b' \t\r\n\x1a"' + self.shape.mark.encode())
            last_line = (
                self._line + self.count_lines(footer)
                if footer
                else max(map(get_last_line, trailing))
            )
            count = last_line - min(record.line for record in trailing) + 1
            hints |= dict.fromkeys(trailing, f"skip_footer to {count}")
        return [
            replace(record, fault=f"{record.fault}; to leave it out, set {hints[record]}")
            if record in hints and len(hints) <= _MAX_HINTED_ROWS
            else record
            for record in block.unreadable
        ]

    def split(self, data: bytes, first: int, last: bool) -> tuple[list[Record], int]:
        """The rows that are not blank, each with as many fields as it should have, or a fault.

        Also the bytes used, as a row that goes on in the next block is left for that.
        """
        shape, lines = self.shape, data.splitlines(keepends=True)
        numbers = list(accumulate(map(self.count_lines, lines), initial=first))
        if self._form.widths:
            return [
                self._fixed(n, line)
                for n, line in zip(numbers, lines, strict=False)
                if line.strip().strip(b"\x1a") and not self._repeats_header(line)
            ], len(data)
        texts, records, start = [line.decode("latin-1") for line in lines], [], 0
        while start < len(lines):
            reader, base = shape.reader(_from(texts, start), strict=True), start
            try:
                for fields in reader:
                    end = base + reader.line_num
                    record = self._record(numbers[start], b"".join(lines[start:end]), fields)
                    records += [record] if record else []
                    start = end
            except csv.Error as error:
                used = sum(map(len, lines[:start])) if "end of data" in str(error) else None
                if used is not None and not last and len(data) - used < ROW_BYTES:
                    return records, used
                fault = f"a quote that does not end its field{_QUOTE_HINT}"
                records.append(Record(numbers[start], lines[start], fault))
                start += 1
        return records, len(data)

    def text(self, record: Record) -> str:
        """A row as the file has it."""
        return self._restore_text(record.data.rstrip(b"\r\n"))

    def _restore_text(self, data: bytes) -> str:
        text = data.decode(errors="replace").replace(self.shape.mark, self.shape.separator)
        return self._escapes.unmask_text(text, keep_escapes=True) if self._escapes else text

    def _record(self, line: int, data: bytes, fields: list[str]) -> Record | None:
        shape, bare = self.shape, data.rstrip(b"\r\n")
        single = shape.width + shape.spare == 1
        blank = not (bare.decode("latin-1") if single else "".join(fields)).strip(" \t\x1a")
        if blank or self._repeats_header(bare):
            return None
        more = fields[shape.width :]
        if len(fields) < shape.width or (more if single else "".join(more).strip(" ")):
            fault = f"{len(fields)} fields, where there should be {shape.width}"
            if bare.count(shape.mark.encode()) + 1 == shape.width:
                fault += _QUOTE_HINT
            return Record(line, data, fault)
        spare = len(fields) - shape.width
        return Record(line, bare.rsplit(shape.mark.encode(), spare)[0] + b"\n")

    def _repeats_header(self, data: bytes) -> bool:
        """As where files were joined. In a single column, it may well be a value."""
        bare = data.rstrip(b"\r\n").removeprefix(_BOM)
        return len(self.shape.names) > 1 and bare == self._marked(self.shape.header)

    def _fixed(self, line: int, data: bytes) -> Record:
        width = sum(map(int, self._form.widths))
        long = len(data.rstrip()) > width and len(self._decoded(data, line).rstrip()) > width
        return Record(line, data, f"longer than its {width} characters" * long)

    def _tidy(self, data: bytes, end: int, last: bool) -> Block | None:
        shape = self.shape
        if self._form.widths or (end := _balanced(data, end, shape, last)) <= 0:
            return None
        data = data[:end] if end < len(data) else data
        try:
            columns = self._parse(data, shape.width + shape.spare)
        except pa.ArrowInvalid:
            return None
        if any(not pc.all(_blank(cells)).as_py() for cells in columns[shape.width :]):
            return None
        # Rows that are blank, or that repeat the header, have to go.
        first = columns[0]
        named = shape.names and pc.any(pc.ends_with(first, shape.names[0])).as_py()
        if named or (
            pc.any(_blank(first)).as_py() and pc.any(reduce(pc.and_, map(_blank, columns))).as_py()
        ):
            return None
        return Block(self, self._line, data, columns[: shape.width])

    def _untidy(self, data: bytes, last: bool) -> Block:
        self._decoded(data, self._line)
        records, used = self.split(data, self._line, last)
        block = Block(self, self._line, data[:used], unreadable=[r for r in records if r.fault])
        block.records = [record for record in records if not record.fault]
        if block.records and self._form.widths:
            lines = pa.array([record.data for record in block.records]).view(pa.string())
            cuts = pairwise([0, *accumulate(map(int, self._form.widths))])
            trimmed = (pc.utf8_trim(pc.utf8_slice_codeunits(lines, a, b), " \r\n") for a, b in cuts)
            nulls = pa.array(["", self._form.null_text])
            block.columns = [pc.if_else(pc.is_in(cells, nulls), None, cells) for cells in trimmed]
        elif block.records:
            block.columns = self._parse(b"".join(r.data for r in block.records), self.shape.width)
        return block

    def _parse(self, data: bytes, width: int) -> list[Array]:
        shape, names = self.shape, [str(number) for number in range(width)]
        # Arrow would drop a byte order mark that begins the first value.
        data = b"\n" + data if data.startswith(_BOM) else data
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            arrow_csv.ParseOptions(
                delimiter=shape.mark, quote_char=shape.quote or False, newlines_in_values=True
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[self._form.null_text, *[f" {self._form.null_text}"] * shape.padded],
                strings_can_be_null=True,
                quoted_strings_can_be_null=shape.all_quoted,
            ),
        )
        columns = [cells.combine_chunks() for cells in table.columns]
        if shape.mark != shape.separator:
            columns = [
                pc.replace_substring(cells, shape.mark, shape.separator) for cells in columns
            ]
        if shape.padded:
            quoted = (pc.starts_with(cells, f" {shape.quote}") for cells in columns[1:])
            if shape.quote and any(pc.any(each).as_py() for each in quoted):
                raise DbmigError(f"a quote follows a space; set separator to '{shape.separator} '")
            columns[1:] = [pc.replace_substring_regex(cells, "^ ", "") for cells in columns[1:]]
        return [*map(self._escapes.unmask_cells, columns)] if self._escapes else columns

    def _marked(self, data: bytes) -> bytes:
        if self._escapes:
            data = self._escapes.mask(data)
        separator, mark = self.shape.separator.encode(), self.shape.mark.encode()
        return data if separator == mark else data.replace(separator, mark)

    def _refuse_mark(self, data: bytes) -> None:
        if self.shape.mark != self.shape.separator and STAND_IN.encode() in data:
            raise DbmigError("with a separator of several bytes, it cannot hold the character 0x1f")

    def _read(self, size: int) -> bytes:
        try:
            data = self._text.read(size).encode() if self._text else self._stream.read(size)
        except UnicodeError:
            raise DbmigError(f"it is not in {self._form.encoding}; set encoding") from None
        if self._form.escape:
            reject_mask_characters(data)
        return data

    def _decoded(self, data: bytes, line: int = 1) -> str:
        try:
            return data.decode()
        except UnicodeDecodeError as error:
            raise self._undecodable(line + data.count(b"\n", 0, error.start)) from None

    def _undecodable(self, line: int) -> DbmigError:
        return DbmigError(f"line {line} is not in {self._form.encoding}; set encoding")

    def _bounded(self, data: bytes) -> None:
        if len(data) > ROW_BYTES:
            raise DbmigError(f"line {self._line} is longer than {ROW_BYTES >> 20} MB")


def _from(lines: list[str], start: int) -> Iterator[str]:
    return map(lines.__getitem__, range(start, len(lines)))


def _blank(cells: Array) -> Array:
    return pc.or_(pc.equal(pc.binary_length(cells), 0), pc.ascii_is_space(cells)).fill_null(True)


def _balanced(data: bytes, end: int, shape: Shape, last: bool) -> int:
    """Where the last whole row ends, if every quote before that is in its place. Else 0."""
    if not shape.quote or data.find(shape.quote.encode(), 0, end) < 0:
        return end
    cells = np.frombuffer(data, np.uint8, end)
    quotes = np.flatnonzero(cells == ord(shape.quote))
    edges = np.zeros(256, bool)
    edges[[ord(shape.mark), 10, 13]] = True
    before = edges[cells[quotes - 1]] | (quotes == 0)
    if not before.any():  # no field begins with one, so all are plain text
        return end
    if len(quotes) % 2:
        breaks = np.flatnonzero(cells == ord(shape.newline))
        outside = breaks[np.searchsorted(quotes, breaks) % 2 == 0]
        if last or not len(outside):
            return 0
        end = int(outside[-1]) + 1
    count = np.searchsorted(quotes, end)
    opening, closing = quotes[:count:2], quotes[1:count:2]
    doubled = opening[1:] == closing[:-1] + 1
    after = edges[cells[np.minimum(closing + 1, len(cells) - 1)]] | (closing == len(cells) - 1)
    opens, closes = before[:count:2], after
    tidy = opens[:1].all() and closes[-1:].all() and (doubled | (opens[1:] & closes[:-1])).all()
    return end if tidy else 0
