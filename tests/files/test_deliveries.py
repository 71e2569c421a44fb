"""A file reaches its table once."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from airflow_provider_dbmig import DbmigError, MigrationFailed, load
from airflow_provider_dbmig.cli.main import main
from airflow_provider_dbmig.sql.ledger import SqlLedger

from ..runs import killed_at


@pytest.fixture
def send(write, target):
    def send(name, /, *ids, **options):
        path = write("id,s\n" + "".join(f"{n},x\n" for n in ids), name)
        return load(path, target.url, "t", **options).tables[0]

    return send


def ids(db):
    return sorted(int(n) for (n,) in db.rows("SELECT id FROM t"))


def on(day, **more):
    return {"mode": "append", "batch_column": "batch_date", "batch_date": f"2026-10-{day}", **more}


def test_files_add_up_and_none_comes_twice(send, target):
    for _ in range(2):
        results = [send("a", 1, 1, mode="append"), send("b", 1, 2, mode="append")]
    assert [(result.published, result.notes) for result in results] == [
        ("skipped", ("loaded already",))
    ] * 2
    assert (ids(target), target.stages()) == ([1, 1, 1, 2], [])
    with pytest.raises(MigrationFailed, match="cannot be told from the others.*batch_column"):
        send("b", 3, mode="append")
    assert ids(target) == [1, 1, 1, 2]


def test_a_correction_replaces_its_own_rows(send, target):
    send("a", 1, 2, **on(15))
    send("b", 3, **on(16))
    assert send("a", 4, **on(17)).changes.deleted == 2
    send("a", **on(17))
    send("a", 5, **on(15))
    assert ids(target) == [3, 5]


def test_two_files_of_one_day_are_told_apart_only_by_name(send, target):
    for name, number in (("a", 1), ("b", 2)):
        send(name, number, **on(15))
    with pytest.raises(MigrationFailed, match="file_column"):
        send("a", 3, **on(15))
    for name, number in (("c", 4), ("d", 5), ("c", 6)):
        send(name, number, **on(16, file_column="file_name"))
    assert ids(target) == [1, 2, 5, 6]


def test_a_correction_spares_someone_elses_row_of_that_day(send, target):
    send("a", 1, **on(15))
    target.run("INSERT INTO t (id, batch_date) SELECT 9, batch_date FROM t")
    with pytest.raises(MigrationFailed, match="cannot be told"):
        send("a", 2, **on(15))
    assert ids(target) == [1, 9]


@pytest.mark.parametrize("loss", ["DROP TABLE t", "DELETE FROM t", "DELETE FROM t WHERE id = 1"])
def test_a_file_whose_rows_are_gone_loads_again(send, target, loss):
    for _ in range(2):
        send("a", 1, **on(15))
        send("b", 2, **on(16))
        assert ids(target) == [1, 2]
        target.run(loss)


def test_an_old_full_file_never_replaces_a_newer_one(send, target):
    def full(day, number):
        return send(f"f{day}", number, name="feed", file_date=f"2026-10-{day}")

    assert full(16, 1).published == "created"
    assert full(15, 2).notes == ("superseded by f16",)
    assert (full(16, 1).published, ids(target)) == ("skipped", [1])
    full(16, 3)
    assert ids(target) == [3]
    full(17, 4)
    assert (full(16, 3).published, ids(target)) == ("skipped", [4])


def test_a_full_file_replaces_only_its_own_rows(send, target):
    send("a", 1)
    send("a", 2)
    with pytest.raises(MigrationFailed, match="set mode to append.*set overwrite"):
        send("b", 3)
    assert ids(target) == [2]


def test_sql_that_runs_first_is_not_run_for_a_file_that_is_passed_over(send, target):
    send("a", 1, mode="append")
    send("a", 1, mode="append", pre_sql="DELETE FROM t")
    assert ids(target) == [1]


def test_a_file_never_overwrites_a_row_by_its_key(send, target):
    send("a", 1, mode="append", key="id")
    with pytest.raises(MigrationFailed, match="row id = 1 shares its id.*only adds"):
        send("b", 2, 1, mode="append")
    assert ids(target) == [1]


@pytest.mark.parametrize("first", [True, False])
def test_sigkill_at_every_commit(send, target, swapping, first):
    send("start", 0, **on(10))
    for fatal in range(1, 99):
        if first:
            target.run("DROP TABLE t")
        before = [] if first else ids(target)
        killed = killed_at(fatal, lambda: send(f"f{fatal}", fatal, mode="append", on_drift="ignore", **{} if first else {"batch_column": "batch_date"}))  # noqa: B023  # fmt: skip
        send(
            f"f{fatal}",
            fatal,
            mode="append",
            on_drift="ignore",
            **{} if first else {"batch_column": "batch_date"},
        )
        assert (ids(target), target.stages()) == ([*before, fatal], [])
        if not killed:
            break
    assert 3 < fatal < 98


@pytest.mark.parametrize("mode", ["append", "full"])
def test_many_files_at_once(write, server, mode):
    paths = {day: write(f"id\n{day}\n", f"f{day}") for day in range(11, 16)}

    def one(day):
        load(paths[day], server.url, "t", mode=mode, name="feed", file_date=f"2026-10-{day}")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(one, [15, *paths]))
    assert ids(server) == ([*paths] if mode == "append" else [15])


BAD = 'id,s\n1,ok\n\n2,"two\nlines"\nthree,x\n4,too long for it\n5\n6,"open\n7,no\n8,ok\n'


@pytest.mark.parametrize(("most", "enough"), [(5, True), (4, False), (0, False)])
def test_bad_rows_on_both_sides_of_the_limit(write, server, tmp_path, most, enough):
    server.run("CREATE TABLE t (id integer, s varchar(9), CHECK (id <> 7))")
    bad = tmp_path / "bad" / "rows.csv"
    if enough:
        assert (
            load(write(BAD), server.url, "t", max_bad_rows=most, bad_file=bad).tables[0].rejected
            == 5
        )
    else:
        with pytest.raises(MigrationFailed, match=r"line \d+: ") as failure:
            load(write(BAD), server.url, "t", max_bad_rows=most, bad_file=bad)
        assert "three" not in str(failure.value)
    assert (ids(server), server.stages()) == ([1, 2, 8] * enough, [])
    rows = list(csv.DictReader(bad.read_text().splitlines()))
    assert (rows[0]["line"], rows[0]["column"].lower(), rows[0]["row"]) == ("6", "id", "three,x")
    if enough:
        assert [row["line"] for row in rows] == ["6", "7", "8", "9", "10"]
        assert server.value("SELECT count(*) FROM _dbmig_rejects") == 5


def test_a_bad_rows_line_is_right_far_into_a_file(write, pg):
    pg.run("CREATE TABLE t (id integer, s varchar(9))")
    content = "Title\n\nid,s\r\n" + '1,"a\nb"\r\n\r\n' * 300_000 + "1,much too long\r\n"
    with pytest.raises(DbmigError, match="column s, line 900004: longer than 9"):
        load(write(content), pg.url, "t")


def test_the_command(write, lite, capsys):
    arguments = ["load", str(write("1|a\n")), lite.url, "--table", "t", "--no-header"]
    assert main([*arguments, "--columns", "id,s", "--types", "id=TEXT", "--json"]) == 0
    assert (json.loads(capsys.readouterr().out)["rows"], lite.table("t")) == (1, [("1", "a")])
    assert main(["load", "absent.csv", lite.url, "--table", "t"]) == 2
    assert (
        capsys.readouterr().err
        == "dbmig: absent.csv: it cannot be read: No such file or directory\n"
    )


def test_a_full_file_of_one_name_goes_by_its_date(send, target):
    for day, number in ((10, 1), (15, 1), (12, 2), (1, 3)):
        send("a", number, file_date=f"2026-10-{day:02}")
    assert ids(target) == [1]


def test_the_bad_file_is_never_the_file_itself(write, lite):
    path = write("id\n1\n")
    for place in (path, path.parent):
        with pytest.raises(DbmigError, match="bad_file must be"):
            load(path, lite.url, "t", bad_file=place)
    assert path.read_text() == "id\n1\n"


@pytest.mark.parametrize(("mode", "expected"), [("append", [1, 2]), ("full", [2])])
def test_a_table_that_another_file_creates_while_we_plan(send, target, monkeypatch, mode, expected):
    real = SqlLedger.histories

    def late(*arguments):
        monkeypatch.setattr(SqlLedger, "histories", real)
        send("new", 2, mode=mode, name="feed", file_date="2026-10-02")
        return real(*arguments)

    monkeypatch.setattr(SqlLedger, "histories", late)
    send("old", 1, mode=mode, name="feed", file_date="2026-10-01")
    assert ids(target) == expected
