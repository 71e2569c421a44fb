import logging
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from airflow_provider_dbmig import DbmigError
from airflow_provider_dbmig.dialects.sqlite.session import SqliteSession

from ..conftest import eventually
from .conftest import WAYS, first_time, note, queue, random_kills, run


def failing_on(*bad):
    def handler(rows, connection):
        note(rows, connection)
        for row in rows:
            if row["id"] in bad:
                raise ValueError(f"secret {row['id']}")

    return handler


def test_a_row_that_keeps_failing_is_set_aside(server, way):
    ids = queue(server, 40)
    report = run(server, way, failing_on(30, 33), name="job")
    assert (report.rows, report.set_aside) == (38, 2)
    assert server.table("effects") == [row for row in ids if row[0] not in (30, 33)]
    found = sorted(server.rows('SELECT row_key, cause FROM "_dbmig_set_aside"'))
    assert found == [("[30]", "ValueError: secret 30"), ("[33]", "ValueError: secret 33")]
    assert server.rows("SELECT status FROM t WHERE id = 30") == [(0,)]
    assert run(server, way, name="job").rows == 0
    report = run(server, way, name="job", retry_set_aside=True)
    assert (report.rows, report.set_aside, server.table("effects")) == (2, 0, ids)


def test_a_row_gets_its_tries(pg, tmp_path):
    ids = queue(pg, 1)

    def handler(rows, connection):
        note(rows, connection)
        assert not any(first_time(tmp_path, f"try {n}") for n in range(3))

    run(pg, WAYS["counter"], handler, max_tries=4)
    assert pg.table("effects") == ids


def test_a_handler_that_always_fails_fails_the_run(pg, caplog):
    ids = queue(pg, 200)
    caplog.set_level(logging.INFO)
    handler = failing_on(*(n for (n,) in ids))
    with pytest.raises(
        DbmigError, match=r"ValueError at .*test_failures.py.* max_bad_rows"
    ) as caught:
        run(pg, WAYS["status"], handler, max_bad_rows=15)
    assert "secret" not in f"{caught.value}{caplog.text}"
    assert pg.rows("SELECT DISTINCT status FROM t") == [(0,)]
    with pytest.raises(DbmigError, match="every row failed, 200 in all"):
        run(pg, WAYS["status"], handler, retry_set_aside=True, max_tries=1)
    assert pg.table("effects") == []


@pytest.mark.parametrize("name", ["slices", "status", "delete"])
def test_a_row_that_kills_its_worker_is_set_aside(pg, name):
    ids = queue(pg, 40)

    def handler(rows, connection):
        note(rows, connection)
        if any(row["id"] == 30 for row in rows):
            os.kill(os.getpid(), signal.SIGKILL)

    assert run(pg, WAYS[name], handler, max_tries=2).set_aside == 1
    assert pg.table("effects") == [row for row in ids if row != (30,)]


def test_failed_statements_and_commits_are_the_row_s_failure(pg, way):
    ids = queue(pg, 20)
    pg.run("ALTER TABLE effects ADD CHECK (id <> 6), ADD UNIQUE (id) DEFERRABLE INITIALLY DEFERRED")
    pg.run("INSERT INTO effects VALUES (45)")
    assert run(pg, way).set_aside == 2
    assert pg.table("effects") == [row for row in ids if row != (6,)]


def test_the_handler_keeps_the_server_s_checks(my):
    queue(my, 3)
    my.run("ALTER TABLE effects ADD FOREIGN KEY (id) REFERENCES t (id)")
    report = run(my, WAYS["counter"], lambda rows, c: note([{"id": r["id"] % 9} for r in rows], c))
    assert (report.rows, report.set_aside) == (2, 1)


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda connection: connection.commit(), "must not commit"),
        (lambda connection: connection.cursor().execute("COMMIT"), "ended inside the handler"),
    ],
)
def test_a_handler_cannot_end_the_transaction(server, misuse, cause):
    queue(server, 5)
    with pytest.raises(DbmigError, match=cause):
        run(server, WAYS["status"], lambda rows, connection: misuse(connection))
    assert server.rows("SELECT DISTINCT status FROM t") == [(0,)]


@pytest.mark.needs("sleep")
def test_deadlocks_are_retried(server, tmp_path):
    ids = queue(server, 20)
    server.run(
        "CREATE TABLE sums (k integer PRIMARY KEY, n integer); INSERT INTO sums VALUES (0, 0), (1, 0)"
    )

    def handler(rows, connection):
        note(rows, connection)
        first = int(rows[0]["id"] > 3)
        for k in (first, 1 - first):
            connection.cursor().execute(f"UPDATE sums SET n = n + {len(rows)} WHERE k = {k}")
            (tmp_path / f"holds {first}").touch()
            eventually((tmp_path / f"holds {1 - first}").exists)

    assert run(server, WAYS["status"], handler, max_tries=1).set_aside == 0
    assert (server.table("effects"), server.table("sums")) == (ids, [(0, 20), (1, 20)])


