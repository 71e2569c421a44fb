"""Arrow from and into Oracle."""

from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...model.cells import Array, batch_of
from ...model.protocols import Batch
from ...model.tables import Column
from ...model.types import Kind, Type
from ..common.cells import LONG_ROWS, batch, bindable, rows_per_batch, tuples, zone_apart
from ..common.types import UTF16, is_long
from .syntax import CLOCK, SYNTAX
from .types import is_lob, is_stream

if TYPE_CHECKING:
    from .session import OracleSession


def read(session: OracleSession, query: str, columns: Sequence[Column]) -> Generator[Batch]:
    """The query's columns are named dbmig_0 and so on."""
    lobs = [number for number, column in enumerate(columns) if is_lob(column.type)]
    lengths, size = [f"NVL(LENGTH(dbmig_{number}), -1)" for number in lobs], rows_per_batch(columns)
    if lobs:
        # The driver fetches a fixed number of rows, and gives an empty LOB as NULL.
        longest = session.value(f"SELECT MAX({' + '.join(lengths)}) FROM ({query}) t")
        size = rows_per_batch(columns, max(int(longest or 0), 0))
        named = ", ".join(f"{length} AS length_{n}" for n, length in enumerate(lengths))
        query = f"SELECT t.*, {named} FROM ({query}) t"
    if any(is_stream(column.type) for column in columns):
        size = LONG_ROWS
    # Left to itself, the driver makes a float of a whole number that an expression gives.
    kinds = [*(_fetched_as(column.type) for column in columns), *[pa.int64()] * len(lobs)]
    schema = pa.schema((str(number), kind) for number, kind in enumerate(kinds))
    with session.errors():
        for frame in session.connection.fetch_df_batches(query, size=size, requested_schema=schema):
            arrays = [cells.combine_chunks() for cells in pa.table(frame).columns]
            for number, length in zip(lobs, arrays[len(columns) :], strict=True):
                cells = arrays[number]
                arrays[number] = pc.if_else(
                    pc.equal(length, 0), pa.scalar("").cast(cells.type), cells
                )
            if len(arrays[0]):
                yield batch(arrays[: len(columns)], columns)


def _fetched_as(of: Type) -> Any:
    if of.kind is Kind.FLOAT:
        return pa.float32() if of.size == 32 else pa.float64()
    if of.kind in (Kind.INTEGER, Kind.BOOLEAN):
        return pa.int64()
    return pa.large_binary() if of.kind is Kind.BINARY else pa.large_string()


def write(session: OracleSession, table: str, columns: Sequence[Column], rows: Any) -> int:
    """A LOB that is bound empty becomes NULL, so rows go in groups, by which of theirs are."""
    arrays = [bindable(cells, c.type) for cells, c in zip(rows.columns, columns, strict=True)]
    empty = np.zeros((len(rows), len(columns)), bool)
    for number, column in enumerate(columns):
        if is_long(column.type):
            empty[:, number] = pc.equal(pc.binary_length(arrays[number]), 0).fill_null(False)
    if not empty.any():
        return _insert(session, table, columns, arrays)
    groups, group_of = np.unique(empty, axis=0, return_inverse=True)
    stored = 0
    for number, blanks in enumerate(groups):
        mask = pa.array(group_of.ravel() == number)
        some = [None if blank else a.filter(mask) for a, blank in zip(arrays, blanks, strict=True)]
        stored += _insert(session, table, columns, some, pc.sum(mask).as_py())
    return stored


def _insert(
    session: OracleSession,
    table: str,
    columns: Sequence[Column],
    arrays: list[Array],
    rows: int = 0,
) -> int:
    # The server wants long values bound last.
    pairs = sorted(zip(columns, arrays, strict=True), key=lambda pair: is_long(pair[0].type))
    numbers, values, binds, kinds = count(1), [], list[Array](), []
    for column, cells in pairs:
        of = column.type
        empty = "EMPTY_BLOB()" if of.kind is Kind.BINARY else "EMPTY_CLOB()"
        form, parts = (empty, ()) if cells is None else _form(cells, of)
        values.append(form.format(*(f":{next(numbers)}" for _ in parts)))
        binds += parts
        kinds += [(name := _bound_as(of)) and getattr(session.driver, name)] * len(parts)
    names = SYNTAX.quote_all(column.name for column, _ in pairs)
    statement = f"INSERT INTO {table} ({names}) VALUES ({', '.join(values)})"
    # A new cursor each time: one that has had Arrow data would insert it again.
    with session.errors(), closing(session.connection.cursor()) as cursor:
        # Arrow has no way to say that text is long, or in the national character set.
        if not any(is_long(c.type) or c.type.charset == UTF16 for c in columns):
            cursor.executemany(statement, pa.table(batch_of(binds)))
        else:
            cursor.setinputsizes(*kinds)
            cursor.executemany(statement, tuples(binds) if binds else rows)
        return int(cursor.rowcount)


def _form(cells: Array, of: Type) -> tuple[str, Sequence[Array]]:
    """The SQL for a value, and what it binds. The driver's dates would lose digits and zones."""
    match of.kind:
        case Kind.DECIMAL:
            return "TO_NUMBER({})", [cells]
        case Kind.TIMESTAMP:
            cells = pc.replace_substring_regex(cells, r"^(.*) BC", r"-\1")
            moment = f"TO_TIMESTAMP({{}}, 'S{CLOCK}.FF')"
            if of.zones:
                instants, zones = zone_apart(cells)
                binds = [instants, zones.fill_null("+00:00")]
                return f"FROM_TZ({moment}, '+00:00') AT TIME ZONE ({{}})", binds
            return f"FROM_TZ({moment}, '+00:00')" if of.zoned else moment, [cells]
        case Kind.DURATION:
            cells = pc.replace_substring_regex(cells, r"^(-?\d+:\d\d)$", r"\1:00")
            iso = pc.replace_substring_regex(cells, r"^(-?)(\d+):(\d+):(.+)$", r"\1PT\2H\3M\4S")
            return "TO_DSINTERVAL({})", [iso]
        case Kind.INTERVAL:
            iso = pc.binary_join_element_wise(
                pc.if_else(pc.match_substring(cells, "-"), "-", ""), cells, "P"
            )
            for old, new in (("P-", "P"), (" -", " "), (" years? ?", "Y"), (" mons?|:00:00", "M")):
                iso = pc.replace_substring_regex(iso, old, new)
            return "TO_YMINTERVAL({})", [iso]
        case Kind.OTHER if is_lob(of):
            return "XMLPARSE(DOCUMENT {})", [cells]
    return "{}", [cells]


def _bound_as(of: Type) -> str | None:
    """None for plain text, whose buffers the driver then sizes by its values."""
    if is_long(of) and of.kind in (Kind.JSON, Kind.OTHER):
        return "DB_TYPE_CLOB"
    if of.kind is Kind.BINARY:
        return "DB_TYPE_LONG_RAW" if is_long(of) else "DB_TYPE_RAW"
    if of.charset == UTF16:
        return "DB_TYPE_LONG_NVARCHAR" if is_long(of) else "DB_TYPE_NVARCHAR"
    if of.kind in (Kind.INTEGER, Kind.BOOLEAN, Kind.FLOAT):
        return "DB_TYPE_BINARY_DOUBLE" if of.kind is Kind.FLOAT else "DB_TYPE_NUMBER"
    return "DB_TYPE_LONG" if is_long(of) else None
