"""Rows that a migration did not put there are never destroyed without `overwrite`."""

import threading

import pytest

from airflow_provider_dbmig import DbmigError, MigrationFailed, TableSpec, migrate, release
from airflow_provider_dbmig.sql.publish import Publisher


@pytest.fixture
def loaded(lite, target, swapping):
    lite.fill(rows=10)
    migrate(lite.url, target.url)
    return target


def refused(source, target, message, **options):
    before = target.table("t")
    with pytest.raises(MigrationFailed, match=message):
        migrate(source.url, target.url, **options)
    assert target.table("t") == before


def test_a_table_that_someone_else_filled(lite, target):
    lite.fill(rows=3)
    target.fill(rows=5)
    refused(lite, target, "did not put there.*overwrite")
    assert target.tables() == ["t"]
    migrate(lite.url, target.url, overwrite=True)
    migrate(lite.url, target.url)
    assert target.table("t") == lite.table("t")


@pytest.mark.parametrize(
    "also", ["", "; DELETE FROM t WHERE id = 1", "; DELETE FROM t WHERE id < 4"]
)
def test_rows_added_since_the_last_load(lite, loaded, also):
    loaded.run(f"INSERT INTO t VALUES (77, 0, 'mine'){also}")
    refused(lite, loaded, "did not put there")
    assert migrate(lite.url, loaded.url, overwrite=True).tables[0].resumed_slices == 1
    assert loaded.table("t") == lite.table("t")


@pytest.mark.parametrize(
    "damage", ["DELETE FROM t WHERE id = 2", "DELETE FROM t", "UPDATE t SET n = 0", "DROP TABLE t"]
)
def test_damage_to_our_own_rows_is_mended(lite, loaded, damage):
    loaded.run(damage)
    migrate(lite.url, loaded.url)
    assert loaded.table("t") == lite.table("t")


@pytest.mark.parametrize("key", ["id", "id, s", "s, id"])
def test_a_stage_that_was_counted_in_ranges_is_known_again(lite, my, swapping, key):
    lite.run(f"CREATE TABLE t (id bigint NOT NULL, s varchar(5) NOT NULL, PRIMARY KEY ({key}))")
    ids = [-(2**63), -5, 0, 1, 2, 2**62, 2**63 - 1]
    lite.run("INSERT INTO t VALUES " + ", ".join(f"({number}, 'a')" for number in ids))
    migrate(lite.url, my.url, workers=4)
    lite.run("DELETE FROM t WHERE id = 1")  # which may go only if the table's checksum is ours
    migrate(lite.url, my.url, workers=4)
    assert my.table("t") == lite.table("t")


@pytest.mark.parametrize("ids", [[-7, -6, -5, -4], [2**63 - 3, 2**63 - 2, 2**63 - 1], [0]])
def test_a_key_with_no_gaps_has_the_checksum_that_a_scan_gives(lite, my, swapping, ids):
    lite.run("CREATE TABLE t (id bigint NOT NULL PRIMARY KEY)")
    lite.insert("t", [[number] for number in ids])
    migrate(lite.url, my.url)
    my.run("ALTER TABLE t ADD mine integer")  # so that it is scanned, and changed in place
    lite.run(f"UPDATE t SET id = 99 WHERE id = {ids[0]}")
    migrate(lite.url, my.url)
    assert [row[:1] for row in my.table("t")] == lite.table("t")


def test_a_row_in_a_gap_of_the_key_is_not_taken_for_ours(lite, loaded):
    lite.run("DELETE FROM t WHERE id = 5")
    migrate(lite.url, loaded.url)
    loaded.run("INSERT INTO t VALUES (5, 0, 'mine'); DELETE FROM t WHERE id = 4")
    refused(lite, loaded, "did not put there")


def test_a_changed_filter(lite, loaded):
    refused(lite, loaded, "different filter.*overwrite", where="id < 3")


def test_an_empty_source(lite, loaded):
    lite.run("DELETE FROM t")
    refused(lite, loaded, "source has no rows.*overwrite")
    migrate(lite.url, loaded.url, overwrite=True)
    assert loaded.table("t") == []


def test_another_source(lite, loaded):
    lite.fill("other", rows=2)
    refused(lite, loaded, "rows of migration", tables=TableSpec("other", target_table="t"))


def test_a_released_table_is_beyond_even_overwrite(lite, loaded):
    release(loaded.url, "t")
    lite.run("DELETE FROM t WHERE id > 1")
    refused(lite, loaded, "released", overwrite=True)
    release(loaded.url, "t", undo=True)
    assert migrate(lite.url, loaded.url).rows == 1
    with pytest.raises(DbmigError, match="no migration has loaded"):
        release(loaded.url, "unknown")


@pytest.mark.parametrize(
    "spec",
    [
        "t",
        pytest.param(TableSpec("v", target_table="t"), marks=pytest.mark.needs("views")),
        TableSpec("t", query="SELECT x.* FROM t x WHERE n > 20"),
    ],
)
def test_a_table_is_never_copied_onto_itself(target, spec):
    target.fill(rows=5)
    target.run("CREATE VIEW v AS SELECT * FROM t WHERE id > 2")
    with pytest.raises(DbmigError, match="onto itself"):
        migrate(target.url.replace("127.0.0.1", "localhost"), target.url, spec, overwrite=True)
    assert len(target.table("t")) == 5


def test_a_copy_within_one_database(target):
    target.fill(rows=100_000)
    migrate(target.url, target.url, TableSpec("t", target_table="u", slices=2))
    assert target.rows("SELECT count(*), sum(n) FROM u") == target.rows(
        "SELECT count(*), sum(n) FROM t"
    )


def test_a_ledger_from_a_later_release_is_left_alone(lite, loaded):
    loaded.run("UPDATE _dbmig_format SET version = 99")
    with pytest.raises(DbmigError, match="format 99"):
        migrate(lite.url, loaded.url)


@pytest.mark.parametrize("in_place", [False, True])
def test_a_row_committed_while_publishing_survives(lite, server, swapping, monkeypatch, in_place):
    lite.fill(rows=10)
    migrate(lite.url, server.url)
    if in_place:  # any column of its own has the table changed in place
        server.run("ALTER TABLE t ADD mine integer")
    monkeypatch.setattr(Publisher, "_unwatched", lambda *_: True)
    with server.again() as user:
        user.run("BEGIN; INSERT INTO t (id) VALUES (77)")
        committing = threading.Timer(0.6, user.run, ["COMMIT"])
        committing.start()
        with pytest.raises(MigrationFailed, match="did not put there"):
            migrate(lite.url, server.url)
        committing.join()
    assert server.value("SELECT max(id) FROM t") == 77
