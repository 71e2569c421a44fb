import json
import subprocess
import sys

import pytest

from airflow_provider_dbmig.cli.main import main

from ..servers import free_port


@pytest.fixture
def dbmig(capsys):
    return lambda *arguments: (main(list(map(str, arguments))), *capsys.readouterr())


def test_copy_plan_and_release(dbmig, lite, pg):
    lite.fill()
    status, output, _ = dbmig("plan", lite.url, pg.url, "--slices", 2)
    assert (status, pg.tables()) == (0, [])
    for part in ("2 slices by range", "about 100 rows", 'CREATE TABLE "public"."t"', "`id` >= 51"):
        assert part in output
    columns = "id,both=printf('%s, (%s', n, s)"
    status, output, _ = dbmig(
        "copy", lite.url, pg.url, "--columns", columns, "--types", "id=int", "--json"
    )
    assert (status, json.loads(output)["tables"][0]["rows"]) == (0, 100)
    assert pg.table("t")[0] == (1, "10, (1")
    assert dbmig("release", pg.url, "--table", "t")[0] == 0
    status, _, log = dbmig("copy", lite.url, pg.url, "--columns", columns)
    assert (status, "released" in log) == (2, True)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://u:SECRET@127.0.0.1:{port}/d", "refused"),
        ("mysql://u:SECRET@127.0.0.1:{port}/d", "refused"),
        ("mysql://u:SECRET/x@127.0.0.1/d", "not a valid database URL"),
        ("mysql://u:123/SECRET@127.0.0.1/d", "not a valid database URL"),
        ("u:SECRET@127.0.0.1", "not a valid database URL"),
        ("host=127.0.0.1 password=SECRET", "not a valid database URL"),
        ("paradox://u:SECRET@127.0.0.1/d", "unknown kind of database"),
        ("sqlite:////no/such/file.db", "does not exist"),
        (f"sqlite:///{__file__}", "not a database"),
    ],
)
def test_a_bad_url_gives_one_line(dbmig, tmp_path, url, cause):
    status, output, log = dbmig(
        "copy", url.format(port=free_port()), f"sqlite:///{tmp_path}/new.db"
    )
    assert (status, output, log.count("\n")) == (2, "", 1)
    assert cause in log
    assert "SECRET" not in log
    assert list(tmp_path.iterdir()) == []


def test_a_bad_login_gives_one_line(dbmig, server, lite):
    url = server.url.split("://")[0] + "://nobody:SECRET@" + server.url.rpartition("@")[2]
    status, _, log = dbmig("copy", url, lite.url)
    assert (status, log.count("\n"), "nobody" in log, "SECRET" in log) == (2, 1, True, False)


def test_urls_need_no_airflow(lite, pg):
    lite.fill()
    script = f"""
import sys
from airflow_provider_dbmig import migrate
assert migrate({lite.url!r}, {pg.url!r}).rows == 100
assert not {{"airflow", "sqlalchemy"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_demo(dbmig):
    status, output, _ = dbmig("demo")
    assert (status, output.count("success  shop.copy")) == (0, 5)
    assert "2 of 2 tables, 201,000 rows" in output


def test_list_ddl_check_and_verify(dbmig, lite, pg):
    lite.fill(rows=3)
    lite.run("CREATE INDEX by_n ON t (n); UPDATE t SET s = 'a' || char(0) WHERE id = 2")
    assert dbmig("list", lite.url)[1].split()[-4:] == ["t", "table", "3", "id"]
    assert 'CREATE INDEX "by_n"' in dbmig("ddl", lite.url, "--dialect", "postgres")[1]
    assert "by_n" not in dbmig("ddl", lite.url, "--dialect", "mysql", "--no-indexes")[1]
    status, output, _ = dbmig("check", lite.url, pg.url)
    assert (status, "column s: 1 with a NUL character" in output, "id=2" in output) == (
        1,
        True,
        True,
    )
    assert dbmig("verify", lite.url, pg.url)[0] == 2
    assert "set aside" in dbmig("copy", lite.url, pg.url, "--max-bad-rows", 1)[1]
    status, output, _ = dbmig("verify", lite.url, pg.url, "--json")
    assert (status, json.loads(output)["tables"][0]["missing_keys"]) == (1, ["id=2"])
    assert dbmig("verify", lite.url, pg.url, "--where", "id <> 2")[0] == 0
