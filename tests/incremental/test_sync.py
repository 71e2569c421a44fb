"""Changed rows are replaced by key."""

import pytest

from airflow_provider_dbmig import MigrationFailed, migrate, verify
from airflow_provider_dbmig.model.increments import Changes

from ..runs import load
from .conftest import ids, stamp

TABLE = "CREATE TABLE t (id integer PRIMARY KEY, s varchar(20), v integer NOT NULL)"


def test_only_changes_are_read_and_written(route):
    source, target = route
    source.run(f"{TABLE}; INSERT INTO t SELECT i, 'old', i FROM {source.series(100)}")
    first = load(source, target, "sync", lookback=0)
    assert (first.published, first.mark, first.changes) == ("created", "100", None)
    source.run("UPDATE t SET s = 'new', v = 100 + id WHERE id <= 10; DELETE FROM t WHERE id = 50")
    source.run("INSERT INTO t VALUES (101, NULL, 111)")
    then = load(source, target, "sync", lookback=0, slices=3)
    assert (then.rows, then.slices, then.mark) == (12, 3, "111")
    assert then.changes == Changes(inserted=1, updated=10)
    assert target.table("t") == sorted([*source.table("t"), (50, "old", 50)])
    idle = load(source, target, "sync", lookback=0, verify=True)
    assert (idle.rows, idle.changes, idle.mark, target.stages()) == (1, Changes(), "111", [])


def test_soft_deletes(route):
    source, target = route
    source.run(f"{TABLE}; INSERT INTO t VALUES (1, NULL, 1), (2, 'x', 2), (3, 'gone', 3)")
    load(source, target, "sync", deleted_when="s = 'gone'")
    assert ids(target) == [1, 2]
    source.run(
        "UPDATE t SET s = 'gone', v = 4 WHERE id = 2; UPDATE t SET s = 'back', v = 5 WHERE id = 3"
    )
    result = load(source, target, "sync", deleted_when="s = 'gone'", verify=True)
    assert (ids(target), result.changes) == ([1, 3], Changes(inserted=1, deleted=1))
    assert verify(source.url, target.url, deleted_when="s = 'gone'")[0].equal


def test_the_targets_own_columns_and_children_stay(lite, target):
    lite.run(f"{TABLE}; INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3)")
    options = {"deleted_when": "s = 'gone'"}
    load(lite, target, "sync", **options)
    key = "integer" if target.dialect == "sqlite" else "bigint"
    target.run("ALTER TABLE t ADD note varchar(9)")
    target.run(f"CREATE TABLE child (t {key}, FOREIGN KEY (t) REFERENCES t (id) ON DELETE CASCADE)")
    target.run("UPDATE t SET note = 'mine'; INSERT INTO child VALUES (1)")
    lite.run(
        "UPDATE t SET s = 'z', v = 4 WHERE id = 1; UPDATE t SET s = 'gone', v = 5 WHERE id = 2"
    )
    load(lite, target, "sync", **options)
    assert target.table("t") == [(1, "z", 4, "mine"), (3, "c", 3, "mine")]
    lite.run("UPDATE t SET s = 'gone', v = 6 WHERE id = 1")
    with pytest.raises(MigrationFailed, match=r"child with t = 1 would have no parent"):
        load(lite, target, "sync", **options)
    assert (ids(target), target.table("child")) == ([1, 3], [(1,)])


def test_linked_tables_change_together(lite, target):
    schema = """CREATE TABLE p (id integer PRIMARY KEY, gone integer, v integer);
        CREATE TABLE c (id integer PRIMARY KEY, p integer, gone integer, v integer,
                        FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE)"""
    target.run(schema)
    lite.run(f"{schema}; INSERT INTO p VALUES (1, 0, 1), (2, 0, 1)")
    lite.run("INSERT INTO c VALUES (1, 1, 0, 1), (2, 1, 0, 1), (3, 2, 0, 0)")
    options = {"mode": "sync", "cursor": "v", "deleted_when": "gone = 1"}
    migrate(lite.url, target.url, **options)
    lite.run("INSERT INTO p VALUES (3, 0, 2); UPDATE p SET gone = 1, v = 2 WHERE id = 1")
    lite.run("UPDATE c SET gone = 1, v = 2 WHERE id = 1; UPDATE c SET p = 3, v = 2 WHERE id = 2")
    lite.run("INSERT INTO c VALUES (4, 2, 0, 2)")
    migrate(lite.url, target.url, **options)
    assert [row[:2] for row in target.table("c")] == [(2, 3), (3, 2), (4, 2)]
    lite.run("INSERT INTO c VALUES (5, 9, 0, 3)")
    with pytest.raises(MigrationFailed, match="p = 9 would have no parent"):
        migrate(lite.url, target.url, **options)


