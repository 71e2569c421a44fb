"""Writes the fixtures of a release, by running that release's own code and test helpers.

    python tests/upgrades/generate.py PATH_OF_A_CHECKOUT_OF_0.1.0 [FIXTURE_NAME ...]

Each fixture is a directory with one dump per database, named ROLE.DIALECT.sql, and with what
Airflow would hold in airflow.json. The imports in this file are the release's, not today's.
"""

import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, chdir, closing
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from bson import json_util
from user_code import keep_rows, record_effects

sys.path.insert(0, str(Path(sys.argv[1]).resolve()))
os.environ["AIRFLOW_HOME"] = tempfile.mkdtemp(prefix="dbmig-airflow-")

import airflow_provider_dbmig as dbmig
from airflow_provider_dbmig.claims.worker import Worker
from airflow_provider_dbmig.model.increments import Occasion
from tests.databases import Db
from tests.feeds.servers import Drop
from tests.feeds.site import Site, table_of
from tests.mongo.server import mongod
from tests.runs import Board, Run
from tests.servers import conda_program, servers, variable

OUTPUT_DIRECTORY = Path(__file__).resolve().parent / dbmig.__version__
SYNC = {"mode": "sync", "cursor": "v", "lookback": 0}


class FixtureWriter:
    """Creates a fixture's databases, under the names that the tests restore them with."""

    def __init__(self, name, stack):
        self.name, self.stack = name, stack
        self.databases, self.airflow, self.collection = {}, {}, None

    def create_database(self, role, dialect):
        url = f"sqlite:///{role}.db"
        if dialect != "sqlite":
            name = f"upgrade_{role}"
            admin = self.stack.enter_context(closing(Db(dialect, os.environ[variable(dialect)])))
            admin.run(f"CREATE DATABASE {name}" + (" CHARACTER SET utf8mb4" if admin.mysql else ""))
            force = "" if admin.mysql else " WITH (FORCE)"
            self.stack.callback(admin.run, f"DROP DATABASE {name}{force}")
            url = urlsplit(admin.url)._replace(path=name).geturl()
        self.databases[role] = self.stack.enter_context(closing(Db(dialect, url)))
        return self.databases[role]

    def create_pair(self, source_dialect, target_dialect):
        source = self.create_database("source", source_dialect)
        return source, self.create_database("target", target_dialect)

    def copy_first_task(self, run):
        run.plan().copy(run.tasks[0])
        assert len(run.tasks) > 1
        self.airflow |= {"run": run.handed, "tasks": run.tasks}

    def write(self):
        directory = OUTPUT_DIRECTORY / self.name
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        for role, db in self.databases.items():
            dump = {"postgres": dump_postgres, "sqlite": dump_sqlite}.get(db.dialect, dump_mysql)
            (directory / f"{role}.{db.dialect}.sql").write_text("\n".join(dump(db)) + "\n")
        if self.collection is not None:
            options = json_util.CANONICAL_JSON_OPTIONS
            lines = [json_util.dumps(each, json_options=options) for each in self.collection.find()]
            (directory / "source.mongodb.jsonl").write_text("\n".join(lines) + "\n")
        if self.airflow:
            (directory / "airflow.json").write_text(json.dumps(self.airflow) + "\n")
        if Path("files").exists():
            shutil.copytree("files", directory / "files")


def dump_postgres(db):
    command = [conda_program("postgresql", "pg_dump"), "--inserts", "--no-owner", db.url]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    text = re.sub(r"\n    |\n(?=\);)", " ", text)
    ignored = ("--", "\\", "SET ", "SELECT pg_catalog.set_config")
    return [line for line in text.splitlines() if line and not line.startswith(ignored)]


def dump_mysql(db):
    for table in db.tables():
        yield re.sub(r"\n *", " ", db.rows(f'SHOW CREATE TABLE "{table}"')[0][1]) + ";"
        for row in db.rows(f'SELECT * FROM "{table}"'):
            values = db.connection.cursor().mogrify("%s", [row]).replace('\\"', '"')
            yield f'INSERT INTO "{table}" VALUES {values};'


