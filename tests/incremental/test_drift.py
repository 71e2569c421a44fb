"""A table that we created follows its source where that loses nothing."""

import re

import pytest

from airflow_provider_dbmig import MigrationFailed, migrate, plan
from airflow_provider_dbmig.model.increments import Changes

from ..runs import load


def create(db):
    db.run("""CREATE TABLE t (id integer PRIMARY KEY, v integer, n smallint NOT NULL,
        s varchar(3) DEFAULT 'x', d decimal(4, 1))""")
    db.run("INSERT INTO t VALUES (1, 1, 1, 'a', 1.5), (2, 2, 2, 'b', 2.5)")


def settle(db, failure):
    """Run the first statements that the message offers, and those that have to follow them."""
    first, *others = re.split(r"\. (?=[A-Z])", str(failure.value))[1:]
    for advice in (first, *(each for each in others if each.startswith("Then"))):
        db.native(advice.partition(": ")[2])


@pytest.mark.parametrize("mode", ["full", "sync", "mirror"])
def test_a_new_column_arrives_in_every_row(route, mode):
    source, target = route
    create(source)
    load(source, target, mode, lookback=0)
    source.run("""ALTER TABLE t ADD "new one" varchar(5) NOT NULL DEFAULT 'z'""")
    [preview] = plan(source.url, target.url, mode=mode, cursor="v")
    assert (" ADD " in preview.ddl[0], len(target.columns("t"))) == (True, 5)
    assert "altered: ALTER TABLE" in " ".join(load(source, target, mode, lookback=0).notes)
    assert target.rows('SELECT "new one" FROM t') == [("z",), ("z",)]


def test_a_history_is_not_doubled_by_a_new_column(route):
    source, target = route
    create(source)
    load(source, target, "append")
    source.run("ALTER TABLE t ADD more integer DEFAULT 7")
    assert load(source, target, "append", from_=0).changes == Changes()
    source.run("INSERT INTO t (id, v, n) VALUES (3, 3, 3)")
    assert load(source, target, "append").changes == Changes(inserted=1)
    source.run("INSERT INTO t (id, v, n) VALUES (4, 4, 4)")
    load(source, target, "append")
    source.run("UPDATE t SET more = 8 WHERE id = 4")
    assert load(source, target, "append", from_=0).changes == Changes(inserted=1)
    assert sorted(target.rows("SELECT id, coalesce(more, 0) FROM t")) == [
        (1, 0),
        (2, 0),
        (3, 7),
        (4, 7),
        (4, 8),
    ]


def test_a_history_of_backfills_is_not_doubled_by_a_new_column(lite, pg):
    create(lite)
    load(lite, pg, "append", from_=0)
    lite.run("ALTER TABLE t ADD more integer DEFAULT 7")
    for window in ({"from_": 0}, {}, {"from_": 0}):
        assert load(lite, pg, "append", **window).changes == Changes()


def test_new_labels_are_added(pg, database):
    target = database("postgres")
    pg.run(
        "CREATE TYPE mood AS ENUM ('a', 'd'); CREATE TABLE t (id int PRIMARY KEY, v int, m mood)"
    )
    load(pg, target, "sync")
    for label in ("'b' BEFORE 'd'", "'c' BEFORE 'd'", "'e'"):
        pg.run(f"ALTER TYPE mood ADD VALUE {label}")
    pg.run("INSERT INTO t VALUES (1, 1, 'c')")
    load(pg, target, "sync")
    assert target.rows("SELECT m, enum_range(m)::text FROM t") == [("c", "{a,b,c,d,e}")]


def test_a_clock_column_gains_digits(my, database):
    target, column = database(my.dialect), "v timestamp({0}) DEFAULT now({0}) ON UPDATE now({0})"
    my.run(
        f"CREATE TABLE t (id int PRIMARY KEY, {column.format(0)}); INSERT INTO t (id) VALUES (1)"
    )
    load(my, target, "sync")
    my.run(f"ALTER TABLE t MODIFY {column.format(3)}; UPDATE t SET v = v + INTERVAL 0.125 SECOND")
    load(my, target, "sync")
    assert target.table("t") == my.table("t")


def test_types_are_widened(pg, server):
    create(pg)
    load(pg, server, "sync")
    pg.run("""ALTER TABLE t ALTER n TYPE bigint, ALTER n DROP NOT NULL, ALTER s TYPE varchar(20),
        ALTER d TYPE decimal(9, 3), ALTER id TYPE bigint, ALTER v TYPE bigint""")
    pg.run(f"INSERT INTO t VALUES ({2**40}, 3, {2**40}, 'longer', 12345.678), (4, 4, NULL, 'x', 0)")
    assert load(pg, server, "sync").changes == Changes(inserted=2)
    assert server.table("t") == pg.table("t")
    assert "altered" not in " ".join(load(pg, server, "sync").notes)
    if "open sql" not in server.lacks:
        pg.run(
            f"ALTER TABLE t ALTER s TYPE text; UPDATE t SET v = 5, s = '{'x' * 99}' WHERE id = 4"
        )
        assert load(pg, server, "sync").changes == Changes(updated=1)


def test_a_narrower_source_and_a_type_of_the_users_choice_change_nothing(pg, my):
    create(pg)
    load(pg, my, "sync", types={"v": "tinyint"})
    pg.run("ALTER TABLE t ALTER s TYPE varchar(1)")
    assert "altered" not in " ".join(load(pg, my, "sync").notes)


@pytest.mark.parametrize(
    "change", ["ALTER n TYPE text", "ALTER d TYPE decimal(4, 2)", "DROP s", "RENAME s TO z"]
)
def test_anything_else_stops_with_the_statement_that_settles_it(pg, server, change):
    create(pg)
    pg.fill("u")
    migrate(pg.url, server.url)
    before = server.table("t")
    pg.run(f"ALTER TABLE t {change}; DELETE FROM u WHERE id > 1")
    with pytest.raises(MigrationFailed, match="run(ning)? there: (ALTER TABLE|EXEC)") as failure:
        migrate(pg.url, server.url)
    assert (server.table("t"), len(server.table("u"))) == (before, 1)
    settle(server, failure)
    migrate(pg.url, server.url)
    assert sorted(server.rows(f"SELECT {', '.join(pg.columns('t'))} FROM t")) == pg.table("t")


@pytest.mark.parametrize(
    ("ours", "on_drift", "outcome"),
    [(True, "stop", "stops"), (False, None, "stops"), (False, "any", 6), (True, "ignore", 5)],
)
def test_on_drift(lite, target, ours, on_drift, outcome):
    create(lite)
    if not ours:
        create(target)
        target.run("DELETE FROM t")
    load(lite, target, "sync")
    lite.run("ALTER TABLE t ADD more integer DEFAULT 7")
    if outcome == "stops":
        with pytest.raises(MigrationFailed, match="has no column more") as failure:
            load(lite, target, "sync", on_drift=on_drift)
        settle(target, failure)
    load(lite, target, "sync", on_drift=on_drift)
    assert [row[5:] for row in target.table("t")] == [() if outcome == 5 else (7,)] * 2


def test_first_advice_for_a_renamed_column_keeps_its_history(pg, target):
    create(pg)
    load(pg, target, "append")
    pg.run("UPDATE t SET s = 'c', v = 3 WHERE id = 1; ALTER TABLE t RENAME s TO z")
    with pytest.raises(MigrationFailed, match="deleted for good.*DROP COLUMN") as failure:
        load(pg, target, "append")
    settle(target, failure)
    load(pg, target, "append")
    assert sorted(target.rows("SELECT id, z FROM t")) == [(1, "a"), (1, "c"), (2, "b")]
