"""A target that is a publisher or a subscriber of logical replication."""

import os
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest

from airflow_provider_dbmig import (
    DbmigError,
    MigrationFailed,
    load,
    migrate,
    process_rows,
    release,
    status,
)

from .. import servers
from ..conftest import eventually
from ..databases import Db
from ..runs import Run

TABLE = "CREATE TABLE t (id int PRIMARY KEY, n int, s varchar(40))"


@pytest.fixture(scope="module")
def server_url():
    settings = "wal_level=logical", "wal_retrieve_retry_interval=50"
    with servers.server_folder() as directory, servers.postgres(directory, False, *settings) as url:
        yield url


@pytest.fixture
def create_database(server_url):
    with ExitStack() as stack:
        admin = stack.enter_context(closing(Db("postgres", server_url)))

        def create():
            admin.run(f"CREATE DATABASE {(name := f'test_{os.urandom(6).hex()}')}")
            url = urlsplit(server_url)._replace(path=name).geturl()
            return stack.enter_context(closing(Db("postgres", url)))

        yield create


@pytest.fixture
def subscribe(create_database):
    """Publishes a database, and returns its subscriber."""
    subscribers = []

    def start(publisher, scope="ALL TABLES"):
        subscriber = create_database()
        subscriber.run(TABLE)
        publisher.run(f"CREATE PUBLICATION everything FOR {scope}")
        publisher.run(f"SELECT pg_create_logical_replication_slot('{subscriber.name}', 'pgoutput')")
        subscriber.run(
            f"""CREATE SUBSCRIPTION {subscriber.name} CONNECTION '{publisher.url}'
            PUBLICATION everything WITH (create_slot = false, copy_data = false)"""
        )
        subscribers.append(subscriber)
        return subscriber

    yield start
    for subscriber in subscribers:
        subscriber.run(f"DROP SUBSCRIPTION {subscriber.name}")


@pytest.fixture
def publisher(create_database):
    (db := create_database()).run(TABLE)
    return db


@pytest.mark.parametrize("scope", ["ALL TABLES", "TABLES IN SCHEMA public", "TABLE t"])
def test_subscriber_receives_every_load(lite, publisher, subscribe, scope, swapping):
    subscriber = subscribe(publisher, scope)
    lite.fill(rows=5)
    for options in ({}, {}, {"mode": "sync", "cursor": "n"}):
        lite.run("UPDATE t SET n = n + 100")
        migrate(lite.url, publisher.url, **options)
    eventually(lambda: subscriber.table("t") == lite.table("t"))
    assert publisher.rows("SELECT tablename FROM pg_publication_tables") == [("t",)]


def test_ledger_leaves_a_publication_that_is_newer(lite, publisher):
    lite.fill(rows=5)
    migrate(lite.url, publisher.url)
    Run(lite, publisher).plan()
    publisher.run("CREATE PUBLICATION everything FOR ALL TABLES")
    migrate(lite.url, publisher.url)
    assert publisher.rows("SELECT tablename FROM pg_publication_tables") == [("t",)]


def test_ddl_that_would_stop_a_subscriber_is_refused(lite, publisher, subscribe):
    subscribe(publisher)
    lite.fill(rows=1)
    with pytest.raises(MigrationFailed, match="public.u would join the publication everything"):
        migrate(lite.url, publisher.url, "t", target_table="u")
    with pytest.raises(DbmigError, match="would join the publication everything.*work_schema"):
        process_rows(publisher.url, "t", lambda rows, connection: None, state=publisher.url)
    assert publisher.tables() == ["t"]
    lite.run("ALTER TABLE t ADD more integer")
    with pytest.raises(MigrationFailed, match="run on them first.*ADD COLUMN"):
        migrate(lite.url, publisher.url, on_drift="any")
    assert publisher.columns("t") == ["id", "n", "s"]


def test_subscriber_is_not_swapped_or_copied_onto_its_publisher(
    lite, publisher, subscribe, swapping
):
    subscriber = subscribe(publisher)
    lite.fill(rows=2)
    assert migrate(lite.url, subscriber.url).tables[0].published == "in place"
    publisher.run("INSERT INTO t VALUES (3, 3, '3')")
    eventually(lambda: len(subscriber.table("t")) == 3)
    with pytest.raises(DbmigError, match="replica of the target"):
        migrate(subscriber.url, publisher.url, overwrite=True)
    assert len(publisher.table("t")) == 1


def test_state_in_a_published_schema_survives_a_crash(lite, frail, tmp_path):
    sync = {"mode": "sync", "cursor": "n", "lookback": 0}
    lite.fill(rows=5)
    (path := tmp_path / "day.csv").write_text("id\n1\n")
    with closing(Db("postgres", frail.url)) as db:
        db.run("CREATE PUBLICATION everything FOR ALL TABLES")
    migrate(lite.url, frail.url, **sync)
    migrate(lite.url, frail.url, "t", target_table="retired")
    release(frail.url, "retired")
    load(path, frail.url, "days", mode="append")
    frail.stop()  # without a checkpoint, which empties unlogged tables
    frail.start()
    assert frail.table("_dbmig_plans") == []
    states = {each.target: (each.state, each.mark) for each in status(frail.url)}
    assert states["public.t"] == ("finished", "50")
    assert states["public.retired"] == ("released", None)
    assert migrate(lite.url, frail.url, **sync).rows == 1
    assert load(path, frail.url, "days", mode="append").tables[0].published == "skipped"
    assert frail.table("t") == frail.table("retired") == lite.table("t")
