"""Values in columns that only the target has, where there is no key."""

import pytest

from airflow_provider_dbmig import MigrationFailed

from ..runs import load

MODES = {"full": {"cursor": None}, "mirror": {}, "window": {"from_": 0}}


def load_scored_table(source, target, mode, column="score integer"):
    source.run("CREATE TABLE t (s varchar(9), v integer)")
    source.run("INSERT INTO t VALUES ('a', 1), ('a', 1), ('b', NULL), ('c', 2)")
    source.run(
        "UPDATE t SET v = 3 WHERE v IS NULL" if mode == "window" else "DELETE FROM t WHERE 1 = 0"
    )
    load(source, target, mode, **MODES[mode])
    target.run(f"ALTER TABLE t ADD {column}")
    target.run("UPDATE t SET score = 7 WHERE s <> 'c'")


def read_scores(target):
    return sorted(target.rows("SELECT s, coalesce(score, 0) FROM t"))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("column", ["score integer", "score integer DEFAULT 0 NOT NULL"])
def test_reload_keeps_the_values_of_unchanged_rows(lite, target, mode, column):
    load_scored_table(lite, target, mode, column)
    lite.run("UPDATE t SET s = 'd' WHERE s = 'c'; INSERT INTO t VALUES ('a', 1)")
    load(lite, target, mode, **MODES[mode])
    assert read_scores(target) == [("a", 0), ("a", 7), ("a", 7), ("b", 7), ("d", 0)]
    lite.run("DELETE FROM t WHERE s = 'b'")
    load(lite, target, mode, **MODES[mode])
    assert read_scores(target) == [("a", 0), ("a", 7), ("a", 7), ("d", 0)]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "change", ["UPDATE t SET s = 'B' WHERE s = 'b'", "DELETE FROM t WHERE rowid = 1"]
)
def test_reload_that_would_reset_a_value_needs_overwrite(lite, target, mode, change):
    load_scored_table(lite, target, mode)
    before = read_scores(target)
    lite.run(change)
    with pytest.raises(MigrationFailed, match="lose their values in (score|SCORE)"):
        load(lite, target, mode, **MODES[mode])
    assert read_scores(target) == before
    load(lite, target, mode, **MODES[mode], overwrite=True)
    assert sorted(target.rows("SELECT s FROM t")) == sorted(lite.rows("SELECT s FROM t"))


@pytest.mark.parametrize(
    ("dialect", "column", "value"),
    [
        ("postgres", "text[] DEFAULT ARRAY[]::text[]", "'{vip}'"),
        ("postgres", "varchar(9) DEFAULT NULL", "'n'"),
        ("postgres", "json DEFAULT json_build_object()", "'[1]'"),
        ("mysql", "json DEFAULT (json_array())", "'[1]'"),
        ("mysql", "bit(1) DEFAULT b'0'", "1"),
        ("mysql", "varchar(9) DEFAULT 'new'", "'NEW'"),
        ("mariadb", "varchar(9) DEFAULT 'new'", "NULL"),
        ("sqlite", "real DEFAULT 0", "1"),
    ],
)
def test_only_a_value_that_differs_from_its_default_is_protected(
    lite, database, dialect, column, value
):
    target = database(dialect)
    lite.run("CREATE TABLE t (v integer); INSERT INTO t VALUES (1)")
    load(lite, target, "full", None)
    target.run(f"ALTER TABLE t ADD x {column}")
    lite.run("UPDATE t SET v = 2")
    load(lite, target, "full", None)
    target.run(f"UPDATE t SET x = {value}")
    lite.run("UPDATE t SET v = 3")
    with pytest.raises(MigrationFailed, match="lose their values in x"):
        load(lite, target, "full", None)