def dump_sqlite(db):
    return (re.sub(r"\n *", " ", statement) for statement in db.connection.iterdump())


def create_table(db, ids):
    db.run("CREATE TABLE t (id integer PRIMARY KEY, v integer, s varchar(20))")
    insert_rows(db, ids)
    db.analyse("t")


def insert_rows(db, ids):
    db.insert("t", [(n, n, f"row {n}") for n in ids])


def write_open_transaction(writer, source_dialect, target_dialect, mode):
    """Row 6 commits after two runs have moved the watermark past it."""
    source, target = writer.create_pair(source_dialect, target_dialect)
    create_table(source, range(1, 6))
    board, options = Board(), SYNC | {"mode": mode}
    Run(source, target, board=board, **options).whole()
    with source.again() as transaction:
        transaction.run("BEGIN")
        insert_rows(transaction, [6])
        for n in (7, 8):
            insert_rows(source, [n])
            Run(source, target, board=board, **options).whole()
        transaction.run("COMMIT")
    writer.airflow["variables"] = board


def write_timestamp_watermark(writer):
    source, target = writer.create_pair("postgres", "postgres")
    source.run("CREATE TABLE t (id integer PRIMARY KEY, v timestamp, gone boolean)")
    source.insert("t", [(n, datetime(2025, 1, n), False) for n in range(1, 6)])
    dbmig.migrate(source.url, target.url, "t", **SYNC, timezone="Europe/Paris", where="id < 100")


def write_window(writer):
    source, target = writer.create_pair("sqlite", "postgres")
    create_table(source, range(1, 21))
    options = {"mode": "window", "cursor": "v", "slices": 2}
    Run(source, target, from_=1, to=5, **options).whole()
    writer.copy_first_task(Run(source, target, from_=5, to=17, **options))


def write_half_copied(writer, source_dialect, target_dialect, is_reload):
    source, target = writer.create_pair(source_dialect, target_dialect)
    create_table(source, range(1, 5))
    if is_reload:
        dbmig.migrate(source.url, target.url, "t")
    insert_rows(source, range(5, 13))
    source.analyse("t")
    writer.copy_first_task(Run(source, target, occasion=Occasion(run="first"), slices=3))


def write_half_copied_sync(writer):
    source, target = writer.create_pair("postgres", "mysql")
    create_table(source, range(1, 5))
    dbmig.migrate(source.url, target.url, "t", **SYNC)
    insert_rows(source, range(5, 13))
    source.analyse("t")
    writer.copy_first_task(Run(source, target, occasion=Occasion(run="second"), slices=3, **SYNC))


def write_unpublished_mirror(writer):
    source, target = writer.create_pair("sqlite", "postgres")
    source.run("CREATE TABLE t (k text, id integer)")
    source.insert("t", [(f"{n:032}", n) for n in range(1, 4)])
    options = {"mode": "mirror", "types": {"k": "uuid"}}
    dbmig.migrate(source.url, target.url, "t", **options)
    source.run("UPDATE t SET id = 4 WHERE id = 3")
    run = Run(source, target, overwrite=True, **options).plan().copy()
    writer.airflow |= {"run": run.handed, "tasks": run.tasks}


def write_finished(writer, target_dialect, mode):
    source, target = writer.create_pair("sqlite", target_dialect)
    create_table(source, range(1, 6))
    dbmig.migrate(source.url, target.url, "t", mode=mode)


def write_computed_columns(writer):
    source, target = writer.create_pair("mysql", "postgres")
    create_table(source, range(1, 6))
    columns = ["id", "v", "label=s", "doubled=v * 2"]
    dbmig.migrate(source.url, target.url, "t", columns=columns, **SYNC)


