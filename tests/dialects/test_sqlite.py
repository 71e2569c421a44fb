import pytest

from airflow_provider_dbmig import DbmigError, MigrationFailed, migrate


@pytest.mark.parametrize(
    ("declared", "values", "native", "texts"),
    [
        ("INTEGER", [1, 2.5], "double precision", ["1", "2.5"]),
        ("INTEGER", [2**60 + 1, 2.5], "numeric", [str(2**60 + 1), "2.5"]),
        ("INTEGER", [1, "n/a"], "text", ["1", "n/a"]),
        ("", ["a", b"\xff"], "bytea", ["\\x61", "\\xff"]),
        ("VARCHAR(2)", ["abc"], "text", ["abc"]),
        ("BOOLEAN", [0, 1], "boolean", ["false", "true"]),
        ("BOOLEAN", [0, 2], "bigint", ["0", "2"]),
        ("DECIMAL(5,2)", [1.5, 1e-7], "double precision", ["1.5", "1e-07"]),
        ("DATE", ["2021-02-30"], "text", ["2021-02-30"]),
        ("DATETIME", [1700000000], "bigint", ["1700000000"]),
        ("DATETIME", ["2020-01-01 10:00:00+02:00"], "text", ["2020-01-01 10:00:00+02:00"]),
        (
            "DATETIME",
            ["2020-01-01T10:00:00.5"],
            "timestamp without time zone",
            ["2020-01-01 10:00:00.5"],
        ),
    ],
)
def test_a_column_gets_the_type_that_its_values_need(lite, pg, declared, values, native, texts):
    lite.run(f"CREATE TABLE t (id INTEGER PRIMARY KEY, v {declared})")
    lite.insert("t", enumerate(values))
    migrate(lite.url, pg.url)
    assert pg.rows("SELECT pg_typeof(v)::text, v::text FROM t ORDER BY id") == [
        (native, t) for t in texts
    ]


def test_storage_classes_survive_between_files(lite, database):
    target = database("sqlite")
    lite.run("CREATE TABLE t (k PRIMARY KEY, v NUMERIC)")
    lite.insert("t", [(value, value) for value in (1, "1", b"1", 1.5, None, "x\0y", float("inf"))])
    for slices in (4, 1):
        migrate(lite.url, target.url, slices=slices, max_rows_per_second=1000)
        assert repr(target.rows("SELECT * FROM t ORDER BY k")) == repr(
            lite.rows("SELECT * FROM t ORDER BY k")
        )


def test_numeric_affinity_does_not_eat_leading_zeros(pg, lite):
    pg.run("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, '7'), (2, '007')")
    lite.run("CREATE TABLE t (id INTEGER PRIMARY KEY, v STRING)")
    with pytest.raises(MigrationFailed, match="column v, row id=2"):
        migrate(pg.url, lite.url)


def test_a_conflict_rule_cannot_drop_rows(pg, lite):
    pg.run("CREATE TABLE t (id int, v int); INSERT INTO t VALUES (1, 5), (2, 5)")
    lite.run("CREATE TABLE t (id INTEGER PRIMARY KEY, v INTEGER UNIQUE ON CONFLICT REPLACE)")
    with pytest.raises(MigrationFailed, match="shares its v with another"):
        migrate(pg.url, lite.url)
    assert lite.table("t") == []


def test_a_null_key_is_not_given_a_number(lite, database):
    lite.run("CREATE TABLE t (code INTEGER, v); INSERT INTO t VALUES (5, 'a'), (NULL, 'b')")
    with pytest.raises(MigrationFailed, match="column code, row code=NULL"):
        migrate(lite.url, database("sqlite").url, key="code")


def test_a_view_keeps_values_that_its_declared_type_would_convert(lite, database):
    target = database("sqlite")
    lite.run(
        """CREATE TABLE t (n INTEGER, s TEXT); INSERT INTO t VALUES (1, '007');
        CREATE VIEW v AS SELECT n FROM t UNION ALL SELECT s FROM t"""
    )
    migrate(lite.url, target.url, "v")
    assert target.table("v") == [(1,), ("007",)]


def test_another_spelling_of_a_table_is_still_itself(lite):
    lite.fill("Orders", rows=3)
    with pytest.raises(DbmigError, match="onto itself"):
        migrate(lite.url, lite.url, target_table="orders", where="id = 1", overwrite=True)


def test_a_long_decimal_does_not_become_a_nearby_integer(pg, lite):
    pg.run("CREATE TABLE t (v numeric(24, 2)); INSERT INTO t VALUES (1234567890123456800)")
    lite.run("CREATE TABLE t (v NUMERIC)")
    with pytest.raises(MigrationFailed, match="more digits"):
        migrate(pg.url, lite.url)


def test_every_column_is_judged_by_its_last_row_too(lite, pg):
    lite.run("CREATE TABLE t (a INTEGER, b DATE, c DATETIME, d DATETIME, e INTEGER)")
    lite.run(
        f"INSERT INTO t SELECT i, '2020-01-01', '2020-01-01 10:00:00', NULL, i FROM {lite.series(100)}"
    )
    lite.run(
        "INSERT INTO t VALUES (0.5, '2020-02-30', '2020-01-01 24:00:00', '2020-01-01 10:00:00.000001', 0)"
    )
    assert migrate(lite.url, pg.url).rows == 101
    kinds = pg.rows(
        "SELECT udt_name FROM information_schema.columns WHERE table_name = 't' ORDER BY ordinal_position"
    )
    assert [kind for (kind,) in kinds] == ["float8", "text", "text", "timestamp", "int8"]
