"""What few grants, or a standby, change. tests/surroundings.py runs the contract tests that way."""

from contextlib import ExitStack, closing, contextmanager, suppress

import pymysql
import pytest

from airflow_provider_dbmig import DbmigError, migrate
from airflow_provider_dbmig.sql.target import SqlTarget

from .. import servers
from ..databases import Db


@contextmanager
def granted(db, privileges):
    """The URL of `db` for a user with these privileges on its tables."""
    user = db.name
    db.run(f"CREATE USER {user} {'IDENTIFIED BY' if db.mysql else 'PASSWORD'} 'x'")
    try:
        tables = f"{db.name}.*" if db.mysql else "ALL TABLES IN SCHEMA public"
        db.run(f"GRANT {privileges} ON {tables} TO {user}")
        yield f"{db.url.partition(':')[0]}://{user}:x@{db.url.rpartition('@')[2]}"
    finally:
        db.run(f"DROP OWNED BY {user}; " * (not db.mysql) + f"DROP USER {user}")


def test_a_reader_sees_the_actions_of_foreign_keys(my, pg):
    my.run(
        """CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE c (a int, b int, c int,
        CONSTRAINT "a`(" FOREIGN KEY (a) REFERENCES p (id) ON DELETE CASCADE ON UPDATE SET NULL,
        CONSTRAINT b FOREIGN KEY (b) REFERENCES p (id) ON DELETE RESTRICT ON UPDATE CASCADE,
        CONSTRAINT c FOREIGN KEY (c) REFERENCES p (id) ON DELETE SET NULL ON UPDATE RESTRICT)"""
    )
    with granted(my, "SELECT") as url:
        migrate(url, pg.url)
    actions = (
        "SELECT confdeltype, confupdtype FROM pg_constraint WHERE contype = 'f' ORDER BY conkey"
    )
    assert pg.rows(actions) == [("c", "n"), ("r", "c"), ("n", "r")]


def test_a_counter_that_may_not_be_read_is_reported(pg, lite):
    pg.run("CREATE TABLE t (id serial PRIMARY KEY, n int)")
    with granted(pg, "SELECT") as url:
        [note] = migrate(url, lite.url).tables[0].notes
    assert "the counter of id stands (grant SELECT on its sequence)" in note


def test_a_view_that_cannot_be_looked_into_names_the_grant(my):
    my.fill()
    my.run("CREATE VIEW v AS SELECT * FROM t WHERE id > 2")
    with granted(my, "SELECT") as url, pytest.raises(DbmigError, match="grant SHOW VIEW"):
        migrate(url, my.url, "v", target_table="t", overwrite=True)
    assert len(my.table("t")) == 100


def test_a_new_table_appears_whole_without_the_process_grant(lite, my, monkeypatch):
    lite.fill()
    my.fill("other", rows=1)
    real, seen = SqlTarget.writer, 0
    with my.again() as reader, granted(my, "ALL") as url:

        def writer(self, plan, number, token):
            if number == 2:
                reader.run("BEGIN")
                reader.rows("SELECT * FROM other")
            return real(self, plan, number, token)

        monkeypatch.setattr(SqlTarget, "writer", writer)
        assert migrate(lite.url, url, slices=4, workers=1).tables[0].published == "created"
        with suppress(pymysql.OperationalError):  # the table is newer than the snapshot
            seen = reader.value("SELECT count(*) FROM t")
    assert (seen, my.table("t")) == (0, lite.table("t"))


def test_a_standby_counts_as_its_primary_until_it_is_promoted(frail):
    with ExitStack() as stack:
        primary = stack.enter_context(closing(Db("postgres", frail.url)))
        primary.fill()
        standby, clone = (
            stack.enter_context(
                servers.standby(stack.enter_context(servers.server_folder()), frail.url)
            )
            for _ in range(2)
        )
        with pytest.raises(DbmigError, match="onto itself"):
            migrate(standby, primary.url, where="id < 3", overwrite=True)
        stack.enter_context(closing(Db("postgres", clone))).run("SELECT pg_promote()")
        assert migrate(standby, clone, where="id < 3", overwrite=True).rows == 2
        assert len(primary.table("t")) == 100