def write_transform(writer):
    source, target = writer.create_pair("sqlite", "sqlite")
    create_table(source, range(1, 6))
    dbmig.migrate(source.url, target.url, "t", transform=keep_rows, **SYNC)


def write_shards(writer, dialect, is_half_copied):
    source = writer.create_database("source", "sqlite")
    targets = [writer.create_database(role, dialect) for role in ("first", "second")]
    create_table(source, range(1, 13))
    options = {"shard_key": "id", "shard_count": 4, **SYNC}
    if is_half_copied:
        writer.copy_first_task(Run(source, targets, slices=3, **options))
    else:
        Run(source, targets, **options).whole()


def write_merged(writer):
    sources = {role: writer.create_database(role, "sqlite") for role in ("eu", "us")}
    target = writer.create_database("target", "mysql")
    create_table(sources["eu"], range(1, 4))
    create_table(sources["us"], range(1, 6))
    urls = {role: db.url for role, db in sources.items()}
    dbmig.migrate(urls, target.url, "t", origin_column="origin", **SYNC)


def write_mongodb(writer, target_dialect, layout):
    client = writer.stack.enter_context(mongod())
    target = writer.create_database("target", target_dialect)
    writer.collection = client.upgrade_source.t
    writer.collection.insert_many({"_id": n, "v": n, "a": {"b": f"row {n}"}} for n in range(1, 6))
    url = f"mongodb://127.0.0.1:{client.address[1]}/upgrade_source"
    dbmig.migrate(url, target.url, "t", layout=layout, **SYNC)


def write_files(writer, target_dialect):
    target = writer.create_database("target", target_dialect)
    Path("files").mkdir()
    Path("files/plain.csv").write_text("id,amount\n1,1.50\n2,2.50\n")
    Path("files/german.csv").write_text("id;amount\n3;3,50\n4;-\n")
    options = {"mode": "append", "batch_column": "batch_date"}
    dbmig.load("files/plain.csv", target.url, "t", batch_date="2025-01-01", **options)
    options |= {"separator": ";", "decimal_mark": ",", "null_text": "-", "encoding": "cp1252"}
    dbmig.load("files/german.csv", target.url, "t", batch_date="2025-01-02", **options)


def write_feeds(writer, control_dialect, target_dialect):
    """The files of 1 and 2 January are loaded, that of the 3rd is arriving, and the 4th is planned."""
    control = writer.create_database("control", control_dialect)
    target = writer.create_database("target", target_dialect)
    Path("files").mkdir()
    drop = Drop(Path("files"), {"conn_type": "fs", "extra": {"path": str(Path("files").resolve())}})
    site = Site(Path(), drop, control, writer.stack.enter_context(pytest.MonkeyPatch.context()))
    site.target(target.url)
    site.feed(suffix=".tsv", load={"separator": "tab", "max_bad_rows": 5})
    modified_at = datetime(2025, 1, 5, tzinfo=UTC).timestamp()
    for n in (1, 2, 3):
        path = site.put(table_of(n, n * 10), day=date(2025, 1, n), suffix=".tsv")
        os.utime(path, (modified_at, modified_at))
    for n in (1, 2, 3, 4):
        site.plan(date(2025, 1, n))
    for n in (1, 2):
        assert site.run(day=date(2025, 1, n)).state == "loaded"
    with site.courier(day=date(2025, 1, 3)) as courier:
        courier.wait()
        assert courier.status.state == "arriving"


