"""Readers see the old rows or the new, and all that hangs on a table survives a reload."""

import threading
import time
from urllib.parse import urlsplit

import pytest

from airflow_provider_dbmig import DbmigError, MigrationFailed, migrate
from airflow_provider_dbmig.sql.target import SqlTarget

from ..databases import DRIVER_ERRORS

pytestmark = pytest.mark.usefixtures("swapping")


def reload(source, target, **options):
    return migrate(source.url, target.url, **options).tables[0].published


def test_a_new_table_has_its_key(lite, target):
    lite.fill()
    assert reload(lite, target, slices=3) == "created"
    with pytest.raises(DRIVER_ERRORS):
        target.run("INSERT INTO t VALUES (1, 1, 'again')")
    assert target.stages() == []


@pytest.mark.needs("swap")
def test_a_swap_keeps_the_definition(lite, server):
    lite.fill()
    server.run(
        "CREATE TABLE t (s varchar(50) DEFAULT 'x', n int CHECK (n > 0), id int PRIMARY KEY)"
    )
    server.run("CREATE UNIQUE INDEX by_n ON t (n); CREATE INDEX by_s ON t (s, n)")
    describe = "SHOW CREATE TABLE t"
    if not server.mysql:
        server.run(f'ALTER TABLE t OWNER TO "{urlsplit(server.url).username}"')
        server.run("GRANT SELECT ON t TO PUBLIC; COMMENT ON TABLE t IS 'kept'")
        describe = """SELECT indexdef, unnest(relacl)::text, obj_description(oid) FROM pg_indexes, pg_class
                      WHERE tablename = 't' AND relname = 't' ORDER BY 1, 2"""
    before = server.rows(describe)
    assert [reload(lite, server, slices=2) for _ in range(2)] == ["swapped"] * 2
    assert server.rows(describe) == before
    assert server.rows("SELECT id, n, s FROM t ORDER BY id") == lite.table("t")
    assert server.stages() == []


def test_views_triggers_children_and_extra_columns_survive(lite, target):
    lite.fill(rows=3)
    reload(lite, target)
    target.run(
        """CREATE VIEW v AS SELECT s FROM t; ALTER TABLE t ADD mine integer; UPDATE t SET mine = 5;
        CREATE TABLE child (t bigint, FOREIGN KEY (t) REFERENCES t (id) ON DELETE CASCADE);
        INSERT INTO child VALUES (1); CREATE TABLE audit (id integer)"""
    )
    target.audit_updates("t")
    lite.run("UPDATE t SET s = 'new' WHERE id = 1; UPDATE t SET id = 4 WHERE id = 3")
    assert reload(lite, target) == "in place"
    assert target.table("t") == [(1, 10, "new", 5), (2, 20, "2", 5), (4, 30, "3", None)]
    assert (target.table("child"), target.table("audit")) == ([(1,)], [(1,)])
    assert len(target.table("v")) == 3


def test_a_delete_never_cascades_outside_the_migration(lite, target):
    lite.fill(rows=3)
    reload(lite, target)
    target.run(
        """CREATE TABLE child (t bigint, FOREIGN KEY (t) REFERENCES t (id) ON DELETE CASCADE);
        INSERT INTO child VALUES (2)"""
    )
    lite.run("DELETE FROM t WHERE id = 2")
    with pytest.raises(MigrationFailed, match=r"child with t = 2 would have no parent"):
        reload(lite, target)
    assert (len(target.table("t")), target.table("child")) == (3, [(2,)])
    lite.run("INSERT INTO t VALUES (2, 0, 'back')")
    reload(lite, target)
    assert target.table("t") == lite.table("t")


def test_linked_tables_change_together_even_when_unique_values_move(lite, target):
    schema = """CREATE TABLE a (id integer PRIMARY KEY, mail varchar(20) NOT NULL UNIQUE,
                                rank_ integer NOT NULL UNIQUE, boss integer, FOREIGN KEY (boss) REFERENCES a (id));
        CREATE TABLE b (id integer PRIMARY KEY, a integer, FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE);"""
    target.run(schema)
    target.run("""INSERT INTO a VALUES (1, 'x', 1, NULL), (2, 'y', 2, 1), (3, 'z', 3, 2);
                  INSERT INTO b VALUES (1, 3), (2, 3)""")
    lite.run(schema)
    lite.run("""INSERT INTO a VALUES (1, 'y', 2, 4), (2, 'x', 1, 1), (4, 'z', 3, 2);
                INSERT INTO b VALUES (1, 4), (3, 1)""")
    migrate(lite.url, target.url, overwrite=True)
    assert (target.table("a"), target.table("b")) == (lite.table("a"), lite.table("b"))


def test_a_duplicate_is_named_and_a_mended_source_then_loads(lite, target):
    lite.fill(rows=5)
    lite.run("UPDATE t SET n = 10 WHERE id = 4")
    target.run("CREATE TABLE t (id integer PRIMARY KEY, n integer UNIQUE, s text)")
    with pytest.raises(MigrationFailed, match=r"row id = [14] shares its n with another"):
        reload(lite, target)
    lite.run("UPDATE t SET n = 11 WHERE id = 4")
    reload(lite, target)
    assert target.table("t") == lite.table("t")


@pytest.mark.needs("swap")
def test_a_snapshot_from_mid_copy_sees_the_old_rows(lite, server, monkeypatch):
    lite.fill()
    reload(lite, server)
    server.fill("other", rows=1)
    lite.run("UPDATE t SET n = 0")
    real = SqlTarget.writer
    with server.again() as reader:

        def writer(self, plan, number, token):
            if number == 2:
                reader.run("BEGIN" if server.mysql else "BEGIN ISOLATION LEVEL REPEATABLE READ")
                reader.rows("SELECT * FROM other")
            return real(self, plan, number, token)

        monkeypatch.setattr(SqlTarget, "writer", writer)
        assert reload(lite, server, slices=4, workers=1) == "in place"
        assert reader.rows("SELECT count(*), min(n) FROM t") == [(100, 10)]
    assert server.rows("SELECT count(*), max(n) FROM t") == [(100, 0)]


@pytest.mark.needs("open readers")
def test_readers_do_not_queue_behind_a_publish(lite, server):
    lite.fill()
    reload(lite, server)
    lite.run("UPDATE t SET n = 0")
    with server.again() as holder:
        holder.run("BEGIN")
        holder.rows("SELECT * FROM t")
        publishing = threading.Thread(target=reload, args=(lite, server))
        publishing.start()
        seen = set()
        while publishing.is_alive():  # which it never stops being, if it waits for the holder
            seen.update(server.rows("SELECT count(*), max(n) FROM t"))
            time.sleep(0.01)
    assert seen <= {(100, 1000), (100, 0)}
    assert server.value("SELECT max(n) FROM t") == 0


def test_a_column_that_the_target_lacks(lite, target):
    lite.fill()
    target.run("CREATE TABLE t (ID integer, n integer)")
    with pytest.raises(DbmigError, match="has no column s"):
        reload(lite, target)
    reload(lite, target, columns="-s")
    reload(lite, target, columns="-s")
    assert len(target.table("t")) == 100
