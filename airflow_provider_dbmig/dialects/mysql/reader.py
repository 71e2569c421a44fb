"""Streams a query's result from the driver's socket.

It runs as a prepared statement: the binary rows cost the server a third less than text ones, and
carry floats exactly. The driver has no such interface, so this module speaks the packets itself.
"""

import io
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pymysql import err
from pymysql.constants import COMMAND
from pymysql.protocol import FieldDescriptorPacket

from ...model.errors import DbmigError
from ...model.protocols import BATCH_BYTES, Batch
from ...model.tables import Column
from ..session import Session
from ..streams import Emit
from .rows import SLACK, decode

_HEADER = 4
_SPLIT = 0xFFFFFF  # a packet of this length continues in the next
_ERROR = 0xFF
_LOSSES = {1260, 1300, 1301, 1977}  # warnings that a value was cut, or replaced by NULL or ?
_header = struct.Struct("<I").unpack_from


def read(session: Session, query: str, columns: Sequence[Column], emit: Emit) -> None:
    connection = session.connection
    with session.errors():
        connection._execute_command(COMMAND.COM_STMT_PREPARE, query)
        statement, width, parameters = struct.unpack_from(
            "<4sHH", connection._read_packet().get_all_data(), 1
        )
        if parameters:
            raise DbmigError("the query holds a ? outside of quotes")
        _fields(connection, width)
        connection._execute_command(COMMAND.COM_STMT_EXECUTE, statement + b"\0\1\0\0\0")
        fields = _fields(connection, connection._read_packet().read_length_encoded_integer())
        stream = Packets(_receiver(connection))
        for data, starts in stream:
            emit(Batch(decode(data, starts, fields, columns), len(starts), len(data) - SLACK))
        if stream.last[0] == _ERROR:
            err.raise_mysql_exception(stream.last)
        connection._execute_command(COMMAND.COM_STMT_CLOSE, statement)
    if any(stream.last[1:3]):
        for _, code, _ in session.rows("SHOW WARNINGS"):
            if code in _LOSSES:
                raise DbmigError(f"source: the server changed a value in reading (warning {code})")


def _receiver(connection: Any) -> Callable[[memoryview], int]:
    """Reads what the driver has buffered, and then straight from its socket."""
    buffered = io.BytesIO(connection._rfile.read1())
    return lambda view: buffered.readinto(view) or connection._sock.recv_into(view)


def _fields(connection: Any, count: int) -> list[Any]:
    fields = [connection._read_packet(FieldDescriptorPacket) for _ in range(count)]
    connection._read_packet()
    return fields


class Packets:
    """Yields (bytes, where each row's packet starts in them), up to the packet that ends a result.

    The bytes are reused, and run on for SLACK past the last row.
    """

    def __init__(self, receive: Callable[[memoryview], int], size: int = BATCH_BYTES) -> None:
        self._receive, self._size = receive, size
        self.last = b""

    def __iter__(self) -> Iterator[tuple[memoryview, list[int]]]:
        buffer = bytearray(self._size + SLACK)
        view = memoryview(buffer)
        filled = position = 0
        starts: list[int] = []
        while not self.last:
            if not (received := self._receive(view[filled : self._size])):
                raise ConnectionError("the server closed it")
            filled += received
            position = _walk(buffer, position, filled, starts)
            if starts and buffer[starts[-1] + _HEADER]:  # every row begins with a zero
                position = starts.pop()
                self.last = bytes(view[position + _HEADER : filled])
            elif filled < self._size:
                continue
            if starts:
                yield view[: position + SLACK], starts
                buffer[: filled - position] = buffer[position:filled]
                filled -= position
            elif not self.last:
                yield self._long_row(buffer[:filled]), [0]
                filled = 0
            position, starts = 0, []

    def _long_row(self, row: bytearray) -> memoryview:
        length = _header(row)[0] & _SPLIT
        row += self._exactly(_HEADER + length - len(row))
        while length == _SPLIT:
            length = _header(self._exactly(_HEADER))[0] & _SPLIT
            row += self._exactly(length)
        row += bytes(SLACK)
        return memoryview(row)

    def _exactly(self, count: int) -> bytearray:
        data = bytearray(count)
        view = memoryview(data)
        while view:
            if not (received := self._receive(view)):
                raise ConnectionError("the server closed it")
            view = view[received:]
        return data


def _walk(buffer: bytearray, position: int, filled: int, starts: list[int]) -> int:
    """Note the whole packets from `position` on, and return where the next one starts."""
    # This runs for every row, and three views of the length's bytes are quicker than unpacking.
    low, middle, high = (memoryview(buffer)[byte:] for byte in range(3))
    end = filled - _HEADER
    while position < end:
        starts.append(position)
        position += low[position] + middle[position] * 256 + high[position] * 65536 + 4
    return starts.pop() if position > filled else position
