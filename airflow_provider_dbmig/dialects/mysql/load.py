"""LOAD DATA from a stream of tab-separated lines."""

import re
from collections.abc import Iterable, Iterator, Sequence

from pymysql.constants import COMMAND
from pymysql.protocol import OKPacketWrapper

from ...model.errors import BadValue, DbmigError
from ...model.protocols import Batch
from ...model.tables import Column
from ...model.types import DATES, NUMBERS, Kind, Type
from ..session import Session
from .session import bad_value
from .syntax import SYNTAX

_PACKET = 1 << 18
_BINLOG_NOTE = 1592  # says nothing about the values
# Of COPY's escapes, LOAD DATA would read these two as letters.
_UNKNOWN = {rb"\f": b"\f", rb"\v": b"\v"}
_SUSPECT, _ESCAPE = re.compile(rb"\\[fv]"), re.compile(rb"\\.")


def copied_lines(batches: Iterable[Batch]) -> Iterator[bytes]:
    """Undecoded lines from COPY, in the form that LOAD DATA reads."""
    rest = b""
    for batch in batches:
        data = rest + batch.data
        end = data.rfind(b"\n") + 1  # so that no escape is cut in two
        data, rest = data[:end], data[end:]
        if _SUSPECT.search(data):
            data = _ESCAPE.sub(lambda found: _UNKNOWN.get(found[0], found[0]), data)
        yield data


def load(
    session: Session, table: str, columns: Sequence[Column], pieces: Iterable[bytes | memoryview]
) -> int:
    fields, assignments = [], []
    for number, column in enumerate(columns):
        name, (before, after) = SYNTAX.quote(column.name), wrapping(column.type)
        # Beside a SET clause, MariaDB gives a zero the next number unless that is assigned too.
        assigned = before or column.counter
        fields.append(f"@v{number}" if assigned else name)
        if assigned:
            assignments.append(f"{name} = {before}@v{number}{after}")
    # The server parses plain bytes a little faster than UTF-8.
    charset = "binary" if all(_takes_bytes(column.type) for column in columns) else "utf8mb4"
    statement = f"LOAD DATA LOCAL INFILE 'dbmig' INTO TABLE {table} CHARACTER SET {charset}"
    statement += f" ({', '.join(fields)})" + (f" SET {', '.join(assignments)}" * bool(assignments))
    connection = session.connection
    packet = min(_PACKET, session.settings["max_allowed_packet"] // 2)
    with session.errors():
        connection._execute_command(COMMAND.COM_QUERY, statement)
        if not connection._read_packet().is_load_local_packet():
            raise DbmigError("target: the server did not ask for the rows")
        # If this fails, no end marker is sent: the connection is closed, and all is rolled back.
        for data in (memoryview(piece) for piece in pieces):
            for start in range(0, len(data), packet):
                connection.write_packet(data[start : start + packet])
        connection.write_packet(b"")
        result = OKPacketWrapper(connection._read_packet())
    check_warnings(session, result.warning_count)
    return result.affected_rows or 0


def _takes_bytes(of: Type) -> bool:
    """Whether UTF-8 means the same to a column unlabelled. One of text still checks it."""
    if of.kind is Kind.TEXT:
        return of.collation.startswith("utf8mb4_")
    return of.kind in NUMBERS | DATES | {Kind.DURATION, Kind.BINARY, Kind.BOOLEAN}


def wrapping(of: Type) -> tuple[str, str]:
    """SQL around a text value, for the columns that would misread it bare."""
    if of.kind is Kind.BINARY:
        return "UNHEX(", ")"
    if of.kind is Kind.BITS:
        return "CAST(CONV(", ", 2, 10) AS UNSIGNED)"
    return ("(0 + ", ")") if of.native.startswith("year") else ("", "")  # '0' is the year 2000


def check_warnings(session: Session, warnings: int) -> None:
    """Even in strict mode, LOAD DATA LOCAL changes or skips a bad row with only a warning."""
    listed = session.rows("SHOW WARNINGS") if warnings else []
    for _, code, text in listed:
        if code != _BINLOG_NOTE:
            raise bad_value(code, text)
    if len(listed) < warnings:
        raise BadValue("a warning that the server did not list")
