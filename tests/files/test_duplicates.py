"""The same content for the same batch date is loaded once, under any name."""

import gzip
import io
import json
import zipfile

import pytest

from airflow_provider_dbmig import MigrationFailed, load
from airflow_provider_dbmig.engine import flow
from airflow_provider_dbmig.model.files import FileFormat
from airflow_provider_dbmig.model.options import TableSpec
from airflow_provider_dbmig.sources.files.digests import compute_load_digest

CONTENT = b"id,amount\n1,5\n"
BATCH = {"batch_column": "batch_date", "batch_date": "2026-10-15"}


@pytest.fixture
def append(write, lite):
    def append(name, content=CONTENT, url=lite.url, **options):
        return load(write(content, name), url, "t", mode="append", **options).tables[0]

    return append


def build_zip(member_name):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member_name, CONTENT)
    return file.getvalue()


def test_load_skips_same_content_under_another_name(append, target):
    append("day.csv", url=target.url)
    result = append("day (1).csv", url=target.url)
    assert (result.published, target.table("t")) == ("skipped", [(1, 5)])
    assert "day.csv" in result.notes[0]


@pytest.mark.parametrize("options", [{}, BATCH, BATCH | {"file_column": "file_name"}])
def test_load_skips_same_content_in_another_archive(append, lite, options):
    append("a.zip", build_zip("a.csv"), **options)
    append("b.zip", build_zip("b.csv"), **options)
    append("c.csv.gz", gzip.compress(CONTENT), **options)
    append("d.csv", separator=",", **options)
    assert len(lite.table("t")) == 1


@pytest.mark.parametrize("options", [{}, BATCH])
def test_load_adds_same_content_for_another_date_or_when_allowed(append, lite, options):
    append("a.csv", **options | {"batch_date": "2026-10-15"})
    append("b.csv", **options | {"batch_date": "2026-10-16"})
    append("c.csv", **options | {"batch_date": "2026-10-16", "allow_duplicates": True})
    assert len(lite.table("t")) == 3


def test_load_adds_same_content_when_the_first_files_rows_are_gone(append, lite):
    append("other.csv", **BATCH | {"batch_date": "2026-10-01"})
    append("a.csv", **BATCH)
    lite.run("DELETE FROM t WHERE batch_date = '2026-10-15'")
    assert append("b.csv", **BATCH).rows == 1


def test_load_refuses_a_correction_that_repeats_another_file(append, lite):
    options = BATCH | {"file_column": "file_name"}
    append("a.csv", **options)
    append("b.csv", b"id,amount\n2,6\n", **options)
    with pytest.raises(MigrationFailed, match=r"same content and batch date as a\.csv"):
        append("b.csv", **options)
    assert lite.rows("SELECT id FROM t ORDER BY id") == [(1,), (2,)]


@pytest.mark.parametrize(
    ("first", "second", "row_count"),
    [
        ({}, {}, 1),
        (BATCH, BATCH, 1),
        (BATCH, BATCH | {"batch_date": "2026-10-16"}, 2),
        ({"file_column": "file_name"}, {"file_column": "file_name"}, 1),
        ({"file_date": "2026-10-15"}, {"file_date": "2026-10-16"}, 2),
    ],
)
def test_load_recognizes_content_in_an_unversioned_record(append, lite, first, second, row_count):
    append("a.csv", **first)
    record = json.loads(lite.value("SELECT document FROM _dbmig_deliveries"))
    released = {key: record[key] for key in ("name", "digest", "date", "adds", "scope", "rows")}
    lite.run(f"UPDATE _dbmig_deliveries SET document = '{json.dumps(released)}'")
    append("b.csv", **second)
    assert len(lite.table("t")) == row_count


def test_load_skips_same_content_that_lands_while_it_copies(append, lite, monkeypatch):
    append("first.csv", b"id,amount\n0,0\n")
    publish = flow.publish

    def publish_after_duplicate(*arguments):
        monkeypatch.setattr(flow, "publish", publish)
        append("b.csv")
        return publish(*arguments)

    monkeypatch.setattr(flow, "publish", publish_after_duplicate)
    assert append("a.csv").published == "skipped"
    assert lite.table("t") == [(0, 0), (1, 5)]


def test_load_digest_keeps_its_released_value():
    form = FileFormat(separator=";", date_format="dd/MM/yyyy", widths="1,2", max_ratio=2.5)
    spec = TableSpec("t", columns=["a", {"b": "c"}], lossy="round")
    assert (
        compute_load_digest("content", FileFormat(), TableSpec("t"))
        == "846d18bb38cb8222630fd69010f9b94c"
    )
    assert compute_load_digest("content", form, spec) == "55baade411a241af3363878cca2cdda8"
