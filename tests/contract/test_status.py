"""What `status` says after a run that failed or rejected rows."""

import pytest

from airflow_provider_dbmig import DbmigError, MigrationFailed, __version__, migrate, status
from airflow_provider_dbmig.model.increments import Occasion
from airflow_provider_dbmig.report.text import status_text

from ..runs import Run


def test_status_shows_a_refusal_until_a_run_succeeds(lite, target):
    lite.fill(rows=2)
    migrate(lite.url, target.url)
    with pytest.raises(MigrationFailed):
        migrate(lite.url, target.url, where="id = 1")
    [failed] = status(target.url)
    assert (failed.state, [run.state for run in failed.runs]) == ("failed", ["failed", "finished"])
    assert "different filter" in failed.error
    assert "different filter" in status_text([failed])
    migrate(lite.url, target.url)
    [table] = status(target.url)
    assert (table.state, table.error) == ("finished", None)


def test_status_keeps_the_cause_from_a_failed_copy_task(lite, pg):
    lite.run("CREATE TABLE t (id integer PRIMARY KEY, n integer); INSERT INTO t VALUES (1, 70000)")
    pg.run("CREATE TABLE t (id integer PRIMARY KEY, n smallint)")
    run = Run(lite, pg).plan()
    with pytest.raises(DbmigError):
        run.copy()
    assert "slices are not copied" in run.publish().tables[0].error
    [table] = status(pg.url)
    assert (table.state, table.runs[0].state) == ("failed", "failed")
    assert "column n, row id=1" in table.error


def test_status_shows_a_failed_post_sql(lite, pg):
    lite.fill(rows=1)
    with pytest.raises(MigrationFailed):
        migrate(lite.url, pg.url, post_sql="SELECT missing")
    assert status(pg.url)[0].error.startswith("post_sql")
    migrate(lite.url, pg.url, post_sql="SELECT 1")
    assert status(pg.url)[0].state == "finished"


def test_run_that_cannot_begin_fails_only_the_tables_of_its_source(database, pg):
    first, second = database("sqlite"), database("sqlite")
    first.fill("a", rows=1)
    second.fill("b", rows=1)
    for source in (first, second):
        migrate(source.url, pg.url)
    with pytest.raises(DbmigError, match="no column named"):
        migrate(first.url, pg.url, columns=["missing"])
    assert {each.target: each.state for each in status(pg.url)} == {
        "public.a": "failed",
        "public.b": "finished",
    }


def test_status_counts_rejected_rows_until_they_are_read_again(pg, target):
    pg.run("CREATE TABLE t (id int PRIMARY KEY, n int, v int)")
    target.run("CREATE TABLE t (id integer PRIMARY KEY, n integer NOT NULL, v integer)")
    options = {"mode": "sync", "cursor": "v", "max_bad_rows": 5, "lookback": 0}
    for row_id in (1, 3):
        pg.run(f"INSERT INTO t VALUES ({row_id}, NULL, {row_id}), ({row_id + 1}, 0, {row_id + 1})")
        migrate(pg.url, target.url, **options)
    assert status(target.url)[0].rejected_rows >= 2
    assert "rejected rows in _dbmig_rejects" in status_text(status(target.url))
    pg.run("UPDATE t SET n = 0")
    migrate(pg.url, target.url, **options, full_refresh=True)
    assert status(target.url)[0].rejected_rows == 0


def test_load_records_the_version_and_the_run_that_finished_it(lite, target):
    lite.fill(rows=1)
    Run(lite, target, occasion=Occasion("a", dag_id="shop", run_id="first")).plan()
    Run(lite, target, occasion=Occasion("b", dag_id="shop", run_id="manual__'2'")).whole()
    [run] = status(target.url)[0].runs
    assert (run.dbmig_version, run.dag_id, run.run_id) == (__version__, "shop", "manual__'2'")