def test_unique_values_move_in_a_table_that_keeps_them_unique(lite, target):
    table = "CREATE TABLE t (id integer PRIMARY KEY, s varchar(20) NOT NULL UNIQUE, v integer)"
    target.run(table)
    lite.run(
        table.replace("UNIQUE", "") + "; INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 0)"
    )
    load(lite, target, "sync")
    lite.run("UPDATE t SET s = iif(id = 1, 'b', 'a'), v = 3 WHERE id < 3")
    load(lite, target, "sync")
    assert target.table("t") == (before := lite.table("t"))
    lite.run("DELETE FROM t WHERE id = 3; UPDATE t SET s = 'c', v = 4 WHERE id = 1")
    with pytest.raises(MigrationFailed, match="row id = 1 .*its s"):
        load(lite, target, "sync")
    assert target.table("t") == before


def test_a_unique_value_of_a_deleted_row_can_come_again(route):
    source, target = route
    source.run("CREATE TABLE t (id integer PRIMARY KEY, s varchar(9) UNIQUE, v integer)")
    source.run("INSERT INTO t VALUES (1, 'a', 1)")
    assert "the uniqueness of" in " ".join(load(source, target, "sync").notes)
    source.run("DELETE FROM t; INSERT INTO t VALUES (2, 'a', 2)")
    load(source, target, "sync")
    assert ids(target) == [1, 2]


def test_a_composite_unique_key_serves(route):
    source, target = route
    source.run(
        "CREATE TABLE t (a varchar(5) NOT NULL, b integer NOT NULL, v integer, UNIQUE (a, b))"
    )
    source.run("INSERT INTO t VALUES ('1', 23, 1), ('12', 3, 1)")
    load(source, target, "sync")
    source.run("UPDATE t SET v = 2 WHERE b = 3")
    assert load(source, target, "sync").changes == Changes(updated=1)
    assert target.table("t") == source.table("t")


@pytest.mark.parametrize(
    ("rows", "words"), [("(2, 2), (2, 3)", r"id ?= ?2"), ("(NULL, 2)", "id=NULL")]
)
@pytest.mark.parametrize("first", [True, False])
def test_duplicate_and_null_keys_are_refused_by_name(lite, target, rows, words, first):
    lite.run("CREATE TABLE t (id integer, v integer); INSERT INTO t VALUES (1, 1)")
    target.run("CREATE TABLE t (id integer, v integer)")
    if not first:
        load(lite, target, "sync", key="id")
    lite.run(f"INSERT INTO t VALUES {rows}")
    with pytest.raises(MigrationFailed, match=words):
        load(lite, target, "sync", key="id")
    assert target.table("t") == [(1, 1)] * (not first)


def test_no_key_is_refused(lite, pg):
    lite.run("CREATE TABLE t (id integer, v integer)")
    with pytest.raises(Exception, match="t: sync needs a primary or unique key"):
        load(lite, pg, "sync")


@pytest.mark.parametrize("mode", ["sync", "window", "mirror"])
def test_keys_that_only_the_source_tells_apart_are_refused(pg, my, mode):
    pg.run("CREATE TABLE t (k varchar(5) PRIMARY KEY, v integer); INSERT INTO t VALUES ('a', 1)")
    my.run("CREATE TABLE t (k varchar(5) PRIMARY KEY, v integer)")
    load(pg, my, mode, **{"window": {"from_": 1}}.get(mode, {}))
    pg.run(
        "INSERT INTO t VALUES ('A', 2)" + "; UPDATE t SET v = 0 WHERE k = 'a'" * (mode == "sync")
    )
    with pytest.raises(MigrationFailed, match="row k = a of .* would be overwritten"):
        load(pg, my, mode, **{"window": {"from_": 2}}.get(mode, {}))
    assert my.table("t") == [("a", 1)]


