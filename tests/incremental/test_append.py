"""The target is a history of row versions."""

import pytest

from airflow_provider_dbmig import MigrationFailed, migrate
from airflow_provider_dbmig.model.increments import Changes

from ..databases import DRIVER_ERRORS, OPEN_DIALECTS
from ..runs import load
from .conftest import ids, stamp


def test_every_version_is_kept_once(route):
    source, target = route
    counter = "AUTO_INCREMENT" * source.mysql
    source.run(f"CREATE TABLE t (id integer PRIMARY KEY {counter}, s varchar(9) UNIQUE, v integer)")
    source.run("INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2)")
    load(source, target, "append")
    source.run("UPDATE t SET v = 3 WHERE id = 1")
    load(source, target, "append")
    source.run("UPDATE t SET s = 'A' WHERE id = 1")  # in the same tick
    assert load(source, target, "append").changes == Changes(inserted=1)
    assert load(source, target, "append", from_=0).changes == Changes()
    assert target.table("t") == [(1, "A", 3), (1, "a", 1), (1, "a", 3), (2, "b", 2)]


def test_rows_with_no_key_count_as_often_as_they_come(route):
    source, target = route
    source.run(f"CREATE TABLE t (a varchar(9), b varchar(9), v {stamp(source)})")
    blank = " " if "empty" in target.lacks else ""
    rows = [
        ("x", None, "2024-01-01 00:00:00"),
        (None, "x", "2024-01-01 00:00:00"),
        (blank, blank, None),
    ]
    for _ in range(3):
        source.insert("t", rows)
        assert load(source, target, "append", slices=2).rows
        assert load(source, target, "append").changes == Changes()
        assert len(target.table("t")) == len(source.table("t"))
    source.insert("t", [("x ", None, rows[0][2]), ("x,", blank, None), ("x", ",", None)])
    assert load(source, target, "append").changes == Changes(inserted=3)


def test_values_with_no_equality_are_compared(pg, target):
    pg.run("CREATE TABLE t (j json, p point, b bytea, f real, d float8, n numeric(9, 2), v bigint)")
    row = """INSERT INTO t VALUES ('{{"a": 1}}', '(1,2)', '\\x00ff', {}, {}, 1.5, 1)"""
    for values in [(0.1234567, 0.1), (0.1234568, 0.1), (0.1234567, 0.10000000000000002)]:
        pg.run(row.format(*values))
        load(pg, target, "append")
        load(pg, target, "append")
        assert ids(target, "v") == ids(pg, "v")


def test_zero_dates_lose_nothing(my, lite):
    my.run("CREATE TABLE t (id int, v datetime NOT NULL); INSERT INTO t VALUES (1, '2024-01-01')")
    load(my, lite, "append", lookback=0)
    my.run("INSERT INTO t VALUES (2, '0000-00-00')")
    for _ in range(2):
        load(my, lite, "append", lookback=0)
        assert ids(lite) == [1, 2]


def test_a_target_with_a_key_cannot_be_a_history(lite, target):
    for db in (lite, target):
        db.run("CREATE TABLE t (id integer PRIMARY KEY, v integer)")
    lite.run("INSERT INTO t VALUES (1, 1)")
    load(lite, target, "append")
    lite.run("UPDATE t SET v = 2")
    with pytest.raises(MigrationFailed, match="row id = 1 .*append keeps every version"):
        load(lite, target, "append")
    assert target.table("t") == [(1, 1)]


def test_a_table_with_one_row_for_each_cursor_value_takes_no_second(lite, target):
    for db in (lite, target):
        db.run("CREATE TABLE t (id integer PRIMARY KEY, n integer)")
    lite.run("INSERT INTO t VALUES (1, 1)")
    load(lite, target, "append", "id")
    lite.run("UPDATE t SET n = 2; INSERT INTO t VALUES (2, 2)")
    load(lite, target, "append", "id")
    assert target.table("t") == [(1, 1), (2, 2)]


def test_the_time_of_loading_does_not_make_a_new_version(pg, target):
    pg.run("CREATE TABLE t (v int); INSERT INTO t VALUES (1)")
    for _ in range(2):
        load(pg, target, "append", columns=["*", "loaded_at=now()"])
    assert ids(target, "v") == [1]


