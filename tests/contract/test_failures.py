"""Whatever is killed or run twice, each row arrives once, and finished slices are kept."""

import signal
import threading

import pytest

from airflow_provider_dbmig import MigrationFailed, TableSpec, migrate
from airflow_provider_dbmig.engine import drafts
from airflow_provider_dbmig.model.errors import DbmigError, TransientError
from airflow_provider_dbmig.sql.target import SqlWriter

from ..conftest import eventually
from ..databases import DRIVER_ERRORS
from ..runs import Run, killed_at


def receipts(db):
    try:
        return db.value("SELECT count(*) FROM _dbmig_receipts")
    except DRIVER_ERRORS:
        return 0


def fail_slice(monkeypatch, number, error):
    """Make one slice fail once, just before it would commit."""
    real, errors = SqlWriter.sign, [error]

    def sign(self, receipt):
        if receipt.slice == number and errors:
            raise errors.pop()
        real(self, receipt)

    monkeypatch.setattr(SqlWriter, "sign", sign)


@pytest.fixture
def half_done(lite, target, monkeypatch):
    lite.fill()
    fail_slice(monkeypatch, 2, DbmigError("boom"))
    with pytest.raises(MigrationFailed, match="boom"):
        migrate(lite.url, target.url, slices=4, workers=1)
    assert "t" not in target.tables()
    return target


def test_sigkill_mid_copy(lite, target, spawn):
    lite.fill(rows=2000)
    arguments = ("copy", lite.url, target.url, "--slices", 8, "--workers", 2)
    first = spawn(*arguments, "--max-rows-per-second", 1000)
    eventually(lambda: receipts(target) >= 2)
    first.kill()
    first.wait()
    assert "t" not in target.tables()
    second = spawn(*arguments)
    output, log = second.communicate()
    assert (second.returncode, "resuming" in log, "resumed" in output) == (0, True, True)
    assert (target.table("t"), target.stages()) == (lite.table("t"), [])


@pytest.mark.parametrize("reload", [False, True])
def test_sigkill_at_every_commit_and_rename(lite, target, swapping, reload):
    lite.fill(rows=20)
    migrate(lite.url, target.url)
    for fatal in range(1, 100):
        lite.run("UPDATE t SET n = n + 1")
        if not reload:
            target.run("DROP TABLE t")
        old = target.table("t") if reload else None
        if not killed_at(fatal, lambda: migrate(lite.url, target.url, slices=2, workers=1)):
            break
        assert (target.table("t") if "t" in target.tables() else None) in (old, lite.table("t"))
        migrate(lite.url, target.url, slices=2, workers=1)
        assert (target.table("t"), target.stages()) == (lite.table("t"), [])
    assert 5 < fatal < 99


def test_a_retry_copies_only_the_missing_slices(lite, half_done):
    assert migrate(lite.url, half_done.url, slices=4).tables[0].resumed_slices == 2
    assert half_done.table("t") == lite.table("t")


@pytest.mark.parametrize("reason", ["restart", "age", "settings", "stage dropped"])
def test_a_plan_that_no_longer_fits_starts_over(lite, half_done, monkeypatch, reason):
    lite.run("UPDATE t SET n = 0")
    if reason == "age":
        monkeypatch.setattr(drafts, "RESUME_SECONDS", 0)
    if reason == "stage dropped":
        half_done.run(f"DROP TABLE {half_done.stages()[0]}")
    options = {"restart": reason == "restart", "where": "id > 0" if reason == "settings" else None}
    assert migrate(lite.url, half_done.url, slices=4, **options).tables[0].resumed_slices == 0
    assert (half_done.table("t"), half_done.stages()) == (lite.table("t"), [])


def test_sql_planted_in_the_ledger_is_not_run(lite, half_done):
    half_done.run("UPDATE _dbmig_plans SET document = replace(document, '`n`', '-1')")
    migrate(lite.url, half_done.url, slices=4)
    assert half_done.table("t") == lite.table("t")


def test_a_passing_error_is_retried(lite, target, monkeypatch):
    lite.fill()
    fail_slice(monkeypatch, 1, TransientError("cut off"))
    assert migrate(lite.url, target.url, slices=3).rows == 100


def test_a_table_with_no_key_restarts_as_a_whole(pg, target, monkeypatch):
    pg.fill(rows=3000, key="")
    fail_slice(monkeypatch, 2, DbmigError("boom"))
    with pytest.raises(MigrationFailed):
        migrate(pg.url, target.url, slices=4, workers=1)
    pg.run("UPDATE t SET n = 0 WHERE id < 500")
    assert migrate(pg.url, target.url, slices=4).tables[0].resumed_slices == 0
    assert target.table("t") == pg.table("t")


