"""Finds quotes that mean something else than the parser took them for."""

import csv
from collections.abc import Iterator, Sequence

import pyarrow.compute as pc

from ...model.cells import Array, contents
from ...model.errors import DbmigError
from .blocks import Block
from .head import Shape
from .summary_rows import is_typed_value

_PROSE_SEPARATORS = ",; "  # which the text of a properly quoted field often holds
_MIN_MATCHING_SHARE = 0.75  # of the merged lines, as some of them may be bad rows
_MAX_ESCAPE_CANDIDATES = 10  # in a column of one block; each takes a scan of the block


def check_quotes(block: Block, has_escape: bool) -> None:
    """Raises rather than rejecting a row: the rows are good, and the options are wrong."""
    shape = block.member.shape
    if not has_escape and b"\\" in block.data and (line := _find_backslash_escape(block)):
        raise DbmigError(
            f"line {line} seems to escape a quote, separator or line break with a backslash; set "
            "escape to \\, or turn check_structure off if the backslash is data"
        )
    if shape.quote and shape.width > 1 and not shape.all_quoted:
        if line := _find_merged_rows(block):
            raise DbmigError(
                f"line {line} opens a quote that takes in later lines which look like rows; set "
                "quote to none if fields are not quoted, or turn check_structure off if they are "
                "one field"
            )


def _find_backslash_escape(block: Block) -> int | None:
    shape = block.member.shape
    for record in block.unreadable:
        if b"\\" in record.data and _parses_with_escape(record.data.decode(), shape):
            return record.line
    if block.unreadable and (line := _find_escaped_line_break(block)):
        return line
    quote = shape.quote
    if not quote or f"\\{quote}".encode() not in block.data:
        return None
    for cells in block.columns:
        escaped_count = pc.count_substring(cells, f"\\{quote}")
        all_escaped = pc.equal(escaped_count, pc.count_substring(cells, quote))
        rows = pc.indices_nonzero(pc.and_(all_escaped, pc.greater(escaped_count, 0)))
        candidates: list[int] = rows[:_MAX_ESCAPE_CANDIDATES].to_pylist()
        for row in candidates:
            text = cells[row].as_py().replace(shape.separator, shape.mark)
            if f"{quote}{text.replace(quote, 2 * quote)}{quote}".encode() not in block.data:
                return block.records[row].line
    return None


def _find_escaped_line_break(block: Block) -> int | None:
    """The first of some lines that include a bad row, and are one whole row once joined."""
    shape, bad_lines = block.member.shape, {record.line for record in block.unreadable}
    parts: list[bytes] = []
    for number, line in enumerate(block.data.split(shape.newline), block.line):
        parts.append(line.rstrip(b"\r"))
        if parts[-1].endswith(b"\\"):
            continue
        first_line = number - len(parts) + 1
        if len(parts) > 1 and not bad_lines.isdisjoint(range(first_line, number + 1)):
            field_count = b"".join(parts).count(shape.mark.encode()) + 1
            if field_count == shape.width + shape.spare:
                return first_line
        parts = []
    return None


def _parses_with_escape(text: str, shape: Shape) -> bool:
    if not any(character and f"\\{character}" in text for character in (shape.quote, shape.mark)):
        return False
    try:
        rows = list(shape.reader(text.splitlines(keepends=True), strict=True, escape="\\"))
    except csv.Error:
        return False
    return all(len(fields) == shape.width + shape.spare for fields in rows)


def _find_merged_rows(block: Block) -> int | None:
    shape = block.member.shape
    for record in block.unreadable:
        if _are_separate_rows(record.data.decode(), shape.mark, shape):
            return record.line
    if not block.columns or block.line_count <= len(block.columns[0]) - block.is_unterminated:
        return None  # no row has several lines
    for row in _find_candidate_rows(block.columns, shape):
        text = shape.separator.join(cells[row].as_py() or "" for cells in block.columns)
        if _are_separate_rows(text, shape.separator, shape):
            return block.records[row].line
    return None


def _find_candidate_rows(columns: Sequence[Array], shape: Shape) -> Iterator[int]:
    """Rows with a field that holds a line break, and as many separators as a row does."""
    for cells in columns:
        data = bytes(contents(cells)[0])
        if shape.newline not in data or shape.separator.encode() not in data:
            continue
        separator_count = pc.count_substring(cells, shape.separator)
        is_candidate = pc.greater_equal(separator_count, shape.width - 1)
        if not pc.any(is_candidate).as_py():
            continue
        is_candidate = pc.and_(is_candidate, pc.match_substring(cells, shape.newline.decode()))
        if shape.separator in _PROSE_SEPARATORS:
            # A doubled quote, or a space after a comma, shows that the field is properly quoted.
            proofs = [shape.quote] if shape.padded else [shape.quote, f"{shape.separator} "]
            for proof in proofs:
                is_candidate = pc.and_not(is_candidate, pc.match_substring(cells, proof))
        yield from pc.indices_nonzero(is_candidate).to_pylist()


def _are_separate_rows(text: str, separator: str, shape: Shape) -> bool:
    """Whether the lines of `text`, split with no regard to quotes, resemble each other as rows."""
    lines = [line for line in text.split(shape.newline.decode()) if line.strip()]
    if len(lines) < 2:
        return False
    first, *later = (line.split(separator) for line in lines)
    widths = shape.width, shape.width + shape.spare
    if len(first) not in widths or len(later[-1]) not in widths:
        return False
    typed_indexes = [index for index in range(shape.width) if is_typed_value(first[index])]
    matching_count = sum(
        len(fields) in widths
        and (not typed_indexes or any(is_typed_value(fields[index]) for index in typed_indexes))
        for fields in later
    )
    return matching_count >= _MIN_MATCHING_SHARE * len(later)
