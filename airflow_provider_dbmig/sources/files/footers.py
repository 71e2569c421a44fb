"""The last lines of a file: where they start, and the record count in a trailer."""

import re

from ...model.errors import DbmigError
from ...model.files import FileFormat


def find_last_lines(data: bytes, line_count: int, newline: bytes, separators: str) -> int:
    """The offset of the last `line_count` lines, not counting the blank ones that end `data`."""
    blank_characters = b' \t\r\n\x1a"' + separators.encode()
    start = len(data.rstrip(blank_characters))
    for _ in range(line_count):
        start = max(data.rfind(newline, 0, start), 0)
        if not start:
            return 0
    return start + 1


def check_trailer(footer: str, first_line: int, row_count: int, form: FileFormat) -> None:
    """Compare `row_count` with the count that `trailer_pattern` captures in `footer`."""
    if not form.trailer_pattern:
        return
    for line, text in enumerate(footer.splitlines(), first_line):
        match = re.search(form.trailer_pattern, text)
        digits = re.sub(r"[\s,.']", "", match[1] or "") if match else ""
        if not re.fullmatch("[0-9]{1,30}", digits):
            continue
        if int(digits) != row_count + form.trailer_count_offset:
            raise DbmigError(
                f"line {line}: the trailer's record count is {int(digits)}, but the file has "
                f"{row_count} rows and trailer_count_offset is {form.trailer_count_offset}; the "
                "file may be incomplete"
            )
        return
    raise DbmigError(
        f"line {first_line}: no trailer with a record count matches trailer_pattern; the file may "
        "be incomplete, or skip_footer may be too small"
    )
