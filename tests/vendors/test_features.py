"""Claims, shards and transforms, once on each vendor."""

from contextlib import closing

import pyarrow.compute as pc
import pytest

from airflow_provider_dbmig import DbmigError, migrate
from airflow_provider_dbmig.model.address import Address
from airflow_provider_dbmig.sql.database import Database

from ..claims.conftest import WAYS, queue, run
from ..databases import PRESENT
from ..runs import load, urls
from ..shards.conftest import dealt, shards, users  # noqa: F401


@pytest.fixture(params=PRESENT)
def server(request, database):
    return database(request.param)


def stored(db, name):
    """A user's function sees a column's name as the source has it."""
    return name.upper() if db.upper_names else name


def noting(db, bad=None):
    def note(rows, connection):
        ids, cursor = [row[stored(db, "id")] for row in rows], connection.cursor()
        for number in ids:
            cursor.execute(f"INSERT INTO effects VALUES ({number})")
            assert cursor.rowcount == 1
        cursor.execute(f"SELECT count(*) FROM effects WHERE id = {ids[0]}")
        assert cursor.fetchone()[0] == 1
        cursor.close()
        if bad in ids:
            raise ValueError("bad")

    return note


@pytest.mark.parametrize("name", WAYS)
def test_each_row_is_handled_once_or_set_aside(server, name):
    ids = queue(server, 25)
    report = run(server, WAYS[name], noting(server, bad=30), max_tries=1)
    assert (report.rows, report.set_aside) == (24, 1)
    assert server.table("effects") == [row for row in ids if row != (30,)]
    assert run(server, WAYS[name], noting(server), workers=1, retry_set_aside=True).rows == 1
    assert server.table("effects") == ids


@pytest.mark.parametrize("name", ["status", "record"])
def test_a_key_of_text_and_a_number(server, name):
    server.run("""CREATE TABLE t (a varchar(5) NOT NULL, b integer NOT NULL, id integer,
        status integer, PRIMARY KEY (a, b)); CREATE TABLE effects (id integer)""")
    keys = [(a, b) for a in ("it's", "é", "?") for b in (-1, 0, 1)]
    server.insert("t", [(*key, n, 0) for n, key in enumerate(keys)])
    run(server, WAYS[name], noting(server), batch_rows=4)
    assert server.table("effects") == [(n,) for n in range(9)]


def test_a_handler_that_commits_fails_the_run(server):
    queue(server, 3)
    with pytest.raises(DbmigError, match="ended inside the handler"):
        run(server, WAYS["status"], lambda _, c: c.cursor().execute("COMMIT"), workers=1)
    assert server.rows("SELECT DISTINCT status FROM t") == [(0,)]


def test_two_workers_lock_different_rows(server):
    queue(server, 5)
    with closing(Database(Address.parse(server.url), "source")) as database:
        with database.writing() as one, database.writing() as other:
            found = [
                database.syntax.lock_rows(each, "t", "id", "status = 0", "ORDER BY id", 2, True)
                for each in (one, other)
            ]
    assert found == [[(3,), (6,)], [(9,), (12,)]]


def test_shards_are_loaded_reloaded_and_synced(users, server):  # noqa: F811
    options = {"shard_key": "user", "shard_count": 2}
    migrate(users.url, urls([server]), **options)
    assert shards([server]) == dealt(users.table("t"), 1, 2, servers=1)
    users.run("DELETE FROM t WHERE id % 4 = 0")
    migrate(users.url, urls([server]), **options)
    assert shards([server]) == dealt(users.table("t"), 1, 2, servers=1)
    for change in ("v = v", """"user" = 'u1', v = 100"""):  # to the other shard
        users.run(f"UPDATE t SET {change} WHERE id = 2")
        load(users, [server], "sync", lookback=0, overwrite=True, **options)
    assert shards([server]) == dealt(users.table("t"), 1, 2, servers=1)


def test_tables_merge_under_their_origins(server, database):
    target = database(server.dialect)
    for name in ("a_1", "a_2"):
        server.run(f"CREATE TABLE {name} (id integer PRIMARY KEY); INSERT INTO {name} VALUES (1)")
    migrate({"eu": server.url}, target.url, "a_*", target_table="t", origin_column="src")
    assert target.table("t") == [(1, f"eu/{stored(server, name)}") for name in ("a_1", "a_2")]
    assert target.columns("t") == ["id", "src"]


def test_a_transform_changes_and_adds_columns(server, pg):
    server.fill(rows=3)
    key, n = stored(server, "id"), stored(server, "n")
    migrate(server.url, pg.url, transform=lambda b: {key: b[key], "less": pc.negate(b[n])})
    assert pg.table("t") == [(1, -10), (2, -20), (3, -30)]
    assert pg.columns("t") == ["id", "less"]


def test_trigger_that_fills_another_copied_table_is_refused(pg, server):
    pg.fill(rows=2)
    pg.run("CREATE TABLE audit (id integer)")
    migrate(pg.url, server.url)
    server.audit_updates("t")
    pg.run("UPDATE t SET n = 0")
    with pytest.raises(DbmigError, match="(?i:trigger noted on .*t would make .*audit differ)"):
        migrate(pg.url, server.url)
    assert (server.table("audit"), server.table("t")[0][1]) == ([], 10)


def test_append_from_a_view_whose_constant_changes_doubles_nothing(server, pg):
    server.fill(rows=2)
    for batch in (1, 2):
        server.run(f"CREATE VIEW tagged AS SELECT id, n, CAST({batch} AS integer) AS tag FROM t")
        migrate(server.url, pg.url, "tagged", mode="append", cursor="n", as_seen=True)
        server.run("DROP VIEW tagged")
    assert pg.value("SELECT count(*) FROM tagged") == 2
