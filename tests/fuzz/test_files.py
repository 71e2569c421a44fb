"""Any bytes in a file give rows or a message."""

import bz2
import gzip
import io
import lzma
import tarfile
import tempfile
import zipfile
from compression import zstd
from contextlib import closing, suppress
from pathlib import Path

from hypothesis import example, given
from hypothesis import strategies as st

from airflow_provider_dbmig import DbmigError, load
from airflow_provider_dbmig.model.files import FileFormat
from airflow_provider_dbmig.sources.files.archives import Package

from ..databases import Db
from . import examples, soup

CONTENT = b"a,b\n" + b"1,some text\n" * 9
LINES = soup(
    "Total",
    *'\\,,;\t""\r\0\ufeff ',
    "a",
    "1",
    "1,5",
    "-0.",
    "1e9",
    "sep=",
    "2026-01-31",
    "31/02/26",
)
OPTIONS = [{}, {}, {"header": False}, {"quote": "none"}, {"separator": ";;"}, {"widths": "1,2"}]
OPTIONS += [{"encoding": "utf-16"}, {"encoding": "gbk"}, {"max_bad_rows": 9}]
OPTIONS += [{"escape": "\\"}, {"skip_rows": 1, "skip_after_header": 1}, {"skip_footer": 1}]


@examples(30)
@given(
    st.sampled_from([b"", b"a,b\n", b"a\n", b"\xff\xfe"]),
    st.lists(LINES.map(str.encode) | st.binary(max_size=3), max_size=4).map(b"\n".join),
    st.sampled_from(OPTIONS),
)
def test_any_text_is_loaded_or_refused(head, body, options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "t.csv").write_bytes(head + body)
        with closing(Db("sqlite", f"sqlite:///{folder}/t.db")) as db:
            try:
                report = load(Path(folder, "t.csv"), db.url, "t", **options)
            except DbmigError:
                assert "t" not in db.tables()
            else:
                assert len(db.table("t")) == report.rows


def archives():
    methods = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA
    for method in (*methods, zipfile.ZIP_ZSTANDARD):
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            archive.writestr(zipfile.ZipInfo("é.csv"), CONTENT, method)
        yield file.getvalue()
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        entry = tarfile.TarInfo("t.csv")
        entry.size = len(CONTENT)
        archive.addfile(entry, io.BytesIO(CONTENT))
    for content in (CONTENT, file.getvalue()):
        yield from (gzip.compress(content, mtime=0), bz2.compress(content), lzma.compress(content))
        yield zstd.compress(content, options={zstd.CompressionParameter.checksum_flag: 1})


ARCHIVES = [*archives()]


@examples(150)
@given(st.sampled_from(ARCHIVES), st.integers(0, 250), st.none() | st.integers(0, 255))
@example(ARCHIVES[0], 30, 0xFF)  # in a name
@example(ARCHIVES[0], ARCHIVES[0].index(b"PK\1\2") + 6, 0xFF)  # the version that it needs
def test_a_damaged_archive_gives_its_true_content_or_is_refused(packed, at, byte):
    at %= len(packed)
    damaged = packed[:at] + (b"" if byte is None else bytes([byte]) + packed[at + 1 :])
    with tempfile.NamedTemporaryFile(suffix=".zip") as file, suppress(DbmigError):
        Path(file.name).write_bytes(damaged)
        package = Package(Path(file.name), FileFormat())
        package.identity()
        assert [stream.read() for _, stream in package.members()] == [CONTENT]