def test_times_that_another_tool_spelt_are_recognised(pg, lite):
    pg.run("CREATE TABLE t (v timestamp); INSERT INTO t VALUES ('2024-01-01'), ('2024-01-02')")
    lite.run("CREATE TABLE t (v DATETIME); INSERT INTO t VALUES ('2024-01-01T00:00:00.000000')")
    assert load(pg, lite, "append", start_from="2024-01-01").changes == Changes(inserted=1)


@pytest.mark.parametrize(
    ("first", "then"),
    [("append", "sync"), ("append", "full"), ("sync", "mirror"), ("window", "full")],
)
def test_another_mode_does_not_destroy_what_only_the_target_has(lite, pg, first, then):
    lite.run(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v INTEGER); INSERT INTO t VALUES (1, 1), (2, 2)"
    )
    load(lite, pg, first, from_=0)
    lite.run("DELETE FROM t WHERE id = 1")
    with pytest.raises(MigrationFailed, match=f"was loaded in mode {first}"):
        load(lite, pg, then)
    load(lite, pg, then, overwrite=True)
    assert ids(pg) == [2]


def test_future_row_is_not_doubled_by_a_new_or_wider_column(pg, target):
    pg.run("""CREATE TABLE t (id int PRIMARY KEY, v timestamp, d numeric(20, 1));
        INSERT INTO t VALUES (1, '2024-01-01', 1.5), (2, '2099-01-01', 2.5)""")
    load(pg, target, "append")
    for change in ("ADD region varchar(9) DEFAULT 'eu'", "ALTER d TYPE numeric(24, 4)"):
        pg.run(f"ALTER TABLE t {change}")
        for window in ({"from_": "2020-01-01"}, {}, {}):
            assert load(pg, target, "append", **window).changes == Changes()


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
@pytest.mark.parametrize(
    "options",
    [
        {"columns": ["*", "age=extract(epoch FROM clock_timestamp())::float8 - v"]},
        {"columns": ["*", "some=CASE WHEN id = 1 THEN random() END"]},
        {"query": "SELECT *, CASE WHEN id = 1 THEN random() END AS noise FROM t"},
        {"query": "SELECT * FROM noisy"},
    ],
)
def test_volatile_values_make_no_new_version(pg, target, key, options):
    pg.run(f"""CREATE TABLE t (id int {key}, n int, v int); INSERT INTO t VALUES (1, 0, 1), (2, 0, 1);
        CREATE VIEW noisy AS SELECT *, random() AS noise FROM t""")
    load(pg, target, "append", **options)
    assert load(pg, target, "append", **options).changes == Changes()
    pg.run("INSERT INTO t VALUES (3, 0, 1)")
    load(pg, target, "append", **options)
    assert ids(target) == [1, 2, 3]


def test_change_in_a_query_within_one_cursor_value_is_a_new_version(pg, lite):
    pg.run("CREATE TABLE t (id int, n int, v int); INSERT INTO t VALUES (1, 0, 1), (2, 0, 1)")
    options = {"query": "SELECT * FROM t", "key": "id"}
    load(pg, lite, "append", **options)
    pg.run("UPDATE t SET n = 1 WHERE id = 1")
    assert load(pg, lite, "append", **options).changes == Changes(inserted=1)


@pytest.mark.parametrize("first", ["sync", "append", "window"])
def test_table_that_returns_to_full_gets_its_unique_keys_back(route, first):
    source, target = route
    source.run("CREATE TABLE t (id integer PRIMARY KEY, s varchar(9) NOT NULL UNIQUE, v integer)")
    source.run("INSERT INTO t VALUES (1, 'a', 1)")
    load(source, target, first, from_=0)
    for _ in range(2):
        assert "not created" not in " ".join(
            migrate(source.url, target.url, overwrite=True).tables[0].notes
        )
    for row in ("2, 'a', 2", "1, 'b', 2"):
        with pytest.raises(DRIVER_ERRORS):
            target.run(f"INSERT INTO t VALUES ({row})")
    assert target.table("t") == [(1, "a", 1)]


