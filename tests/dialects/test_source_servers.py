"""A table's source server is recorded, and a replica is never copied onto its primary."""

import shutil
from contextlib import ExitStack, closing
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from airflow_provider_dbmig import DbmigError, MigrationFailed, migrate, process_rows
from airflow_provider_dbmig.model.options import Settings
from airflow_provider_dbmig.model.servers import ServerIdentity
from airflow_provider_dbmig.operators.runs import with_conf

from .. import servers
from ..conftest import eventually
from ..databases import Db
from ..runs import Run

SYNC = {"mode": "sync", "cursor": "n"}


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def connect(stack, dialect, url):
    return stack.enter_context(closing(Db(dialect, url)))


@pytest.fixture
def namesakes(database, stack):
    """Two servers, each with a database of the same name."""
    first, other = database("mysql"), database("mariadb")
    other.run(f"CREATE DATABASE {first.name}")
    stack.callback(other.run, f"DROP DATABASE {first.name}")
    second = connect(stack, "mariadb", other.url.replace(other.name, first.name))
    first.fill(rows=3)
    second.fill(rows=4)
    return first, second


@pytest.mark.parametrize("options", [{}, SYNC, {"mode": "mirror"}, {"name": "shop"}])
def test_another_server_is_refused_until_it_is_confirmed_once(namesakes, lite, options):
    first, second = namesakes
    migrate(first.url, lite.url, **options)
    with pytest.raises(MigrationFailed, match="is another server.*source_moved"):
        migrate(second.url, lite.url, **options)
    assert len(lite.table("t")) == 3
    migrate(second.url, lite.url, source_moved=True, **options)
    migrate(second.url, lite.url, **options)
    assert lite.table("t") == second.table("t")
    with pytest.raises(MigrationFailed, match="is another server"):
        migrate(first.url, lite.url, **options)


def test_same_server_under_another_host_name_is_accepted(server, lite):
    server.fill(rows=1)
    migrate(server.url, lite.url)
    assert migrate(server.url.replace("127.0.0.1", "localhost"), lite.url).ok


def test_sqlite_file_of_the_same_name_is_another_source_unless_it_took_the_path(
    tmp_path, pg, stack
):
    urls = {}
    for region, row_count in (("eu", 1), ("us", 2)):
        (tmp_path / region).mkdir()
        urls[region] = f"sqlite:///{tmp_path}/{region}/shop.db"
        connect(stack, "sqlite", urls[region]).fill(rows=row_count)
    migrate(urls["eu"], pg.url)
    with pytest.raises(MigrationFailed, match="is another server"):
        migrate(urls["us"], pg.url)
    Run(connect(stack, "sqlite", urls["eu"]), pg, target_table="pending").plan().copy()
    assert migrate(urls["us"], pg.url, "t", target_table="pending").rows == 2  # not resumed
    shutil.move(tmp_path / "us/shop.db", tmp_path / "eu/shop.db")
    assert migrate(urls["eu"], pg.url).rows == 2


def test_postgres_restart_and_failover_are_accepted_but_a_clone_is_not(frail, lite, stack):
    with closing(Db("postgres", frail.url)) as primary:
        primary.fill()
    migrate(frail.url, lite.url, **SYNC)
    standby_directory, clone_directory = (
        stack.enter_context(servers.server_folder()) for _ in range(2)
    )
    standby = stack.enter_context(servers.standby(standby_directory, frail.url))
    clone_server = servers.standby(clone_directory, frail.url)
    (clone_directory / "data/standby.signal").unlink()
    clone = stack.enter_context(clone_server)
    frail.stop()
    frail.start()
    assert migrate(frail.url, lite.url, **SYNC).ok
    with pytest.raises(MigrationFailed, match="is another server"):
        migrate(clone, lite.url, **SYNC)
    with pytest.raises(DbmigError, match="replica of the target"):
        migrate(standby, frail.url, overwrite=True)
    connect(stack, "postgres", standby).run("SELECT pg_promote()")
    assert migrate(standby, lite.url, **SYNC).ok