def write_row_job(writer, dialect, target_dialect=None, **options):
    """Row 2 is set aside. The run is killed in its third batch of four rows.

    With a target and a status column, the kill comes after the target's commit and before the source's.
    """
    source = writer.create_database("source", dialect)
    target = writer.create_database("target", target_dialect) if target_dialect else source
    source.run(
        """CREATE TABLE t (code varchar(20), day date, n integer, status integer,
        PRIMARY KEY (n, code, day))"""
    )
    source.insert("t", [(f"it's é {n}", f"2025-01-{n:02}", n, 0) for n in range(1, 17)])
    target.run("CREATE TABLE effects (n integer CHECK (n <> 2))")
    if target_dialect:
        options["target"] = target.url
    if pid := os.fork():
        assert os.waitpid(pid, 0)[1] == signal.SIGKILL
        return
    os.setsid()
    kill_after_batch(3)
    try:
        dbmig.process_rows(source.url, "t", record_effects, workers=1, batch_rows=4, **options)
    finally:
        os._exit(1)


def kill_after_batch(batch_number):
    """Kill the process group once a batch is handled, before the job's progress is committed."""
    handle, counter = Worker._handle, itertools.count(1)

    def handle_and_kill(*arguments):
        failures = handle(*arguments)
        if next(counter) == batch_number:
            os.killpg(0, signal.SIGKILL)
        return failures

    Worker._handle = handle_and_kill


def write_rejected_rows(writer, target_dialect):
    source, target = writer.create_pair("sqlite", target_dialect)
    create_table(source, range(1, 6))
    source.run("UPDATE t SET s = 'longer than ten' WHERE id = 2")
    options = {"types": {"s": "varchar(10)"}, "max_bad_rows": 1, **SYNC}
    assert dbmig.migrate(source.url, target.url, "t", **options).tables[0].rejected == 1


def write_released(writer, target_dialect):
    write_finished(writer, target_dialect, "full")
    dbmig.release(writer.databases["target"].url, "t")


FIXTURES = {
    "open_transaction_sync": (write_open_transaction, "postgres", "mariadb", "sync"),
    "open_transaction_append": (write_open_transaction, "mysql", "sqlite", "append"),
    "timestamp_watermark": (write_timestamp_watermark,),
    "window": (write_window,),
    "half_copied_postgres": (write_half_copied, "postgres", "postgres", False),
    "half_copied_mysql": (write_half_copied, "postgres", "mysql", True),
    "half_copied_sqlite": (write_half_copied, "mariadb", "sqlite", True),
    "half_copied_sync": (write_half_copied_sync,),
    "unpublished_mirror": (write_unpublished_mirror,),
    "finished_full": (write_finished, "postgres", "full"),
    "finished_mirror": (write_finished, "sqlite", "mirror"),
    "computed_columns": (write_computed_columns,),
    "transform": (write_transform,),
    "shards": (write_shards, "postgres", False),
    "half_copied_shards": (write_shards, "mariadb", True),
    "merged": (write_merged,),
    "mongodb_wide": (write_mongodb, "postgres", "wide"),
    "mongodb_document": (write_mongodb, "sqlite", None),
    "files_postgres": (write_files, "postgres"),
    "files_mariadb": (write_files, "mariadb"),
    "feeds_postgres": (write_feeds, "postgres", "postgres"),
    "feeds_mysql": (write_feeds, "mysql", "sqlite"),
    "feeds_sqlite": (write_feeds, "sqlite", "sqlite"),
    "row_job_counter": (partial(write_row_job, claim="counter"), "postgres"),
    "row_job_slices": (partial(write_row_job, slices=2), "sqlite", "sqlite"),
    "row_job_status": (
        partial(write_row_job, claim="status", status_column="status"),
        *("mysql", "sqlite"),
    ),
    "rejected_rows": (write_rejected_rows, "postgres"),
    "released": (write_released, "mysql"),
}


def main():
    with servers() as urls:
        os.environ.update(urls)
        for name in sys.argv[2:] or FIXTURES:
            write, *arguments = FIXTURES[name]
            with tempfile.TemporaryDirectory() as directory, chdir(directory), ExitStack() as stack:
                writer = FixtureWriter(name, stack)
                write(writer, *arguments)
                writer.write()
            print("wrote", name)
    shutil.rmtree(os.environ["AIRFLOW_HOME"])


if __name__ == "__main__":
    main()
