"""The surroundings that the other tests are said to run in are in force."""

import re
from contextlib import closing
from pathlib import Path

import psycopg2
import pytest

from airflow_provider_dbmig import migrate

from .. import surroundings
from ..databases import DRIVER_ERRORS, Db

surrounded = pytest.mark.skipif(not surroundings.WANTED, reason="needs DBMIG_TEST_SURROUNDINGS")


@pytest.mark.parametrize(("mysql", "user"), surroundings.GRANTS)
def test_the_grants_are_those_of_the_docs(mysql, user):
    page = (Path(__file__).parents[2] / "docs/safety.md").read_text().partition("## Grants")[2]
    row = re.search(rf"^\| {'MySQL' if mysql else 'PostgreSQL'}.*", page, re.M)[0]
    listed = re.findall(r"`(\w+)`", row.split("|")[2 if user == "reader" else 3])
    granted = re.findall(r"GRANT (.+?) ON", " ".join(surroundings.GRANTS[mysql, user]))
    assert {*listed} == {*", ".join(granted).split(", ")}


@surrounded
def test_dbmig_reads_a_standby_and_writes_as_no_superuser(pg):
    who = "current_user::text, current_setting('is_superuser'), pg_is_in_recovery()"
    pg.run(f"CREATE VIEW v (name, super, standby) AS SELECT {who}")
    migrate(pg.url, pg.url, "v", target_table="t", post_sql=f"INSERT INTO t SELECT {who}")
    assert pg.table("t") == [("reader", "off", True), ("writer", "off", False)]


@surrounded
def test_dbmig_has_no_more_grants_in_mysql(my):
    my.run("CREATE VIEW v AS SELECT substring_index(user(), '@', 1) AS name")
    migrate(my.url, my.url, "v", target_table="t", post_sql="INSERT INTO t SELECT * FROM v")
    assert my.table("t") == [("reader",), ("writer",)]
    for url, statement in ((my.source_url, "DELETE FROM t"), (my.url, "LOCK TABLES t READ")):
        with closing(Db(my.dialect, url)) as db, pytest.raises(DRIVER_ERRORS, match="denied"):
            db.run(statement)


@surrounded
@pytest.mark.parametrize("end", ["source_url", "url"])
def test_pgbouncer_hands_a_session_to_others(pg, end):
    url = getattr(pg, end)
    console = surroundings.login(url, "postgres").replace(pg.name, "pgbouncer")
    with closing(psycopg2.connect(console)) as admin:
        admin.autocommit = True
        (cursor := admin.cursor()).execute("SHOW CONFIG")
        assert {row[0]: row[1] for row in cursor}["pool_mode"] == "transaction"
    with closing(psycopg2.connect(url)) as one, closing(psycopg2.connect(url)) as other:
        with one:
            one.cursor().execute("SET work_mem = '5MB'")
        assert [*surroundings.left_behind(other).values()] == [[], ["work_mem"]]
        for _ in range(2):
            with one:
                one.cursor().execute("RESET work_mem")