def test_an_older_version_never_replaces_a_newer(route):
    source, target = route
    source.run(f"CREATE TABLE t (id integer PRIMARY KEY, s varchar(9), v {stamp(source)})")
    source.run("INSERT INTO t VALUES (1, 'new', '2024-03-02 10:00:00.5')")
    load(source, target, "sync")
    source.run("UPDATE t SET s = 'old', v = '2024-03-02 10:00:00'")
    assert load(source, target, "sync", from_="2024-01-01").changes == Changes(kept=1)
    assert target.value("SELECT s FROM t") == "new"


def test_a_row_from_the_future_arrives_and_can_be_mended(route):
    source, target = route
    source.run(f"CREATE TABLE t (id integer PRIMARY KEY, s varchar(9), v {stamp(source)})")
    source.run("INSERT INTO t VALUES (1, 'a', '2024-03-01'), (2, 'typo', '2924-03-01')")
    assert load(source, target, "sync", lookback=0).mark == "2024-03-01 00:00:00"
    assert ids(target) == [1, 2]
    source.run("INSERT INTO t VALUES (3, 'c', '2024-03-02'), (4, 'd', NULL)")
    source.run("UPDATE t SET s = 'mended', v = '2024-03-03' WHERE id = 2")
    load(source, target, "sync", lookback=0)
    assert ids(target, "s") == ["a", "c", "d", "mended"]


def test_a_trigger_cannot_drop_rows(lite, pg):
    lite.run(f"{TABLE}; INSERT INTO t VALUES (1, 'a', 1)")
    load(lite, pg, "sync")
    pg.run("""CREATE FUNCTION skip() RETURNS trigger AS 'BEGIN RETURN NULL; END' LANGUAGE plpgsql;
        CREATE TRIGGER skip BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION skip()""")
    lite.run("INSERT INTO t VALUES (2, 'b', 2)")
    with pytest.raises(
        MigrationFailed, match="trigger skip on public.t would make public.t differ"
    ):
        load(lite, pg, "sync")


@pytest.mark.parametrize("mode", ["window", "mirror"])
def test_a_source_key_that_has_grown_overwrites_nothing(pg, target, mode):
    pg.run("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1)")
    load(pg, target, mode, **{"window": {"from_": 1}}.get(mode, {}))
    pg.run(
        "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id, v); INSERT INTO t VALUES (1, 2)"
    )
    with pytest.raises(MigrationFailed, match="does not tell v apart"):
        load(pg, target, mode, **{"window": {"from_": 2}}.get(mode, {}))
    assert target.table("t") == [(1, 1)]


@pytest.mark.parametrize("mode", ["sync", "mirror"])
def test_an_identity_outside_the_key_can_change(pg, database, mode):
    target = database("postgres")
    pg.run(
        "CREATE TABLE t (id int PRIMARY KEY, v int GENERATED ALWAYS AS IDENTITY); INSERT INTO t VALUES (1)"
    )
    load(pg, target, mode)
    pg.run("UPDATE t SET v = DEFAULT")
    assert (load(pg, target, mode).changes, target.table("t")) == (Changes(updated=1), [(1, 2)])


def test_a_null_key_is_refused_where_the_target_could_hold_it(lite, database):
    lite.run("CREATE TABLE t (id TEXT PRIMARY KEY, v INTEGER); INSERT INTO t VALUES (NULL, 1)")
    with pytest.raises(MigrationFailed, match="id=NULL"):
        load(lite, database("sqlite"), "sync")


def test_a_changed_expression_reaches_old_rows(lite, pg):
    lite.run(f"{TABLE}; INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2)")
    load(lite, pg, "sync")
    load(lite, pg, "sync", columns=["*", "s=upper(s)"], on_drift="ignore")
    assert ids(pg, "s") == ["A", "B"]