def test_two_runs_at_once_share_the_slices(lite, half_done):
    reports = []
    options = {"slices": 4, "max_rows_per_second": 200}
    twins = [
        threading.Thread(target=lambda: reports.append(migrate(lite.url, half_done.url, **options)))
        for _ in range(2)
    ]
    for twin in twins:
        twin.start()
    for twin in twins:
        twin.join()
    assert [report.rows for report in reports] == [100, 100]
    assert half_done.table("t") == lite.table("t")


def test_a_failed_table_holds_back_only_those_tied_to_it(lite, server):
    for name in ("bad", "child", "good"):
        lite.fill(name, rows=5)
    lite.run("UPDATE bad SET n = NULL WHERE id = 3")
    server.run(
        """CREATE TABLE bad (id bigint PRIMARY KEY, n int NOT NULL, s text);
        CREATE TABLE child (id bigint PRIMARY KEY, n int, s text, FOREIGN KEY (id) REFERENCES bad (id))"""
    )
    with pytest.raises(MigrationFailed, match="child: held back") as failure:
        migrate(lite.url, server.url)
    assert [table.status for table in failure.value.report.tables] == ["failed", "failed", "done"]
    assert server.table("good") == lite.table("good")


@pytest.mark.parametrize("lost", [False, True])
def test_a_table_that_has_no_plan_holds_back_those_tied_to_it(lite, server, lost):
    for name in ("bad", "child", "good"):
        lite.fill(name, rows=5)
    server.run(
        """CREATE TABLE bad (id bigint PRIMARY KEY, n int, s text);
        CREATE TABLE child (id bigint PRIMARY KEY, n int, s text, FOREIGN KEY (id) REFERENCES bad (id))"""
    )
    migrate(lite.url, server.url)
    lite.run("DELETE FROM child WHERE id = 5; DELETE FROM good WHERE id = 5")
    if lost:
        run = Run(lite, server, "*").plan().copy()
        next(t for t in run.handed["tickets"] if t["table"]["table"].lower() == "bad")["id"] = "x"
    else:  # refused when planning
        run = Run(lite, server, ["*", TableSpec("bad", where="id < 9")]).plan().copy()
    bad, child, good = run.publish().tables
    assert ("plan again" if lost else "different filter") in bad.error
    assert "held back, as foreign keys or triggers tie it to bad" in child.error.lower()
    assert (good.error, len(server.table("child")), len(server.table("good"))) == (None, 5, 4)
    migrate(lite.url, server.url)
    assert server.table("child") == lite.table("child")


@pytest.mark.needs("open sql")
def test_a_type_change_at_the_source_is_noticed(server, database, monkeypatch):
    server.fill()
    target, real = database(server.dialect), SqlWriter.sign

    def sign(self, receipt):
        real(self, receipt)
        server.run("ALTER TABLE t " + ("MODIFY n float" if server.mysql else "ALTER n TYPE real"))

    with monkeypatch.context() as patch, pytest.raises(MigrationFailed, match="columns changed"):
        patch.setattr(SqlWriter, "sign", sign)
        migrate(server.url, target.url, slices=2, workers=1)
    migrate(server.url, target.url, slices=2)
    assert target.table("t") == server.table("t")


@pytest.mark.needs("open sql")
def test_an_error_in_mid_read_is_not_taken_for_the_end(server, target):
    server.fill(rows=30_000)
    fails = "(SELECT 1 UNION ALL SELECT 2 FROM (SELECT 1) AS one WHERE t.id > 29000)"
    with pytest.raises(MigrationFailed, match=r"source: .*(more than|Subquery)"):
        migrate(server.url, target.url, columns=["*", "pad=repeat('x', 200)", f"v={fails}"])
    assert "t" not in target.tables()


@pytest.mark.parametrize(
    ("how", "slices"),  # few slices run in threads, and many in processes
    [(signal.SIGTERM, 2), (signal.SIGINT, 60), (signal.SIGKILL, 60)],
)
@pytest.mark.needs("sleep")
def test_stopping_a_run_stops_its_queries(server, pg, spawn, how, slices):
    server.fill(rows=200)
    sleep = "sleep(100)" if server.mysql else "pg_sleep(100)::text"
    process = spawn(
        "copy", server.source_url, pg.url, "--slices", slices, "--columns", f"*,v={sleep}"
    )
    eventually(lambda: server.sleepers() >= 2)
    process.send_signal(how)
    assert process.wait(20) == (-how if how is signal.SIGKILL else 2)
    eventually(lambda: server.sleepers() == 0, 10)


def test_a_dead_stage_does_not_keep_the_name_of_a_check(pg, server, monkeypatch):
    pg.run("CREATE TABLE t (n integer CONSTRAINT positive CHECK (n > 0)); INSERT INTO t VALUES (1)")
    fail_slice(monkeypatch, 0, DbmigError("boom"))
    with pytest.raises(MigrationFailed, match="boom"):
        migrate(pg.url, server.url)
    assert migrate(pg.url, server.url, restart=True).rows == 1