def start_replication_pair(stack, dialect):
    """A primary and its replica, each with the database shop and a user that may only read it."""
    pair = []
    for server_id in (1, 2):
        settings = ["--log-bin=binlog", f"--server-id={server_id}"]
        if dialect == "mysql":
            settings += ["--gtid-mode=ON", "--enforce-gtid-consistency=ON"]
        directory = stack.enter_context(servers.server_folder())
        url = stack.enter_context(getattr(servers, dialect)(directory, False, *settings))
        pair.append(connect(stack, dialect, url))
    primary, replica = pair
    port = urlsplit(primary.url).port
    if dialect == "mysql":
        replica.run(
            f"""CHANGE REPLICATION SOURCE TO source_host = '127.0.0.1', source_port = {port},
            source_user = 'root', source_auto_position = 1, get_source_public_key = 1"""
        )
    else:
        replica.run(
            f"CHANGE MASTER TO master_host = '127.0.0.1', master_port = {port}, master_user = 'root'"
        )
    replica.run("START REPLICA")
    primary.run(
        """CREATE DATABASE shop; CREATE TABLE shop.t (id int PRIMARY KEY, n int);
        INSERT INTO shop.t VALUES (1, 1); CREATE USER reader; GRANT SELECT ON shop.* TO reader"""
    )
    eventually(lambda: replica.rows("SELECT 1 FROM mysql.db WHERE user = 'reader'"))
    return primary, replica


@pytest.mark.parametrize("dialect", ["mysql", "mariadb"])
def test_mysql_replica_follows_its_primary_and_is_not_copied_onto_it(dialect, lite, stack):
    primary, replica = start_replication_pair(stack, dialect)
    primary_url, replica_url = (db.url.removesuffix("mysql") + "shop" for db in (primary, replica))
    replica.run("STOP REPLICA")
    primary.run("UPDATE shop.t SET n = 999")
    for user in ("root", "reader"):
        with pytest.raises(DbmigError, match="replica of the target"):
            migrate(replica_url.replace("root", user), primary_url, overwrite=True)
    assert primary.value("SELECT n FROM shop.t") == 999
    assert migrate(replica_url, primary_url, "t", target_table="restored").rows == 1
    migrate(primary_url, lite.url, "t")
    assert migrate(replica_url, lite.url, "t").ok
    assert migrate(primary_url, lite.url, "t").ok
    if dialect == "mysql":  # after a promotion, only its GTIDs show where it came from
        replica.run("START REPLICA")
        executed = primary.value("SELECT @@gtid_executed")
        replica.run(f"DO WAIT_FOR_EXECUTED_GTID_SET('{executed}', 30)")
        replica.run("STOP REPLICA; RESET REPLICA ALL; UPDATE shop.t SET n = 5")
        assert migrate(replica_url.replace("root", "reader"), lite.url, "t").ok


@pytest.mark.parametrize(
    ("history", "is_replica", "expected"),
    [
        ({"template": 5, "eu": 9, "us": 1}, False, True),
        ({"template": 5, "eu": 3}, True, True),
        ({"template": 5, "eu": 3, "us": 70}, False, False),
        ({"template": 5, "us": 70}, True, False),
    ],
)
def test_only_a_server_with_the_earlier_changes_succeeds_it(history, is_replica, expected):
    earlier = ServerIdentity("eu", "eu", history={"template": 5, "eu": 9}, write_origin="eu")
    current = ServerIdentity("us", "us", is_replica=is_replica, history=history, write_origin="us")
    assert current.is_successor_of(earlier) is expected


def test_conf_confirms_a_moved_source_for_a_full_load():
    context = {"dag_run": SimpleNamespace(conf={"source_moved": True})}
    assert with_conf(Settings.of("t"), context).source_moved


def test_row_job_does_not_take_another_server_for_handled(namesakes, lite):
    first, second = namesakes
    assert process_rows(first.url, "t", target=lite.url, workers=1).rows == 3
    with pytest.raises(DbmigError, match="is another server.*source_moved"):
        process_rows(second.url, "t", target=lite.url, workers=1)
    assert process_rows(second.url, "t", target=lite.url, workers=1, source_moved=True).rows == 1