@pytest.mark.parametrize("name", ["slices", "counter", "status"])
@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_worker_that_has_lost_its_lease_cannot_finish(pg, database, tmp_path, name, elsewhere):
    ids, home = queue(pg, 10), database("postgres") if elsewhere else pg
    if elsewhere:
        home.run("CREATE TABLE effects (id integer)")

    def handler(rows, connection):
        note(rows, connection)
        if first_time(tmp_path, "stop"):
            (tmp_path / "pid").write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGSTOP)

    options = {"workers": 1, "lease": 1} | ({"target": home.url} if elsewhere else {})
    with ThreadPoolExecutor() as pool:
        stalled = pool.submit(run, pg, WAYS[name], handler, **options)
        eventually((tmp_path / "pid").exists)
        other = pool.submit(run, pg, WAYS[name], handler, **options)
        holders = 'SELECT deaths FROM "_dbmig_batches"'
        book = home if name == "slices" else pg
        eventually(lambda: book.rows(holders) != [(0,)])
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGCONT)
        assert (stalled.result().rows, other.result().rows) == (0, 10)
    assert home.table("effects") == ids


def test_a_slow_handler_keeps_its_lease(pg, tmp_path):
    queue(pg, 20)

    def handler(rows, connection):
        assert first_time(tmp_path, str(rows[0]["id"]))
        time.sleep(2.5 * (rows[0]["id"] == 3))

    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(run, pg, WAYS["status"], handler, lease=1) for _ in range(2)]
    assert [each.result().set_aside for each in runs] == [0, 0]
    assert sum(each.result().rows for each in runs) == 20


def test_a_row_that_someone_else_has_taken_fails_the_run(pg):
    queue(pg, 5)
    pg.run("UPDATE t SET status = 1 WHERE id = 9")
    with pytest.raises(DbmigError, match="row id = 9 shows as taken, but not by this job"):
        run(pg, WAYS["status"])
    assert len(pg.table("effects")) == 4


def test_a_locked_row_is_waited_for(server):
    ids = queue(server, 5)
    with server.again() as other:
        other.run("BEGIN; UPDATE t SET status = 0 WHERE id = 9")
        commit = threading.Timer(0.7, other.run, ["COMMIT"])
        commit.start()
        run(server, WAYS["mark"])
        commit.join()
    assert server.table("effects") == ids


@pytest.mark.parametrize("name", ["counter", "status", "delete"])
def test_a_death_between_the_target_s_commit_and_the_source_s(
    pg, lite, monkeypatch, tmp_path, name
):
    ids, real = queue(pg, 30), SqliteSession.commit
    lite.run("CREATE TABLE effects (id integer)")

    def commit(self):
        real(self)
        if self.role == "target" and self.value("SELECT count(*) FROM effects"):
            if first_time(tmp_path, "death"):
                os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr(SqliteSession, "commit", commit)
    run(pg, WAYS[name], None, target=lite.url, target_table="effects", columns="id", workers=1)
    assert (tmp_path / "death").exists()
    assert lite.table("effects") == ids


def test_a_key_that_comes_again_is_delivered_again(pg, database):
    queue(pg, 1)
    target = database("postgres")
    target.run("CREATE TABLE effects (id integer)")
    for _ in range(2):
        run(pg, WAYS["delete"], target=target.url)
        pg.insert("t", [(3, 0)])
    assert target.table("effects") == [(3,), (3,)]


def test_a_value_that_the_target_cannot_hold_is_set_aside(pg, my):
    queue(pg, 100)
    my.run("CREATE TABLE t (id tinyint, status integer)")
    report = run(pg, WAYS["status"], None, target=my.url)
    assert (report.rows, report.set_aside, len(my.table("t"))) == (42, 58, 42)


@pytest.mark.parametrize("dialect", ["postgres", "mysql"])
@pytest.mark.parametrize("elsewhere", [False, True])
@pytest.mark.parametrize("name", ["slices", "counter", "status", "mark"])
def test_random_kills_leave_each_effect_once(database, dialect, name, elsewhere):
    db = home = database(dialect)
    # On a busy machine, ten kills can strike one row, which would be set aside.
    ids, options = queue(db, 6000), {"workers": 8, "batch_rows": 50, "max_tries": 100}
    if elsewhere:
        home = database("postgres")
        home.run("CREATE TABLE effects (id integer)")
        options["target"] = home.url
    with random_kills(0.06) as killed:
        report = run(db, WAYS[name], **options)
    assert len(killed) > 3
    assert (report.rows, home.table("effects")) == (6000, ids)


