"""Rows that an encoder of the test's own puts on the wire come out of our decoders the same."""

import re
import struct
from datetime import datetime
from itertools import pairwise
from types import SimpleNamespace

from hypothesis import example, given
from hypothesis import strategies as st
from pymysql.constants import FIELD_TYPE, FLAG

from airflow_provider_dbmig.dialects.mysql import rows as mysql
from airflow_provider_dbmig.dialects.mysql.load import copied_lines
from airflow_provider_dbmig.dialects.postgres import whole_rows
from airflow_provider_dbmig.dialects.postgres.reader import Decoder
from airflow_provider_dbmig.model.protocols import Batch
from airflow_provider_dbmig.model.tables import Column
from airflow_provider_dbmig.model.types import Kind, Type

from . import examples, soup

TEXT, BINARY = Type(Kind.TEXT), Type(Kind.BINARY)
TEXTS = soup(*'\\\n\t\r\b\f\v"Nfv.\ufeff').map(lambda text: text.replace("\0", ""))
ESCAPES = dict(zip("\\\n\t\r\b\f\v", "\\ntrbfv", strict=True))
CUTS = st.lists(st.integers(0, 150), max_size=6)


@st.composite
def tables(draw, kinds):
    """Some of the kinds, each of which starts with its values, and rows of those."""
    chosen = draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=9))
    row = st.tuples(*(st.one_of(kind[0], kind[0], st.none()) for kind in chosen))
    return chosen, draw(st.lists(row, min_size=1, max_size=4))


def rows_of(batch):
    return list(zip(*(cells.to_pylist() for cells in batch.columns), strict=True))


def pieces(data, cuts):
    return [Batch(data[a:b], 0, 0) for a, b in pairwise([0, *sorted(cuts), None])]


def counted(data):
    if len(data) < 251:
        return bytes([len(data)]) + data
    width = 2 if len(data) < 1 << 16 else 3
    return bytes([250 + width]) + len(data).to_bytes(width, "little") + data


def moment(value):
    parts = (*value.timetuple()[:6], getattr(value, "microsecond", 0))
    size = 11 if parts[6] else 7 if any(parts[3:]) else 4
    return counted(struct.pack("<HBBBBBI", *parts)[:size])


def number(code, form):
    bits = 8 * struct.calcsize(form)
    least = 0 if form.isupper() else -(1 << bits - 1)
    values = st.integers(least, least + (1 << bits) - 1)
    if form in "fd":
        values = st.floats(width=bits, allow_nan=False)
    return values, struct.Struct("<" + form).pack, code, FLAG.UNSIGNED * form.isupper(), TEXT


LONG = st.sampled_from([250, 251, 252, 255, 256, 65_535, 65_536]).map(lambda n: b"\xfc" * n)
MYSQL = [
    *(number(FIELD_TYPE.TINY, form) for form in "bB"),
    *(number(FIELD_TYPE.SHORT, form) for form in "hH"),
    *(number(FIELD_TYPE.LONG, form) for form in "iI"),
    *(number(FIELD_TYPE.LONGLONG, form) for form in "qQ"),
    number(FIELD_TYPE.FLOAT, "f"),
    number(FIELD_TYPE.DOUBLE, "d"),
    (st.dates(), moment, FIELD_TYPE.DATE, 0, TEXT),
    (st.datetimes(), moment, FIELD_TYPE.DATETIME, 0, TEXT),
    (
        st.dates().map(lambda d: datetime(d.year, d.month, d.day)),
        moment,
        FIELD_TYPE.DATETIME,
        0,
        TEXT,
    ),
    (TEXTS, lambda text: counted(text.encode()), FIELD_TYPE.VAR_STRING, 0, TEXT),
    (st.binary() | LONG, counted, FIELD_TYPE.BLOB, 0, BINARY),
]


@examples(60)
@given(tables(MYSQL))
def test_mysqls_binary_rows(table):
    kinds, rows = table
    data, starts = b"", []
    for row in rows:
        nulls = sum(4 << place for place, value in enumerate(row) if value is None)
        body = b"\0" + nulls.to_bytes((len(row) + 9) // 8, "little")
        body += b"".join(k[1](v) for k, v in zip(kinds, row, strict=True) if v is not None)
        starts.append(len(data))
        data += len(body).to_bytes(4, "little") + body
    fields = [SimpleNamespace(type_code=kind[2], flags=kind[3]) for kind in kinds]
    columns = [Column("c", kind[4]) for kind in kinds]
    data = memoryview(data + b"\xff" * mysql.SLACK)
    assert rows_of(mysql.decode(data, starts, fields, columns)) == rows


def copied(rows):
    def spelt(value):
        text = f"\\x{value.hex()}" if isinstance(value, bytes) else value
        return "".join(f"\\{ESCAPES[c]}" if c in ESCAPES else c for c in text)

    lines = ("\t".join("\\N" if v is None else spelt(v) for v in row) for row in rows)
    return "".join(line + "\n" for line in lines).encode()


@examples(40)
@given(tables([(TEXTS, TEXT)]), CUTS)
def test_copys_text_however_it_is_cut(table, cuts):
    (kinds, rows), batches = table, []
    decoder = Decoder([Column("c", kind[1]) for kind in kinds], batches.append)
    for piece in pieces(copied(rows), cuts):
        decoder.feed(piece)
    assert [row for batch in batches for row in rows_of(batch.data)] == rows


@examples(40)
@given(tables([(TEXTS, TEXT)]), CUTS)
def test_copys_text_as_load_data_reads_it(table, cuts):
    known = dict(zip("0bnrtZ", "\0\b\n\r\t\x1a", strict=True))

    def loaded(text):
        return None if text == "\\N" else re.sub(r"\\(.)", lambda m: known.get(m[1], m[1]), text)

    lines = b"".join(copied_lines(pieces(copied(table[1]), cuts))).decode().split("\n")[:-1]
    assert [tuple(map(loaded, line.split("\t"))) for line in lines] == table[1]


POSTGRES = [
    *(
        (number(0, form)[0], struct.Struct(">" + form).pack, Type(Kind.INTEGER, bits))
        for form, bits in zip("hiq", (16, 32, 64), strict=True)
    ),
    (TEXTS, str.encode, TEXT),
    (st.binary() | st.sampled_from([whole_rows.HEADER, whole_rows.TRAILER]), bytes, BINARY),
]


@examples(40)
@given(tables(POSTGRES))
@example(([POSTGRES[2]], [(None,)]))
def test_copys_binary_rows(table):
    (kinds, rows), batches, sent = table, [], []
    for row in rows:
        cells = [None if v is None else k[1](v) for k, v in zip(kinds, row, strict=True)]
        sized = (b"\xff" * 4 if c is None else struct.pack(">i", len(c)) + c for c in cells)
        sent.append(struct.pack(">h", len(row)) + b"".join(sized))
    sent = [b"PGCOPY\n\xff\r\n\0" + bytes(8) + sent[0], *sent[1:], b"\xff\xff"]
    file = whole_rows.Gatherer(batches.append)
    for message in sent:
        file.write(message)
    file.flush()
    assert b"".join(map(bytes, whole_rows.framed(batches))) == b"".join(sent)
    for place, kind in enumerate(kinds):
        found = whole_rows.field(batches[0].data.column(0), place, kind[2])
        assert found.to_pylist() == [row[place] for row in rows]
