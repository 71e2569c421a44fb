"""Values that the target cannot hold: found ahead, set aside, or changed by a rule."""

import json
from datetime import datetime
from decimal import Decimal

import pytest

from airflow_provider_dbmig import MigrationFailed, check, migrate


@pytest.fixture
def dirty(my):
    my.fill(rows=1000)
    my.run("ALTER TABLE t ADD d date NOT NULL DEFAULT '2020-01-01'")
    my.run(
        "UPDATE t SET d = '0000-00-00' WHERE id % 250 = 0; UPDATE t SET s = 'a\\0b' WHERE id IN (7, 250)"
    )
    return my


def test_check_counts_everything_and_writes_nothing(dirty, pg):
    dates, texts = check(dirty.url, pg.url, slices=3)
    assert (dates.column, dates.count, texts.column, texts.examples) == (
        "d",
        4,
        "s",
        ("id=7", "id=250"),
    )
    assert ("lossy (zero_dates)" in dates.remedy, "lossy (nul)" in texts.remedy) == (True, True)
    assert check(dirty.url, pg.url, lossy=["nul", "zero_dates"]) == []
    assert pg.tables() == []


def test_lossy_rules_are_counted(dirty, pg):
    [table] = migrate(dirty.url, pg.url, lossy=["nul", "zero_dates"], slices=3, verify=True).tables
    assert table.changed == {"d: zero_dates": 4, "s: nul": 2}
    assert pg.rows("SELECT s, d FROM t WHERE id = 250") == [("ab", None)]


def test_the_other_lossy_rules(pg, server):
    pg.run("CREATE TABLE t (s text, n numeric, m timestamp, f float8, d date)")
    pg.run("INSERT INTO t VALUES ('é北京x', 1.005, '2020-12-31 23:59:59.999', 'NaN', 'infinity')")
    moment = "datetime(1)" if server.mysql else "timestamp(1)"
    server.run(f"CREATE TABLE t (s varchar(2), n decimal(3,2), m {moment}, f decimal(3,2), d date)")
    lossy = ["truncate", "round", "non_finite", "far_dates"]
    migrate(pg.url, server.url, lossy=lossy, columns="*" if server.mysql else ["s", "n", "m"])
    assert server.table("t") == [
        ("é北", Decimal("1.01"), datetime(2020, 12, 31, 23, 59, 59, 900000), None, None)
    ]


@pytest.mark.parametrize(
    ("most", "enough"), [(5, True), (4, False), ("0.5%", True), (0.004, False), (1, False)]
)
def test_the_limit_holds_over_all_slices(dirty, pg, most, enough):
    if not enough:
        with pytest.raises(MigrationFailed, match="max_bad_rows allows"):
            migrate(dirty.url, pg.url, max_bad_rows=most, slices=4)
        assert "t" not in pg.tables()
        return
    [table] = migrate(dirty.url, pg.url, max_bad_rows=most, slices=4, verify=True).tables
    assert (table.rows, table.rejected, pg.value("SELECT count(*) FROM t")) == (995, 5, 995)
    [(column, reason, content)] = pg.rows(
        "SELECT column_name, reason, content FROM _dbmig_rejects WHERE row_key = 'id=7'"
    )
    assert (column, "NUL" in reason, json.loads(content)["s"]) == ("s", True, "a\0b")


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_rows_that_only_the_server_rejects_are_set_aside(pg, target, key):
    pg.fill(rows=500, key=key)
    target.run(
        "CREATE TABLE t (id integer PRIMARY KEY, n integer CHECK (n <> 70 AND n <> 4000), s varchar(40))"
    )
    assert migrate(pg.url, target.url, max_bad_rows=2, slices=2).rows == 498
    assert target.rows("SELECT row_key FROM _dbmig_rejects ORDER BY 1") == [("id=400",), ("id=7",)]
