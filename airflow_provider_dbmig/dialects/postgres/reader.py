"""COPY's text format into Arrow."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ...model.cells import Array, batch_of, contents, from_hex
from ...model.protocols import Batch
from ...model.tables import Column
from ...model.types import Kind
from ..streams import Emit
from ..tsv import replace_all

_CONTROLS = [(f"\\{letter}", meant) for letter, meant in zip("ntrbfv", "\n\t\r\b\f\v", strict=True)]
_PARSING = csv.ParseOptions(delimiter="\t", quote_char=False, ignore_empty_lines=False)


class Decoder:
    def __init__(self, columns: Sequence[Column], emit: Emit) -> None:
        self._emit = emit
        self._binary = [column.type.kind is Kind.BINARY for column in columns]
        self._names = [str(number) for number in range(len(columns))]
        self._converting = csv.ConvertOptions(
            column_types=dict.fromkeys(self._names, pa.string()),
            null_values=["\\N"],
            strings_can_be_null=True,
            check_utf8=False,
        )
        self._rest = b""

    def feed(self, piece: Batch) -> None:
        # The parser would drop a byte order mark that begins the first value, so skip a line.
        data = b"-\n" + self._rest + piece.data
        end = data.rindex(b"\n") + 1
        self._rest = data[end:]
        if end == 2:
            return
        reading = csv.ReadOptions(
            use_threads=False, block_size=end + 1, skip_rows=1, column_names=self._names
        )
        source = pa.BufferReader(pa.py_buffer(data)[:end])
        table = csv.read_csv(source, reading, _PARSING, self._converting)
        for rows in table.to_batches():
            columns = [
                from_hex(cells) if binary else _unescape(cells)
                for cells, binary in zip(rows.columns, self._binary, strict=True)
            ]
            self._emit(Batch(batch_of(columns), len(rows), end * len(rows) // len(table)))


def _unescape(cells: Array) -> Array:
    if b"\\" not in bytes(contents(cells)[0]):
        return cells
    # NUL cannot occur in PostgreSQL's text, so it can stand in for a real backslash meanwhile.
    cells = replace_all(pc.replace_substring(cells, "\\\\", "\0"), _CONTROLS)
    return replace_all(cells, [("\0", "\\")])