def test_two_status_columns_are_two_jobs(pg):
    ids = queue(pg, 300)
    pg.run("ALTER TABLE t ADD mailed integer DEFAULT 0")
    with ThreadPoolExecutor() as pool:
        columns = ("status", "mailed")
        list(pool.map(lambda name: run(pg, WAYS["status"], status_column=name), columns))
    assert pg.table("effects") == sorted(ids * 2)


@pytest.mark.parametrize("name", ["status", "counter", "mark"])
def test_two_filters_at_once_miss_nothing(pg, name):
    ids = queue(pg, 300)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda n: run(pg, WAYS[name], where=f"id % 2 = {n}"), (0, 1)))
    assert pg.table("effects") == ids


def test_a_changed_filter_loses_no_row_that_was_handed_out(pg):
    ids = queue(pg, 10)
    run(pg, WAYS["counter"], failing_on(3), where="id <= 15", name="job")
    run(pg, WAYS["counter"], where="id > 15", name="job", retry_set_aside=True)
    assert pg.table("effects") == ids


def test_a_row_that_cannot_be_read_is_set_aside(pg):
    queue(pg, 10)
    report = run(pg, WAYS["counter"], columns=["id", "x=1 / (id - 9)"], workers=1)
    assert (report.rows, report.set_aside) == (9, 1)
    assert pg.value("SELECT cause FROM _dbmig_set_aside") == "division by zero"


def test_a_row_that_cannot_be_put_back_fails_the_run(pg):
    queue(pg, 5)
    pg.run("ALTER TABLE t ADD CHECK (id <> 9 OR status = 1) NOT VALID")
    with pytest.raises(DbmigError, match="row id = 9 can neither be handled nor put back"):
        run(pg, WAYS["status"])


def test_a_restart_while_workers_run_strands_no_row(pg):
    ids = queue(pg, 1500)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(run, pg, WAYS["status"], workers=4)
        eventually(lambda: pg.table("effects"))
        run(pg, WAYS["status"], restart=True)
        first.result()
    assert pg.table("effects") == ids


def test_another_lambda_or_target_is_another_task(pg, database):
    queue(pg, 5)
    run(pg, WAYS["counter"], lambda rows, connection: note(rows, connection))
    with pytest.raises(DbmigError, match="was begun with the task"):
        run(pg, WAYS["counter"], lambda rows, connection: None)
    run(pg, WAYS["counter"], None, target=database("postgres").url, restart=True)
    with pytest.raises(DbmigError, match="was begun with the task writing t in"):
        run(pg, WAYS["counter"], None, target=database("postgres").url)


def test_a_statement_that_times_out_is_its_row_s_failure(pg):
    queue(pg, 4)

    def handler(rows, connection):
        connection.cursor().execute("SET LOCAL statement_timeout = 300")
        connection.cursor().execute(f"SELECT pg_sleep({int(rows[-1]['id'] == 12)})")

    report = run(pg, WAYS["status"], handler, max_tries=1)
    assert (report.rows, report.set_aside) == (3, 1)


@pytest.mark.parametrize("name", ["slices", "status", "delete"])
def test_a_batch_is_bounded_in_bytes(pg, name):
    ids = queue(pg, 200)
    pg.run("ALTER TABLE t ADD s text; UPDATE t SET s = repeat('x', 200000); ANALYZE t")

    def handler(rows, connection):
        note(rows, connection)
        if len(rows) > 100:
            raise SystemExit

    run(pg, WAYS[name], handler, batch_rows=1000, workers=1, max_tries=1)
    assert pg.table("effects") == ids
    assert pg.value("SELECT count(*) FROM _dbmig_workers") == 1  # so none had to be replaced


def test_text_that_is_not_utf_8_is_its_row_s_failure(lite):
    queue(lite, 4)
    lite.run("ALTER TABLE t ADD s text; UPDATE t SET s = CAST(x'ff' AS text) WHERE id = 6")
    assert run(lite, WAYS["counter"]).set_aside == 1


def test_an_interrupt_stops_the_handler_s_query_and_puts_rows_back(pg):
    queue(pg, 40)
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def interrupt():
        with pg.again() as other:
            eventually(lambda: other.sleepers() == 2)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        run(pg, WAYS["status"], lambda _, c: c.cursor().execute("SELECT pg_sleep(60)"))
    assert (pg.sleepers(), pg.rows("SELECT DISTINCT status FROM t")) == (0, [(0,)])
