"""From no rows to 20 million, through the command, `migrate()` and a real scheduler."""

import os
import statistics
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

from tests.databases import fresh
from tests.servers import servers

from . import orders
from .timing import DBMIG, settle, timed

ROWS = 20_000_000
MIGRATE = "import sys, airflow_provider_dbmig as dbmig; dbmig.migrate(*sys.argv[1:])"
DAG = """
from airflow.sdk import DAG
from airflow_provider_dbmig import MigrationGroup

with DAG("orders"):
    MigrationGroup("copy", source_conn_id="source", target_conn_id="target")
"""
# Airflow has loaded its operators by the time that it parses a file.
PARSE = f"""
import time
from airflow.sdk import DAG, BaseOperator, TaskGroup
from airflow.sdk.definitions import mappedoperator, xcom_arg
with DAG("first"):
    BaseOperator(task_id="first")
started = time.perf_counter()
exec({DAG!r})
print("\\n", time.perf_counter() - started)
"""


def copied(source, *command):
    with fresh("postgres", None) as target:
        settle(target)
        timing = timed(*command, source.url, target.url)
        assert orders.fingerprint(target) == source.expected
    return timing


def small():
    def median(measure):
        return f"{statistics.median(measure() for _ in range(5)):.2f} s"

    def parsing():
        return float(timed(sys.executable, "-c", PARSE).output.split()[-1])

    print("dbmig --help:", median(lambda: timed(DBMIG, "--help").seconds))
    print("Importing the provider and building a group:", median(parsing))
    for dialect in ("postgres", "mysql"):
        with orders.filled(dialect, 10) as source:
            source.expected = orders.fingerprint(source)
            for name, command in (("dbmig", (DBMIG, "copy")), ("migrate()", python())):
                seconds = median(lambda command=command: copied(source, *command).seconds)
                print(f"10 rows from {dialect}, {name}:", seconds, flush=True)


def python():
    return sys.executable, "-c", MIGRATE


def scheduled(source):
    """From the run's start to its end, under LocalExecutor."""
    # Not before, as a child's peak of memory starts from its parent's.
    from tests.cluster.stack import airflow
    from tests.conftest import eventually

    with fresh("postgres", None) as target, tempfile.TemporaryDirectory() as folder:
        (dags := Path(folder, "dags")).mkdir()
        (dags / "orders.py").write_text(DAG)
        ends = {"source": source.url, "target": target.url}
        with airflow(sys.executable, Path(folder), dags, ends) as api:
            eventually(lambda: time.sleep(1) or api.call("GET", "dags")["total_entries"], 120)
            settle(target)
            run = api.trigger("orders")
            eventually(lambda: time.sleep(3) or api.call("GET", run)["end_date"], 900)
            ended = api.call("GET", run)
        assert (ended["state"], orders.fingerprint(target)) == ("success", source.expected)
    start, end = (datetime.fromisoformat(ended[name]) for name in ("start_date", "end_date"))
    return (end - start).total_seconds()


def large():
    for dialect, most in (("mysql", ROWS // 5), ("postgres", ROWS)):
        for rows in (most // 10, most):
            with orders.filled(dialect, rows) as source:
                source.expected = orders.fingerprint(source)
                timing = copied(source, DBMIG, "copy")
                figures = f"{timing.seconds:.1f} s, {timing.megabytes:.0f} MB"
                print(f"{rows:,} rows from {dialect}: {figures}", flush=True)
                if rows == ROWS:
                    print(f"Under a scheduler: {scheduled(source) / timing.seconds:.2f} of that")
                elif rows > 1_000_000:
                    ratio = copied(source, *python()).seconds / timing.seconds
                    print(f"By migrate(): {ratio:.2f} of that", flush=True)


def main():
    with servers(durable=True) as urls:
        os.environ.update(urls)
        for part in sys.argv[1:] or ("small", "large"):
            {"small": small, "large": large}[part]()


if __name__ == "__main__":
    main()