@pytest.mark.parametrize(
    "options",
    [
        {"query": "SELECT id, n, v FROM t WHERE v < 2 + 0 * length(CURRENT_TIMESTAMP || '')"},
        {"query": "SELECT * FROM plain"},
        {"query": "SELECT * FROM plain", "key": "id"},
        {"query": "SELECT * FROM noisy"},
        {"columns": ["id", "n=n * 1", "v"]},
        {
            "query": "SELECT id, num_nonnulls(nullif(n, 0)) AS n, v FROM t WHERE EXISTS (SELECT 1 AS id)"
        },
        {"query": "SELECT id, n, v FROM t UNION ALL SELECT 0, NULL, v FROM t WHERE false"},
    ],
)
def test_stable_columns_of_a_query_tell_rows_and_versions_apart(pg, lite, options):
    pg.run("""CREATE TABLE t (id int, n int, v int); INSERT INTO t VALUES (1, 0, 1);
        CREATE VIEW plain AS TABLE t; CREATE VIEW noisy AS SELECT *, now() FROM t""")
    for change in ("UPDATE t SET n = 0", "UPDATE t SET n = 1", "UPDATE t SET id = 2"):
        pg.run(change)
        load(pg, lite, "append", **options)
    assert sorted(lite.rows("SELECT id, n FROM t")) == [(1, 0), (1, 1), (2, 1)]


@pytest.mark.parametrize("dialect", OPEN_DIALECTS)
def test_view_that_is_volatile_in_some_rows_doubles_none(database, pg, dialect):
    source = database(dialect)
    noise = "rand()" if source.mysql else "random()"
    source.run(f"""CREATE TABLE b (id integer, v integer); INSERT INTO b VALUES (1, 1), (2, 1);
        CREATE VIEW inner_view (id, v, x) AS SELECT id, v, CASE WHEN id = 1 THEN {noise} END FROM b;
        CREATE VIEW t AS SELECT id, v, x * 1 AS y FROM inner_view""")
    for _ in range(2):
        load(source, pg, "append")
    assert ids(pg) == [1, 2]


def test_update_after_a_decimal_widens_is_a_new_version(pg, target):
    pg.run("CREATE TABLE t (id int, d numeric(20, 2), v int); INSERT INTO t VALUES (1, 10, 1)")
    load(pg, target, "append")
    pg.run("ALTER TABLE t ALTER d TYPE numeric(24, 4)")
    assert load(pg, target, "append").changes == Changes()
    pg.run("UPDATE t SET d = 100")
    assert load(pg, target, "append").changes == Changes(inserted=1)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT t.*, ts FROM t CROSS JOIN now() ts",
        "SELECT t.*, ts FROM t, (VALUES (now())) AS run (ts)",
        "WITH run (ts) AS (VALUES (now())) SELECT t.*, ts FROM t, run",
        "SELECT t.*, now() AT TIME ZONE 'utc' FROM t",
        "SELECT *, age_of(v) AS age FROM t",
        "SELECT *, DATE '2026-01-0{day}' - v AS due, 'run {day}' AS run FROM t",
    ],
)
def test_clock_or_template_anywhere_in_a_query_doubles_nothing(pg, lite, query):
    pg.run("""CREATE TABLE t (id int, v int); INSERT INTO t VALUES (1, 1);
        CREATE FUNCTION age_of(int) RETURNS float8 RETURN extract(epoch FROM now()) - $1""")
    for day in (1, 2):
        load(pg, lite, "append", query=query.format(day=day))
    assert ids(lite) == [1]


def test_wider_char_or_decimal_cursor_doubles_nothing(pg, target):
    pg.run(
        "CREATE TABLE t (id int, c char(3), v numeric(20, 2)); INSERT INTO t VALUES (1, 'a', 3.25)"
    )
    load(pg, target, "append")
    pg.run("ALTER TABLE t ALTER c TYPE char(9), ALTER v TYPE numeric(24, 4)")
    assert load(pg, target, "append").changes == Changes()
