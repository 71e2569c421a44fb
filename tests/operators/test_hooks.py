import json
import subprocess
import sys
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from sqlalchemy import text

from airflow_provider_dbmig import DbmigError, hooks, migrate
from airflow_provider_dbmig.dialects.postgres.session import connect as postgres_connect
from airflow_provider_dbmig.hooks import iam
from airflow_provider_dbmig.hooks.base import hook_for

pytestmark = pytest.mark.usefixtures("airflow_home")


def test_a_hook_is_a_working_dbapi_hook(source, connect):
    source.fill(rows=3)
    connect("db", source)
    hook = hook_for("db")
    hook.run("DELETE FROM t WHERE id = 1")
    assert hook.get_first("SELECT count(*) FROM t")[0] == 2
    engine = hook.get_sqlalchemy_engine()
    with engine.connect() as connection:
        assert connection.scalar(text("SELECT max(n) FROM t")) == 30
    engine.dispose()


def offer(monkeypatch, db, **extra):
    at = urlsplit(db.url)
    connection = {
        "conn_type": "mysql" if db.mysql else "postgres",
        "host": at.hostname,
        "port": at.port,
    }
    connection |= {"login": at.username, "password": at.password, "schema": db.name, "extra": extra}
    monkeypatch.setenv("AIRFLOW_CONN_DB", json.dumps(connection))


@pytest.mark.parametrize(
    ("extra", "encrypted"),
    [
        ({}, True),
        ({"ssl_mode": "REQUIRED", "charset": "latin1"}, True),
        ({"ssl_mode": "DISABLED"}, False),
    ],
)
def test_mysql_tls_modes(database, monkeypatch, extra, encrypted):
    offer(monkeypatch, database("mysql"), **extra)
    assert bool(hook_for("db").get_first("SHOW STATUS LIKE 'Ssl_cipher'")[1]) is encrypted


def test_a_mysql_certificate_is_checked(database, lite, monkeypatch):
    source = database("mysql")
    source.fill()
    offer(monkeypatch, source, ssl_mode="VERIFY_CA")
    with pytest.raises(DbmigError, match="CERTIFICATE_VERIFY_FAILED"):
        migrate("db", lite.url)
    offer(monkeypatch, source, ssl={"ca": source.value("SELECT @@datadir") + "ca.pem"})
    assert migrate("db", lite.url).rows == 100


def test_postgres_extras_reach_the_driver(pg, lite, monkeypatch):
    offer(monkeypatch, pg, sslmode="verify-full", cursor="dictcursor")
    with pytest.raises(DbmigError, match=r"SSL|certificate"):
        migrate("db", lite.url)


@pytest.fixture
def cloud(monkeypatch):
    """Stands in for Amazon's provider, and gives whichever token the test has set."""
    state = SimpleNamespace(token="", asked=[])

    def generate(*arguments):
        state.asked.append(arguments)
        return state.token

    client = SimpleNamespace(generate_db_auth_token=generate)
    module = SimpleNamespace(AwsBaseHook=lambda **_: SimpleNamespace(conn=client))
    monkeypatch.setitem(sys.modules, "airflow.providers.amazon.aws.hooks.base_aws", module)
    return state


def test_iam_tokens_come_from_the_stock_provider_and_are_renewed(pg, lite, cloud, monkeypatch):
    pg.fill()
    offer(monkeypatch, pg, iam=True)
    at, cloud.token = urlsplit(pg.url), urlsplit(pg.url).password or "first"
    assert migrate("db", lite.url).rows == 100
    assert cloud.asked[0] == (at.hostname, at.port, at.username)

    sent, hook = [], hook_for("db")
    address = hook.address()
    monkeypatch.setattr(iam, "_KEPT_SECONDS", 1e-9)
    monkeypatch.setattr("psycopg2.connect", lambda **login: sent.append(login["password"]))
    for cloud.token in ("second", "third"):
        postgres_connect(address)
    assert sent == ["second", "third"]


def test_iam_names_the_provider_that_it_lacks(database, lite, monkeypatch):
    offer(monkeypatch, database("mysql"), iam=True)
    monkeypatch.setitem(sys.modules, "airflow.providers.mysql.hooks.mysql", None)
    with pytest.raises(DbmigError, match="install apache-airflow-providers-mysql"):
        migrate("db", lite.url)


def test_tls_that_is_required_is_never_done_without(database, lite):
    source = database("mariadb")
    source.fill()
    if source.value("SELECT @@have_ssl") == "YES":
        pytest.skip("this server has TLS")
    with pytest.raises(DbmigError, match="TLS is required"):
        migrate(f"{source.url}?ssl_mode=REQUIRED", lite.url)
    assert migrate(source.url, lite.url).rows == 100


def test_unusable_connections(lite, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_WEB", "http://127.0.0.1")
    with pytest.raises(DbmigError, match="has type http"):
        migrate("web", lite.url)
    with pytest.raises(DbmigError, match="neither a database URL nor"):
        migrate("nothing", lite.url)


def test_the_command_finds_a_connection_in_the_metadata_database(lite, pg, spawn):
    lite.fill()
    add = ["connections", "add", "stored", "--conn-uri", lite.url]
    subprocess.run([sys.executable, "-m", "airflow", *add], check=True, capture_output=True)
    output, _ = spawn("copy", "stored", pg.url, "--json").communicate()
    assert json.loads(output)["rows"] == 100


@pytest.mark.parametrize(
    ("name", "keyword"),
    [
        ("Postgres", "postgres_conn_id"),
        ("MySql", "mysql_conn_id"),
        ("Sqlite", "sqlite_conn_id"),
        ("Oracle", "oracle_conn_id"),
        ("MsSql", "mssql_conn_id"),
        ("MsSql", "odbc_conn_id"),
        ("Db2", "db2_conn_id"),
        ("Mongo", "mongo_conn_id"),
        ("Hive", "hiveserver2_conn_id"),
    ],
)
def test_hook_takes_stock_keyword_and_rejects_unknown_ones(name, keyword):
    hook_class = getattr(hooks, f"{name}MigrationHook")
    for hook in (hook_class(**{keyword: "db"}), hook_class(conn_id="db"), hook_class("db")):
        assert (hook.get_conn_id(), hook.conn_id) == ("db", "db")
    with pytest.raises(TypeError, match="unexpected keyword argument 'other_conn_id'"):
        hook_class(other_conn_id="db")
    with pytest.raises(TypeError, match="one connection id"):
        hook_class("db", **{keyword: "other"})


def test_importing_hooks_loads_no_optional_driver():
    script = """
import sys
from airflow_provider_dbmig.hooks import SqliteMigrationHook
assert "pymysql" not in sys.modules
from airflow_provider_dbmig.hooks import *
assert not {"pymongo", "oracledb", "pyodbc", "ibm_db", "impala"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_sql_operator_passes_extras_hook_params_and_database(database, monkeypatch):
    from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

    first, second = database("mysql"), database("mysql")
    offer(monkeypatch, first, connect_timeout=5, charset="utf8mb4")

    def get_database(**arguments):
        task = SQLExecuteQueryOperator(task_id="t", conn_id="db", sql="", **arguments)
        assert isinstance(task.get_db_hook(), hooks.MySqlMigrationHook)
        return task.get_db_hook().get_first("SELECT database()")[0]

    assert get_database(hook_params={"log_sql": False}) == first.name
    assert get_database(hook_params={"schema": second.name}) == second.name
    assert get_database(database=second.name) == second.name
    with pytest.raises(TypeError, match="did you mean schema"):
        get_database(hook_params={"shema": second.name})
